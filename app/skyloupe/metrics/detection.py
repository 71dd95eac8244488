"""Matching detections with people, and classing targets by size."""

from enum import StrEnum
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.core.pieces import Bounds, Objects
from skyloupe.core.translation import translatable

MATCH_IOU = 0.25
IGNORED_SHARE = 0.5  # of an object that must lie in a region to ignore, to be no false alarm
TINY_SHARE, SMALL_SHARE = 0.001, 0.005
SIZE_RULE = (
    "An image is tiny if its largest target covers under 0.1% of the frame, and small if under "
    "0.5%."
)


class SizeClass(StrEnum):
    TINY = translatable("tiny")
    SMALL = translatable("small")
    LARGER = translatable("larger")

    @classmethod
    def of(cls, share_of_frame: float) -> "SizeClass":
        if share_of_frame < TINY_SHARE:
            return cls.TINY
        return cls.SMALL if share_of_frame < SMALL_SHARE else cls.LARGER


def box_ious(box: NDArray[Any], others: NDArray[Any]) -> NDArray[np.float64]:
    """The IoU of one box with each of many."""
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared = sides.clip(0).prod(axis=1)
    areas = (box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(axis=1)
    return np.asarray(shared / (areas - shared))


def match_boxes(people: Bounds, detections: Bounds) -> NDArray[np.intp]:
    """For each person, the index of their own detection or -1. As many as possible are matched."""
    if not (len(people) and len(detections)):
        return np.full(len(people), -1)
    fitting = [np.flatnonzero(box_ious(person, detections) >= MATCH_IOU) for person in people]
    starts = np.cumsum([0, *map(len, fitting)])
    graph = scipy.sparse.csr_array(
        (np.ones(starts[-1]), np.concatenate(fitting), starts), (len(people), len(detections))
    )
    return np.asarray(scipy.sparse.csgraph.maximum_bipartite_matching(graph, "column"), np.intp)


def mostly_within(boxes: Bounds, region: Mask) -> NDArray[np.bool_]:
    """Whether `IGNORED_SHARE` of each box lies in the region."""
    shares = [region.within(Box(*row)).mean() if region else 0 for row in boxes.tolist()]
    return np.array(shares) >= IGNORED_SHARE


def without_ignored(marked: Mask, ignored: Mask, targets: Mask) -> Mask:
    """The pixels outside a region, less the ends of pieces that are mostly in it.

    Such an end would be a false alarm. It is kept if its piece touches one of the `targets`.
    """
    if not marked & ignored:
        return marked
    box = marked.box
    labels, count = scipy.ndimage.label(marked.pixels, np.ones((3, 3)))
    areas, inside, on_target = (
        np.bincount(labels[x.within(box)], minlength=count + 1) for x in (marked, ignored, targets)
    )
    is_kept = (inside < IGNORED_SHARE * areas) | (on_target > 0)
    return Mask(is_kept[labels] & marked.pixels, box.left, box.top) - ignored


def find_detections(marked: Mask, people: Bounds) -> Bounds:
    """The boxes of a prediction's objects, which are joined from pieces as a truth's are.

    Pieces stay apart where they then match more people: labels may say that two stand that close.
    """
    objects = Objects.of(marked)
    whole = objects.bounds
    is_kept, parts = np.ones(len(whole), bool), []
    for number in np.flatnonzero(np.bincount(objects.owners) > 1).tolist() if len(people) else ():
        near = people[box_ious(whole[number], people) > 0]
        if not len(near):
            continue
        pieces = objects.pieces[objects.owners == number]
        matches = match_boxes(near, pieces)
        found = near[matches >= 0]
        if len(found) > (match_boxes(near, whole[[number]]) >= 0).sum():
            # The other pieces of a found person are no false alarm.
            is_stray = ~np.any([box_ious(person, pieces) for person in found], axis=0)
            is_kept[number] = False
            parts += [pieces[matches[matches >= 0]], pieces[is_stray]]
    return np.concatenate([whole[is_kept], *parts])
