"""Runs SAM on a window round the prompt, so that a small target is not shrunk with the frame."""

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
    """The candidates for a prompt, best first. Unless it is `settled`, a better result follows."""

    prompt: Prompt
    candidates: tuple[Candidate, ...]
    model: str
    settled: bool
    large: bool = False  # the next result needs a slow, full-size encoding

    @property
    def best(self) -> Candidate:
        return self.candidates[0]


@dataclass(frozen=True, slots=True)
class _Step:
    ranked: list[Candidate]
    next_crop: SamCrop | None = None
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
        request = CropRequest(prompt, previous, stop)
        one_click = len(prompt.clicks) == 1 and not (prompt.box or previous)
        if self._whole_frame:
            everything = SamCrop(self._frame, FULL_SIZE)
            steps = iter([_Step(self._segmenter.segment(everything, request, ambiguous=one_click))])
        elif one_click:
            steps = self._steps_for_click(request, visible)
        else:
            steps = self._steps_for_known_size(self._crop_for(prompt, previous, visible), request)
        for step in steps:
            # Skip a mask whose next crop is already encoded: it would only flicker.
            if step.large or step.next_crop not in self._segmenter.encoded:
                candidates, settled = distinct(step.ranked), step.next_crop is None
                yield LoupeResult(prompt, candidates, self._info.name, settled, step.large)

    def settle(self, prompt: Prompt, previous: Candidate | None = None) -> Candidate:
        *_, last = self.propose(prompt, previous)
        return last.best

    def has_encoded(self, click: Click, visible: int | None) -> bool:
        return self._crop_for(Prompt((click,)), None, visible) in self._segmenter.encoded

    def _crop_for(self, prompt: Prompt, previous: Candidate | None, visible: int | None) -> SamCrop:
        target = prompt.extent
        if previous and previous.mask:
            target = target.hull(previous.mask.box)
            same = [crop for crop in self._segmenter.encoded if crop.window == previous.window]
            if same and windows.is_usable_for(same[0].window, target, self._frame):
                return max(same, key=lambda crop: crop.size)
        elif not prompt.box:
            window = windows.for_click(target, self._frame, visible)
            if windows.CONTEXT * target.longer_side <= window.longer_side:
                return self._fast_crop(window, prompt)
        return self._fast_crop(windows.for_target(target, self._frame), prompt)

    def _steps_for_click(self, request: CropRequest, visible: int | None) -> Iterator[_Step]:
        """The steps for one click. The window grows until the target fits, and is then refined."""
        frame, prompt = self._frame, request.prompt
        first_crop = crop = self._crop_for(prompt, None, visible)
        (click,) = prompt.clicks
        first = ranked = self._ranked_for_click(crop, request)
        while True:
            fills_window = ranking.is_inside_target(ranked, ranked[0], frame)
            if not (fills_window or ranked[0].reaches_edge(frame)):
                break
            crop = self._wider_crop(crop, 4 if fills_window else 2, prompt)
            yield _Step(ranked, crop, large=fills_window)
            ranked = self._ranked_for_click(crop, request)

        # A user who has zoomed in cannot mean something that is larger than the screen.
        is_zoomed_out = visible is None or 2 * visible > min(frame.width, frame.height)
        stayed_close = crop == first_crop and crop.window != frame
        if stayed_close and is_zoomed_out and ranking.is_uncertain(ranked[0], click):
            overview = self._fast_crop(frame, prompt)
            yield _Step(ranked, overview)
            wide = self._ranked_for_click(overview, request)
            if ranking.shows_larger_object(wide[0], ranked[0], click):
                crop, ranked = overview, wide

        target = ranked[0].mask.box if ranked[0].mask else click.box
        is_wide = crop != first_crop or crop.window == frame
        if is_wide and target.longer_side >= _PART_OF_LARGE:
            last, masks, preference = SamCrop(crop.window, FULL_SIZE), [], ranking.LARGE
        else:
            window = windows.tightened(first_crop.window, click.box, target, frame)
            last = self._segmenter.crop_for(window, _CLOSE_SIZE, prompt)
            masks, preference = [first], ranking.SMALL
        yield _Step(ranked, last, large=preference is ranking.LARGE)
        masks.append(self._segmenter.segment(last, request, ambiguous=True))
        # The first mask stays a candidate, in case growing the window was a mistake.
        yield _Step([*ranking.with_consensus(masks, click, frame, preference), first[0]])

    def _ranked_for_click(self, crop: SamCrop, request: CropRequest) -> list[Candidate]:
        found = self._segmenter.segment(crop, request, ambiguous=True)
        return ranking.for_one_click(found, request.prompt.clicks[0], self._frame)

    def _steps_for_known_size(self, crop: SamCrop, request: CropRequest) -> Iterator[_Step]:
        """The steps for a box or an earlier mask. The window moves only if the mask does."""
        tried = [crop]
        while True:
            found = [
                candidate
                for ambiguous in (False, True)
                for candidate in self._segmenter.segment(crop, request, ambiguous=ambiguous)
            ]
            ranked = ranking.for_guided(found, request.prompt)
            crop = self._better_crop(crop, ranked[0], request)
            if crop in tried or len(tried) > _MAX_MOVES:
                break
            tried.append(crop)
            yield _Step(ranked, crop)
        yield _Step(ranked)

    def _better_crop(self, crop: SamCrop, best: Candidate, request: CropRequest) -> SamCrop:
        if not best.mask:
            return crop
        prompt = request.prompt
        target = best.mask.box.hull(prompt.extent)
        if target != prompt.box and best.reaches_edge(self._frame):
            return self._wider_crop(crop, 2, prompt)
        if windows.is_too_large_for(crop.window, target, self._frame):
            return self._fast_crop(windows.for_target(target, self._frame), prompt)
        if request.previous:  # a further click should not have to wait
            return crop
        size = FULL_SIZE if target.longer_side >= _LARGE_TARGET else _CLOSE_SIZE
        return SamCrop(crop.window, size)

    def _wider_crop(self, crop: SamCrop, factor: int, prompt: Prompt) -> SamCrop:
        return self._fast_crop(windows.grown(crop.window, factor, self._frame), prompt)

    def _fast_crop(self, window: Box, prompt: Prompt) -> SamCrop:
        return self._segmenter.crop_for(window, self._info.loupe_size, prompt)
