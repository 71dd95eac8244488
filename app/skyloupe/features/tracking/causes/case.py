"""A failure set against the rest of its run: when it began, and what is usual for the tracker."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from skyloupe.core.track import Flags, Floats, Rect, Track
from skyloupe.metrics.episodes import FAILING_IOU, LONGEST_PAUSE, Episode, FailureKind
from skyloupe.metrics.tracks import Comparison

Numbers = NDArray[np.intp]

_RIGHT_FRAMES, _EPISODE_FRAMES = 12, 5  # how many are sampled
_ONSET_OFFSETS = 0, 2, 5


@dataclass(frozen=True, eq=False)
class Baseline:
    """What holds on the frames that a tracker got right, and so is no cause of its failures."""

    comparison: Comparison
    attributes: frozenset[str]  # the benchmark's, of the whole sequence

    @cached_property
    def visible(self) -> Numbers:
        return np.flatnonzero(self.comparison.truth.has_area)

    @cached_property
    def right(self) -> Numbers:
        """If there are none, the frame that the tracker was given stands in."""
        right = np.flatnonzero(self.comparison.ious >= FAILING_IOU)
        return right if len(right) else self.visible[:1]

    @cached_property
    def samples(self) -> list[int]:
        return evenly(self.right, _RIGHT_FRAMES)

    @cached_property
    def spread(self) -> list[int]:
        """Frames from all over the video, right or not."""
        return evenly(self.visible, _RIGHT_FRAMES)

    @cached_property
    def is_held(self) -> Flags:
        """Where the middle of the tracker's box is inside the label, however loose that is."""
        seen = self.comparison
        (dx, dy), (width, height) = np.abs(seen.offsets).T, seen.truth.boxes[:, 2:].T
        inside = (2 * dx <= width) & (2 * dy <= height)
        return np.asarray(inside & seen.result.has_area & seen.truth.has_area)

    @cached_property
    def held(self) -> Numbers:
        return np.flatnonzero(self.is_held)

    @cached_property
    def size(self) -> float:
        return median(self.comparison.truth.sizes[self.right])

    @cached_property
    def box_size(self) -> float:
        return median(self.comparison.result.sizes[self.right])

    @cached_property
    def speed(self) -> float:
        """It includes the labels' jitter. A few right frames would not show that."""
        frames = self.right if len(self.right) >= _RIGHT_FRAMES else self.visible
        return median(self.comparison.truth.speeds[frames])


class Case:
    """One failure, and the frames on which to look for its cause."""

    def __init__(self, baseline: Baseline, episode: Episode) -> None:
        self.baseline, self.episode = baseline, episode
        self.truth: Track = baseline.comparison.truth
        self.result: Track = baseline.comparison.result
        self.is_misfit = episode.failure in (FailureKind.DRIFTED, FailureKind.WRONG_SCALE)
        self.onset = start = episode.frames.start
        """The frame on which the tracker lost the target. An earlier failure may hold it."""
        if not self.is_misfit and episode.failure is not FailureKind.FALSE_PRESENCE:
            held = last_before(baseline.held, start)
            self.onset = start if held is None else held + 1

    @property
    def is_continuation(self) -> bool:
        return self.episode.frames.start - self.onset > 2 * LONGEST_PAUSE

    @property
    def recovers(self) -> bool:
        stop = self.episode.frames.stop
        return bool(self.baseline.is_held[stop : stop + LONGEST_PAUSE].any())

    @cached_property
    def samples(self) -> list[int]:
        """Failing frames from all through the episode."""
        span, seen = self.episode.frames, self.baseline.comparison
        failing = seen.credits[span.start : span.stop] < FAILING_IOU
        failing &= self.truth.known[span.start : span.stop]
        return evenly(failing.nonzero()[0] + span.start, _EPISODE_FRAMES)

    @cached_property
    def onset_samples(self) -> list[int]:
        numbers = (self.onset + offset for offset in _ONSET_OFFSETS)
        return [x for x in numbers if x < self.episode.frames.stop and self.truth.has_area[x]]

    @property
    def last_right(self) -> int | None:
        """A right frame from shortly before the onset, when trouble had not yet begun."""
        right = self.baseline.right
        earlier = last_before(right, self.onset - LONGEST_PAUSE)
        return last_before(right, self.onset) if earlier is None else earlier

    def label_before(self, frame: int) -> Rect | None:
        number = last_before(self.baseline.visible, frame)
        return None if number is None else self.truth.at(number)


def evenly(numbers: Numbers, count: int) -> list[int]:
    """At most `count` of the numbers, from the middles of equal parts."""
    count = min(count, len(numbers))
    return [int(numbers[(2 * part + 1) * len(numbers) // (2 * count)]) for part in range(count)]


def last_before(numbers: Numbers, frame: int) -> int | None:
    place = numbers.searchsorted(frame)
    return int(numbers[place - 1]) if place else None


def median(values: Floats) -> float:
    """The upper median, or 0 of nothing. NumPy's takes ten times as long on a short array."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2]) if len(values) else 0
