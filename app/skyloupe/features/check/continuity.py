"""Compares a frame's masks with the people in the frames before and after it.

The other frames are first moved as the camera moved. A frame is blamed only where several others
agree against it, so the good neighbours of a bad frame are not.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from skyloupe.core.annotation import Instance
from skyloupe.core.box import Box
from skyloupe.core.grouping import grouped
from skyloupe.core.mask import Mask
from skyloupe.features.check.doubts import Reason, Suspicion
from skyloupe.features.check.frames import Frame
from skyloupe.metrics.camera import Motion

REACH = 3  # frames on each side

_STRAY = 0.6  # how far a person may be from the line between two frames, in their own length
_SIZE_FACTOR = 1.6  # by which an area differs, at even odds
_LONGEST_GAP = 2  # frames. Somebody who is gone for longer is probably hidden
_SURE = 3.0  # odds


@dataclass(frozen=True, slots=True, eq=False)
class Sighting:
    """A mask, at its place and size in the frame that is being checked."""

    offset: int  # of its own frame from that one
    instance: Instance
    centre: NDArray[np.float64]
    scale: float
    is_whole: bool  # the edge of its frame does not cut it

    @classmethod
    def of(cls, instance: Instance, frame: Box, offset: int, motion: Motion) -> "Sighting":
        box = instance.mask.box
        is_whole = box.grown(1, frame).area == (box.width + 2) * (box.height + 2)
        centre = np.array(motion.move_point(box.centre))
        return cls(offset, instance, centre, motion.scale_at(box.centre), is_whole)

    @property
    def length(self) -> float:
        return self.instance.box.longer_side * self.scale

    @property
    def area(self) -> float:
        return self.instance.mask.area * self.scale**2

    def distance_to(self, point: NDArray[np.float64]) -> float:
        return float(np.linalg.norm(self.centre - point))


class _Person:
    """The sightings of one person in the other frames, the nearest in time first."""

    def __init__(self, *sightings: Sighting) -> None:
        self.sightings = sorted(sightings, key=lambda each: abs(each.offset))

    def side(self, sign: int) -> list[Sighting]:
        return [each for each in self.sightings if each.offset * sign > 0]

    @property
    def nearest(self) -> list[Sighting]:
        """The last sighting before and the first after, or else two on one side."""
        before, after = self.side(-1), self.side(1)
        return [before[0], after[0]] if before and after else self.sightings[:2]

    @property
    def is_between(self) -> bool:
        return bool(self.side(-1) and self.side(1))

    def place_at(self, offset: int) -> tuple[NDArray[np.float64], float]:
        """Where they should be in a frame, and how far from there they may be."""
        if offset or not self.is_between:
            pair = sorted(self.sightings, key=lambda each: abs(each.offset - offset))[:2]
        else:
            pair = self.nearest
        first, last, steps = pair[0], pair[-1], offset - pair[0].offset
        length = max(first.length, last.length)
        if first is last:
            return first.centre, (1 + 0.75 * abs(steps)) * length
        speed = (last.centre - first.centre) / (last.offset - first.offset)
        is_inside = steps * (last.offset - offset) > 0
        stray = _STRAY * length * (1 if is_inside else 1.5) + float(np.linalg.norm(speed))
        return first.centre + steps * speed, stray * abs(steps) ** 0.5

    def remoteness(self, sighting: Sighting) -> float:
        """Above 1 if the sighting is too far away to be of this person."""
        centre, radius = self.place_at(sighting.offset)
        return sighting.distance_to(centre) / radius

    def tracks(self) -> set[str | None]:
        """The track ids that they have had until now or, if they are new, that they will have."""
        before, after = self.side(-1), self.side(1)
        return {x.instance.track for x in (before if len(before) > 1 else before + after)[:2]}


@dataclass(frozen=True, slots=True)
class Gap:
    """A place where somebody should be marked."""

    box: Box
    last_seen: Mask
    odds: float


def compare(
    frame: Frame, others: Iterable[Sighting]
) -> tuple[dict[str, list[Suspicion]], list[Gap]]:
    """The suspicions about the frame's instances, by their ids, and the people that it lacks."""
    still = Motion.none(frame.size)
    own = [Sighting.of(each, frame.size, 0, still) for each in frame.annotation.instances]
    people = _link(others)
    matched = _match(people, own)
    found: dict[str, list[Suspicion]] = defaultdict(list)
    for person, seen in matched.items():
        if len(person.sightings) > 1:
            if not any(_lies_in(x, seen.instance.mask) for x in people if x not in matched):
                found[seen.instance.id] += _size_jump(person, seen)
            found[seen.instance.id] += _swap(person, seen, people)
    strays, gaps = [each for each in own if each not in matched.values()], []
    for person in (x for x in people if x not in matched and len(x.sightings) > 1):
        centre, tracks = person.place_at(0)[0], person.tracks()
        gap = _gap(person, frame)
        # A stray mask stands for this person if it has their track or, with no tracks, is near.
        moved = [x for x in strays if {x.instance.track} == tracks and (x.instance.track or gap)]
        if stray := min(moved, key=lambda each: each.distance_to(centre), default=None):
            strays.remove(stray)
            odds = min(_SURE, 4 * np.log(person.remoteness(stray)))
            found[stray.instance.id].append(Suspicion(Reason.PLACE_JUMP, float(odds)))
        elif gap:
            gaps.append(gap)
    return found, gaps


