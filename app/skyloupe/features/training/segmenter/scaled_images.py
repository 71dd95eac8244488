"""Examples at the network's scale, within a bound on memory."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Map, Mask
from skyloupe.core.progress import OnProgress, on_every_core
from skyloupe.core.translation import tr
from skyloupe.core.wording import first_and_more
from skyloupe.features.detection.tiles import TileBlender, resize, scaled_size
from skyloupe.features.mask_eval.images import THRESHOLD
from skyloupe.features.training.segmenter.examples import Example
from skyloupe.inference.segmenters.messages import TilePredictor, Viewing
from skyloupe.inference.segmenters.training import TrainingImage
from skyloupe.media.picture import read_picture
from skyloupe.metrics.masks import iou

_PATCH_CROPS = 2.5  # a patch's side, which leaves room to shift and zoom a crop


def that_fit(examples: Sequence[Example], viewing: Viewing, pixels: int) -> Sequence[Example]:
    """All the examples or, if two patches of each would not fit in `pixels`, an even sample."""
    patch = int(_PATCH_CROPS * viewing.side)
    least = float(np.minimum(_areas(examples, viewing), 2 * patch**2).mean())
    if (count := max(1, int(pixels / least))) >= len(examples):
        return examples
    kept = set(np.linspace(0, len(examples) - 1, count).astype(int).tolist())
    kept.add(next((index for index, each in enumerate(examples) if each.areas), 0))
    return [examples[index] for index in sorted(kept)]


def read_images(
    examples: Sequence[Example],
    viewing: Viewing,
    pixels: int,
    notice: Callable[[str], None],
    on_progress: OnProgress | None = None,
) -> list[TrainingImage]:
    """Reads whole images if they fit in `pixels`, or else patches of people and of ground."""
    patch, total = int(_PATCH_CROPS * viewing.side), sum(_areas(examples, viewing))
    examples = that_fit(examples, viewing, pixels)
    share = math.inf if total <= pixels else pixels / len(examples)
    problems = []

    def read(example: Example) -> list[TrainingImage]:
        try:
            image = _scaled(example, viewing)
        except SkyloupeError as problem:
            problems.append(str(problem))
            return []
        if image.truth.size <= max(share, 2 * patch**2):
            return [image]
        return _patches(image, patch, max(2, int(share / patch**2)))

    images = [image for some in on_every_core(read, examples, on_progress) for image in some]
    if problems:
        notice(tr("Left out: {problems}.").format(problems=first_and_more(problems)))
    if not any(len(image.targets) for image in images):
        text = tr("No image with somebody in it is left to train or score on.")
        cause = f"{first_and_more(problems)}." if problems else tr("Finish more images.")
        raise SkyloupeError(f"{text} {cause}")
    return images


def held_out_score(predictor: TilePredictor, images: Sequence[TrainingImage]) -> float:
    """The mean IoU. Empty ground counts only where it is marked, as 0."""
    viewing = predictor.info.viewing
    viewing = replace(viewing, scale=viewing.scale and 1)  # the images are scaled already
    maps = (TileBlender(predictor, image.rgb, viewing).finish() for image in images)
    return float(np.mean([each for each in map(_iou, maps, images) if each is not None] or [0]))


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


def _patches(image: TrainingImage, side: int, count: int) -> list[TrainingImage]:
    size = np.array(image.truth.shape[::-1])
    random, sides = np.random.default_rng(image.rgb[0, :8].ravel()), np.minimum(side, size)
    people = random.permutation(image.targets)[: (count + 1) // 2]
    patches = []
    for centre in (*people, *random.uniform(0, size, (count - len(people), 2))):
        left, top = corner = (centre - sides / 2).clip(0, size - sides).astype(int)
        part, targets = np.s_[top : top + sides[1], left : left + sides[0]], image.targets - corner
        inside = ((targets >= 0) & (targets < sides)).all(axis=1)
        known = None if image.known is None else image.known[part].copy()
        patches.append(
            TrainingImage(image.rgb[part].copy(), image.truth[part].copy(), targets[inside], known)
        )
    return patches
