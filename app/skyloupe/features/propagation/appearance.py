"""What SAM remembers of a target, and looking for that in a window of a frame."""

from dataclasses import dataclass
from threading import Event

import cv2
import numpy as np

from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.features.loupe.candidates import Candidate
from skyloupe.inference.sam.messages import (
    LARGE_SIZE,
    Memory,
    RecallRequest,
    RememberRequest,
    SamModel,
)
from skyloupe.media.display import Display, Enhancement


@dataclass(frozen=True, slots=True)
class Match:
    """SAM's answer in one window."""

    mask: Mask
    score: float  # the IoU that SAM expects
    presence: float  # a logit, which is negative if the target is not there
    window: Box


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


def _pixels(display: Display, window: Box) -> np.ndarray:
    return display.crop(window, Enhancement(), LARGE_SIZE)
