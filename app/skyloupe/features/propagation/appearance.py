"""What SAM remembers of a target, and looking for that in a window of a frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from threading import Event

import cv2
import numpy as np

from skyloupe.core.box import Box
from skyloupe.core.drawing import Point
from skyloupe.core.mask import Mask
from skyloupe.core.pieces import pieces
from skyloupe.features.loupe.candidates import Candidate
from skyloupe.inference.sam.messages import (
    LARGE_SIZE,
    Memory,
    RecallRequest,
    RememberRequest,
    SamModel,
)
from skyloupe.media.display import Display, Enhancement

_BETTER_FIT = 0.15  # so that a hand or a foot, seen apart from the body, is kept


@dataclass(frozen=True, slots=True)
class Match:
    """SAM's answer in one window."""

    mask: Mask
    score: float  # the IoU that SAM expects
    presence: float  # a logit, which is negative if the target is not there
    window: Box

    def without_neighbours(
        self, place: Point, area: float, others: Sequence[Point] = ()
    ) -> "Match":
        """The part of the mask nearest to `place`, if that has the expected area and the whole not.

        SAM outlines lookalikes together. `others` are where the other targets are expected.
        """

        def misfit(mask: Mask) -> float:
            return abs(math.log(mask.area / area))

        parts = (_nearer_to(place, others, piece) for piece in pieces(self.mask))
        alone = (x for x in parts if x and misfit(x) < misfit(self.mask) - _BETTER_FIT)
        nearest = min(alone, key=lambda x: math.dist(x.box.centre, place), default=self.mask)
        return replace(self, mask=nearest)


@dataclass(frozen=True, slots=True)
class Session:
    """SAM, and the event that cancels its work."""

    sam: SamModel
    stop: Event | None


class Appearance:
    """A target in one window. It keeps only that window's pixels."""

    def __init__(self, display: Display, window: Box, mask: Mask) -> None:
        self._rgb = _pixels(display, window).copy()
        cover = mask.within(window).view(np.uint8) * np.uint8(255)
        self._cover = cv2.resize(cover, self._rgb.shape[1::-1], interpolation=cv2.INTER_AREA)
        self._memories: dict[int, Memory] = {}

    def memory(self, session: Session, size: int) -> Memory:
        if size not in self._memories:
            request = RememberRequest(self._rgb, size, np.asarray(self._cover / 255, np.float32))
            self._memories[size] = session.sam.remember(request, session.stop)
        return self._memories[size]


def look(
    session: Session, display: Display, window: Box, size: int, *appearances: Appearance | None
) -> Match:
    """Looks for a target. The first appearance is the user's mask, and the second the latest."""
    memories = tuple(each.memory(session, size) for each in appearances if each)
    request = RecallRequest(_pixels(display, window), size, memories)
    answer = session.sam.recall(request, session.stop)
    best = int(answer.scores.argmax())
    score = float(answer.scores[best])
    mask = Candidate.of_logits(answer.logits[best], score, window).mask
    return Match(mask, score, answer.presence, window)


def _nearer_to(place: Point, others: Sequence[Point], mask: Mask) -> Mask:
    """The mask without the pixels that are nearer to one of the `others` inside it."""
    box, kept = mask.box, mask.pixels.copy()
    y, x = np.ogrid[box.top : box.bottom, box.left : box.right]
    for other in (each for each in others if box.contains(*each)):
        kept &= np.hypot(x - place[0], y - place[1]) <= np.hypot(x - other[0], y - other[1])
    return Mask(kept, box.left, box.top)


def _pixels(display: Display, window: Box) -> np.ndarray:
    return display.crop(window, Enhancement(), LARGE_SIZE)
