"""Running SAM on one window of a picture, in the picture's own coordinates."""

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

_CACHED_CROPS = 24  # far fewer than the engine caches, so it still has their embeddings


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
    """Runs SAM on crops of the picture as the user sees it, with `enhancement` applied."""

    def __init__(self, sam: SamModel, display: Display, enhancement: Enhancement) -> None:
        self._sam, self._display, self._enhancement = sam, display, enhancement
        self._pixels: LRUCache[SamCrop, Rgb] = LRUCache(_CACHED_CROPS)
        self.encoded: tuple[SamCrop, ...] = ()  # replaced, never changed: two threads read it

    def crop_for(self, window: Box, size: int, prompt: Prompt) -> SamCrop:
        """An already encoded crop that suits the prompt, or else a new one of this window."""
        for known in self.encoded:
            is_alike = known.size == size and windows.can_replace(known.window, window)
            if is_alike and known.window.covers(prompt.extent):
                return known
        return SamCrop(window, size)

    def segment(self, crop: SamCrop, request: CropRequest, *, ambiguous: bool) -> list[Candidate]:
        """Three masks if `ambiguous`, otherwise one, in the order of SAM's own scores."""
        window, prompt, box = crop.window, request.prompt, request.prompt.box
        if crop not in self._pixels:
            self._pixels[crop] = self._display.crop(window, self._enhancement, crop.size)

        def fractions(points: list[tuple[float, float]]) -> Floats:
            offsets = np.reshape(points, (-1, 2)) - (window.left, window.top)
            return np.asarray(offsets / (window.width, window.height), np.float32)

        sam_request = SamRequest(
            rgb=self._pixels[crop],
            input_size=crop.size,
            points=fractions([click.box.centre for click in prompt.clicks]),
            positive=np.array([click.positive for click in prompt.clicks], bool),
            box=fractions([(box.left, box.top), (box.right, box.bottom)]) if box else None,
            previous=request.previous.logits_over(window) if request.previous else None,
            ambiguous=ambiguous,
        )
        answer = self._sam.segment(sam_request, request.stop)
        if crop not in self.encoded:
            self.encoded = (*self.encoded, crop)[-_CACHED_CROPS:]
        return [
            Candidate.of_logits(answer.logits[index], float(answer.scores[index]), window)
            for index in np.argsort(-answer.scores)
        ]
