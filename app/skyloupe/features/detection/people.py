"""The people in a colour photo: a first look in tiles, and a second, closer one at what it saw."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from statistics import fmean

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.box import Box
from skyloupe.features.detection.detections import MOST_PER_IMAGE, Detection
from skyloupe.features.detection.tiles import resize, spans
from skyloupe.inference.detectors.engine import MULTIPLE, TileDetector
from skyloupe.inference.segmenters.messages import BLANK
from skyloupe.media.picture import Rgb
from skyloupe.metrics.detection import box_ious

Check = Callable[[], object]

_OVERLAP = 48  # in the detector's pixels
_CELL, _CELLS, _ASPECT = 192, 24, 1.5  # of a mosaic. In a thin strip, boxes are less exact
_CONTEXTS = 2, 3  # a cell shows this many times the longer side of its box
_LEAST_SIDE = 20  # in the detector's pixels: a smaller box is enlarged no further

_OTHER_WEIGHT = 0.1  # from above, a person is often taken for another thing at first
_LEAST_PROMISE = 0.003
_MOST_LOOKED_AT, _WORTH_MORE_MOSAICS = 2 * _CELLS, 0.2
_SEEN_AGAIN_IOU, _SEEN_AGAIN_SCORE = 0.3, 0.3
_SAME_SHARE, _SAME_IOU = 0.6, 0.1  # the first is of the smaller box
_PROPOSED, _WEAKEST = 0.3, 0.03  # the scores that become a confidence of 0.5 and of 0.05


@dataclass(frozen=True, slots=True)
class _Sighting:
    box: Box
    score: float  # that it is a person
    promise: float  # how much it deserves a second look


def detect_people(
    item: str, rgb: Rgb, detector: TileDetector, scale: float, check: Check
) -> list[Detection]:
    """The detections, the best first. `check` is called before each run of the detector."""
    frame, seen = Box.of_size(*rgb.shape[1::-1]), list[_Sighting]()
    reach = int(detector.tile_side / scale), int(_OVERLAP / scale)
    for x, y in product(spans(frame.width, *reach), spans(frame.height, *reach)):
        check()
        seen += _first_look(rgb, Box(x.start, y.start, x.stop, y.stop), detector, scale)
    seen = _distinct(sorted(seen, key=lambda x: -x.promise))
    for start in range(0, _MOST_LOOKED_AT, _CELLS):
        some = seen[start : start + _CELLS]
        if some and (start == 0 or some[0].score >= _WORTH_MORE_MOSAICS):
            revised = _second_look(rgb, some, detector, _LEAST_SIDE / scale, check)
            seen[start : start + _CELLS] = revised
    seen = _distinct(sorted((x for x in seen if x.score >= _WEAKEST), key=lambda x: -x.score))
    confidences = np.interp([x.score for x in seen], (0, _PROPOSED, 1), (0, 0.5, 1)).tolist()
    return [
        Detection(item, each.box, confidence, round(255 * confidence))
        for each, confidence in zip(seen, confidences, strict=True)
    ]


def _first_look(rgb: Rgb, tile: Box, detector: TileDetector, scale: float) -> Iterator[_Sighting]:
    width, height = (math.ceil(side * scale / MULTIPLE) * MULTIPLE for side in tile.rect[2:])
    found = detector.detect(resize(rgb[tile.slices], (width, height)))
    promises = found.scores + _OTHER_WEIGHT * found.others
    for index in np.flatnonzero(promises >= _LEAST_PROMISE):
        shares = found.corners[index].reshape(2, 2) / (width, height)
        if box := tile.around(shares * tile.rect[2:] + tile.rect[:2]):
            yield _Sighting(box, float(found.scores[index]), float(promises[index]))


def _second_look(
    rgb: Rgb, seen: Sequence[_Sighting], detector: TileDetector, least_side: float, check: Check
) -> Iterator[_Sighting]:
    """The sightings with the mean score of all their looks, and the box from the closest."""
    looks = []
    for context in _CONTEXTS:
        check()
        sides = [context * max(each.box.longer_side, least_side) for each in seen]
        looks.append(list(_look_closely(rgb, [each.box for each in seen], sides, detector)))
    for each, *again in zip(seen, *looks, strict=True):
        boxes, scores = zip(*again, strict=True)
        yield replace(each, box=boxes[0], score=fmean([each.score, *scores]))


def _look_closely(
    rgb: Rgb, boxes: Sequence[Box], sides: Sequence[float], detector: TileDetector
) -> Iterator[tuple[Box, float]]:
    """A new box and score for each box. One run sees a square round each, side by side."""
    frame, columns = Box.of_size(*rgb.shape[1::-1]), math.ceil(math.sqrt(_ASPECT * len(boxes)))
    mosaic = np.full((math.ceil(len(boxes) / columns) * _CELL, columns * _CELL, 3), BLANK, np.uint8)
    placings = [_paste(rgb, box, sides[number], mosaic, number) for number, box in enumerate(boxes)]
    found = detector.detect(mosaic)
    for box, (zoom, shift) in zip(boxes, placings, strict=True):
        corners = (found.corners - np.tile(shift, 2)) / zoom
        first = np.array([box.left, box.top, box.right, box.bottom])
        scores = found.scores * (box_ious(first, corners) > _SEEN_AGAIN_IOU)
        score, closer = float(scores.max(initial=0)), None
        if score > _SEEN_AGAIN_SCORE:
            closer = frame.around(corners[scores.argmax()].reshape(2, 2))
        yield closer or box, score


def _paste(
    rgb: Rgb, box: Box, side: float, mosaic: Rgb, number: int
) -> tuple[float, NDArray[np.float64]]:
    """Draws a box's surroundings in a cell. Returns the zoom and shift from picture to mosaic."""
    window = Box.of_size(*rgb.shape[1::-1]).around([box.centre], side / 2) or box
    zoom = _CELL / max(math.ceil(side) + 1, window.longer_side)
    width, height = (max(1, round(each * zoom)) for each in window.rect[2:])
    row, column = divmod(number, mosaic.shape[1] // _CELL)
    left, top = column * _CELL + (_CELL - width) // 2, row * _CELL + (_CELL - height) // 2
    method = cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA
    cell = cv2.resize(rgb[window.slices], (width, height), interpolation=method)
    mosaic[top : top + height, left : left + width] = cell
    return zoom, np.array([left - window.left * zoom, top - window.top * zoom])


def _distinct(seen: Iterable[_Sighting]) -> list[_Sighting]:
    """The first sighting of each person, up to the most that an image may have."""
    kept: list[_Sighting] = []
    for each in seen:
        if len(kept) < MOST_PER_IMAGE and not any(_is_same(each.box, x.box) for x in kept):
            kept.append(each)
    return kept


def _is_same(first: Box, second: Box) -> bool:
    """Whether one box is mostly in the other, as where a tile's edge has cut a person.

    A far larger box, such as one round a crowd, is another thing.
    """
    shared, smaller = first.overlap(second), min(first.area, second.area)
    return bool(shared and shared.area >= _SAME_SHARE * smaller and first.iou(second) >= _SAME_IOU)
