"""What is measured in a sequence's frames for all of its failures, in one pass."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np

from skyloupe.core.box import Box
from skyloupe.core.track import Flags, Rect
from skyloupe.features.tracking.causes.case import Baseline, Case, evenly
from skyloupe.media.frames import Frames
from skyloupe.metrics.appearance import Appearance, covered_share, cut_patch
from skyloupe.metrics.imagery import Grey, Shift, as_grey, camera_shift
from skyloupe.metrics.overlays import find_overlay, find_strokes

_OVERLAY_FRAMES = 12

Place = tuple[int, Rect]  # a frame, and a box in it


class Readings:
    """The frames are read in order, since going back in a video decodes many of them again."""

    def __init__(self, frames: Frames, cases: list[Case], on_frame: Callable[[], None]) -> None:
        self._frames = frames
        self.frame = Box.of_size(*frames[0].shape[1::-1])
        wanted: dict[int, set[Rect]] = defaultdict(set)
        for case in cases:
            for number, box in _places(case):
                wanted[number].add(box)
        overlaid = evenly(np.arange(len(frames)), _OVERLAY_FRAMES)
        self._patches: dict[Place, Grey] = {}
        strokes = []
        for number in sorted(x for x in {*wanted, *overlaid} if x < len(frames)):
            on_frame()
            frame = frames[number]
            self._patches |= {(number, box): cut_patch(frame, box) for box in wanted[number]}
            if number in overlaid and frame.shape[:2] == (self.frame.height, self.frame.width):
                strokes.append(find_strokes(frame, cases[0].truth.at(number)))
        self._overlay = find_overlay(strokes, self.frame)
        self._appearances: dict[tuple[Place, int], Appearance] = {}
        self._overlay_patches: dict[Rect, Flags] = {}
        self._shifts: dict[tuple[int, int], Shift | None] = {}

    def appearances(self, places: Iterable[Place], sign: int) -> dict[int, Appearance]:
        """By frame. Frames that the video lacks are left out."""
        return {x[0]: self._appearance(x, sign) for x in places if x in self._patches}

    def covered(self, box: Rect) -> float:
        """The share of a box that is under burnt-in graphics."""
        return covered_share(self._overlay_round(box))

    def camera_shift(self, case: Case, first: int, second: int) -> Shift | None:
        """How far the background moved between two frames, if they show it."""
        if (first, second) not in self._shifts and second < len(self._frames):
            before, after = (as_grey(self._frames[number]) for number in (first, second))
            if before.shape == after.shape == self._overlay.shape:
                targets = case.truth.at(first), case.truth.at(second)
                self._shifts[first, second] = camera_shift(before, after, targets, self._overlay)
        return self._shifts.get((first, second))

    def _appearance(self, place: Place, sign: int) -> Appearance:
        if (place, sign) not in self._appearances:
            overlay = self._overlay_round(box := place[1])
            self._appearances[place, sign] = Appearance(box, self._patches[place], overlay, sign)
        return self._appearances[place, sign]

    def _overlay_round(self, box: Rect) -> Flags:
        if box not in self._overlay_patches:
            self._overlay_patches[box] = cut_patch(self._overlay, box) > 0.3
        return self._overlay_patches[box]


def labels_on(baseline: Baseline, numbers: Iterable[int | None]) -> list[Place]:
    truth = baseline.comparison.truth
    return [(x, box) for x in numbers if x is not None and (box := truth.at(x))]


def followed_in(case: Case) -> list[Place]:
    """The middle of the tracker's box where it is off the target, at the target's size."""
    places = []
    for number in case.samples:
        label = case.label_before(number + 1)
        if label and case.result.at(number) and not case.baseline.is_held[number]:
            (x, y), (width, height) = case.result.centres[number].tolist(), label[2:]
            places.append((number, (x - width / 2, y - height / 2, width, height)))
    return places


def _places(case: Case) -> list[Place]:
    numbers = *case.baseline.samples, case.last_right, *case.onset_samples, *case.samples
    return labels_on(case.baseline, numbers) + followed_in(case)
