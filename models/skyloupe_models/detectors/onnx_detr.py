"""DETR on the CPU in ONNX Runtime, from the files that `onnx_export` writes. It needs no torch."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from skyloupe_models.detectors.base import TILE_SIDE, TileBoxes, in_pixels
from skyloupe_models.onnx_session import open_session

BACKBONE, HEAD = "backbone.onnx", "head.onnx"


class OnnxDetr:
    tile_side = TILE_SIDE

    def __init__(self, folder: Path, threads: int) -> None:
        self._backbone, self._head = (open_session(folder / x, threads) for x in (BACKBONE, HEAD))

    def detect(self, rgb: NDArray[np.uint8]) -> TileBoxes:
        (tokens,) = self._backbone.run(None, {"rgb": rgb})
        boxes, scores, others = self._head.run(None, {"tokens": tokens})
        return TileBoxes(in_pixels(boxes, rgb), scores, others)
