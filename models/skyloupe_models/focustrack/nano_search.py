"""Looking for the small network's target in one frame.

Centres are in the scene's pixels. Regions, which are shown to the user, are in the frame's.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from skyloupe_models.focustrack import crops
from skyloupe_models.focustrack.crops import Floats, Image
from skyloupe_models.focustrack.nano_inputs import (
    MARGIN,
    SEARCH_SIDE,
    STRIDE,
    TARGET_SIDE,
    TEMPLATE_SIDE,
    Inside,
    channels,
)
from skyloupe_models.focustrack.onnx_nano import OnnxNano, Templates

_LEAST_PEAK = 0.05


class Frame(NamedTuple):
    grey: Image
    offset: Floats  # from a place in the scene to that place in this frame

    @property
    def limits(self) -> Floats:
        return np.array(self.grey.shape[::-1], float)

    def shows(self, place: Floats, margin: float = 0) -> bool:
        inside = place + self.offset
        return bool(((inside > margin) & (inside < self.limits - margin)).all())


class View(NamedTuple):
    """A frame, with an earlier one that shows what has moved."""

    now: Frame
    earlier: Frame


class Peak(NamedTuple):
    centre: Floats
    sides: Floats
    score: float

    def beats(self, other: "Peak", size: float) -> bool:
        """Whether it is another thing, with a higher score."""
        return self.score > other.score and math.dist(self.centre, other.centre) > size / 2


class Search(NamedTuple):
    """The result of one search crop."""

    peaks: list[Peak]  # the highest first
    presence: float
    region: Floats
    scores: Image
    mask: Image
    texture: float  # how much there is to see in the middle of the crop


class Searcher:
    """The network with its two templates, at the scale of a target with these `sides`."""

    def __init__(self, net: OnnxNano, frame: Frame, box: Floats, *, atm: bool) -> None:
        self._net, self._atm, self.sides = net, atm, box[2:]
        first = self._template(frame, crops.centre_of(box))
        self._templates = Templates(first, first, (self.sides * self.zoom).astype(np.float32))

    @property
    def size(self) -> float:
        return float(np.sqrt(self.sides.prod()))

    @property
    def zoom(self) -> float:
        return TARGET_SIDE / self.size

    def renew_template(self, frame: Frame, centre: Floats) -> None:
        self._templates = self._templates._replace(recent=self._template(frame, centre))

    def search(self, view: View, centre: Floats) -> Search:
        """Searches round a place, or round the nearest place that the frame shows."""
        offset = view.now.offset
        centre = (centre + offset).clip(0, view.now.limits) - offset
        crop = self._input(view, centre, (SEARCH_SIDE, SEARCH_SIDE))
        maps, side = self._net.search(self._templates, crop), SEARCH_SIDE / self.zoom
        scores, peaks = maps.scores * maps.mask if self._atm else maps.scores, []
        for row, column in _peak_cells(scores):
            # The cells around a target all vote for its box.
            near = np.s_[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
            box = np.average(maps.boxes[near], axis=(0, 1), weights=scores[near] ** 3)
            score = float(scores[row, column])
            peaks.append(Peak(centre + side * (box[:2] - 0.5), side * box[2:], score))
        texture = float(np.abs(crop[0, 32:-32, 32:-32]).mean())
        region = crops.box_around(centre + offset, side)
        return Search(peaks, maps.presence, region, scores, maps.mask, texture)

    def scan(self, view: View, region: Floats) -> tuple[Floats, Image, list[Peak]]:
        """A region of any size, grown to whole cells, with its scores and their peaks."""
        centre, size = crops.centre_of(region), np.ceil(region[2:] * self.zoom / STRIDE) * STRIDE
        crop = self._input(view, centre - view.now.offset, (int(size[0]), int(size[1])))
        scores = self._net.scan(self._templates, crop)
        region, cell = crops.box_around(centre, size / self.zoom), STRIDE / self.zoom
        corner = region[:2] - view.now.offset
        peaks = [
            Peak(corner + cell * np.array([x + 0.5, y + 0.5]), self.sides, float(scores[y, x]))
            for y, x in _peak_cells(scores)
        ]
        return region, scores, peaks

    def _template(self, frame: Frame, centre: Floats) -> Image:
        return channels(*self._crop(frame, centre, (TEMPLATE_SIDE, TEMPLATE_SIDE)))

    def _input(self, view: View, centre: Floats, size: tuple[int, int]) -> Image:
        earlier, _ = self._crop(view.earlier, centre, (size[0] + 2 * MARGIN, size[1] + 2 * MARGIN))
        return channels(*self._crop(view.now, centre, size), earlier)

    def _crop(self, frame: Frame, centre: Floats, size: tuple[int, int]) -> tuple[Image, Inside]:
        place = centre + frame.offset, self.zoom, size
        return crops.resample(frame.grey, *place), crops.in_view(frame.grey.shape, *place)


def _peak_cells(scores: Image) -> list[list[int]]:
    """The row and column of each local maximum, the highest first."""
    highest = (scores == cv2.dilate(scores, np.ones((3, 3)))) & (scores > _LEAST_PEAK)
    return list(np.argwhere(highest)[np.argsort(-scores[highest])].tolist())
