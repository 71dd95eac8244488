"""The small network in ONNX Runtime. It loads no torch, so a tracker starts at once."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime

from skyloupe_models.focustrack.crops import Image

INPUTS = "first", "recent", "sides", "crop"
_SCAN_PARTS = "backbone.", "describe", "compare.", "refine."


class Templates(NamedTuple):
    first: Image  # (3, 48, 48): the target as the user marked it
    recent: Image  # as it was last seen clearly
    sides: Image  # of the first box, in the template's pixels


class SearchMaps(NamedTuple):
    """What the network sees in a search crop, on a grid of N x N cells."""

    scores: Image  # (N, N), without the mask
    mask: Image  # (N, N)
    boxes: Image  # (N, N, 4): each cell's centre and size, as fractions of the crop's side
    presence: float


def graph_path(folder: Path, name: str) -> Path:
    return folder / f"focustrack-nano-{name}.onnx"


class OnnxNano:
    """The graphs in `folder`, with these weights. It is too small to gain from a second thread."""

    def __init__(self, folder: Path, weights: Mapping[str, Image]) -> None:
        onnxruntime.disable_telemetry_events()
        floats = {name: value for name, value in weights.items() if value.dtype.kind == "f"}
        scanning = {x: floats[x] for x in floats if x.startswith(_SCAN_PARTS) or "_ctr." in x}
        self._search = _session(graph_path(folder, "search"), floats)
        self._scan = _session(graph_path(folder, "scan"), scanning)

    def search(self, templates: Templates, crop: Image) -> SearchMaps:
        scores, mask, boxes, presence = _run(self._search, templates, crop)
        grid = scores.shape[2:]
        return SearchMaps(scores[0, 0], mask[0, 0], boxes.reshape(*grid, 4), presence.item())

    def scan(self, templates: Templates, region: Image) -> Image:
        """The score of each cell of a region of any size."""
        return np.asarray(_run(self._scan, templates, region)[0][0, 0])


def _run(session: onnxruntime.InferenceSession, templates: Templates, crop: Image) -> list[Image]:
    named = dict(zip(INPUTS, (*templates, crop), strict=True))
    return list(session.run(None, {x.name: named[x.name][None] for x in session.get_inputs()}))


def _session(graph: Path, weights: Mapping[str, Image]) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(each) for each in weights.values()]
    options.add_external_initializers(list(weights), values)
    return onnxruntime.InferenceSession(graph.read_bytes(), options, ["CPUExecutionProvider"])
