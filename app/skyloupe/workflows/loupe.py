"""SAM that looks closely: at a window round the prompt, not at the shrunken frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from threading import Event

import numpy as np
from cachetools import LRUCache

from skyloupe.core.box import Box
from skyloupe.core.prompt import Click, Prompt
from skyloupe.inference.messages import Floats, SamRequest, Segmenter
from skyloupe.media.display import Display, Enhancement
from skyloupe.media.picture import Rgb
from skyloupe.workflows import ranking, windows
from skyloupe.workflows.candidates import Candidate, distinct

FULL_SIZE = 1024  # what SAM was trained at
_CLOSE_SIZE = 512
_LARGE_TARGET = 160  # from this side on, a target has detail that only FULL_SIZE resolves
_MAX_LOOKS = 5
_LOOKS_KEPT = 24  # well under what the engine caches, so that these are still encoded there


@dataclass(frozen=True, slots=True)
class Proposal:
    """`candidates` are best first. Unless it is `settled`, a better proposal follows."""

    prompt: Prompt
    candidates: tuple[Candidate, ...]
    model: str
    settled: bool
    outgrown: bool = False  # the target is larger than this window

    @property
    def best(self) -> Candidate:
        return self.candidates[0]


@dataclass(frozen=True, slots=True)
class _Look:
    window: Box
    size: int  # of SAM's input


class Loupe:
    """For one picture. SAM sees what the user sees, `enhancement` included."""

    def __init__(
        self,
        sam: Segmenter,
        display: Display,
        enhancement: Enhancement | None = None,
        *,
        whole_frame: bool = False,
    ) -> None:
        self._sam, self._display, self._frame = sam, display, display.picture.frame
        self._enhancement = enhancement or Enhancement()
        self._whole_frame = whole_frame
        self._pixels: LRUCache[_Look, Rgb] = LRUCache(_LOOKS_KEPT)
        self._encoded: tuple[_Look, ...] = ()  # replaced, never changed: two threads read it

    def settle(self, prompt: Prompt, previous: Candidate | None = None) -> Candidate:
        *_, last = self.propose(prompt, previous)
        return last.best

    def has_encoded(self, click: Click, visible: int | None) -> bool:
        return self._opening(Prompt((click,)), None, visible) in self._encoded

    def propose(
        self,
        prompt: Prompt,
        previous: Candidate | None = None,
        *,
        visible: int | None = None,
        stop: Event | None = None,
    ) -> Iterator[Proposal]:
        """Yields a first mask quickly, and better ones while the window settles.

        `visible` is the shorter side of what the user has on screen, in image pixels.
        """
        model = self._sam.info.name
        one_click = len(prompt.clicks) == 1 and not (prompt.box or previous)
        if self._whole_frame:
            found = self._ask(_Look(self._frame, FULL_SIZE), prompt, previous, one_click, stop)
            found.sort(key=lambda candidate: -candidate.score)
            yield Proposal(prompt, tuple(found), model, settled=True)
            return
        look = self._opening(prompt, previous, visible)
        tried, pool = [], []
        while True:
            tried.append(look)
            found = self._ask(look, prompt, previous, True, stop)
            if one_click:
                pool.append(found)
                ranked = ranking.for_one_click(pool, prompt.clicks[0], self._frame)
            else:
                found.sort(key=lambda candidate: -candidate.score)
                single = self._ask(look, prompt, previous, False, stop)
                ranked = ranking.by_obedience(single + found, prompt)
            best = ranked[0]
            flooded = one_click and len(pool) == 1 and ranking.floods(found, best, self._frame)
            outgrown = flooded or (best.window == look.window and best.reaches_edge(self._frame))
            if outgrown:
                pool.clear()
                look = self._quick(windows.grown(look.window, 4 if flooded else 2, self._frame))
            else:
                look = self._closer(look, best, prompt, one_click, len(pool), previous)
            settled = look in tried or len(tried) == _MAX_LOOKS
            if settled or look not in self._encoded:
                yield Proposal(prompt, distinct(ranked), model, settled, outgrown)
            if settled:
                return

    def _closer(self, look, best, prompt, one_click, pooled, previous):
        if not best.mask or pooled > 1:
            return look
        target = best.mask.box.hull(prompt.extent)
        window = windows.for_target(target, self._frame)
        large = target.longer_side >= _LARGE_TARGET
        if one_click:
            return self._reuse(_Look(window, FULL_SIZE if large else _CLOSE_SIZE))
        if windows.suits(look.window, target, self._frame):
            return _Look(look.window, FULL_SIZE) if large and previous is None else look
        return self._quick(window)

    def _opening(self, prompt: Prompt, previous: Candidate | None, visible: int | None) -> _Look:
        target = prompt.extent
        if previous and previous.mask:
            target = target.hull(previous.mask.box)
            for look in reversed(self._encoded):
                if look.window == previous.window and windows.suits(
                    look.window, target, self._frame
                ):
                    return look
        elif not prompt.box:
            window = windows.for_click(target, self._frame, visible)
            if windows.CONTEXT * target.longer_side <= window.longer_side:
                return self._quick(window)
        return self._quick(windows.for_target(target, self._frame))

    def _quick(self, window: Box) -> _Look:
        return self._reuse(_Look(window, self._sam.info.loupe_size))

    def _reuse(self, wanted: _Look) -> _Look:
        for known in self._encoded:
            if known.size == wanted.size and windows.stands_in_for(known.window, wanted.window):
                return known
        return wanted

    def _ask(
        self,
        look: _Look,
        prompt: Prompt,
        previous: Candidate | None,
        ambiguous: bool,
        stop: Event | None,
    ) -> list[Candidate]:
        window, box = look.window, prompt.box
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
            previous=previous.logits_over(window) if previous else None,
            ambiguous=ambiguous,
        )
        answer = self._sam.segment(request, stop)
        if look not in self._encoded:
            self._encoded = (*self._encoded, look)[-_LOOKS_KEPT:]
        return [
            Candidate.of_logits(logits, float(score), window)
            for logits, score in zip(answer.logits, answer.scores, strict=True)
        ]
