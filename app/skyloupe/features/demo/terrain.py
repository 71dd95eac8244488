"""Ground as a drone sees it: soil and grass, a track, rocks and bushes, all under one sun."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Field = NDArray[Any]  # float32, (H, W) or (H, W, 3)
Colour = tuple[int, int, int]

SHADOW = np.array([0.55, 0.4])  # x, y offset of a shadow per unit of height


@dataclass(frozen=True, slots=True)
class Landscape:
    soil: Colour
    grass: Colour
    foliage: Colour
    rock: Colour
    cover: float  # how much of the ground is grass, from about -1 to 1
    bushes: int  # per megapixel
    rocks: int


LANDSCAPES = {
    "meadow": Landscape((142, 124, 88), (104, 126, 62), (62, 92, 44), (158, 154, 142), 0.9, 45, 40),
    "scrub": Landscape((168, 146, 110), (126, 126, 76), (76, 92, 52), (176, 168, 152), 0, 130, 130),
    "karst": Landscape(
        (150, 142, 126), (112, 118, 78), (58, 80, 50), (190, 188, 180), -0.3, 60, 700
    ),
    "forest": Landscape((112, 94, 66), (84, 104, 54), (48, 78, 40), (132, 130, 120), 0.5, 260, 30),
}


def noise(rng: Generator, shape: tuple[int, ...], size: float, octaves: int = 1) -> Field:
    """Smooth noise of unit variance, with features from `size` pixels downwards."""
    total = np.zeros(shape[:2], np.float32)
    for octave in range(octaves):
        cell = max(1.0, size / 2**octave)
        grid = rng.standard_normal((int(shape[0] / cell) + 2, int(shape[1] / cell) + 2), np.float32)
        total += cv2.resize(grid, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC) * 0.6**octave
    return np.asarray(total / total.std(), np.float32)


def blend(under: Field, over: Field | Colour, alpha: Field) -> None:
    under += (np.asarray(over, np.float32) - under) * alpha.clip(0, 1)[..., None]


def sunlight(height: Field) -> Field:
    """The brightness of a surface, around 1, from its slope towards the sun."""
    dx, dy = (cv2.Sobel(height, cv2.CV_32F, x, 1 - x, scale=1 / 8) for x in (1, 0))
    return np.asarray(1 + dx * float(SHADOW[0]) + dy * float(SHADOW[1])).clip(0.35, 1.5)


def cast_shadow(image: Field, alpha: Field, height: float) -> None:
    shift = np.column_stack([np.eye(2), SHADOW * height])
    shadow = cv2.warpAffine(alpha.clip(0, 1), shift, (alpha.shape[1], alpha.shape[0]))
    image *= 1 - cv2.blur(shadow, (3, 3))[..., None] * np.array([0.52, 0.49, 0.42], np.float32)


def paint_ground(rng: Generator, landscape: Landscape, width: int, height: int) -> Field:
    shape = height, width
    image = np.full((*shape, 3), landscape.soil, np.float32)
    tufts = noise(rng, shape, 6, 3)
    track = _track(rng, shape)
    grass = (noise(rng, shape, 300, 6) + landscape.cover + 0.5 * tufts) * 0.8 + 0.5
    grass = grass.clip(0, 1) * (1 - track)
    blend(image, landscape.grass, grass)
    image[..., 0] *= 1 + 0.025 * noise(rng, shape, 90, 4)  # dry patches
    relief = 3 * noise(rng, shape, 60, 5) + tufts * (0.12 + 0.3 * grass)
    image *= (sunlight(relief) * (1 + 0.04 * noise(rng, shape, 1.5) + 0.1 * track))[..., None]
    for _ in range(round(landscape.rocks * width * height / 1e6)):
        x, y = rng.integers((width, height)).tolist()
        if grass[y, x] < rng.uniform(0, 1.3) and track[y, x] < 0.1:
            paint_rock(image, rng, landscape, (x, y), min(2 + rng.exponential(3.5), 22))
    return image


def paint_rock(
    image: Field, rng: Generator, landscape: Landscape, centre: tuple[float, float], radius: float
) -> None:
    patch, dome = _mound(image, rng, centre, radius)
    alpha = (dome * radius).clip(0, 1)
    cast_shadow(image[patch], alpha, radius * 0.45)
    relief = np.sqrt(dome.clip(0)) * radius * 0.3 + 0.35 * noise(rng, dome.shape, 5, 3)
    shade = sunlight(relief) * rng.uniform(0.78, 1.02)
    blend(image[patch], shade[..., None] * landscape.rock, alpha)


def paint_bush(
    image: Field, rng: Generator, landscape: Landscape, centre: tuple[float, float], radius: float
) -> tuple[tuple[slice, slice], Field]:
    """Paints a bush. Returns its slices, and how much of each pixel there it hides."""
    patch, dome = _mound(image, rng, centre, radius)
    leaves = noise(rng, dome.shape, 7, 3)
    alpha = ((dome + 0.13 * leaves) * 8).clip(0, 1) * (dome > -0.3)
    cast_shadow(image[patch], alpha, radius * 0.6)
    relief = np.sqrt(dome.clip(0)) * radius * 0.35 + 0.9 * leaves
    colour = landscape.foliage * rng.normal(1, 0.03, 3) * rng.uniform(0.85, 1.3)
    blend(image[patch], (sunlight(relief) * (1 + 0.13 * leaves))[..., None] * colour, alpha)
    return patch, alpha


def _mound(
    image: Field, rng: Generator, centre: tuple[float, float], radius: float
) -> tuple[tuple[slice, slice], Field]:
    """A ragged dome: 1 at its top and 0 at its rim, on a patch with room for its shadow."""
    (x, y), reach = centre, radius * 1.9 + 3
    rows = slice(max(0, int(y - reach)), min(image.shape[0], int(y + reach)))
    columns = slice(max(0, int(x - reach)), min(image.shape[1], int(x + reach)))
    ys, xs = np.ogrid[rows, columns]
    stretch = rng.uniform(0.8, 1.25)
    distance = np.hypot((xs - x) * stretch, (ys - y) / stretch).astype(np.float32) / radius
    return (rows, columns), 1 - distance**2 + 0.25 * noise(rng, distance.shape, radius * 0.6, 2)


def _track(rng: Generator, shape: tuple[int, int]) -> Field:
    """Two wheel ruts that wander across the frame."""
    height, width = shape
    xs = np.linspace(0, 1, width, dtype=np.float32)
    start, end = rng.uniform(0.1, 0.9, 2).tolist()
    wander = 0.08 * np.sin(xs * rng.uniform(3, 7) + rng.uniform(0, 6))
    middle = (start + (end - start) * xs + wander) * height
    offset = np.arange(height, dtype=np.float32)[:, None] - middle
    rut = 1.6 - np.abs(np.abs(offset) - 16) / 6 + 0.35 * noise(rng, shape, 24, 4)
    return np.asarray(rut).clip(0, 1)
