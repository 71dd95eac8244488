"""Carrying masks from frame to frame. The window, the command and scripts all use this."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import chain
from threading import Event
from types import MappingProxyType

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask, union
from skyloupe.core.translation import tr
from skyloupe.features.propagation import doubts
from skyloupe.features.propagation.appearance import Session
from skyloupe.features.propagation.course import Course, Frame
from skyloupe.features.propagation.follower import Follower, Sighting
from skyloupe.inference.sam.messages import SamModel
from skyloupe.media.display import Display
from skyloupe.media.picture import Picture
from skyloupe.metrics.camera import landmarks_of, motion_between

_LEAST_SHARE, _WHOLE = 0.5, 0.9  # of a mask, that the other tracks must leave


class Outcome(StrEnum):
    CARRIED = "carried"
    GONE = "gone"  # out of view
    LOST = "lost"


@dataclass(frozen=True, slots=True)
class CarryResult:
    outcome: Outcome
    mask: Mask = field(default_factory=Mask)
    doubt: str = ""  # why the user should look closely
    place: tuple[float, float] | None = None  # where the target was expected, if that is in view
    sighting: Sighting | None = field(default=None, compare=False)  # for `Carrier.replay`


class Carrier:
    """Follows several targets through frames that it is given one by one."""

    def __init__(self, sam: SamModel) -> None:
        self._sam = sam
        self._followers: dict[str, Follower] = {}
        self._frame: Frame | None = None

    def advance(
        self,
        display: Display,
        known: Mapping[str, Mask] = MappingProxyType({}),
        stop: Event | None = None,
    ) -> dict[str, CarryResult]:
        """Moves to the next frame, and returns a result for each track that is not `known` there.

        A known track starts again from its mask. An empty mask says that it is absent.
        """
        self._move_to(display)
        for track, mask in known.items():
            if mask:
                self.start(track, mask)
        followers = {x: y for x, y in self._followers.items() if x not in known}
        carried = _share_out(followers, Session(self._sam, stop), known)
        return {track: carried.get(track) or _missing(x.course) for track, x in followers.items()}

    def start(self, track: str, mask: Mask) -> None:
        """Starts a track again from a mask on the current frame."""
        assert self._frame
        self._followers[track] = Follower(Course(self._frame, mask))

    def replay(self, display: Display, sightings: Mapping[str, Sighting]) -> None:
        """Goes on to a frame that an earlier run has carried, exactly as that did, without SAM."""
        self._move_to(display)
        for track, sighting in sightings.items():
            self._followers[track].take(sighting)

    def overlaps(self, picture: Picture) -> bool:
        """Whether a picture shows some of the current frame's ground. Any does, at the start."""
        now = self._frame
        return not now or motion_between(now.landmarks, landmarks_of(picture.rgb)) is not None

    def _move_to(self, display: Display) -> None:
        before = self._frame
        if before and display.picture.frame != before.box:
            raise SkyloupeError(tr("its size differs from that of the other frames"))
        frame = self._frame = Frame(display, landmarks_of(display.picture.rgb))
        motion = motion_between(before.landmarks, frame.landmarks) if before else None
        for follower in self._followers.values():
            follower.course.move_to(frame, motion)


def _share_out(
    followers: Mapping[str, Follower], session: Session, known: Mapping[str, Mask]
) -> dict[str, CarryResult]:
    """Gives each pixel to one track: of two that found the same, to the one that expected it."""
    places = {track: each.course.place for track, each in followers.items()}
    places |= {track: mask.box.centre for track, mask in known.items() if mask}
    searches = {
        track: each.sightings(session, [places[x] for x in places if x != track])
        for track, each in followers.items()
    }
    firsts = {track: first for track in searches if (first := next(searches[track], None))}
    distances = {x: followers[x].course.distance_to(y.mask.box.centre) for x, y in firsts.items()}
    results, taken = {}, union(known.values())
    for track in sorted(distances, key=distances.__getitem__):
        for sighting in chain([firsts[track]], searches[track]):
            mask = sighting.mask - taken
            if (share := mask.area / sighting.mask.area) > _LEAST_SHARE:
                followers[track].take(left := replace(sighting, mask=mask))
                doubt = sighting.doubt or (doubts.OVERLAPPING if share < _WHOLE else "")
                results[track] = CarryResult(Outcome.CARRIED, mask, doubt, mask.box.centre, left)
                taken |= mask
                break
    return results


def _missing(course: Course) -> CarryResult:
    if course.is_out_of_view:
        return CarryResult(Outcome.GONE)
    return CarryResult(Outcome.LOST, place=course.place if course.is_located else None)
