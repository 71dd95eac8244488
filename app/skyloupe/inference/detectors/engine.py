"""A detector in this process. On a CPU, DETR runs as an int8 export, which needs no torch."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from skyloupe.core.errors import CancelledError
from skyloupe.core.files import discard
from skyloupe.core.log import log
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr
from skyloupe.core.user_folders import user_cache_folder
from skyloupe.inference.detectors.weights import DetectorWeights
from skyloupe.inference.devices import FallbackModel
from skyloupe.inference.export_cache import export_name, write_once
from skyloupe.inference.hub import TENSORS
from skyloupe.inference.model_errors import translate_model_errors
from skyloupe.inference.workload import runs_on_cpu
from skyloupe.media.picture import Rgb
from skyloupe.workers.workload import model_threads
from skyloupe_models.detectors.base import MULTIPLE, TileBoxes, TileDetector
from skyloupe_models.errors import ModelError

__all__ = ["MULTIPLE", "TileBoxes", "TileDetector", "load_detector", "make_export"]

_VERSION = 4  # raise it whenever the exported graphs change


class _FallbackDetector:
    def __init__(self, load: Callable[[str | None], TileDetector], device: str | None) -> None:
        self._detector = FallbackModel(tr("the detector"), load, device)
        self.tile_side = self._detector.run(lambda detector: detector.tile_side)

    def detect(self, rgb: Rgb) -> TileBoxes:
        return self._detector.run(lambda detector: detector.detect(rgb))


def load_detector(weights: DetectorWeights, device: str | None = None) -> TileDetector:
    if folder := make_export(weights, device):
        from skyloupe_models.detectors.onnx_detr import OnnxDetr

        try:
            return OnnxDetr(folder, model_threads(1))
        except ModelError:
            log.exception("The detector's export is discarded")
            discard(folder)
    from skyloupe_models.detectors.networks import TorchDetector, TorchDetr  # it loads torch

    kind = TorchDetr if weights.is_detr else TorchDetector
    with translate_model_errors():
        return _FallbackDetector(partial(kind, weights.folder, weights.people), device)


def make_export(
    weights: DetectorWeights, device: str | None, on_progress: OnProgress | None = None
) -> Path | None:
    """The export's folder, which is made if it is missing. None if torch must do the work."""
    if not (weights.is_detr and runs_on_cpu(device)):
        return None
    name = export_name(weights.folder / TENSORS, (_VERSION, weights.people))
    folder = user_cache_folder() / "detectors" / name

    def write(target: Path) -> None:
        from skyloupe_models.detectors.onnx_export import export

        export(weights.folder, weights.people, target, on_progress or (lambda *_: None))

    try:
        if not folder.exists():
            write_once(folder, write)
    except CancelledError:
        raise
    except Exception:  # whatever the cause, torch can still do the work, or say what is wrong
        log.exception("The detector was not exported")
        return None
    return folder
