"""Carrying masks from frame to frame. The window, the command and scripts all use this."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from threading import Event
from types import MappingProxyType

import numpy as np

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask
from skyloupe.core.translation import tr
from skyloupe.features.loupe import windows
from skyloupe.features.loupe.candidates import Candidate
from skyloupe.inference.sam.messages import Memory, RecallRequest, RememberRequest, SamModel
from skyloupe.media.display import Display, Enhancement
from skyloupe.metrics.camera import Landmarks, Motion, landmarks_of, motion_between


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


@dataclass
class _Target:
    place: tuple[float, float]
    side: float
    memories: list[Memory]


class Carrier:
    """Follows several targets through frames that it is given one by one."""

    def __init__(self, sam: SamModel) -> None:
        self._sam = sam
        self._targets: dict[str, _Target] = {}
        self._display: Display | None = None
        self._landmarks: Landmarks | None = None

    def advance(
        self,
        display: Display,
        known: Mapping[str, Mask] = MappingProxyType({}),
        stop: Event | None = None,
    ) -> dict[str, CarryResult]:
        """Moves to the next frame, and returns a result for each track that is not `known` there.

        A known track starts again from its mask. An empty mask says that it is absent.
        """
        frame = display.picture.frame
        if self._landmarks and frame != self._landmarks.frame:
            raise SkyloupeError(tr("its size differs from that of the other frames"))
        landmarks = landmarks_of(display.picture.rgb)
        motion = self._landmarks and motion_between(self._landmarks, landmarks)
        self._display, self._landmarks = display, landmarks
        results = {}
        for track, target in self._targets.items():
            target.place = (motion or Motion.none(frame)).move_point(target.place)
            if track not in known:
                results[track] = self._follow(target, stop)
        for track, mask in known.items():
            if mask:
                self.start(track, mask, stop)
        return results

    def start(self, track: str, mask: Mask, stop: Event | None = None) -> None:
        """Starts a track again from a mask on the current frame."""
        side = 2.5 * max(12, mask.box.longer_side)
        self._targets[track] = _Target(mask.box.centre, side, [self._remember(mask, stop)])

    def _remember(self, mask: Mask, stop: Event | None) -> Memory:
        assert self._display
        side = 2.5 * max(12, mask.box.longer_side)
        window = windows.square(mask.box.centre, side, self._display.picture.frame)
        rgb = self._display.crop(window, Enhancement(), 224)
        cover = mask.within(window).astype(np.float32)
        return self._sam.remember(RememberRequest(rgb, 224, cover), stop)

    def _follow(self, target: _Target, stop: Event | None) -> CarryResult:
        assert self._display
        frame = self._display.picture.frame
        if not frame.contains(*target.place):
            return CarryResult(Outcome.GONE)
        window = windows.square(target.place, target.side, frame)
        rgb = self._display.crop(window, Enhancement(), 224)
        answer = self._sam.recall(RecallRequest(rgb, 224, tuple(target.memories)), stop)
        best = int(answer.scores.argmax())
        mask = Candidate.of_logits(answer.logits[best], 1, window).mask
        if answer.presence < 0 or not mask:
            return CarryResult(Outcome.LOST, place=target.place)
        target.place, target.side = mask.box.centre, 2.5 * max(12, mask.box.longer_side)
        target.memories[1:] = [self._remember(mask, stop), *target.memories[1:2]]
        doubt = tr("SAM is not sure of the outline") if answer.scores[best] < 0.6 else ""
        return CarryResult(Outcome.CARRIED, mask, doubt, target.place)