def _link(sightings: Iterable[Sighting]) -> list[_Person]:
    """Joins the sightings into people by their places, since track ids may be absent or wrong."""
    people: list[_Person] = []
    by_frame = grouped((each.offset, each) for each in sightings)
    for offset in sorted(by_frame, key=lambda each: (abs(each), each)):
        matched = _match(people, by_frame[offset])
        for person, seen in matched.items():
            person.sightings.append(seen)
        people += [_Person(each) for each in by_frame[offset] if each not in matched.values()]
    return people


def _match(people: Sequence[_Person], sightings: Sequence[Sighting]) -> dict[_Person, Sighting]:
    """Pairs people with the sightings of one frame, as many and as near as can be."""
    if not (people and sightings):
        return {}
    centres, radii = zip(*(each.place_at(sightings[0].offset) for each in people), strict=True)
    offsets = np.array(centres)[:, None] - np.array([each.centre for each in sightings])
    distances = np.linalg.norm(offsets, axis=2)
    is_near = distances <= np.array(radii)[:, None]
    for row, column in product(range(len(people)), range(len(sightings))):
        is_near[row, column] &= _are_alike(people[row].sightings[0], sightings[column])
    rows, columns = linear_sum_assignment(np.where(is_near, distances, 2 * max(radii)))
    return {people[x]: sightings[y] for x, y in zip(rows, columns, strict=True) if is_near[x, y]}


def _are_alike(first: Sighting, second: Sighting) -> bool:
    return first.instance.class_name == second.instance.class_name


def _lies_in(person: _Person, mask: Mask) -> bool:
    """Whether a mask may hold this person too, as a binary mask does when two people touch."""
    return mask.box.contains(*person.place_at(0)[0])


def _size_jump(person: _Person, seen: Sighting) -> list[Suspicion]:
    if not all(each.is_whole for each in (seen, *person.nearest)):
        return []
    usual = np.median([each.area for each in person.sightings])
    steps = np.log(seen.area / np.array([usual, *(each.area for each in person.nearest)]))
    jump = max(steps.min(), -steps.max())  # below 0 unless it differs from all in one direction
    return [Suspicion(Reason.SIZE_JUMP, float(min(_SURE, 10 * (jump - np.log(_SIZE_FACTOR)))))]


def _swap(person: _Person, seen: Sighting, people: Sequence[_Person]) -> list[Suspicion]:
    """A swap if the mask has the track of somebody else, who should be well away from it."""
    track = seen.instance.track
    if not track or track in person.tracks():
        return []
    near = max(seen.distance_to(person.place_at(0)[0]), seen.length / 4)
    owners = [each for each in people if each.tracks() == {track}]
    # Where two people cross, their places alone may link them wrongly. So the ids must agree.
    by_id = _Person(*(x for each in people for x in each.sightings if x.instance.track == track))
    if len(before := by_id.side(-1)) > 1:
        by_id = _Person(*before)
    distances = (seen.distance_to(each.place_at(0)[0]) for each in (*owners, by_id))
    is_swap = bool(owners) and min(distances) > 2 * near
    return [Suspicion(Reason.SWAPPED_TRACK, _SURE)] * is_swap


def _gap(person: _Person, frame: Frame) -> Gap | None:
    """The place of a person who is in the frames on both sides, and should be in view."""
    before, after = person.nearest
    skipped = after.offset - before.offset - 1
    if not (person.is_between and skipped <= _LONGEST_GAP and frame.annotation.status.finished):
        return None
    centre = person.place_at(0)[0]
    half = np.array(before.instance.box.rect[2:]) * before.scale / 2
    box = frame.size.around([centre - half, centre + half])
    if not (box and box.area >= 4 * half.prod()) or frame.ignored.contains(*centre.astype(int)):
        return None
    if any(each.box.contains(*centre) for each in frame.annotation.objects):
        return None
    return Gap(box, before.instance.mask, _SURE / skipped)
