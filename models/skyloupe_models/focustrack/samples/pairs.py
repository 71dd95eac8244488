"""Sampling pairs of frames, and cropping them for the published network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from skyloupe_models.focustrack import published
from skyloupe_models.focustrack.crops import (
    Floats,
    Image,
    box_around,
    centre_of,
    published_crop,
    published_region,
    size_of,
)

Item = TypeVar("Item")

POSITIVE_SHARE = 0.7
CENTRE_JITTER = 2.25  # times the target's size

_LONGEST_GAP = 199


class LabelledFrame(NamedTuple):
    frame: Image
    box: Floats


@dataclass(frozen=True, slots=True, eq=False)
class Clip:
    """Two or more frames of one sequence, all with the target in view."""

    numbers: NDArray[np.intp]  # ascending
    frames: Sequence[Image]
    boxes: Floats

    def __getitem__(self, index: int) -> LabelledFrame:
        return LabelledFrame(self.frames[index], self.boxes[index])


class Pair(NamedTuple):
    template: Image  # for the small network, the first and the recent one
    search: Image
    template_size: Image  # width and height of the target in the template, in pixels
    box: Image  # centre and size in the search crop, as fractions
    present: bool


def one_of(random: Generator, items: Sequence[Item]) -> Item:
    return items[int(random.integers(len(items)))]


def any_labelled_frame(random: Generator, clip: Clip) -> LabelledFrame:
    return clip[int(random.integers(len(clip.numbers)))]


def two_indices(random: Generator, clip: Clip) -> tuple[int, int]:
    """Two frames of a clip: at most 199 frames apart, or else next to each other in it."""
    first = int(random.integers(len(clip.numbers) - 1))
    stop = np.searchsorted(clip.numbers, clip.numbers[first] + _LONGEST_GAP, side="right")
    return first, int(random.integers(first + 1, max(int(stop), first + 2)))


def published_pair(random: Generator, clips: Sequence[Clip]) -> Pair:
    """Contrastive sampling: a negative pair shows the target of another sequence."""
    chosen = random.permutation(len(clips))[:2]
    present = len(clips) == 1 or random.random() < POSITIVE_SHARE
    first, second = (
        (clips[chosen[0]][index] for index in two_indices(random, clips[chosen[0]]))
        if present
        else (any_labelled_frame(random, clips[index]) for index in chosen)
    )
    sides = second.box[2:] * np.exp(0.5 * random.normal(size=2))
    shift = random.uniform(-CENTRE_JITTER, CENTRE_JITTER, 2) * np.sqrt(sides.prod())
    jittered = box_around(centre_of(second.box) + shift, sides)
    side, output = published_region(jittered, 6)[2], published.SEARCH_SIDE
    box = np.concatenate([(output - 1) / 2 / output - shift / side, second.box[2:] / side])
    crops = [
        published_crop(first.frame, first.box, 2, published.TEMPLATE_SIDE),
        published_crop(second.frame, jittered, 6, output),
    ]
    if random.random() < 0.05:
        crops = [np.dstack([cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY)] * 3) for crop in crops]
    # Mirroring both frames and then each crop comes to the same as mirroring each crop.
    mirrored = random.random(2) < 0.5
    if mirrored[1]:
        box[0] = (output - 1) / output - box[0]
    template, search = (
        published.normalised(
            (crop[:, :: -1 if mirror else 1] * random.uniform(0.8, 1.2)).clip(0, 255)
        )
        for crop, mirror in zip(crops, mirrored, strict=True)
    )
    template_size = first.box[2:] / size_of(first.box) * published.TEMPLATE_SIDE / 2
    return Pair(template, search, template_size, box, present)
