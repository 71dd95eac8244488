"""How a small target looks against its surroundings, measured on a patch round its box."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.track import Flags, Rect
from skyloupe.metrics.imagery import Grey, as_grey

# A patch is four boxes wide and high, whatever the box's size, so its parts are fixed.
_BOX, _SIDE = 16, 64
_LINE = 31  # a shape that is longer than this is scenery, such as a pole or the horizon
_BLUR = 2  # how far an object's light spreads beyond its box
_MOST_SAMPLES = 4 * _SIDE
_OUTLINE = 0.35  # of the target's peak


def _middle(side: int) -> tuple[slice, slice]:
    return (slice((_SIDE - side) // 2, (_SIDE + side) // 2),) * 2


_INSIDE, _TEMPLATE = _middle(_BOX), _middle(24)
_RING = np.zeros((_SIDE, _SIDE), bool)
_RING[_middle(44)], _RING[_middle(20)] = True, False
_PLANE = np.dstack([*np.mgrid[:_SIDE, :_SIDE] - _SIDE / 2, np.ones((_SIDE, _SIDE))])


class Match(NamedTuple):
    """An object that is like the target."""

    correlation: float
    strength: float  # its contrast, as a share of the target's
    clutter: float  # of the patch without it
    box: Rect


def cut_patch(frame: NDArray[Any], box: Rect) -> Grey:
    """The grey patch round a box. It is NaN beyond the frame."""
    x, y, width, height = box

    def places(start: float, side: float) -> NDArray[np.intp]:
        count = int(np.clip(8 * side, _SIDE, _MOST_SAMPLES))
        steps = (np.arange(count) + 0.5) * 4 / count - 1.5
        return np.floor(start + side * steps).astype(np.intp)

    rows, columns = places(y, height), places(x, width)
    grey = as_grey(frame.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip"))
    grey[(rows < 0) | (rows >= frame.shape[0])] = np.nan
    grey[:, (columns < 0) | (columns >= frame.shape[1])] = np.nan
    return np.asarray(cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA), np.float32)


def covered_share(overlay: Flags) -> float:
    """The share of a patch's box, with a margin, that lies under burnt-in graphics."""
    return float(overlay[_TEMPLATE].mean())


@dataclass(frozen=True, eq=False)
class Appearance:
    """What is in and round a box. Levels are signed so that the target is the brighter."""

    box: Rect
    patch: Grey
    overlay: Flags  # the patch's burnt-in pixels, which the measures leave out
    sign: int = 1  # -1 for a target that is darker than its background

    @cached_property
    def _levels(self) -> Grey:
        levels, missing = self.sign * self.patch, self.overlay | np.isnan(self.patch)
        if missing.any():
            levels[missing] = 0 if missing.all() else np.median(levels[~missing])
        return np.asarray(cv2.GaussianBlur(levels, (0, 0), 1), np.float32)

    @cached_property
    def _spots(self) -> Grey:
        """How far each pixel stands above the scenery."""
        lines = np.ones((1, _LINE), np.uint8), np.ones((_LINE, 1), np.uint8)
        across, down = (cv2.morphologyEx(self._levels, cv2.MORPH_OPEN, line) for line in lines)
        return np.asarray(self._levels - np.maximum(across, down), np.float32)

    @cached_property
    def background(self) -> float:
        return float(np.median(self._levels[_RING]))

    @cached_property
    def peak(self) -> float:
        """The peak, not the mean: labels are loose, and a drone fills little of its box."""
        return float(self._levels[_INSIDE].max())

    @property
    def contrast(self) -> float:
        return max(self.peak - self.background, 0)

    @property
    def spot_contrast(self) -> float:
        """The contrast of a compact object in the box. An edge or a pole has none."""
        return float(self._spots[_INSIDE].max())

    @cached_property
    def clutter(self) -> float:
        """The standard deviation of the surroundings, less an even slope such as the sky's."""
        return self._variation(_RING)

    def clutter_without(self, other: Rect | None) -> float:
        """As `clutter`, less an object that may lie in the surroundings."""
        if other is None:
            return self.clutter
        corner, size = np.array(self.box[:2]), np.array(self.box[2:])
        start = _INSIDE[0].start + (other[:2] - corner) / size * _BOX - _BLUR
        stop = start + other[2:] / size * _BOX + 2 * _BLUR
        (left, top), (right, bottom) = np.clip([start, stop], 0, _SIDE).round().astype(int)
        rest = _RING.copy()
        rest[top:bottom, left:right] = False
        return self._variation(rest)

    @property
    def covered(self) -> float:
        return covered_share(self.overlay)

    @cached_property
    def extent(self) -> Rect | None:
        """The box that the object really fills, or None if nothing stands out."""
        if self.spot_contrast <= 2 * self._spots[_RING].mean():
            return None
        bright = (self._spots >= _OUTLINE * self.spot_contrast).astype(np.uint8)
        parts = cv2.connectedComponents(bright)[1]
        inside = parts[_INSIDE][self._spots[_INSIDE] >= 2 * _OUTLINE * self.spot_contrast]
        return self._in_frame(*cv2.boundingRect(np.isin(parts, inside).astype(np.uint8)))

    def inverted(self) -> "Appearance":
        return Appearance(self.box, self.patch, self.overlay, -self.sign)

    def find(self, target: "Appearance", *, beside: bool) -> Match:
        """The best match for a target, in the box or else beside it."""
        # Beside the box, a wider template would take in what the box holds.
        template = target._spots[_INSIDE if beside else _TEMPLATE]
        scores = cv2.matchTemplate(self._spots, template, cv2.TM_CCOEFF_NORMED)
        steps = np.abs(np.arange(len(scores)) - len(scores) // 2) / _BOX
        nearest, farthest = (0.7, 1.1) if beside else (0, 0.5)
        distances = np.maximum.outer(steps, steps)
        scores[(distances < nearest) | (distances > farthest)] = -1
        _, correlation, _, corner = cv2.minMaxLoc(scores)
        left, top = (each + (len(template) - _BOX) // 2 for each in corner)
        found, rest = (slice(top, top + _BOX), slice(left, left + _BOX)), _RING.copy()
        rest[found] = False
        strength = float(self._spots[found].max()) / max(target.spot_contrast, 1e-6)
        box = self._in_frame(left, top, _BOX, _BOX)
        return Match(correlation, strength, self._variation(rest), box)

    def _variation(self, where: Flags) -> float:
        levels, plane = self._levels[where], _PLANE[where]
        return float((levels - plane @ np.linalg.solve(plane.T @ plane, plane.T @ levels)).std())

    def _in_frame(self, left: int, top: int, width: int, height: int) -> Rect:
        x, y, across, down = *self.box[:2], self.box[2] / _BOX, self.box[3] / _BOX
        start = _INSIDE[0].start
        return x + (left - start) * across, y + (top - start) * down, width * across, height * down
