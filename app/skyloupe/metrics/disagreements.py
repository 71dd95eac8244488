"""The stretches of frames on which two trackers part, and who was right there."""

from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from skyloupe.core.track import Flags, Floats, Track, runs_of
from skyloupe.core.translation import translatable
from skyloupe.metrics.episodes import FAILING_IOU, LONGEST_PAUSE, joined_runs
from skyloupe.metrics.tracks import Comparison

DIFFERING_IOU = 0.1
LEAD = 0.3  # in a frame's SA. A failing tracker that is behind by less is as good as the other.

_LABEL_GAP = 30  # frames. Sparse labels must not cut a stretch into pieces.


class Right(StrEnum):
    NEITHER = translatable("neither")
    A = "A"
    B = "B"
    BOTH = translatable("both")
    NO_TRUTH = translatable("no truth")


_VERDICTS = list(Right)  # a frame's verdict is a place in it: 1 if A is right, plus 2 if B is
_NO_TRUTH = _VERDICTS.index(Right.NO_TRUTH)


@dataclass(frozen=True, slots=True)
class Disagreement:
    frames: range
    right: Right
    difference: float | None  # what its frames add to A − B, in points of the sequence's SA


def find_disagreements(a: Track, b: Track, truth: Track | None = None) -> list[Disagreement]:
    """The stretches where only one has a box, the boxes hardly overlap, or only one fails.

    Only the last needs a truth. A stretch is cut where who is right changes.
    """
    length = min(len(a), len(b))
    a, b = a.resized(length), b.resized(length)
    parted = (a.has_area | b.has_area) & (Comparison(a, b).ious < DIFFERING_IOU)
    verdicts, points = np.full(length, _NO_TRUTH), np.zeros(length)
    if truth is not None:
        truth = truth.unlabelled_up_to(length)
        first, second = Comparison(a, truth), Comparison(b, truth)
        scored, of_a, of_b = truth.known & first.counted, first.credits, second.credits
        parted |= scored & (_is_behind(of_a, of_b) | _is_behind(of_b, of_a))
        verdicts[scored] = (_is_right(of_a, of_b) + 2 * _is_right(of_b, of_a))[scored]
        points = (of_a - of_b) * scored * 100 / max(1, int(scored.sum()))
    found = []
    for stretch in joined_runs(parted, barrier=np.zeros(length, bool)):
        numbers = stretch.start + np.flatnonzero(parted[stretch.start : stretch.stop])
        for piece in np.split(numbers, _changes(verdicts[numbers])):
            frames, right = range(piece[0], piece[-1] + 1), _majority(verdicts[piece])
            total = float(points[frames.start : frames.stop].sum())
            found.append(Disagreement(frames, right, None if right is Right.NO_TRUTH else total))
    return found


def _is_behind(own: Floats, other: Floats) -> Flags:
    return (own < FAILING_IOU) & (other - own >= LEAD)


def _is_right(own: Floats, other: Floats) -> Flags:
    """A box on the target is right even at a low IoU, since labels are often loose."""
    return (own >= DIFFERING_IOU) & ~_is_behind(own, other)


def _changes(verdicts: NDArray[np.int_]) -> list[int]:
    """The places where one lasting verdict gives way to another. A flicker changes nothing."""
    lasting = sorted(
        (run.start, verdict)
        for verdict in np.unique(verdicts)
        for run in runs_of(verdicts == verdict)
        if len(run) > (_LABEL_GAP if verdict == _NO_TRUTH else LONGEST_PAUSE)
    )
    return [start for (_, before), (start, verdict) in pairwise(lasting) if verdict != before]


def _majority(verdicts: NDArray[np.int_]) -> Right:
    """A tracker is right in a stretch if it is on most of the frames that have a label."""
    if not (labelled := verdicts[verdicts != _NO_TRUTH]).size:
        return Right.NO_TRUTH
    return _VERDICTS[sum(bit for bit in (1, 2) if np.mean(labelled & bit > 0) > 0.5)]
