"""The people in a colour photo, from a detector's boxes in tiles."""

import math
from collections.abc import Callable
from itertools import product

import numpy as np

from skyloupe.core.box import Box
from skyloupe.features.detection.detections import MOST_PER_IMAGE, Detection
from skyloupe.features.detection.tiles import resize, spans
from skyloupe.inference.detectors.engine import MULTIPLE, TileDetector
from skyloupe.media.picture import Rgb

_TILE_SIDE, _OVERLAP = 1024, 48  # in the detector's pixels
_WEAKEST = 0.05
_SAME_PERSON = 0.6  # the share of the smaller box that two boxes have in common


def detect_people(
    item: str, rgb: Rgb, detector: TileDetector, scale: float, check: Callable[[], object]
) -> list[Detection]:
    """The detections, the best first. `check` is called before each tile."""
    frame, found = Box.of_size(*rgb.shape[1::-1]), []
    reach = int(_TILE_SIDE / scale), int(_OVERLAP / scale)
    for x, y in product(spans(frame.width, *reach), spans(frame.height, *reach)):
        check()
        tile = Box(x.start, y.start, x.stop, y.stop)
        size = np.array([math.ceil(n * scale / MULTIPLE) * MULTIPLE for n in tile.rect[2:]])
        boxes = detector.detect(resize(rgb[tile.slices], tuple(size)))
        for corners, score in zip(boxes.corners, boxes.scores.tolist(), strict=True):
            shares = (corners.reshape(2, 2) / size).clip(0, 1)
            box = tile.around(shares * tile.rect[2:] + tile.rect[:2])
            if box and score >= _WEAKEST:
                appearance = None
                if (features := boxes.features) is not None:
                    grid = Box.of_size(*features.shape[:0:-1])
                    cells = grid.around(shares * grid.rect[2:]) or grid
                    appearance = features[:, *cells.slices].mean((1, 2))
                    appearance /= np.linalg.norm(appearance)
                found.append(Detection(item, box, score, round(255 * score), None, appearance))
    kept: list[Detection] = []
    for each in sorted(found, key=lambda x: -x.confidence):
        if not any(_is_same(each.box, other.box) for other in kept):
            kept.append(each)
    return kept[:MOST_PER_IMAGE]


def _is_same(first: Box, second: Box) -> bool:
    shared = first.overlap(second)
    return shared is not None and shared.area >= _SAME_PERSON * min(first.area, second.area)
