"""Detections: the places in a picture that may be people, and which of them are still to review."""

import heapq
import math
from collections import defaultdict
from dataclasses import dataclass
from operator import attrgetter

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.annotation import Annotation
from skyloupe.core.box import Box
from skyloupe.core.mask import Map, Mask, union
from skyloupe.core.pieces import bounds_of, clusters, pieces
from skyloupe.metrics.detection import MATCH_IOU, box_ious

FAINTEST = 25  # of 255: nothing below it is a candidate, whatever the threshold
DEFAULT_THRESHOLD = 127  # of 255
MOST_PER_IMAGE, MOST_LISTED = 100, 1000
CONFIDENT = 0.8

_LEAST_AREA = 4
_SMALL_PEAK = 0.25  # a share of the area of the largest peak in its component
_COVERED = 0.25  # of the smaller mask


@dataclass(frozen=True, slots=True, eq=False)
class Detection:
    """A place where a model sees a person. A segmenter gives a mask, and a detector only a box."""

    item: str
    box: Box
    confidence: float  # a detector's score, or the mean probability in the mask
    peak: int  # of 255. A threshold is compared with this
    mask: Mask | None = None
    appearance: NDArray[np.float32] | None = None  # of length 1, to compare it with others

    @property
    def is_proposed(self) -> bool:
        """Whether it passes the default threshold."""
        return self.peak > DEFAULT_THRESHOLD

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


def is_reviewed(detection: Detection, annotation: Annotation) -> bool:
    """Whether it is annotated or rejected. Both go by place, so they hold for a later model too."""
    mask, rejected = detection.region, bounds_of(list(annotation.rejected))
    drawn = (instance.mask for instance in annotation.instances)
    return bool((box_ious(bounds_of([mask.box])[0], rejected) >= MATCH_IOU).any()) or any(
        (mask & other).area >= _COVERED * min(mask.area, other.area) for other in drawn
    )


class DetectionIndex:
    """One model's candidates across a folder."""

    def __init__(self) -> None:
        self.found: dict[str, list[Detection]] = {}
        self._open: dict[str, tuple[bool, list[Detection]]] = {}  # and whether it is finished

    def add(self, item: str, detections: list[Detection], annotation: Annotation) -> None:
        self.found.setdefault(item, detections)
        self.follow(item, annotation)

    def follow(self, item: str, annotation: Annotation) -> bool:
        """Takes in an image's new annotation, and returns whether the list has changed."""
        unreviewed = [x for x in self.found.get(item, ()) if not is_reviewed(x, annotation)]
        before, self._open[item] = self._open.get(item), (annotation.status.finished, unreviewed)
        return before != self._open[item]

    def ranked(self, threshold: int, *, missed: bool) -> list[Detection]:
        """Detections in unfinished images or, with `missed`, confident ones in finished images."""
        every = (x for finished, own in self._open.values() if finished == missed for x in own)
        wanted = (x for x in every if x.peak > threshold and x.confidence >= CONFIDENT * missed)
        return heapq.nlargest(MOST_LISTED, wanted, key=attrgetter("confidence"))

    def open_in(self, item: str, threshold: int) -> list[Detection]:
        return [x for x in self._open.get(item, (False, []))[1] if x.peak > threshold]


def _merge_small_peaks(cores: list[Mask]) -> list[Mask]:
    """Merges each small peak, such as a head or a hand, into the nearest large one."""
    least = _SMALL_PEAK * max(core.area for core in cores)
    groups = [[core] for core in cores if core.area >= least]
    for small in (core for core in cores if core.area < least):
        gaps = [math.dist(group[0].box.centre, small.box.centre) for group in groups]
        groups[int(np.argmin(gaps))].append(small)
    return [union(group) for group in groups]
