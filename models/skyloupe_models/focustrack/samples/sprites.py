"""Targets to paint into scenes: cut out of real frames, or drawn."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from skyloupe_models.focustrack.crops import Floats, Image, centre_of, resample, size_of
from skyloupe_models.focustrack.samples.pairs import LabelledFrame

_CANVAS, _SIZE = 64, 28
_SUBPIXEL = 4  # bits


class Sprite(NamedTuple):
    alpha: Image  # up to 1, with the box in its middle
    sides: Floats  # of the box

    def resembles(self, other: "Sprite", ratio: float) -> bool:
        """Whether no tracker could be asked to tell them apart, this one enlarged by `ratio`."""
        mine = self.painted(_CANVAS // 2, np.full(2, _CANVAS / 4), ratio / 2)
        theirs = other.painted(_CANVAS // 2, np.full(2, _CANVAS / 4), 1 / 2)
        return bool((mine * theirs).sum() > 0.8 * max((mine**2).sum(), (theirs**2).sum()))

    def painted(self, side: int, centre: Floats, zoom: float, degrees: float = 0) -> Image:
        middle = (_CANVAS - 1) / 2
        placement: Image = cv2.getRotationMatrix2D((middle, middle), degrees, zoom)
        placement[:, 2] += centre - 0.5 - middle
        smooth = cv2.GaussianBlur(self.alpha, (0, 0), 0.4 / zoom)
        return cv2.warpAffine(smooth, placement, (side, side))


def cut_out(labelled_frame: LabelledFrame) -> Sprite | None:
    """The target as a sprite, or None unless it stands out from a plain background."""
    zoom = _SIZE / size_of(labelled_frame.box)
    patch = resample(labelled_frame.frame, centre_of(labelled_frame.box), zoom, (_CANVAS, _CANVAS))
    patch -= (patch[:, :3] + patch[:, -3:]).mean(axis=1, keepdims=True) / 2  # the sky's gradient
    sides = labelled_frame.box[2:] * zoom
    distances = np.abs(np.arange(_CANVAS) + 0.5 - _CANVAS / 2)
    across, down = (((side / 2 + 3 - distances) / 4).clip(0, 1) for side in sides)
    window = np.outer(down, across).astype(np.float32)
    target = patch * window
    peak = max(target.min(), target.max(), key=abs)
    if abs(peak) < 15 or (patch - target).std() > 0.06 * abs(peak):
        return None
    return Sprite((target / peak).clip(0), sides)


def drawn(random: Generator, changes: Sequence[float] = (0,)) -> list[Sprite]:
    """Views of one thing: a multicopter, a winged craft or bird, a blob, or any shape.

    Each of `changes` says how far a view strays from the thing's form. 1 is a usual change.
    """
    kind = (_multicopter, _winged, _blob, _scribble)[random.choice(4, p=[0.4, 0.15, 0.2, 0.25])]
    strokes = np.array(kind(random), float)
    return [_view(random, strokes, change) for change in changes]


_Stroke = tuple[float, float, float, float, float, float]  # from x, y, to x, y, width, warmth


def _multicopter(random: Generator) -> list[_Stroke]:
    tilt, arms, body, motors, intensity = random.uniform(
        (0.05, 0.1, 0.3, 0.1, 0.3), (0.7, 0.8, 1, 0.4, 1)
    )
    count = random.choice([4, 4, 4, 6])
    angles = random.uniform(0, 6.3) + np.arange(count) * 2 * np.pi / count
    tips = np.column_stack([np.cos(angles), tilt * np.sin(angles)]).tolist()
    strokes: list[_Stroke] = [(0, 0, x, y, 0.14, arms) for x, y in tips]
    if random.random() < 0.5:
        strokes += [(x, 0, 1.5 * x, random.uniform(0.5, 0.8), 0.08, arms) for x in (-0.25, 0.25)]
    strokes += [(-0.15, 0.05, 0.15, 0.05, 0.6 * body, intensity)]
    if random.random() < 0.5:  # a camera underneath
        strokes += [(0, 0.3, 0, 0.45, 0.3, random.uniform(0.4, 1))]
    return strokes + [(x, y - 0.1, x, y, motors, min(1, 1.5 - intensity)) for x, y in tips]


def _winged(random: Generator) -> list[_Stroke]:
    sweep, width, body = random.uniform((-0.7, 0.08, 0.1), (0.7, 0.3, 0.7))
    wings = [(0.0, 0.0, x, sweep, width, random.uniform(0.4, 1)) for x in (-1.0, 1.0)]
    return [*wings, (0, -body, 0, body, 0.3, 1)]


def _blob(random: Generator) -> list[_Stroke]:
    x, y = random.normal(0, (0.5, 0.35))
    return [(-x, -y, x, y, random.uniform(0.4, 1.5), 1)]


def _scribble(random: Generator) -> list[_Stroke]:
    low, high = (-1, -1, -1, -1, 0.15, 0.3), (1, 1, 1, 1, 0.8, 1)
    return [tuple(row) for row in random.uniform(low, high, (random.integers(2, 6), 6))]


def _view(random: Generator, strokes: Floats, change: float) -> Sprite:
    ends = strokes[:, :4].reshape(-1, 2) + change * random.normal(0, 0.05, (2 * len(strokes), 2))
    ends = ends @ (np.eye(2) + change * random.normal(0, (0.08, 0.14), (2, 2)))
    radii = strokes[:, 4].repeat(2)[:, None] / 2
    low, high = (ends - radii).min(axis=0), (ends + radii).max(axis=0)
    sides = np.maximum(high - low, (high - low).max() / 3)
    zoom = _SIZE / np.sqrt(sides.prod())
    points = ((ends - (low + high) / 2) * zoom + (_CANVAS - 1) / 2) * 2**_SUBPIXEL
    alpha = np.zeros((_CANVAS, _CANVAS), np.float32)
    for (start, stop), (width, intensity) in zip(
        points.astype(int).reshape(-1, 2, 2).tolist(), strokes[:, 4:].tolist(), strict=True
    ):
        cv2.line(alpha, start, stop, intensity, max(1, round(width * zoom)), shift=_SUBPIXEL)
    return Sprite(alpha / alpha.max(), sides * zoom)
