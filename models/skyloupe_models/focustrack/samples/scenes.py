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
class _Shot:
    """A crop while it is being made."""

    pixels: Image
    inside: tuple[slice, slice]
    centre: Floats  # of the target's box
    sides: Floats


@dataclass(frozen=True, slots=True)
class _Framing:
    """How the first box was drawn. The tracker should draw all others in the same way."""

    looseness: Floats
    lean: Floats  # from the target's centre to the box's, as a share of its sides

    def place(self, sides: Floats, size: float) -> tuple[float, Floats]:
        """The zoom that gives the box this size, and its sides at that zoom."""
        zoom = size / float(np.sqrt((sides * self.looseness).prod()))
        return zoom, sides * self.looseness * zoom


class Scenes:
    def __init__(self, random: Generator, clips: Sequence[Clip], stills: Sequence[Image]) -> None:
        self._random, self._clips, self._stills = random, clips, stills

    def pair(self) -> Pair:
        random = self._random
        present = random.random() < POSITIVE_SHARE
        size = TARGET_SIDE * np.exp(random.normal(0, random.choice([0.1, 0.1, 0.3])))
        centre = SEARCH_SIDE / 2 + random.uniform(-1, 1, 2) * CENTRE_JITTER * TARGET_SIDE
        make = self._real if random.random() < _REAL_SHARE else self._composed
        template, search, look, zoom, warmth = make(centre, size, present)
        if look:
            self._add_distractors(search, look, zoom, warmth, present)
        if random.random() < 0.15:
            search.pixels = scenery.smeared(random, search.pixels)
        if random.random() < 0.3:
            scenery.burn_in(random, search.pixels, search.centre)
            if random.random() < 0.5:
                scenery.burn_in(random, template.pixels, template.centre)
        if random.random() < 0.1:
            self._cut_off(search)
        inputs = self._developed([template, search])
        box = np.concatenate([search.centre, search.sides]) / SEARCH_SIDE
        if random.random() < 0.5:
            inputs, box[0] = [each[..., ::-1] for each in inputs], 1 - box[0]
        if random.random() < 0.15:  # upright targets, such as people
            inputs, box = [each.transpose(0, 2, 1) for each in inputs], box[[1, 0, 3, 2]]
            template.sides = template.sides[::-1]
        return Pair(inputs[0], inputs[1], template.sides, box, present)

    def _real(
        self, centre: Floats, size: float, present: bool
    ) -> tuple[_Shot, _Shot, Sprite | None, float, float]:
        """Also gives the target's look, zoom and contrast, for the distractors to differ from."""
        random = self._random
        labelled_frames = two_labelled_frames(random, self._any_clip())
        first, second = labelled_frames[:: random.choice([1, -1])]
        framing = self._framing(0.55, 1.2) if random.random() < 0.5 else self._framing(1, 1)
        template = _crop(first, framing, TEMPLATE_SIDE, np.full(2, TEMPLATE_SIDE / 2), TARGET_SIDE)
        search = _crop(second, framing, SEARCH_SIDE, centre, size)
        middle = template.pixels[TARGET_SIDE:-TARGET_SIDE, TARGET_SIDE:-TARGET_SIDE]
        warmth = max((middle.min(), middle.max()) - np.median(template.pixels), key=abs)
        if not present:
            search.pixels, search.inside = self._background(SEARCH_SIDE), np.s_[:, :]
        look = sprites.cut_out(first)
        return template, search, look, framing.place(look.sides, size)[0] if look else 1, warmth

    def _composed(
        self, centre: Floats, size: float, present: bool
    ) -> tuple[_Shot, _Shot, Sprite | None, float, float]:
        random = self._random
        views = [sprites.cut_out(x) for x in two_labelled_frames(random, self._any_clip())]
        if views[0] and views[1] and random.random() < 0.3:
            looks, framing = (views[0], views[1]), self._framing(0.55, 1.2)
        else:
            looks, framing = sprites.drawn(random), self._framing(0.9, 2)
        warmth, blur = log_uniform(random, 10, 180), log_uniform(random, 0.3, 1.6)
        shots = []
        for look, side, place, target_size in (
            (looks[0], TEMPLATE_SIDE, np.full(2, TEMPLATE_SIDE / 2), TARGET_SIDE),
            (looks[1], SEARCH_SIDE, centre, size),
        ):
            zoom, sides = framing.place(look.sides, target_size)
            shots.append(_Shot(self._background(side), np.s_[:, :], place, sides))
            if present or side == TEMPLATE_SIDE:
                alpha = look.painted(side, place - framing.lean * sides, zoom, random.normal(0, 6))
                changed = warmth * np.exp(random.normal(0, 0.35))
                _paint(shots[-1].pixels, alpha, changed, blur * np.exp(random.normal(0, 0.25)))
        return shots[0], shots[1], looks[1], zoom, warmth

    def _add_distractors(
        self, search: _Shot, look: Sprite, zoom: float, warmth: float, present: bool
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
            contrast = np.copysign(log_uniform(random, 15, 220), warmth)
            if random.random() < 0.15:
                contrast = -contrast
            elif other.resembles(look, ratio):
                continue
            alpha = other.painted(SEARCH_SIDE, place, zoom * ratio, random.normal(0, 20))
            _paint(search.pixels, alpha, contrast, log_uniform(random, 0.3, 1.4))

    def _cut_off(self, search: _Shot) -> None:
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

    def _developed(self, shots: list[_Shot]) -> list[Image]:
        """Through one camera, with its gain, polarity, sharpening and noise."""
        random = self._random
        gain = np.exp(random.normal(0, 0.35)) * (-1 if random.random() < 0.25 else 1)
        sharpening = random.uniform(0.3, 1.5) if random.random() < 0.25 else 0
        noise, cell = log_uniform(random, 0.2, 3), random.uniform(1, 3)
        inputs = []
        for shot in shots:
            pixels: Image = shot.pixels + sharpening * (shot.pixels - cv2.blur(shot.pixels, (5, 5)))
            pixels += noise * scenery.grain(random, len(pixels), cell)
            pixels *= gain * np.exp(random.normal(0, 0.2))
            inputs.append(local_contrast(pixels, shot.inside))
        return inputs

    def _framing(self, tightest: float, loosest: float) -> _Framing:
        random, exact = self._random, tightest == loosest
        uneven = np.exp(random.normal(0, 0 if exact else 0.12, 2))
        lean = random.normal(0, 0.02 if exact else 0.07, 2)
        return _Framing(log_uniform(random, tightest, loosest) * uneven, lean)

    def _background(self, side: int) -> Image:
        return scenery.background(self._random, side, self._clips, self._stills)

    def _any_clip(self) -> Clip:
        return one_of(self._random, self._clips)


def _crop(
    labelled_frame: LabelledFrame, framing: _Framing, side: int, place: Floats, size: float
) -> _Shot:
    zoom, sides = framing.place(labelled_frame.box[2:], size)
    middle = centre_of(labelled_frame.box) + (framing.lean * sides + side / 2 - place) / zoom
    view = middle, zoom, (side, side)
    return _Shot(
        resample(labelled_frame.frame, *view),
        in_view(labelled_frame.frame.shape, *view),
        place,
        sides,
    )


def _paint(pixels: Image, alpha: Image, contrast: float, blur: float) -> None:
    """Over clutter it is given enough contrast to be seen at all."""
    alpha = cv2.GaussianBlur(alpha, (0, 0), blur)
    alpha = alpha / max(alpha.max(), 0.2)
    x, y, width, height = cv2.boundingRect((alpha > 0.1).view(np.uint8))
    if width:
        behind = pixels[max(y - 3, 0) : y + height + 3, max(x - 3, 0) : x + width + 3]
        level = behind.mean() + np.copysign(max(abs(contrast), 3 * behind.std()), contrast)
        pixels += (level - pixels) * alpha
