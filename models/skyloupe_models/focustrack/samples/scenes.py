"""The small network's pairs: the paper's sampling, mixed with generated scenes.

Its negatives are empty crops and other shapes. The paper's, another sequence's drone, would
teach nothing at a size where two drones are the same few pixels.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from skyloupe_models.focustrack.crops import (
    Floats,
    Image,
    centre_of,
    in_view,
    local_contrast,
    resample,
)
from skyloupe_models.focustrack.nano import SEARCH_SIDE, TARGET_SIDE, TEMPLATE_SIDE
from skyloupe_models.focustrack.samples import scenery, sprites
from skyloupe_models.focustrack.samples.pairs import (
    CENTRE_JITTER,
    POSITIVE_SHARE,
    Clip,
    LabelledFrame,
    Pair,
    any_labelled_frame,
    one_of,
    two_labelled_frames,
)
from skyloupe_models.focustrack.samples.scenery import log_uniform
from skyloupe_models.focustrack.samples.sprites import Sprite

_REAL_SHARE = 0.4


@dataclass(slots=True)
class _Crop:
    """A crop while it is being made."""

    pixels: Image
    inside: tuple[slice, slice]
    centre: Floats  # of the target's box
    sides: Floats


@dataclass(frozen=True, slots=True)
class _BoxStyle:
    """How the first box was drawn. The tracker should draw all others in the same way."""

    looseness: Floats
    offset: Floats  # from the target's centre to the box's, as a share of its sides

    def place(self, sides: Floats, size: float) -> tuple[float, Floats]:
        """The zoom that gives the box this size, and its sides at that zoom."""
        zoom = size / float(np.sqrt((sides * self.looseness).prod()))
        return zoom, sides * self.looseness * zoom


class SceneGenerator:
    def __init__(self, random: Generator, clips: Sequence[Clip], stills: Sequence[Image]) -> None:
        self._random, self._clips, self._stills = random, clips, stills

    def pair(self) -> Pair:
        random = self._random
        present = random.random() < POSITIVE_SHARE
        size = TARGET_SIDE * np.exp(random.normal(0, random.choice([0.1, 0.1, 0.3])))
        centre = SEARCH_SIDE / 2 + random.uniform(-1, 1, 2) * CENTRE_JITTER * TARGET_SIDE
        make = self._real if random.random() < _REAL_SHARE else self._composed
        template, search, sprite, zoom, intensity = make(centre, size, present)
        if sprite:
            self._add_distractors(search, sprite, zoom, intensity, present)
        if random.random() < 0.15:
            search.pixels = scenery.motion_blurred(random, search.pixels)
        if random.random() < 0.3:
            scenery.add_overlay(random, search.pixels, search.centre)
            if random.random() < 0.5:
                scenery.add_overlay(random, template.pixels, template.centre)
        if random.random() < 0.1:
            self._add_frame_edge(search)
        inputs = self._through_camera([template, search])
        box = np.concatenate([search.centre, search.sides]) / SEARCH_SIDE
        if random.random() < 0.5:
            inputs, box[0] = [each[..., ::-1] for each in inputs], 1 - box[0]
        if random.random() < 0.15:  # upright targets, such as people
            inputs, box = [each.transpose(0, 2, 1) for each in inputs], box[[1, 0, 3, 2]]
            template.sides = template.sides[::-1]
        return Pair(inputs[0], inputs[1], template.sides, box, present)

    def _real(
        self, centre: Floats, size: float, present: bool
    ) -> tuple[_Crop, _Crop, Sprite | None, float, float]:
        """Two real crops, and the target's sprite, zoom and contrast for the distractors."""
        random = self._random
        labelled_frames = two_labelled_frames(random, self._any_clip())
        first, second = labelled_frames[:: random.choice([1, -1])]
        style = self._box_style(0.55, 1.2) if random.random() < 0.5 else self._box_style(1, 1)
        template = _crop(first, style, TEMPLATE_SIDE, np.full(2, TEMPLATE_SIDE / 2), TARGET_SIDE)
        search = _crop(second, style, SEARCH_SIDE, centre, size)
        middle = template.pixels[TARGET_SIDE:-TARGET_SIDE, TARGET_SIDE:-TARGET_SIDE]
        intensity = max((middle.min(), middle.max()) - np.median(template.pixels), key=abs)
        if not present:
            search.pixels, search.inside = self._background(SEARCH_SIDE), np.s_[:, :]
        sprite = sprites.cut_out(first)
        zoom = style.place(sprite.sides, size)[0] if sprite else 1
        return template, search, sprite, zoom, intensity

    def _composed(
        self, centre: Floats, size: float, present: bool
    ) -> tuple[_Crop, _Crop, Sprite | None, float, float]:
        random = self._random
        views = [sprites.cut_out(x) for x in two_labelled_frames(random, self._any_clip())]
        if views[0] and views[1] and random.random() < 0.3:
            targets, style = (views[0], views[1]), self._box_style(0.55, 1.2)
        else:
            targets, style = sprites.drawn(random), self._box_style(0.9, 2)
        intensity, blur = log_uniform(random, 10, 180), log_uniform(random, 0.3, 1.6)
        crops = []
        for sprite, side, place, target_size in (
            (targets[0], TEMPLATE_SIDE, np.full(2, TEMPLATE_SIDE / 2), TARGET_SIDE),
            (targets[1], SEARCH_SIDE, centre, size),
        ):
            zoom, sides = style.place(sprite.sides, target_size)
            crops.append(_Crop(self._background(side), np.s_[:, :], place, sides))
            if present or side == TEMPLATE_SIDE:
                alpha = sprite.painted(
                    side, place - style.offset * sides, zoom, random.normal(0, 6)
                )
                changed = intensity * np.exp(random.normal(0, 0.35))
                _paint(crops[-1].pixels, alpha, changed, blur * np.exp(random.normal(0, 0.25)))
        return crops[0], crops[1], targets[1], zoom, intensity

    def _add_distractors(
        self, search: _Crop, sprite: Sprite, zoom: float, intensity: float, present: bool
    ) -> None:
        random = self._random
        for _ in range(random.choice([0, 0, 1, 1, 2, 3])):
            place = random.uniform(6, SEARCH_SIDE - 6, 2)
            if present and np.abs(place - search.centre).max() < 1.2 * TARGET_SIDE:
                continue
            real = random.random() < 0.3 and sprites.cut_out(
                any_labelled_frame(random, self._any_clip())
            )
            other = real or sprites.drawn(random)[0]
            ratio = log_uniform(random, 0.25, 2.2) if random.random() < 0.5 else 1.0
            contrast = np.copysign(log_uniform(random, 15, 220), intensity)
            if random.random() < 0.15:
                contrast = -contrast
            elif other.resembles(sprite, ratio):
                continue
            alpha = other.painted(SEARCH_SIDE, place, zoom * ratio, random.normal(0, 20))
            _paint(search.pixels, alpha, contrast, log_uniform(random, 0.3, 1.4))

    def _add_frame_edge(self, search: _Crop) -> None:
        """Puts the frame's edge near the target."""
        axis, beyond = self._random.integers(2), self._random.exponential(10)
        spans = list(search.inside)
        start, stop, _ = spans[1 - axis].indices(SEARCH_SIDE)
        if self._random.random() < 0.5:
            start = max(start, int(search.centre[axis] - beyond))
        else:
            stop = min(stop, int(search.centre[axis] + beyond) + 1)
        spans[1 - axis] = slice(start, stop)
        search.inside = spans[0], spans[1]

    def _through_camera(self, crops: list[_Crop]) -> list[Image]:
        """The network's inputs, after one camera's gain, polarity, sharpening and noise."""
        random = self._random
        gain = np.exp(random.normal(0, 0.35)) * (-1 if random.random() < 0.25 else 1)
        sharpening = random.uniform(0.3, 1.5) if random.random() < 0.25 else 0
        noise, cell = log_uniform(random, 0.2, 3), random.uniform(1, 3)
        inputs = []
        for crop in crops:
            pixels: Image = crop.pixels + sharpening * (crop.pixels - cv2.blur(crop.pixels, (5, 5)))
            pixels += noise * scenery.noise_field(random, len(pixels), cell)
            pixels *= gain * np.exp(random.normal(0, 0.2))
            inputs.append(local_contrast(pixels, crop.inside))
        return inputs

    def _box_style(self, tightest: float, loosest: float) -> _BoxStyle:
        random, exact = self._random, tightest == loosest
        uneven = np.exp(random.normal(0, 0 if exact else 0.12, 2))
        offset = random.normal(0, 0.02 if exact else 0.07, 2)
        return _BoxStyle(log_uniform(random, tightest, loosest) * uneven, offset)

    def _background(self, side: int) -> Image:
        return scenery.background(self._random, side, self._clips, self._stills)

    def _any_clip(self) -> Clip:
        return one_of(self._random, self._clips)


def _crop(
    labelled_frame: LabelledFrame, style: _BoxStyle, side: int, place: Floats, size: float
) -> _Crop:
    zoom, sides = style.place(labelled_frame.box[2:], size)
    middle = centre_of(labelled_frame.box) + (style.offset * sides + side / 2 - place) / zoom
    view = middle, zoom, (side, side)
    return _Crop(
        resample(labelled_frame.frame, *view),
        in_view(labelled_frame.frame.shape, *view),
        place,
        sides,
    )


def _paint(pixels: Image, alpha: Image, contrast: float, blur: float) -> None:
    """Paints a sprite, with enough contrast to be seen over clutter."""
    alpha = cv2.GaussianBlur(alpha, (0, 0), blur)
    alpha = alpha / max(alpha.max(), 0.2)
    x, y, width, height = cv2.boundingRect((alpha > 0.1).view(np.uint8))
    if width:
        behind = pixels[max(y - 3, 0) : y + height + 3, max(x - 3, 0) : x + width + 3]
        level = behind.mean() + np.copysign(max(abs(contrast), 3 * behind.std()), contrast)
        pixels += (level - pixels) * alpha
