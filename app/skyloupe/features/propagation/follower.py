"""Following one target: where to search for it, and what to believe."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from skyloupe.core.box import Box
from skyloupe.core.drawing import Point
from skyloupe.core.mask import Mask
from skyloupe.features.loupe.windows import square
from skyloupe.features.propagation import doubts
from skyloupe.features.propagation.appearance import Appearance, Match, Session, look
from skyloupe.features.propagation.course import Course
from skyloupe.features.propagation.template import Fit, Matrix, Template
from skyloupe.inference.sam.messages import LARGE_SIZE, SMALL_SIZE
from skyloupe.metrics.masks import iou

_CLOSE, _SEARCH, _WIDE_SEARCH = 1.5, 2.8, 5.5  # a window's side divided by its target's
_SMALL_TARGET = 32  # up to this side, SAM's small input outlines as well as its large one
_LOOKALIKES = 2
_NEAR = 0.7  # in the target's sides, from the place where it is expected
# Correlations with the user's mask. Ground reaches about 0.75, and from 0.9 that mask beats SAM's.
_RELATED, _ALIKE, _UNCHANGED = 0.6, 0.8, 0.9
# SAM's logits of presence. A 20 px person and ground that is rather like one both get about 1.
_PERHAPS_PRESENT, _PRESENT, _CLEARLY_PRESENT = 0.3, 1.5, 2.5
_POOR_SCORE, _GOOD_SCORE = 0.4, 0.65
_AGREEING = 0.5  # the IoU of the masks from two windows
_USUAL_GROWTH, _MOST_GROWTH, _IMPOSSIBLE_GROWTH = 1.35, 1.6, 3  # of the area, in one frame
_LEAST_SHARED = 0.3  # of the smaller of two masks of one target


@dataclass(frozen=True, slots=True, eq=False)
class Sighting:
    """A mask that may be the target."""

    mask: Mask
    doubt: str = ""
    pose: Matrix | None = None  # if the pattern inside the user's mask was recognised
    windows: tuple[Box, ...] = ()  # in which SAM found and outlined it, unless that mask was moved


class Follower:
    """Follows a target from a mask that is known to be right."""

    def __init__(self, course: Course) -> None:
        self.course = course
        self._template = Template(course.seen.display, course.mask)
        self._pose, self._was_rigid = course.turn, False
        self._first_area = course.mask.area
        self._others: Sequence[Point] = ()
        self._first = self._appearances(())
        self._last: tuple[Appearance, Appearance] | tuple[None, None] = None, None

    def sightings(self, session: Session, others: Sequence[Point]) -> Iterator[Sighting]:
        """What may be the target on the current frame, likeliest first. It searches on demand.

        `others` are the places where the other targets are expected.
        """
        self._others = others
        self._first[0].memory(session, SMALL_SIZE)  # a SAM with no memory is refused at once
        for sighting, is_clear in self._candidates(session):
            is_expected = self._is_expected(sighting.mask)
            if is_clear and is_expected:
                yield sighting
                continue
            was_another = self._was_another(session, sighting.mask)
            if (is_clear or is_expected) if was_another is None else not was_another:
                yield sighting

    def take(self, sighting: Sighting) -> None:
        """Goes on from a sighting."""
        self._was_rigid = not sighting.windows
        self._pose = self.course.turn @ self._pose if sighting.pose is None else sighting.pose
        self.course.arrive(sighting.mask)
        self._last = self._appearances(sighting.windows)

    def _candidates(self, session: Session) -> Iterator[tuple[Sighting, bool]]:
        """Each with whether its look alone is clear evidence.

        Good camouflage shows SAM no outline, and is just what correlation finds best.
        """
        course, display = self.course, self.course.frame.display
        region, pose = course.search_region, course.turn @ self._pose
        places = self._template.lookalikes(display, region, pose, _LOOKALIKES) if region else []
        fits = []
        for fit in filter(None, map(self._fit, sorted(places, key=course.distance_to))):
            if fit.correlation >= _UNCHANGED:
                yield Sighting(fit.mask, pose=fit.pose), True
            elif fit.correlation >= _ALIKE:
                fits.append(fit)
        for rough in self._search(session, places):
            yield from self._outline(session, rough)
        yield from ((Sighting(fit.mask, self._doubt(fit.mask), fit.pose), False) for fit in fits)

    def _fit(self, place: Point) -> Fit | None:
        return self._template.fit(self.course.frame.display, place, self.course.turn @ self._pose)

    def _search(self, session: Session, lookalikes: list[Point]) -> Iterator[Match]:
        """SAM's rough masks: where the target is expected, in a wider window, and elsewhere."""
        course, display, found = self.course, self.course.frame.display, list[Mask]()
        searches = [(course.place, _SEARCH), (course.place, _WIDE_SEARCH)] * course.is_near_view
        for place, context in searches + [(place, _SEARCH) for place in lookalikes]:
            window = square(place, context * course.side, course.frame.box)
            rough = look(session, display, window, SMALL_SIZE, self._first[0], self._last[0])
            rough = rough.without_neighbours(place, course.area, self._others)
            is_new = not any(_agree(rough.mask, each) for each in found)
            if rough.mask and rough.presence > _PERHAPS_PRESENT and is_new:
                found.append(rough.mask)
                yield rough

    def _outline(self, session: Session, rough: Match) -> Iterator[tuple[Sighting, bool]]:
        """Looks closely at a rough mask. It yields nothing if that seems to be something else."""
        course, box = self.course, rough.mask.box
        side = _CLOSE * max(box.longer_side, 0.85 * course.side)
        window = square(box.centre, side, course.frame.box)
        appearances = self._first[1], self._last[1]
        close = look(session, course.frame.display, window, _input_size(window), *appearances)
        close = close.without_neighbours(box.centre, course.area, self._others)
        is_far_too_large = close.mask.area > _IMPOSSIBLE_GROWTH * max(self._areas)
        if not close.mask or (is_far_too_large and not self._is_expected(close.mask)):
            return
        if self._change_of(rough.mask) < _USUAL_GROWTH < _MOST_GROWTH < self._change_of(close.mask):
            close = rough  # the close-up has spilt over the ground, or has lost a part
        signs = _agree(rough.mask, close.mask), self._change_of(close.mask) < _USUAL_GROWTH
        is_steady = close.score > _GOOD_SCORE and any(signs)
        fit, pose = self._fit(close.mask.box.centre), None
        if fit and fit.correlation >= (_UNCHANGED if is_steady else _ALIKE):
            yield Sighting(fit.mask, pose=fit.pose), fit.correlation >= _UNCHANGED
            return
        if fit and fit.correlation >= _RELATED:
            pose = fit.pose
        doubt = self._doubt(close.mask)
        if not (doubt or is_steady):
            doubt = doubts.UNSURE_OUTLINE
        sighting = Sighting(close.mask, doubt, pose, (rough.window, window))
        if is_steady and close.presence > _CLEARLY_PRESENT:
            yield sighting, True
        elif self._was_rigid and pose is None:
            return  # a pattern that had held is missing, so this is rather the ground behind it
        elif (is_steady and all(signs) and close.presence > _PERHAPS_PRESENT) or (
            self._is_expected(close.mask)
            and close.score > _POOR_SCORE
            and close.presence > _PRESENT
        ):
            yield sighting, False

    def _doubt(self, mask: Mask) -> str:
        if self.course.steps > 1:
            return doubts.FOUND_AGAIN
        if self._change_of(mask) < _MOST_GROWTH:
            return ""
        is_larger = mask.area > self.course.area
        return doubts.LARGER if is_larger else doubts.SMALLER

    def _change_of(self, mask: Mask) -> float:
        """How many times larger or smaller a mask is than the closer of the expected areas."""
        return min(max(mask.area / area, area / mask.area) for area in self._areas)

    @property
    def _areas(self) -> tuple[float, float]:
        """Of the latest mask, which may have been half hidden, and of the user's, at this zoom."""
        zoom = abs(float(np.linalg.det(self.course.turn @ self._pose)))
        return self.course.area, self._first_area * zoom

    def _is_expected(self, mask: Mask) -> bool:
        return self.course.steps == 1 and self.course.distance_to(mask.box.centre) < _NEAR

    def _was_another(self, session: Session, mask: Mask) -> bool | None:
        """Whether this was there already, as a neighbour or as ground, when the target was seen.

        It is None if that frame does not show the place.
        """
        course = self.course
        back, now, seen = course.camera.reversed(), course.frame, course.seen
        centre, side = mask.box.centre, _SEARCH * mask.box.longer_side
        place = back.move_point(centre)
        if not (course.is_located and seen.box.contains(*place)):
            return None
        fit = Template(now.display, mask).fit(seen.display, place, back.linear_at(centre))
        if fit and fit.correlation >= _ALIKE:
            then = fit.mask
        else:
            found = Appearance(now.display, square(centre, side, now.box), mask)
            window = square(place, side * back.scale_at(centre), seen.box)
            match = look(session, seen.display, window, SMALL_SIZE, found)
            match = match.without_neighbours(place, mask.area * back.scale_at(centre) ** 2)
            then = match.mask if match.presence > _PRESENT else Mask()
        return (then & course.mask).area < _LEAST_SHARED * min(then.area, course.mask.area)

    def _appearances(self, windows: tuple[Box, ...]) -> tuple[Appearance, Appearance]:
        """How the target looks now: in a window to search in, and in one to outline it in."""
        frame, mask, side = self.course.seen, self.course.mask, self.course.side
        search, close = windows or (
            square(mask.box.centre, context * side, frame.box) for context in (_SEARCH, _CLOSE)
        )
        return Appearance(frame.display, search, mask), Appearance(frame.display, close, mask)


def _input_size(close: Box) -> int:
    return SMALL_SIZE if close.longer_side <= _CLOSE * _SMALL_TARGET else LARGE_SIZE


def _agree(first: Mask, second: Mask) -> bool:
    return (iou(first, second) or 0) > _AGREEING
