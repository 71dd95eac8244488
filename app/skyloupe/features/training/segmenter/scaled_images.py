"""Examples at the network's scale, within a bound on memory."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Map, Mask
from skyloupe.core.progress import OnProgress, on_every_core
from skyloupe.core.translation import tr
from skyloupe.core.wording import first_and_more
from skyloupe.features.detection.tiles import TileBlender, resize, scaled_size
from skyloupe.features.mask_eval.images import THRESHOLD
from skyloupe.features.training.segmenter.examples import Example
from skyloupe.features.training.segmenter.image_spool import SpooledImage, open_spool
from skyloupe.inference.segmenters.messages import TilePredictor, Viewing
from skyloupe.inference.segmenters.training import TrainingImage
from skyloupe.media.picture import read_picture
from skyloupe.metrics.masks import iou

_Kept = TypeVar("_Kept", TrainingImage, SpooledImage)
_Points = NDArray[Any]  # x and y along the last axis

_PATCH_CROPS = 2.5  # a patch's side, which leaves room to shift and zoom a crop


def read_images(
    examples: Sequence[Example],
    viewing: Viewing,
    pixels: int,
    notice: Callable[[str], None],
    on_progress: OnProgress | None = None,
) -> list[TrainingImage]:
    """Reads every example. Past `pixels`, they stay on disk, and large ones as patches."""
    if sum(_areas(examples, viewing)) <= pixels:
        return _read(examples, viewing, lambda image: [image], notice, on_progress)
    with open_spool() as spool:

        def keep(image: TrainingImage) -> list[SpooledImage]:
            parts = _parts(image, viewing, pixels / len(examples), everybody=True)
            return [spool.write(each) for each in parts]

        return spool.read(_read(examples, viewing, keep, notice, on_progress))


def read_sample(
    examples: Sequence[Example],
    viewing: Viewing,
    pixels: int,
    notice: Callable[[str], None],
    on_progress: OnProgress | None = None,
) -> list[TrainingImage]:
    """Reads about `pixels` at most: whole images, or else patches of an even sample of them."""
    total, examples = sum(_areas(examples, viewing)), _that_fit(examples, viewing, pixels)
    share = math.inf if total <= pixels else pixels / len(examples)
    keep = partial(_parts, viewing=viewing, share=share, everybody=False)
    return _read(examples, viewing, keep, notice, on_progress)


def held_out_score(predictor: TilePredictor, images: Sequence[TrainingImage]) -> float:
    """The mean IoU. Empty ground counts only where it is marked, as 0."""
    viewing = predictor.info.viewing
    viewing = replace(viewing, scale=viewing.scale and 1)  # the images are scaled already
    maps = (TileBlender(predictor, image.rgb, viewing).finish() for image in images)
    return float(np.mean([each for each in map(_iou, maps, images) if each is not None] or [0]))


def _read(
    examples: Sequence[Example],
    viewing: Viewing,
    keep: Callable[[TrainingImage], list[_Kept]],
    notice: Callable[[str], None],
    on_progress: OnProgress | None,
) -> list[_Kept]:
    problems = []

    def read(example: Example) -> list[_Kept]:
        try:
            image = _scaled(example, viewing)
        except SkyloupeError as problem:
            problems.append(str(problem))
            return []
        return keep(image)

    images = [image for some in on_every_core(read, examples, on_progress) for image in some]
    if problems:
        notice(tr("Left out: {problems}.").format(problems=first_and_more(problems)))
    if not any(len(image.targets) for image in images):
        text = tr("No image with somebody in it is left to train or score on.")
        cause = f"{first_and_more(problems)}." if problems else tr("Finish more images.")
        raise SkyloupeError(f"{text} {cause}")
    return images


def _that_fit(examples: Sequence[Example], viewing: Viewing, pixels: int) -> Sequence[Example]:
    """All the examples or, if two patches of each would not fit in `pixels`, an even sample."""
    patch = int(_PATCH_CROPS * viewing.side)
    least = float(np.minimum(_areas(examples, viewing), 2 * patch**2).mean())
    if (count := max(1, int(pixels / least))) >= len(examples):
        return examples
    kept = set(np.linspace(0, len(examples) - 1, count).astype(int).tolist())
    kept.add(next((index for index, each in enumerate(examples) if each.areas), 0))
    return [examples[index] for index in sorted(kept)]


def _areas(examples: Sequence[Example], viewing: Viewing) -> list[float]:
    return [x.frame.area * viewing.scale**2 if viewing.scale else viewing.side**2 for x in examples]


def _iou(values: Map, image: TrainingImage) -> float | None:
    counted = True if image.known is None else image.known > THRESHOLD
    return iou(Mask((values > THRESHOLD) & counted), Mask(image.truth > THRESHOLD))


def _scaled(example: Example, viewing: Viewing) -> TrainingImage:
    rgb = read_picture(example.path).rgb
    size, mask = scaled_size(rgb, viewing), example.read_mask()

    def levels(mask: Mask) -> Map:
        return resize(mask.within(example.frame).view(np.uint8) * np.uint8(255), size)

    centres = (example.targets[:, :2] + example.targets[:, 2:]) / 2 * size / rgb.shape[1::-1]
    known = ~levels(ignored) if (ignored := example.read_ignored() - mask) else None
    return TrainingImage(resize(rgb, size), levels(mask), centres, known)


def _parts(
    image: TrainingImage, viewing: Viewing, share: float, *, everybody: bool
) -> list[TrainingImage]:
    """The image if it has at most `share` pixels, or else patches of people and of ground.

    With `everybody`, patches are added for the people who would be in none.
    """
    side, size = int(_PATCH_CROPS * viewing.side), np.array(image.truth.shape[::-1])
    if image.truth.size <= max(share, 2 * side**2):
        return [image]
    random, sides = np.random.default_rng(image.rgb[0, :8].ravel()), np.minimum(side, size)
    count, people = max(2, int(share / side**2)), random.permutation(image.targets)
    first = people[: (count + 1) // 2]

    def corner_at(centre: _Points) -> _Points:
        return np.asarray((centre - sides / 2).clip(0, size - sides).astype(int))

    corners = list(map(corner_at, (*first, *random.uniform(0, size, (count - len(first), 2)))))
    for centre in people if everybody else ():
        if not _inside(centre - np.array(corners), sides).any():
            corners.append(corner_at(centre))
    if len(corners) * sides.prod() >= image.truth.size:
        return [image]
    return [_patch(image, corner, sides) for corner in corners]


def _patch(image: TrainingImage, corner: _Points, sides: _Points) -> TrainingImage:
    (left, top), targets = corner, image.targets - corner
    part = np.s_[top : top + sides[1], left : left + sides[0]]
    known = None if image.known is None else image.known[part].copy()
    inside = targets[_inside(targets, sides)]
    return TrainingImage(image.rgb[part].copy(), image.truth[part].copy(), inside, known)


def _inside(points: _Points, sides: _Points) -> NDArray[np.bool_]:
    return np.asarray(((points >= 0) & (points < sides)).all(axis=1))
