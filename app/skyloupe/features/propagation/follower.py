"""Following one target: where to search for it, and what to believe."""

from collections.abc import Iterator
from dataclasses import dataclass

from skyloupe.core.box import Box
from skyloupe.core.drawing import Point
from skyloupe.core.mask import Mask
from skyloupe.core.translation import tr
from skyloupe.features.loupe.windows import square
from skyloupe.features.propagation.appearance import Appearance, Match, Session, look
from skyloupe.features.propagation.course import Course
from skyloupe.features.propagation.template import Matrix, Template
from skyloupe.inference.sam.messages import LARGE_SIZE, SMALL_SIZE
from skyloupe.metrics.masks import iou

_CLOSE, _SEARCH, _WIDE_SEARCH = 1.5, 2.8, 5.5  # a window's side divided by its target's
_SMALL_TARGET = 32  # up to this side, SAM's small input outlines as well as its large one
_LOOKALIKES = 2
_UNCHANGED = 0.85  # the correlation from which two patterns are the same
_NEAR = 0.7  # in the target's sides, from the place where it is expected
# SAM's logit of presence. Ground that is rather like the target gets up to about 1.5.
_PERHAPS_PRESENT, _PRESENT, _CLEARLY_PRESENT = 0.5, 1.5, 2.5
_POOR_SCORE, _GOOD_SCORE = 0.4, 0.65
_AGREEING = 0.5  # the IoU of the masks from two windows
_MOST_GROWTH = 1.6  # of the area, from one frame to the next
_LEAST_SHARED = 0.3  # of the smaller of two masks of one target


@dataclass(frozen=True, slots=True, eq=False)
class Sighting:
    """A mask that may be the target."""

    mask: Mask
    distance: float  # from the expected place, in the target's sides
    doubt: str = ""
    pose: Matrix | None = None  # if it is the user's own mask, moved
    windows: tuple[Box, ...] = ()  # in which SAM found and outlined it


class Follower:
    """Follows a target from a mask that is known to be right."""

    def __init__(self, course: Course) -> None:
        self.course = course
        self._template = Template(course.seen.display, course.mask)
        self._pose, self._was_unchanged = course.turn, False
        self._first = self._appearances(())
        self._last: tuple[Appearance, Appearance] | tuple[None, None] = None, None

    def sightings(self, session: Session) -> Iterator[Sighting]:
        """What may be the target on the current frame, likeliest first. It searches on demand."""
        self._first[0].memory(session, SMALL_SIZE)  # a SAM with no memory is refused at once
        course, display = self.course, self.course.frame.display
        region, pose = course.search_region, course.turn @ self._pose
        places = self._template.lookalikes(display, region, pose, _LOOKALIKES) if region else []
        unchanged = filter(None, map(self._unchanged_at, sorted(places, key=course.distance_to)))
        found = (x for each in (unchanged, self._found_by_sam(session, places)) for x in each)
        return (x for x in found if self._is_expected(x) or not self._was_another(session, x.mask))

    def take(self, sighting: Sighting) -> None:
        """Goes on from a sighting."""
        self._was_unchanged = sighting.pose is not None
        self._pose = self.course.turn @ self._pose if sighting.pose is None else sighting.pose
        self.course.arrive(sighting.mask)
        self._last = self._appearances(sighting.windows)

    def _unchanged_at(self, place: Point) -> Sighting | None:
        """The user's own mask, moved, if the pattern inside it is still the same.

        Good camouflage shows SAM no outline, and is just what correlation finds best.
        """
        fit = self._template.fit(self.course.frame.display, place, self.course.turn @ self._pose)
        if fit is None or fit.correlation < _UNCHANGED:
            return None
        return Sighting(fit.mask, self.course.distance_to(fit.mask.box.centre), pose=fit.pose)

    def _found_by_sam(self, session: Session, lookalikes: list[Point]) -> Iterator[Sighting]:
        course, tried = self.course, list[Mask]()
        searches = [(course.place, _SEARCH), (course.place, _WIDE_SEARCH)] * course.is_near_view
        searches += [(place, _SEARCH) for place in lookalikes]
        for place, context in searches:
            window = square(place, context * course.side, course.frame.box)
            rough = look(
                session, course.frame.display, window, SMALL_SIZE, self._first[0], self._last[0]
            )
            is_new = not any(_agree(rough.mask, each) for each in tried)
            if not (rough.mask and rough.presence > _PERHAPS_PRESENT and is_new):
                continue
            tried.append(rough.mask)
            unchanged = self._unchanged_at(rough.mask.box.centre)
            if sighting := unchanged or self._outlined(session, rough):
                yield sighting

    def _outlined(self, session: Session, rough: Match) -> Sighting | None:
        course, box = self.course, rough.mask.box
        side = _CLOSE * max(box.longer_side, 0.85 * course.side)
        window = square(box.centre, side, course.frame.box)
        appearances = self._first[1], self._last[1]
        close = look(session, course.frame.display, window, _input_size(window), *appearances)
        if not close.mask:
            return None
        distance = course.distance_to(close.mask.box.centre)
        is_steady = close.score > _GOOD_SCORE and _agree(rough.mask, close.mask)
        growth = close.mask.area / course.area
        # More is asked after a break: of the track, of its course, or of a pattern that had held.
        if course.steps > 1 or distance > _NEAR or self._was_unchanged:
            is_believed = is_steady and close.presence > _CLEARLY_PRESENT
        else:
            is_believed = close.score > _POOR_SCORE and close.presence > _PRESENT
        if not is_believed:
            return None
        doubt = ""
        if course.steps > 1:
            doubt = tr("Found again. Is it the same one?")
        elif not 1 / _MOST_GROWTH < growth < _MOST_GROWTH:
            doubt = tr("Much larger than before") if growth > 1 else tr("Much smaller than before")
        elif not is_steady:
            doubt = tr("SAM is not sure of the outline")
        return Sighting(close.mask, distance, doubt, windows=(rough.window, window))

    def _is_expected(self, sighting: Sighting) -> bool:
        return self.course.steps == 1 and sighting.distance < _NEAR and not sighting.doubt

    def _was_another(self, session: Session, mask: Mask) -> bool:
        """Whether this was there already, as a neighbour or as ground, when the target was seen."""
        course = self.course
        back, now, seen = course.camera.reversed(), course.frame, course.seen
        centre, side = mask.box.centre, _SEARCH * mask.box.longer_side
        place = back.move_point(centre)
        if not (course.is_located and seen.box.contains(*place)):
            return False
        fit = Template(now.display, mask).fit(seen.display, place, back.linear_at(centre))
        if fit and fit.correlation > _UNCHANGED:
            then = fit.mask
        else:
            found = Appearance(now.display, square(centre, side, now.box), mask)
            window = square(place, side * back.scale_at(centre), seen.box)
            match = look(session, seen.display, window, SMALL_SIZE, found)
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
