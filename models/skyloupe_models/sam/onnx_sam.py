"""SAM 2 on the CPU in ONNX Runtime, from the files that `onnx_export` writes. It needs no torch."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from skyloupe_models.onnx_session import ERRORS_ONLY, open_session
from skyloupe_models.sam.base import CROP_SIZES, Embedding, Floats, SamBackend

_FEATURES = "fine", "medium", "coarse"
INPUTS = {
    "encoder": ("rgb",),
    "decoder": (*_FEATURES, "points", "labels", "hint", "has_hint"),
    "remember": (*_FEATURES, "cover"),
    "recall": (*_FEATURES, "features", "pointers"),
}
_CALLBACK_SECONDS = 0.01


def graph_path(folder: Path, part: str, size: int) -> Path:
    return folder / f"{part}-{size}.onnx"


class OnnxSam(SamBackend):
    runtime = "CPU, int8"

    def __init__(self, folder: Path, threads: int) -> None:
        self.has_memory = graph_path(folder, "recall", CROP_SIZES[0]).exists()
        self._sessions = {
            (part, size): open_session(graph_path(folder, part, size), threads)
            for part in (INPUTS if self.has_memory else ("encoder", "decoder"))
            for size in CROP_SIZES
        }

    def _features(self, rgb: NDArray[np.uint8], size: int) -> Sequence[Floats]:
        return self._run_slow("encoder", size, rgb)

    def _masks(
        self, embedding: Embedding, points: Floats, labels: NDArray[np.int32], hint: Floats | None
    ) -> tuple[Floats, Floats]:
        values = *embedding.features, *embedding.prompt_inputs(points, labels, hint)
        inputs = dict(zip(INPUTS["decoder"], values, strict=True))
        logits, scores = self._sessions["decoder", embedding.size].run(None, inputs)
        return logits, scores

    def _run(self, part: str, embedding: Embedding, *inputs: Floats) -> Sequence[Floats]:
        return self._run_slow(part, embedding.size, *embedding.features, *inputs)

    def _run_slow(self, part: str, size: int, *values: NDArray[Any]) -> Sequence[Floats]:
        """Runs a graph on another thread, so that the callback can answer a click or stop it."""
        session, named = self._sessions[part, size], dict(zip(INPUTS[part], values, strict=True))
        inputs = {each.name: named[each.name] for each in session.get_inputs()}  # some go unused
        if self.while_encoding is None:
            return list(session.run(None, inputs))
        options = onnxruntime.RunOptions()
        options.log_severity_level = ERRORS_ONLY + 1  # a run that we stop is no error
        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(session.run, None, inputs, options)
            try:
                self._call_back()
                while not wait([running], _CALLBACK_SECONDS).done:
                    self._call_back()
                return list(running.result())
            finally:
                options.terminate = True
