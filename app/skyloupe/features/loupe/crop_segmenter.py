"""Asking SAM about one window of a picture, in the picture's own coordinates."""

from dataclasses import dataclass
from threading import Event

import numpy as np
from cachetools import LRUCache

from skyloupe.core.box import Box
from skyloupe.core.prompt import Prompt
from skyloupe.features.loupe import windows
from skyloupe.features.loupe.candidates import Candidate
from skyloupe.inference.sam.messages import Floats, SamModel, SamRequest
from skyloupe.media.display import Display, Enhancement
from skyloupe.media.picture import Rgb

_LOOKS_KEPT = 24  # well under what the engine caches, so that these are still encoded there


@dataclass(frozen=True, slots=True)
class SamCrop:
    window: Box
    size: int  # of SAM's input


@dataclass(frozen=True, slots=True)
class CropRequest:
    prompt: Prompt
    previous: Candidate | None = None
    stop: Event | None = None


class CropSegmenter:
    """SAM sees what the user sees, `enhancement` included."""

    def __init__(self, sam: SamModel, display: Display, enhancement: Enhancement) -> None:
        self._sam, self._display, self._enhancement = sam, display, enhancement
        self._pixels: LRUCache[SamCrop, Rgb] = LRUCache(_LOOKS_KEPT)
        self.encoded: tuple[SamCrop, ...] = ()  # replaced, never changed: two threads read it

    def look_at(self, window: Box, size: int, prompt: Prompt) -> SamCrop:
        """An encoded look that will do for the prompt, or else the one asked for."""
        for known in self.encoded:
            is_alike = known.size == size and windows.can_replace(known.window, window)
            if is_alike and known.window.covers(prompt.extent):
                return known
        return SamCrop(window, size)

    def ask(self, look: SamCrop, question: CropRequest, *, ambiguous: bool) -> list[Candidate]:
        """Three masks if `ambiguous`, otherwise one, in the order of SAM's own scores."""
        window, prompt, box = look.window, question.prompt, question.prompt.box
        if look not in self._pixels:
            self._pixels[look] = self._display.crop(window, self._enhancement, look.size)

        def fractions(points: list[tuple[float, float]]) -> Floats:
            offsets = np.reshape(points, (-1, 2)) - (window.left, window.top)
            return np.asarray(offsets / (window.width, window.height), np.float32)

        request = SamRequest(
            rgb=self._pixels[look],
            input_size=look.size,
            points=fractions([click.box.centre for click in prompt.clicks]),
            positive=np.array([click.positive for click in prompt.clicks], bool),
            box=fractions([(box.left, box.top), (box.right, box.bottom)]) if box else None,
            previous=question.previous.logits_over(window) if question.previous else None,
            ambiguous=ambiguous,
        )
        answer = self._sam.segment(request, question.stop)
        if look not in self.encoded:
            self.encoded = (*self.encoded, look)[-_LOOKS_KEPT:]
        return [
            Candidate.of_logits(answer.logits[index], float(answer.scores[index]), window)
            for index in np.argsort(-answer.scores)
        ]
