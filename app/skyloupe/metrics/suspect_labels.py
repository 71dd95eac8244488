"""The stretches of a truth that are probably labelled wrongly. It needs no frames.

The labels' own motion raises a suspicion. A tracker that is on the target just before and just
after the stretch then clears it, by doing what the label does, or confirms it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from itertools import combinations

import numpy as np

from skyloupe.core.track import Flags, Floats, Track, runs_of
from skyloupe.core.translation import translatable

# Distances are in target sizes, and lengths in frames.
NEAR = 0.5  # a box whose centre is this close is on the target, and a longer step is a jump
JUMP_OVER_JITTER = 2
RETURN_ERROR = 0.3  # of the jump, by which the way back may differ from the way out
LONGEST_SLIP = 100
LONGEST_UNCONFIRMED = 30  # over a longer time, two jerks of the camera often undo each other
SHORTEST_FREEZE = 4  # repeats of one box
MISSED_MOTION = 0.25
SMALLEST_MOVE = 3  # px. Hand-drawn boxes are no more exact.
LONGEST_BLINK = 3  # a longer absence is taken for an occlusion, unless trackers follow through it
_NEXT_TO, _AROUND = 2, 8  # the frames on each side that show the usual motion, and its jitter


class Reason(StrEnum):
    JUMP = translatable("jumps away and back")
    FREEZE = translatable("freezes")
    ABSENT = translatable("briefly absent")
    TRACKERS_AGREE = translatable("trackers agree elsewhere")


@dataclass(frozen=True, slots=True)
class SuspectLabel:
    frames: range
    reason: Reason
    trackers: tuple[str, ...] = ()  # those that confirm it


def find_suspect_labels(truth: Track, results: Mapping[str, Track]) -> list[SuspectLabel]:
    """In the order of their frames. They never overlap. `results` may be empty."""
    labels = _Motion(truth)
    trackers = {name: _Motion(x.resized(len(truth))) for name, x in results.items()}
    found, taken = [], np.zeros(len(truth), bool)
    for rule in (_jumps, _freezes, _absences, _left_by_trackers):
        for suspect in rule(labels, trackers):
            if not taken[suspect.frames].any():
                taken[suspect.frames] = True
                found.append(suspect)
    return sorted(found, key=lambda each: each.frames.start)


def interpolated_boxes(truth: Track, frames: range) -> Floats | None:
    """A box for each frame, between the labels on either side. None if one of those is missing."""
    before, after = truth.at(frames.start - 1), truth.at(frames.stop)
    return np.linspace(before, after, len(frames) + 2)[1:-1] if before and after else None


def followed_boxes(truth: Track, frames: range, results: list[Track]) -> Floats | None:
    """A box for each frame that moves as the trackers do, from the label before to the one after.

    Its size comes from those labels. The trackers' own boxes would score them a perfect IoU.
    """
    boxes = interpolated_boxes(truth, frames)
    if boxes is None or not results:
        return None
    paths = (each.centres[frames.start - 1 : frames.stop + 1] for each in results)
    detours = [path - np.linspace(path[0], path[-1], len(path)) for path in paths]
    boxes[:, :2] += np.median(detours, axis=0)[1:-1]
    return boxes


@dataclass(frozen=True, eq=False)
class _Motion:
    """How a track moves."""

    track: Track

    @cached_property
    def points(self) -> Floats:
        """The centre and the half sides, so that a box that swells has moved too."""
        points = np.hstack([self.track.centres, self.track.boxes[:, 2:] / 2])
        return np.where(self.track.has_area[:, None], points, np.nan)

    @cached_property
    def steps(self) -> Floats:
        """From the frame before. NaN unless both frames have a box."""
        return np.diff(self.points, axis=0, prepend=np.nan)

    @cached_property
    def jumps(self) -> dict[int, Floats]:
        """The steps unlike those on either side, less the usual motion, by the frame they reach.

        A camera's turn takes several frames, so it is no jump.
        """
        sizes, steps = self.track.sizes, self.steps
        least = np.maximum(NEAR * np.minimum(sizes, np.roll(sizes, 1)), SMALLEST_MOVE)
        changes = _length(np.diff(steps, axis=0, prepend=np.nan, append=np.nan))
        jumps = {}
        for frame in np.flatnonzero(np.fmin(changes[:-1], changes[1:]) >= least).tolist():
            usual = _median(steps[max(0, frame - _NEXT_TO) : frame + _NEXT_TO + 1])
            jitter = _median(changes[max(0, frame - _AROUND) : frame + _AROUND + 2])
            if _length(steps[frame] - usual) >= max(least[frame], JUMP_OVER_JITTER * jitter):
                jumps[frame] = steps[frame] - usual
        return jumps

    def speed(self, start: int, stop: int) -> float | None:
        """The length of the median step over some frames, in which jitter cancels out."""
        steps = self.steps[max(0, start) : stop, :2]
        return None if np.isnan(steps).all() else float(_length(_median(steps)))


_Trackers = Mapping[str, _Motion]


def _jumps(labels: _Motion, trackers: _Trackers) -> Iterator[SuspectLabel]:
    jumps, end = labels.jumps, 0
    for start, out in jumps.items():
        later = range(start + 1, start + LONGEST_SLIP + 1)
        returns = (x for x in later if x in jumps and _is_way_back(labels, start, x))
        if start > end and (stop := next(returns, None)):
            gaps = _gaps(labels, trackers, frames := range(start, stop))
            is_followed = any(np.median(gap) < _length(out) / 2 for gap in gaps.values())
            if not is_followed and (gaps or len(frames) <= LONGEST_UNCONFIRMED):
                end = stop
                yield SuspectLabel(frames, Reason.JUMP, tuple(gaps))


def _is_way_back(labels: _Motion, start: int, stop: int) -> bool:
    """Whether a jump undoes an earlier one, or leads to where the target was heading."""
    out, points = labels.jumps[start], labels.points
    heading = (labels.steps[start] - out + labels.steps[stop] - labels.jumps[stop]) / 2
    expected = points[start - 1] + heading * (stop - start + 1)
    error = min(_length(out + labels.jumps[stop]), _length(points[stop] - expected))
    is_turning = _length(heading) >= _length(out)  # a camera that overshoots
    is_back = error <= RETURN_ERROR * _length(out)
    return bool(is_back and not is_turning and labels.track.has_area[start:stop].all())


def _freezes(labels: _Motion, trackers: _Trackers) -> Iterator[SuspectLabel]:
    """A hovering target keeps its box too, so there must be motion that the label missed."""
    for frames in runs_of((labels.steps == 0).all(axis=1)):
        if len(frames) < SHORTEST_FREEZE:
            continue
        least = max(MISSED_MOTION * labels.track.sizes[frames.start], SMALLEST_MOVE)
        if gaps := _gaps(labels, trackers, frames):
            if all(gap.max() >= least for gap in gaps.values()):
                yield SuspectLabel(frames, Reason.FREEZE, tuple(gaps))
        elif _missed_motion(labels, frames) >= least:
            yield SuspectLabel(frames, Reason.FREEZE)


def _missed_motion(labels: _Motion, frames: range) -> float:
    """How far the label catches up after a freeze, or how far the target would have gone."""
    before = labels.speed(frames.start - _AROUND, frames.start) or 0
    after = labels.speed(frames.stop + 1, frames.stop + 1 + _AROUND)
    leap, following = (labels.speed(x, x + 1) or 0 for x in (frames.stop, frames.stop + 1))
    if after is None:  # it never thaws
        return before * len(frames) if len(frames) > _AROUND else 0
    caught_up = leap - following if leap >= 2 * following else 0
    return max(caught_up, min(before, after) * len(frames) if len(frames) > _AROUND else 0)


def _absences(labels: _Motion, trackers: _Trackers) -> Iterator[SuspectLabel]:
    truth = labels.track
    for frames in runs_of(~truth.has_area):
        boxes = interpolated_boxes(truth, frames)
        if boxes is None or len(frames) > LONGEST_SLIP or not truth.known[frames].all():
            continue
        witnesses = _witnesses(labels, trackers, frames)
        if any(not each.track.has_area[frames].any() for each in witnesses.values()):
            continue  # a tracker did not see it either
        line, size = boxes[:, :2] + boxes[:, 2:] / 2, truth.sizes[frames.start - 1]
        near = [x for x, y in witnesses.items() if _are_near(y.points[frames], line, size).all()]
        # A tracker that waits where the target vanished says little, unless the target moved on.
        has_moved = _length(line[-1] - line[0]) >= NEAR * size
        if len(frames) <= LONGEST_BLINK or len(near) >= (1 if has_moved else 2):
            yield SuspectLabel(frames, Reason.ABSENT, tuple(near))


def _left_by_trackers(labels: _Motion, trackers: _Trackers) -> Iterator[SuspectLabel]:
    """Where no tracker is on the label, and some go smoothly from the one before to the next."""
    sizes = labels.track.sizes
    near = [_are_near(each.points, labels.points, sizes) for each in trackers.values()]
    for frames in runs_of(labels.track.has_area & ~np.any(near, axis=0)) if trackers else ():
        if len(frames) > LONGEST_SLIP:
            continue
        steady = {
            name: each
            for name, each in _witnesses(labels, trackers, frames).items()
            if each.track.has_area[frames].all()
            and each.jumps.keys().isdisjoint(range(frames.start, frames.stop + 1))
        }
        suspect = SuspectLabel(frames, Reason.JUMP, tuple(steady))
        if steady and frames.start in labels.jumps and frames.stop in labels.jumps:
            yield suspect
        elif len(frames) > LONGEST_BLINK and (agreeing := _agreeing(labels, steady, frames)):
            yield replace(suspect, reason=Reason.TRACKERS_AGREE, trackers=agreeing)


def _agreeing(labels: _Motion, trackers: _Trackers, frames: range) -> tuple[str, ...]:
    """The trackers that keep together, clear of the label. Two that are stuck keep together too."""
    size, true = labels.track.sizes[frames.start - 1], labels.points[frames, :2]
    paths = {name: each.points[frames, :2] for name, each in trackers.items()}
    moving = [
        name
        for name, path in paths.items()
        if _length(np.ptp(path, axis=0)) >= NEAR * size and _length(path - true).max() >= size
    ]
    pairs = (x for x in combinations(moving, 2) if _are_near(paths[x[0]], paths[x[1]], size).all())
    return tuple(dict.fromkeys(name for pair in pairs for name in pair))


def _witnesses(labels: _Motion, trackers: _Trackers, frames: range) -> _Trackers:
    """The trackers that are on the target on either side, and are not a copy of the labels."""
    if frames.start == 0 or frames.stop == len(labels.track):
        return {}
    span, ends = slice(frames.start - 1, frames.stop + 1), [frames.start - 1, frames.stop]
    sizes = 2 * labels.track.sizes[ends]  # loosely, since a label may begin to drift before that
    return {
        name: each
        for name, each in trackers.items()
        if _are_near(each.points[ends], labels.points[ends], sizes).all()
        and not np.array_equal(each.track.boxes[span], labels.track.boxes[span])
    }


def _gaps(labels: _Motion, trackers: _Trackers, frames: range) -> dict[str, Floats]:
    """How far each witness with boxes there parts from the label, on each frame."""
    span = slice(frames.start - 1, frames.stop)
    offsets = {
        name: each.points[span] - labels.points[span]
        for name, each in _witnesses(labels, trackers, frames).items()
        if each.track.has_area[span].all()
    }
    return {name: _length(each[1:] - each[0]) for name, each in offsets.items()}


def _are_near(first: Floats, second: Floats, size: Floats | float) -> Flags:
    """Whether the centres are. A frame with no box is near nothing."""
    return np.asarray(_length(first[:, :2] - second[:, :2]) <= NEAR * size)


def _median(values: Floats) -> Floats:
    """Of the rows that are not NaN. On a few rows, `numpy.nanmedian` takes twenty times as long."""
    count = np.count_nonzero(~np.isnan(values.reshape(len(values), -1)[:, 0]))
    ordered = np.sort(values, axis=0)
    return np.asarray((ordered[(count - 1) // 2] + ordered[count // 2]) / 2)


def _length(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("...i,...i", vectors, vectors)))
