"""Small figures in outdoor clothing, lying, walking or crouching."""

import cv2
import numpy as np
from numpy.random import Generator

from skyloupe.features.demo.terrain import Field, blend, cast_shadow, noise, sunlight

_OVERSAMPLING = 6
_OUTFITS = ((70, 78, 96), (128, 84, 62), (84, 86, 62), (60, 62, 58), (104, 88, 66), (112, 68, 60))
_SKIN, _HAIR = (196, 150, 122), (52, 40, 32)


def paint_person(
    image: Field, rng: Generator, centre: tuple[int, int], length: float
) -> tuple[tuple[slice, slice], Field]:
    """Paints a figure of `length` pixels, at least that far from the image's edge.

    Returns where it is, and how much of each pixel there it covers.
    """
    reach = int(length)
    x, y = centre
    patch = slice(y - reach, y + reach), slice(x - reach, x + reach)
    fine = _figure(rng, 2 * reach * _OVERSAMPLING, length * _OVERSAMPLING)
    figure = cv2.resize(fine, (2 * reach, 2 * reach), interpolation=cv2.INTER_AREA)
    alpha = figure[..., 3]
    colours = figure[..., :3] / np.maximum(alpha, 1e-3)[..., None]
    ground = image[patch].mean(axis=(0, 1))
    blotches = noise(rng, alpha.shape, 4, 2)
    blend(colours, ground * 0.8, (blotches > 0.3) * np.float32(rng.uniform(0.2, 0.6)))
    colours *= sunlight(cv2.GaussianBlur(alpha, (0, 0), 1.5) * 2 + 0.15 * blotches)[..., None]
    cast_shadow(image[patch], alpha * 0.8, length * 0.07)
    blend(image[patch], colours, alpha)
    return patch, alpha


def _figure(rng: Generator, side: int, length: float) -> Field:
    """A drawn person as four channels: colour and coverage."""
    canvas = np.zeros((side, side, 4), np.float32)
    heading = rng.uniform(0, 2 * np.pi)
    bend = rng.choice([0.15, 0.35, 0.8])  # from stretched out to curled up
    jacket = _OUTFITS[rng.integers(len(_OUTFITS))]
    trousers = tuple(round(0.85 * channel) for channel in jacket)

    def limb(
        start: Field, angle: float, reach: float, width: float, colour: tuple[int, ...]
    ) -> Field:
        end = start + reach * length * np.array([np.cos(heading + angle), np.sin(heading + angle)])
        ends = (tuple(point.astype(int).tolist()) for point in (start, end))
        cv2.line(canvas, next(ends), next(ends), (*colour, 1), max(1, round(width * length)))
        return np.asarray(end)

    hips = np.full(2, side / 2)
    for sign in (-1, 1):
        hip = limb(hips, sign * np.pi / 2, 0.045, 0.12, trousers)
        angle = np.pi - sign * rng.uniform(0.05, 0.25) + bend * rng.uniform(0.4, 1)
        knee = limb(hip, angle, 0.23, 0.11, trousers)
        angle -= bend * rng.uniform(0.5, 1.8)
        limb(limb(knee, angle, 0.2, 0.085, trousers), angle, 0.03, 0.08, _HAIR)
    chest = limb(limb(hips, 0, 0.07, 0.19, jacket), 0, 0.15, 0.22, jacket)
    neck = limb(chest, 0, 0.07, 0.14, jacket)
    for sign in (-1, 1):
        shoulder = limb(neck, sign * np.pi / 2, 0.1, 0.09, jacket)
        angle = sign * rng.uniform(1.7, 2.9)
        elbow = limb(shoulder, angle, 0.16, 0.075, jacket)
        angle += rng.uniform(-1, 1) * (0.4 + bend)
        limb(limb(elbow, angle, 0.13, 0.065, jacket), angle, 0.035, 0.05, _SKIN)
    face = limb(limb(neck, 0, 0.09, 0.06, _SKIN), 0, 0.01, 0.115, _SKIN)
    limb(limb(face, 0, 0.04, 0.01, _HAIR), 0, 0.005, 0.11, _HAIR)
    return canvas
