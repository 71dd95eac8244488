"""Detections: the places in a picture that may be people, and which of them are still to review."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.annotation import Annotation
from skyloupe.core.box import Box
from skyloupe.core.mask import Map, Mask, union
from skyloupe.core.pieces import bounds_of, clusters, pieces
from skyloupe.metrics.detection import MATCH_IOU, match_boxes

FAINTEST = 25  # of 255: nothing below it is a candidate, whatever the threshold
DEFAULT_THRESHOLD = 127  # of 255
MOST_PER_IMAGE = 100
CONFIDENT = 0.8

_LEAST_AREA = 4
_SMALL_PEAK = 0.25  # a share of the area of the largest peak in its component
_COVERED = 0.5  # of the smaller shape


@dataclass(frozen=True, slots=True, eq=False)
class Detection:
    """A place where a model sees a person. A segmenter gives a mask, and a detector only a box."""

    item: str
    box: Box
    confidence: float  # a detector's score, or the mean probability in the mask
    peak: int  # of 255. A threshold is compared with this
    mask: Mask | None = None
    appearance: NDArray[np.float32] | None = None  # for its likeness to others
    model: str = ""  # its name, once the detections of several are put together

    @property
    def is_proposed(self) -> bool:
        """Whether it passes the default threshold."""
        return self.peak > DEFAULT_THRESHOLD

    @property
    def is_confident(self) -> bool:
        """Whether it is sure enough to say that an annotator has missed somebody."""
        return self.confidence >= CONFIDENT

    @property
    def region(self) -> Mask:
        """The pixels of its mask, or else of its box."""
        return self.mask or Mask.filling(self.box)


def find_in(item: str, values: Map) -> list[Detection]:
    """The detections in a map. Each peak is cut at half its height, so a faint one is found too."""
    found = []
    for cluster in clusters(Mask(values > FAINTEST), gap=64):
        levels, (left, top, *_) = values[cluster.box.slices], cluster.box.rect
        count, numbers = cv2.connectedComponents(cluster.pixels.view(np.uint8))
        labels, peaks = np.asarray(numbers, np.int32), np.zeros(count, np.uint8)
        np.maximum.at(peaks, labels[cluster.pixels], levels[cluster.pixels])
        cores = Mask(cluster.pixels & (levels > peaks[labels] // 2), left, top)
        by_component = defaultdict(list)
        for piece in pieces(cores):
            column = piece.box.left + piece.pixels[0].argmax()
            by_component[labels[piece.box.top - top, column - left]].append(piece)
        whole = (x for parts in by_component.values() for x in _merge_small_peaks(parts))
        found += [(x, values[x.box.slices][x.pixels]) for x in whole if x.area >= _LEAST_AREA]
    return [
        Detection(item, mask.box, float(inside.mean()) / 255, int(inside.max()), mask)
        for mask, inside in heapq.nlargest(MOST_PER_IMAGE, found, key=lambda x: x[1].mean())
    ]


def reviewed_places(annotation: Annotation) -> list[Box]:
    """The boxes of all that is marked, proposed or rejected, or waits for SAM's outline."""
    asked = (each.prompt.box for each in annotation.waiting if each.prompt.box)
    shapes = (each.box for each in annotation.objects + annotation.proposals)
    return [*annotation.rejected, *asked, *shapes]


def is_reviewed(detection: Detection, annotation: Annotation) -> bool:
    """Whether it is marked, carried or rejected. All go by place, so they hold for any model."""
    box, shapes = detection.box, annotation.objects + annotation.proposals
    if any(box.iou(place) >= MATCH_IOU for place in reviewed_places(annotation)):
        return True
    near = (x.mask or Mask.filling(x.box) for x in shapes if box.overlap(x.box))
    return any(_mostly_share(detection.region, other) for other in near)


def detection_at(box: Box, found: Sequence[Detection]) -> Detection | None:
    """The detection that matches a box best, if any does."""
    nearest = max(found, key=lambda each: each.box.iou(box), default=None)
    return nearest if nearest and nearest.box.iou(box) >= MATCH_IOU else None


def joined(first: Sequence[Detection], second: Sequence[Detection]) -> list[Detection]:
    """Two models' detections in one image. Those of the same person become one."""
    matches = match_boxes(*(bounds_of([x.box for x in own]) for own in (first, second))).tolist()
    pairs = zip(first, matches, strict=True)
    merged = [each if match < 0 else _merged(each, second[match]) for each, match in pairs]
    return merged + [each for number, each in enumerate(second) if number not in matches]


def _merged(first: Detection, second: Detection) -> Detection:
    """It has the shape of the surer one, and is surer than either, as two witnesses are."""
    confidence = 1 - (1 - first.confidence) * (1 - second.confidence)
    surer, model = max(first, second, key=attrgetter("peak")), f"{first.model} and {second.model}"
    return replace(surer, confidence=confidence, model=model)


def _mostly_share(first: Mask, second: Mask) -> bool:
    return (first & second).area >= _COVERED * min(first.area, second.area)


def _merge_small_peaks(cores: list[Mask]) -> list[Mask]:
    """Merges each small peak, such as a head or a hand, into the nearest large one."""
    least = _SMALL_PEAK * max(core.area for core in cores)
    groups = [[core] for core in cores if core.area >= least]
    for small in (core for core in cores if core.area < least):
        gaps = [math.dist(group[0].box.centre, small.box.centre) for group in groups]
        groups[int(np.argmin(gaps))].append(small)
    return [union(group) for group in groups]
