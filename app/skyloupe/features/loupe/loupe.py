"""SAM that looks closely: at a window round the prompt, not at the shrunken frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from threading import Event

from skyloupe.core.box import Box
from skyloupe.core.prompt import Click, Prompt
from skyloupe.features.loupe import ranking, windows
from skyloupe.features.loupe.candidates import Candidate, distinct
from skyloupe.features.loupe.crop_segmenter import CropRequest, CropSegmenter, SamCrop
from skyloupe.inference.sam.messages import SamModel
from skyloupe.media.display import Display, Enhancement

FULL_SIZE = 1024  # what SAM was trained at
_CLOSE_SIZE = 512
_LARGE_TARGET = 160  # from this side on, a target has detail that only FULL_SIZE resolves
_PART_OF_LARGE = 48  # a first mask this long, in a wide window, may be part of such a target
_MAX_MOVES = 4


@dataclass(frozen=True, slots=True)
class LoupeResult:
    """`candidates` are best first. Unless it is `settled`, a better proposal follows."""

    prompt: Prompt
    candidates: tuple[Candidate, ...]
    model: str
    settled: bool
    large: bool = False  # what follows will take SAM a while

    @property
    def best(self) -> Candidate:
        return self.candidates[0]


@dataclass(frozen=True, slots=True)
class _Step:
    ranked: list[Candidate]
    next_look: SamCrop | None = None
    large: bool = False


class Loupe:
    """Chooses the windows for the prompts on one picture."""

    def __init__(
        self,
        sam: SamModel,
        display: Display,
        enhancement: Enhancement | None = None,
        *,
        whole_frame: bool = False,
    ) -> None:
        self._info, self._frame, self._whole_frame = sam.info, display.picture.frame, whole_frame
        self._segmenter = CropSegmenter(sam, display, enhancement or Enhancement())

    def propose(
        self,
        prompt: Prompt,
        previous: Candidate | None = None,
        *,
        visible: int | None = None,
        stop: Event | None = None,
    ) -> Iterator[LoupeResult]:
        """Yields a first mask quickly, and better ones while the window settles.

        `visible` is the shorter side of what the user has on screen, in image pixels.
        """
        question = CropRequest(prompt, previous, stop)
        one_click = len(prompt.clicks) == 1 and not (prompt.box or previous)
        if self._whole_frame:
            everything = SamCrop(self._frame, FULL_SIZE)
            steps = iter([_Step(self._segmenter.ask(everything, question, ambiguous=one_click))])
        elif one_click:
            # A user who has zoomed in cannot mean something that is larger than the screen.
            sees_all = visible is None or 2 * visible > min(self._frame.width, self._frame.height)
            steps = self._discover(self._opening(prompt, None, visible), question, sees_all)
        else:
            steps = self._follow(self._opening(prompt, previous, visible), question)
        for step in steps:
            # A mask that is about to be replaced would only flicker past.
            if step.large or step.next_look not in self._segmenter.encoded:
                candidates, settled = distinct(step.ranked), step.next_look is None
                yield LoupeResult(prompt, candidates, self._info.name, settled, step.large)

    def settle(self, prompt: Prompt, previous: Candidate | None = None) -> Candidate:
        *_, last = self.propose(prompt, previous)
        return last.best

    def has_encoded(self, click: Click, visible: int | None) -> bool:
        return self._opening(Prompt((click,)), None, visible) in self._segmenter.encoded

    def _opening(self, prompt: Prompt, previous: Candidate | None, visible: int | None) -> SamCrop:
        target = prompt.extent
        if previous and previous.mask:
            target = target.hull(previous.mask.box)
            same = [look for look in self._segmenter.encoded if look.window == previous.window]
            if same and windows.is_usable_for(same[0].window, target, self._frame):
                return max(same, key=lambda look: look.size)
        elif not prompt.box:
            window = windows.for_click(target, self._frame, visible)
            if windows.CONTEXT * target.longer_side <= window.longer_side:
                return self._quick(window, prompt)
        return self._quick(windows.for_target(target, self._frame), prompt)

    def _discover(self, opening: SamCrop, question: CropRequest, sees_all: bool) -> Iterator[_Step]:
        """One click says nothing of size: grow until the target fits, then look again."""
        frame, prompt, look = self._frame, question.prompt, opening
        (click,) = prompt.clicks
        first = ranked = self._ask_of_click(look, question)
        while True:
            flooded = ranking.is_inside_target(ranked, ranked[0], frame)
            if not (flooded or ranked[0].reaches_edge(frame)):
                break
            look = self._wider(look, 4 if flooded else 2, prompt)
            yield _Step(ranked, look, large=flooded)
            ranked = self._ask_of_click(look, question)

        stayed_close = look == opening and look.window != frame
        if stayed_close and sees_all and ranking.is_doubtful(ranked[0], click):
            overview = self._quick(frame, prompt)
            yield _Step(ranked, overview)
            wide = self._ask_of_click(overview, question)
            if ranking.shows_larger_object(wide[0], ranked[0], click):
                look, ranked = overview, wide

        target = ranked[0].mask.box if ranked[0].mask else click.box
        is_wide = look != opening or look.window == frame
        if is_wide and target.longer_side >= _PART_OF_LARGE:
            last, looks, size_preference = SamCrop(look.window, FULL_SIZE), [], ranking.LARGE
        else:
            window = windows.tightened(opening.window, click.box, target, frame)
            last = self._segmenter.look_at(window, _CLOSE_SIZE, prompt)
            looks, size_preference = [first], ranking.SMALL
        yield _Step(ranked, last, large=size_preference is ranking.LARGE)
        looks.append(self._segmenter.ask(last, question, ambiguous=True))
        # The first guess stays on offer, in case growing was a mistake.
        yield _Step([*ranking.with_consensus(looks, click, frame, size_preference), first[0]])

    def _ask_of_click(self, look: SamCrop, question: CropRequest) -> list[Candidate]:
        found = self._segmenter.ask(look, question, ambiguous=True)
        return ranking.for_one_click(found, question.prompt.clicks[0], self._frame)

    def _follow(self, look: SamCrop, question: CropRequest) -> Iterator[_Step]:
        """A box or an earlier mask gives the size, so the window moves only if the mask does."""
        tried = [look]
        while True:
            found = [
                candidate
                for ambiguous in (False, True)
                for candidate in self._segmenter.ask(look, question, ambiguous=ambiguous)
            ]
            ranked = ranking.for_guided(found, question.prompt)
            look = self._better_look(look, ranked[0], question)
            if look in tried or len(tried) > _MAX_MOVES:
                break
            tried.append(look)
            yield _Step(ranked, look)
        yield _Step(ranked)

    def _better_look(self, look: SamCrop, best: Candidate, question: CropRequest) -> SamCrop:
        if not best.mask:
            return look
        prompt = question.prompt
        target = best.mask.box.hull(prompt.extent)
        if target != prompt.box and best.reaches_edge(self._frame):
            return self._wider(look, 2, prompt)
        if windows.is_too_large_for(look.window, target, self._frame):
            return self._quick(windows.for_target(target, self._frame), prompt)
        if question.previous:  # a further click should not have to wait
            return look
        size = FULL_SIZE if target.longer_side >= _LARGE_TARGET else _CLOSE_SIZE
        return SamCrop(look.window, size)

    def _wider(self, look: SamCrop, factor: int, prompt: Prompt) -> SamCrop:
        return self._quick(windows.grown(look.window, factor, self._frame), prompt)

    def _quick(self, window: Box, prompt: Prompt) -> SamCrop:
        return self._segmenter.look_at(window, self._info.loupe_size, prompt)
