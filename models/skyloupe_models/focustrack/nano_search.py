"""Looking for the small network's target in one frame."""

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
    channels,
)
from skyloupe_models.focustrack.onnx_nano import OnnxNano, Templates

_LEAST_PEAK = 0.05


class View(NamedTuple):
    """A frame, with an earlier one that shows what has moved."""

    grey: Image
    earlier: Image
    shift: Floats  # of the scene, from the earlier frame to this one


class Peak(NamedTuple):
    centre: Floats
    sides: Floats
    score: float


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

    def __init__(self, net: OnnxNano, grey: Image, box: Floats, *, atm: bool) -> None:
        self._net, self._atm, self.sides = net, atm, box[2:]
        first = self._template(grey, crops.centre_of(box))
        self._templates = Templates(first, first, (self.sides * self.zoom).astype(np.float32))

    @property
    def zoom(self) -> float:
        return TARGET_SIDE / float(np.sqrt(self.sides.prod()))

    def renew_template(self, grey: Image, centre: Floats) -> None:
        self._templates = self._templates._replace(recent=self._template(grey, centre))

    def search(self, view: View, centre: Floats) -> Search:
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
        region = crops.box_around(centre, side)
        return Search(peaks, maps.presence, region, scores, maps.mask, texture)

    def scan(self, view: View, region: Floats) -> tuple[Floats, Image, list[Peak]]:
        """A region of any size, grown to whole cells, with its scores and their peaks."""
        centre, size = crops.centre_of(region), np.ceil(region[2:] * self.zoom / STRIDE) * STRIDE
        crop = self._input(view, centre, (int(size[0]), int(size[1])))
        scores = self._net.scan(self._templates, crop)
        region, cell = crops.box_around(centre, size / self.zoom), STRIDE / self.zoom
        peaks = [
            Peak(region[:2] + cell * np.array([x + 0.5, y + 0.5]), self.sides, float(scores[y, x]))
            for y, x in _peak_cells(scores)
        ]
        return region, scores, peaks

    def _template(self, grey: Image, centre: Floats) -> Image:
        place = centre, self.zoom, (TEMPLATE_SIDE, TEMPLATE_SIDE)
        return channels(crops.resample(grey, *place), crops.in_view(grey.shape, *place))

    def _input(self, view: View, centre: Floats, size: tuple[int, int]) -> Image:
        wider, place = (size[0] + 2 * MARGIN, size[1] + 2 * MARGIN), (centre, self.zoom, size)
        return channels(
            crops.resample(view.grey, *place),
            crops.in_view(view.grey.shape, *place),
            crops.resample(view.earlier, centre - view.shift, self.zoom, wider),
        )


def _peak_cells(scores: Image) -> list[list[int]]:
    """The row and column of each local maximum, the highest first."""
    highest = (scores == cv2.dilate(scores, np.ones((3, 3)))) & (scores > _LEAST_PEAK)
    return list(np.argwhere(highest)[np.argsort(-scores[highest])].tolist())
