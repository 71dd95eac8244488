"""The frame ranges in which a tracker fails."""

from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import pairwise

import numpy as np

from skyloupe.core.track import Flags, runs_of
from skyloupe.core.translation import translatable
from skyloupe.metrics.tracks import NO_OVERLAP, Comparison

FAILING_IOU = 0.5
SHORTEST = 3  # frames. Anything briefer is jitter, and there would be thousands.
LONGEST_PAUSE = 4  # good frames within one episode
SHORTEST_MISFIT = 10  # frames. Jitter in the labels turns a drift into a wrong scale, and back.


class FailureKind(StrEnum):
    LOST = translatable("lost")
    DRIFTED = translatable("drifted")
    WRONG_SCALE = translatable("wrong scale")
    FALSE_PRESENCE = translatable("false presence")
    FALSE_ABSENCE = translatable("false absence")
    LATE_RECOVERY = translatable("late recovery")


@dataclass(frozen=True, slots=True)
class Episode:
    failure: FailureKind
    frames: range
    cost: float  # the points of this sequence's SA that its failing frames lose


_Stretch = tuple[FailureKind, range]


def find_episodes(comparison: Comparison) -> list[Episode]:
    """Only labelled frames count, so a failure may span frames that nobody labelled."""
    if comparison.truth.gaps is None:
        return _episodes(comparison)
    numbers = np.flatnonzero(comparison.truth.known)
    return [
        replace(x, frames=range(numbers[x.frames[0]], numbers[x.frames[-1]] + 1))
        for x in _episodes(comparison.labelled())
    ]


def _episodes(comparison: Comparison) -> list[Episode]:
    visible = comparison.truth.present
    failing = (comparison.credits < FAILING_IOU) & comparison.counted
    if not failing.any():
        return []
    found = [(FailureKind.FALSE_PRESENCE, x) for x in joined_runs(failing & ~visible, visible)]
    # Misses are cut out first, so that loose labels round a loss cannot swallow it.
    missed, taken = failing & visible & (comparison.ious <= NO_OVERLAP), ~visible
    for frames in joined_runs(missed, barrier=~visible):
        found += _misses(comparison, frames, missed)
        taken[frames.start : frames.stop] = True
    for frames in joined_runs(failing & ~taken, barrier=taken):
        found += _misfits(comparison, frames, failing)
    lost = np.concatenate(([0], ((1 - comparison.credits) * failing).cumsum()))
    points = 100 / np.count_nonzero(comparison.counted)
    return [
        Episode(kind, x, float(lost[x.stop] - lost[x.start]) * points)
        for kind, x in sorted(found, key=lambda each: each[1].start)
    ]


def joined_runs(flags: Flags, barrier: Flags) -> list[range]:
    joined: list[range] = []
    for run in runs_of(flags):
        gap = barrier[joined[-1].stop : run.start] if joined else None
        if gap is not None and len(gap) <= LONGEST_PAUSE and not gap.any():
            joined[-1] = range(joined[-1].start, run.stop)
        else:
            joined.append(run)
    return [frames for frames in joined if len(frames) >= SHORTEST]


def _misses(comparison: Comparison, frames: range, missed: Flags) -> list[_Stretch]:
    """The failures in a stretch on which the tracker does not touch the visible target."""
    visible, span = comparison.truth.present, slice(frames.start, frames.stop)
    returned = frames.start > 0 and not visible[frames.start - 1]
    if returned and frames.stop < len(visible) and visible[frames.stop]:
        return [(FailureKind.LATE_RECOVERY, frames)]
    parts = _split(frames, missed[span], comparison.result.has_area[span], SHORTEST)
    return [(FailureKind.LOST if has_box else FailureKind.FALSE_ABSENCE, x) for has_box, x in parts]


def _misfits(comparison: Comparison, frames: range, failing: Flags) -> list[_Stretch]:
    """The failures in a stretch on which the box overlaps the target too little."""
    span = slice(frames.start, frames.stop)
    mine, true = comparison.result.boxes[span], comparison.truth.boxes[span]
    least = np.minimum(mine, true)
    shared = least[:, 2] * least[:, 3]  # if the box were centred
    covered = mine[:, 2] * mine[:, 3] + true[:, 2] * true[:, 3] - shared
    parts = _split(frames, failing[span], shared < FAILING_IOU * covered, SHORTEST_MISFIT)
    return [(FailureKind.WRONG_SCALE if wrong else FailureKind.DRIFTED, x) for wrong, x in parts]


def _split(frames: range, failing: Flags, flags: Flags, shortest: int) -> list[tuple[bool, range]]:
    """Cuts where the failing frames' flag changes, and then holds for `shortest` of them.

    Each part comes with the flag that most of its failing frames have.
    """
    flags = flags[failing]
    if np.count_nonzero(flags) in (0, len(flags)):
        return [(bool(flags[0]), frames)]
    numbers = np.flatnonzero(failing) + frames.start
    changes = (np.flatnonzero(flags[1:] != flags[:-1]) + 1).tolist()
    lasting = [x for x, stop in pairwise([0, *changes, len(flags)]) if stop - x >= shortest]
    cuts = [later for earlier, later in pairwise(lasting) if flags[earlier] != flags[later]]
    return [
        (bool(2 * np.count_nonzero(flags[a:b]) > b - a), range(numbers[a], numbers[b - 1] + 1))
        for a, b in pairwise([0, *cuts, len(flags)])
    ]
