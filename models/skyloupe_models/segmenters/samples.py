"""Augmented crops at the targets' own scale, and of the ground between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from skyloupe_models.segmenters.config import BLANK, Viewing

BACKGROUND_SHARE = 0.3

_ZOOM, _STRETCH, _TURN = 0.35, 0.12, 15  # the first two as logarithms, the last in degrees


@dataclass(frozen=True, slots=True, eq=False)
class TrainingImage:
    """An image or a part of one, already at the network's scale."""

    rgb: NDArray[np.uint8]
    truth: NDArray[np.uint8]  # from 0 to 255
    targets: NDArray[np.float64]  # (N, 2): the x and y of each one's centre
    known: NDArray[np.uint8] | None = None  # 255 where a pixel counts, 0 in a region to ignore


class Crop(NamedTuple):
    rgb: NDArray[np.uint8]
    truth: NDArray[np.uint8]
    known: NDArray[np.uint8]


class CropSampler:
    def __init__(self, images: Sequence[TrainingImage], viewing: Viewing) -> None:
        self._images, self._viewing = images, viewing
        # Weighted by the root of the number of targets, so that crowds do not dominate.
        crowds = np.sqrt([len(image.targets) for image in images])
        self._weights = crowds / crowds.sum()

    def draw(self, random: Generator) -> Crop:
        side = self._viewing.side
        on_target = self._viewing.scale is not None and random.random() > BACKGROUND_SHARE
        image = self._images[
            random.choice(len(self._images), p=self._weights if on_target else None)
        ]
        size = np.array(image.truth.shape[::-1])
        zoom = np.exp(random.uniform(-_ZOOM, _ZOOM) + random.uniform(-_STRETCH, _STRETCH, 2))
        reach = np.minimum(side / zoom, size) / 2
        centre = random.uniform(0, size)
        if on_target:
            centre = random.choice(image.targets) + random.uniform(-0.8, 0.8, 2) * reach
        centre = centre.clip(reach, size - reach)
        turn = cv2.getRotationMatrix2D((0, 0), random.uniform(-_TURN, _TURN), 1)[:, :2]
        linear = turn * zoom * (random.choice([-1, 1]), 1)
        matrix = np.column_stack([linear, (side - 1) / 2 - linear @ (centre - 0.5)])
        rgb = cv2.warpAffine(image.rgb, matrix, (side, side), borderValue=BLANK)
        truth = np.asarray(cv2.warpAffine(image.truth, matrix, (side, side)), np.uint8)
        known = np.full_like(truth, 255)
        if image.known is not None:
            cv2.warpAffine(image.known, matrix, (side, side), known, borderValue=255)
        return Crop(_recoloured(rgb, random), truth, known)


def plain_view(images: Sequence[TrainingImage], seed: int, number: int) -> Crop:
    """A whole image. The numbers go through the images in a random order, and then mirrored."""
    turn, place = divmod(number, len(images))
    image = images[np.random.default_rng(seed).permutation(len(images))[place]]
    known = np.full_like(image.truth, 255) if image.known is None else image.known
    return Crop(*(x[:, :: (-1) ** turn] for x in (image.rgb, image.truth, known)))


def _recoloured(rgb: NDArray[Any], random: Generator) -> NDArray[np.uint8]:
    """Changes saturation, tint, contrast and brightness at random, with one matrix."""
    saturation, contrast = np.exp(random.uniform(-0.35, 0.35, 2))
    mix = saturation * np.eye(3) + (1 - saturation) / 3
    mix *= contrast * np.exp(random.uniform(-0.06, 0.06, (3, 1)))
    lift = 110 * (1 - contrast) + random.uniform(-25, 25)
    return np.asarray(cv2.transform(rgb, np.column_stack([mix, np.full(3, lift)])), np.uint8)
