"""The small network's pairs: the paper's sampling, mixed with generated scenes.

Its negatives are empty crops and other shapes. The paper's, another sequence's drone, would
teach nothing at a size where two drones are the same few pixels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from skyloupe_models.focustrack.crops import Floats, Image, box_around, centre_of, in_view, resample
from skyloupe_models.focustrack.nano_inputs import (
    MARGIN,
    SEARCH_SIDE,
    TARGET_SIDE,
    TEMPLATE_SIDE,
    Inside,
    channels,
)
from skyloupe_models.focustrack.samples import scenery, sprites
from skyloupe_models.focustrack.samples.pairs import (
    CENTRE_JITTER,
    POSITIVE_SHARE,
    Clip,
    LabelledFrame,
    Pair,
    any_labelled_frame,
    one_of,
    two_indices,
)
from skyloupe_models.focustrack.samples.scenery import log_uniform, shifted
from skyloupe_models.focustrack.samples.sprites import Sprite

_REAL_SHARE = 0.3
_MIDDLE = np.full(2, TEMPLATE_SIDE / 2)
_CLEAR_STEP = 4  # pixels that a target must have moved for its motion to show


@dataclass(slots=True)
class _Crop:
    """A crop while it is being made."""

    pixels: Image
    inside: Inside
    centre: Floats  # of the target's box
    sides: Floats


class _Scene(NamedTuple):
    first: _Crop
    recent: _Crop
    search: _Crop
    earlier: Image  # the search crop's place, some frames ago
    sprite: Sprite | None  # the target, with its zoom and contrast, to make distractors like it
    zoom: float
    contrast: float
    moving: bool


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
        scene = make(centre, size, present)
        first, search = scene.first, scene.search
        if scene.sprite:
            self._add_distractors(scene, scene.sprite, present)
        if random.random() < 0.12:
            search.pixels = scenery.motion_blurred(random, search.pixels)
        if random.random() < 0.25:
            self._add_overlays(scene)
        if random.random() < 0.1:
            self._add_frame_edge(search)
        inputs = self._through_camera(scene)
        box, sides = np.concatenate([search.centre, search.sides]) / SEARCH_SIDE, first.sides
        if random.random() < 0.5:
            inputs, box[0] = [each[..., ::-1] for each in inputs], 1 - box[0]
        if random.random() < 0.15:  # upright targets, such as people
            inputs, box = [each.transpose(0, 2, 1) for each in inputs], box[[1, 0, 3, 2]]
            sides = sides[::-1]
        # At the start the recent template is the first, and later it may have missed the target.
        recent = inputs[0] if random.random() < 0.2 else inputs[1]
        if random.random() < 0.04:
            recent = channels(self._background(TEMPLATE_SIDE), np.s_[:, :])
        return Pair(np.stack([inputs[0], recent]), inputs[2], sides, box, present)

    def _real(self, centre: Floats, size: float, present: bool) -> _Scene:
        random, clip = self._random, self._any_clip()
        start, now = two_indices(random, clip)[:: random.choice([1, -1])]
        lately, before = (max(now - int(random.integers(1, most)), 0) for most in (12, 6))
        style = self._box_style(0.55, 1.2) if random.random() < 0.5 else self._box_style(1, 1)
        first = _crop(clip[start], style, TEMPLATE_SIDE, _MIDDLE, TARGET_SIDE)
        recent = _crop(clip[lately], style, TEMPLATE_SIDE, *self._recent_view(size))
        box = clip.boxes[now]
        elsewhere = None if present else scenery.place_without(random, clip[now])
        search, earlier = (
            _crop(LabelledFrame(clip.frames[index], place), style, SEARCH_SIDE, centre, size)
            for index in (now, before)
            for place in [box if elsewhere is None else box_around(elsewhere, box[2:])]
        )
        middle = first.pixels[TARGET_SIDE:-TARGET_SIDE, TARGET_SIDE:-TARGET_SIDE]
        contrast = max((middle.min(), middle.max()) - np.median(first.pixels), key=abs)
        if not present and elsewhere is None:
            search.pixels, search.inside = self._background(SEARCH_SIDE), np.s_[:, :]
            earlier.pixels = search.pixels.copy()
        sprite = sprites.cut_out(clip[start])
        zoom = style.place(sprite.sides, size)[0] if sprite else 1
        return _Scene(first, recent, search, earlier.pixels, sprite, zoom, contrast, moving=False)

    def _composed(self, centre: Floats, size: float, present: bool) -> _Scene:
        random = self._random
        (original, lately, target), style = self._views()
        step = self._step(still_share=0.25)
        moving = bool(np.hypot(*step) > _CLEAR_STEP)
        contrast, blur = log_uniform(random, 8, 170), log_uniform(random, 0.3, 1.7)

        def template(sprite: Sprite, ground: Image, place: Floats, size: float) -> _Crop:
            zoom, sides = style.place(sprite.sides, size)
            alpha = self._opacity(sprite, TEMPLATE_SIDE, place - style.offset * sides, zoom, blur)
            _paint(ground, alpha, _level(ground, alpha, self._varied(contrast, 0.3), 2.5))
            return _Crop(ground, np.s_[:, :], place, sides)

        first = template(original, self._background(TEMPLATE_SIDE), _MIDDLE, TARGET_SIDE)
        # Since the first frame, the target may have faded, or come before something warmer.
        contrast = self._varied(contrast, 0.5) * (-1 if random.random() < 0.15 else 1)
        ground = self._background(SEARCH_SIDE)
        if random.random() < 0.6:
            behind = cv2.getRectSubPix(ground, (TEMPLATE_SIDE,) * 2, (centre - step).tolist())
        else:
            behind = self._background(TEMPLATE_SIDE)
        recent = template(lately, behind, *self._recent_view(size))
        contrast *= -1 if random.random() < (0.12 if moving else 0.03) else 1
        zoom, sides = style.place(target.sides, size)
        search, earlier = _Crop(ground, np.s_[:, :], centre, sides), ground.copy()
        alpha = self._opacity(target, SEARCH_SIDE, centre - style.offset * sides, zoom, blur)
        least = random.uniform(0.8 if moving else 2, 3)
        level = _level(ground, alpha, self._varied(contrast, 0.3), least)
        if present:
            _paint(ground, alpha, level)
        if present or random.random() < 0.3:  # it may have left just now
            _paint(earlier, shifted(alpha, -step), level)
        return _Scene(first, recent, search, earlier, target, zoom, contrast, moving and present)

    def _views(self) -> tuple[Sequence[Sprite], _BoxStyle]:
        """One target on the first frame, lately and now."""
        random, clip = self._random, self._any_clip()
        if random.random() < 0.45:
            start, now = two_indices(random, clip)
            views = [sprites.cut_out(clip[x]) for x in (start, max(now - 3, 0), now)]
            if len(found := [view for view in views if view]) == len(views):
                return found, self._box_style(0.55, 1.3)
        changes = random.choice([1.4, 1.4, 3]), 0.6, 0.6
        return sprites.drawn(random, changes), self._box_style(0.9, 2.5)

    def _recent_view(self, size: float) -> tuple[Floats, float]:
        """The target's place and size in a template that the tracker cut for itself."""
        return _MIDDLE + self._random.normal(0, 1.3, 2), self._varied(size, 0.08)

    def _step(self, still_share: float) -> Floats:
        """How far something has moved since the earlier crop."""
        random = self._random
        length = 0 if random.random() < still_share else log_uniform(random, 1.5, 45)
        angle = random.uniform(0, 2 * np.pi)
        return np.array([length * np.cos(angle), length * np.sin(angle)])

    def _add_distractors(self, scene: _Scene, target: Sprite, present: bool) -> None:
        """Adds things that fly, alone or in a flock, and warm spots that stay in place."""
        random, search = self._random, scene.search
        for _ in range(random.choice([0, 0, 1, 1, 2, 3])):
            real = random.random() < 0.3 and sprites.cut_out(
                any_labelled_frame(random, self._any_clip())
            )
            other, step = real or sprites.drawn(random)[0], self._step(still_share=0.4)
            ratio = log_uniform(random, 0.25, 2.2) if random.random() < 0.6 else 1.0
            contrast = np.copysign(log_uniform(random, 10, 220), scene.contrast)
            if random.random() < 0.1:
                contrast = -contrast
            elif other.resembles(target, ratio) and (step.any() or not scene.moving):
                continue  # neither its looks nor its motion would tell it from the target
            blur = log_uniform(random, 0.3, 1.4)
            for _ in range(random.integers(3, 8) if random.random() < 0.12 else 1):
                place = random.uniform(6, SEARCH_SIDE - 6, 2)
                if present and np.abs(place - search.centre).max() < 0.8 * TARGET_SIDE:
                    continue
                alpha = self._opacity(other, SEARCH_SIDE, place, scene.zoom * ratio, blur, 20)
                level = _level(search.pixels, alpha, contrast, 2)
                _paint(search.pixels, alpha, level)
                _paint(scene.earlier, shifted(alpha, -step), level)

    def _add_overlays(self, scene: _Scene) -> None:
        """Burns in graphics, which stay in the frame while the camera moves over the scene."""
        random, search = self._random, scene.search
        level = search.pixels.mean() + random.choice([1, 1, -1]) * random.uniform(50, 190)
        alpha = scenery.overlay(random, SEARCH_SIDE, search.centre)
        _paint(search.pixels, alpha, level)
        _paint(scene.earlier, shifted(alpha, self._step(still_share=0.4)), level)
        for template in (scene.first, scene.recent):
            if random.random() < 0.35:
                _paint(template.pixels, scenery.overlay(random, TEMPLATE_SIDE, _MIDDLE), level)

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

    def _through_camera(self, scene: _Scene) -> list[Image]:
        """The network's inputs, after one camera's gain, polarity, sharpening and noise."""
        random = self._random
        gain = np.exp(random.normal(0, 0.35)) * (-1 if random.random() < 0.2 else 1)
        sharpening = random.uniform(0.3, 1.5) if random.random() < 0.25 else 0
        noise, cell = log_uniform(random, 0.15, 2), random.uniform(1, 3)

        def filmed(pixels: Image, gain: float) -> Image:
            pixels = pixels + sharpening * (pixels - cv2.blur(pixels, (5, 5)))
            return gain * (pixels + noise * scenery.noise_field(random, len(pixels), cell))

        templates = [
            channels(filmed(crop.pixels, self._varied(gain, 0.2)), crop.inside)
            for crop in (scene.first, scene.recent)
        ]
        earlier, choice = None, random.random()  # as on the first frames
        if choice < 0.92:
            # After a jerk that was not measured, the earlier crop shows another place.
            before = scene.earlier if choice < 0.84 else self._background(SEARCH_SIDE)
            wider = np.pad(filmed(before, self._varied(gain, 0.04)), MARGIN, "reflect")
            earlier = shifted(wider, random.normal(0, 1, 2), cv2.BORDER_REPLICATE)
        search = filmed(scene.search.pixels, gain)
        return [*templates, channels(search, scene.search.inside, earlier)]

    def _opacity(
        self, sprite: Sprite, side: int, place: Floats, zoom: float, blur: float, tilt: float = 6
    ) -> Image:
        alpha = sprite.painted(side, place, zoom, self._random.normal(0, tilt))
        alpha = cv2.GaussianBlur(alpha, (0, 0), self._varied(blur, 0.2))
        return np.asarray(alpha / max(alpha.max(), 0.2))

    def _varied(self, value: float, spread: float) -> float:
        return float(value * np.exp(self._random.normal(0, spread)))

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


def _level(pixels: Image, alpha: Image, contrast: float, least: float) -> float:
    """A sprite's grey level: at least `least` standard deviations from what lies behind it."""
    x, y, width, height = cv2.boundingRect((alpha > 0.1).view(np.uint8))
    behind = pixels[max(y - 3, 0) : y + height + 3, max(x - 3, 0) : x + width + 3]
    return float(behind.mean() + np.copysign(max(abs(contrast), least * behind.std(), 8), contrast))


def _paint(pixels: Image, alpha: Image, level: float) -> None:
    pixels += (level - pixels) * alpha
