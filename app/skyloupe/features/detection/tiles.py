"""A probability map of a whole image, blended from overlapping tiles."""

import math
from dataclasses import dataclass
from itertools import product
from threading import Event
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Map
from skyloupe.inference.segmenters.messages import BLANK, MULTIPLE, SCALES, TilePredictor, Viewing
from skyloupe.media.picture import Rgb

TILE_SIDE, OVERLAP = 704, 64  # in the network's pixels
PAPER_SIDE = 352

_IGNORED_EDGE = 0.2  # of an overlap, at a tile's edge, where the network lacks context
_FIXED_POINT = 256  # steps in one level, so that sums need only 16 bits


@dataclass(frozen=True, slots=True, eq=False)
class Span:
    start: int
    stop: int
    weights: NDArray[np.float32]


def spans(length: int, side: int, overlap: int, *, fixed: bool = False) -> list[Span]:
    """The fewest tiles along one axis, as short as possible unless `fixed`. Weights sum to 1."""
    count = max(1, math.ceil((length - overlap) / (side - overlap)))
    side = min(length, side if fixed else math.ceil((length + (count - 1) * overlap) / count))
    starts = np.linspace(0, length - side, count).round().astype(int).tolist()
    rise = np.interp(
        np.arange(side) + 0.5, (_IGNORED_EDGE * overlap, (1 - _IGNORED_EDGE) * overlap), (1e-6, 1)
    )
    total, ramps = np.zeros(length), []
    for start in starts:
        ramps.append(np.ones(side) * (rise if start else 1))
        ramps[-1] *= rise[::-1] if start + side < length else 1
        total[start : start + side] += ramps[-1]
    return [
        Span(start, start + side, (ramp / total[start : start + side]).astype(np.float32))
        for start, ramp in zip(starts, ramps, strict=True)
    ]


class TileBlender:
    """Predicts an image tile by tile. Each `advance` adds one tile to `values`."""

    def __init__(
        self,
        predictor: TilePredictor,
        rgb: Rgb,
        viewing: Viewing | None = None,
        layer: str | None = None,
    ) -> None:
        self._predictor, self._rgb, self._layer = predictor, rgb, layer
        self._viewing = viewing = (viewing or predictor.info.viewing).for_image(*rgb.shape[1::-1])
        fixed, axes = predictor.info.fixed, []
        for length, side in zip(rgb.shape[1::-1], fixed or (TILE_SIDE,) * 2, strict=True):
            if scale := viewing.scale:
                overlap = min(OVERLAP, side // 2)
                reach = max(2, int(side / scale)), int(overlap / scale)
                axes.append(spans(length, *reach, fixed=bool(fixed)))
            else:
                axes.append(spans(length, length, 0))
        self._pending = {Box(x.start, y.start, x.stop, y.stop): (x, y) for x, y in product(*axes)}
        self._count = len(self._pending)
        self._sums = np.zeros(rgb.shape[:2], np.uint16)
        self.values: Map = np.zeros(rgb.shape[:2], np.uint8)

    @property
    def done(self) -> float:
        return 1 - len(self._pending) / self._count

    def advance(self, visible: Box | None = None, stop: Event | None = None) -> None:
        """Predicts one tile. Those in `visible` come first, from its centre outwards."""

        def priority(tile: Box) -> tuple[bool, float]:
            assert visible
            return not tile.overlap(visible), math.dist(tile.centre, visible.centre)

        tile = min(self._pending, key=priority) if visible else next(iter(self._pending))
        across, down = self._pending[tile]
        weighted = self._predict(self._rgb[tile.slices], stop) * across.weights
        weighted *= _FIXED_POINT * down.weights[:, None]
        self._sums[tile.slices] += weighted.astype(np.uint16)
        self.values[tile.slices] = (self._sums[tile.slices] + _FIXED_POINT // 2) // _FIXED_POINT
        del self._pending[tile]

    def finish(self, stop: Event | None = None) -> Map:
        while self._pending:
            self.advance(stop=stop)
        return self.values

    def _predict(self, crop: Rgb, stop: Event | None) -> Map:
        fixed, viewing = self._predictor.info.fixed, self._viewing
        width, height = size = scaled_size(crop, viewing, fixed)
        padded = fixed or [-(-max(side, 2 * MULTIPLE) // MULTIPLE) * MULTIPLE for side in size]
        tile = np.full((padded[1], padded[0], 3), BLANK, np.uint8)
        tile[:height, :width] = resize(crop, size)
        values = self._predictor.predict(tile, self._layer, stop)[:height, :width]
        return resize(values, (crop.shape[1], crop.shape[0]))


def scaled_size(
    image: NDArray[Any], viewing: Viewing, fixed: tuple[int, int] | None = None
) -> tuple[int, int]:
    if viewing.scale is None:
        return fixed or (viewing.side, viewing.side)
    width, height = (max(1, round(side * viewing.scale)) for side in image.shape[1::-1])
    return (min(width, fixed[0]), min(height, fixed[1])) if fixed else (width, height)


def resize(image: NDArray[Any], size: tuple[int, int]) -> NDArray[np.uint8]:
    shrinking = size[0] * size[1] < image.shape[0] * image.shape[1]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, size, interpolation=method), np.uint8)


def check_viewing(scale: float | None, whole_image: bool) -> None:
    if scale is not None and whole_image:
        raise SkyloupeError("Whole images are resized to a square, so they take no scale.")
    if scale is not None and not SCALES[0] <= scale <= SCALES[1]:
        raise SkyloupeError(f"The scale must be from {SCALES[0]} to {SCALES[1]}, not {scale:g}.")


def override_viewing(viewing: Viewing, scale: float | None, whole_image: bool) -> Viewing:
    """The model's own input scale, unless the user asks for another or for whole images."""
    if whole_image and viewing.scale:
        return Viewing(None, PAPER_SIDE)
    return Viewing(scale, viewing.side) if scale else viewing
