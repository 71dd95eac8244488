"""Candidates: the places in a map that may be people, and which of them still need a verdict."""

import heapq
import io
import math
from collections import defaultdict
from dataclasses import dataclass
from operator import attrgetter

import cv2
import numpy as np
from PIL import Image

from skyloupe.core.annotation import Annotation
from skyloupe.core.mask import Map, Mask, union
from skyloupe.core.pieces import bounds_of, clusters, pieces
from skyloupe.media.picture import Rgb
from skyloupe.metrics.detection import MATCH_IOU, box_ious

FAINTEST = 25  # of 255: nothing below it is a candidate, whatever the threshold
MOST_PER_IMAGE, MOST_LISTED = 100, 1000
CONFIDENT = 0.8
THUMBNAIL_SIDE = 128

_LEAST_AREA = 4
_LIMB = 0.25  # of the largest top of its hill
_CONTEXT, _LEAST_VIEW = 2, 32
_COVERED = 0.25  # of the smaller mask


@dataclass(frozen=True, slots=True, eq=False)
class Detection:
    item: str
    mask: Mask
    confidence: float  # the mean probability in the mask
    peak: int
    thumbnail: bytes


def find_in(item: str, rgb: Rgb, values: Map) -> list[Detection]:
    """Each hill of the map is cut at half its height, so that a faint one has an outline too."""
    hills = []
    for cluster in clusters(Mask(values > FAINTEST), gap=64):
        levels, (left, top, *_) = values[cluster.box.slices], cluster.box.rect
        count, numbers = cv2.connectedComponents(cluster.pixels.view(np.uint8))
        labels, peaks = np.asarray(numbers, np.int32), np.zeros(count, np.uint8)
        np.maximum.at(peaks, labels[cluster.pixels], levels[cluster.pixels])
        tops = Mask(cluster.pixels & (levels > peaks[labels] // 2), left, top)
        by_hill = defaultdict(list)
        for piece in pieces(tops):
            column = piece.box.left + piece.pixels[0].argmax()
            by_hill[labels[piece.box.top - top, column - left]].append(piece)
        whole = (x for parts in by_hill.values() for x in _with_limbs(parts))
        hills += [(x, values[x.box.slices][x.pixels]) for x in whole if x.area >= _LEAST_AREA]
    return [
        Detection(item, mask, float(inside.mean()) / 255, int(inside.max()), _thumbnail(rgb, mask))
        for mask, inside in heapq.nlargest(MOST_PER_IMAGE, hills, key=lambda x: x[1].mean())
    ]


def is_settled(detection: Detection, annotation: Annotation) -> bool:
    """Annotated or rejected. Both go by place, and so hold for a later model's candidates too."""
    mask, rejected = detection.mask, bounds_of(list(annotation.rejected))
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
        """Whether that has changed anything."""
        unsettled = [x for x in self.found.get(item, ()) if not is_settled(x, annotation)]
        before, self._open[item] = self._open.get(item), (annotation.status.finished, unsettled)
        return before != self._open[item]

    def ranked(self, threshold: int, *, missed: bool) -> list[Detection]:
        """Those in unfinished images or, as `missed`, the confident ones in finished images."""
        every = (x for finished, own in self._open.values() if finished == missed for x in own)
        wanted = (x for x in every if x.peak > threshold and x.confidence >= CONFIDENT * missed)
        return heapq.nlargest(MOST_LISTED, wanted, key=attrgetter("confidence"))

    def open_in(self, item: str, threshold: int) -> list[Detection]:
        return [x for x in self._open.get(item, (False, []))[1] if x.peak > threshold]


def _with_limbs(tops: list[Mask]) -> list[Mask]:
    """A small top joins the nearest large one: it is a head or a hand, and no second person."""
    least = _LIMB * max(top.area for top in tops)
    bodies = [[top] for top in tops if top.area >= least]
    for limb in (top for top in tops if top.area < least):
        gaps = [math.dist(body[0].box.centre, limb.box.centre) for body in bodies]
        bodies[int(np.argmin(gaps))].append(limb)
    return [union(body) for body in bodies]


def _thumbnail(rgb: Rgb, mask: Mask) -> bytes:
    size = np.array(rgb.shape[1::-1])
    sides = np.minimum(max(_CONTEXT * mask.box.longer_side, _LEAST_VIEW), size)
    left, top = (mask.box.centre - sides / 2).clip(0, size - sides).astype(int)
    crop = Image.fromarray(rgb[top : top + sides[1], left : left + sides[0]])
    fitted = (sides * THUMBNAIL_SIDE / sides.max()).clip(1).astype(int).tolist()
    crop.resize(fitted, Image.Resampling.BICUBIC).save(data := io.BytesIO(), "JPEG", quality=85)
    return data.getvalue()
