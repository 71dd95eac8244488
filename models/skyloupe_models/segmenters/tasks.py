"""A segmenter's batches, loss and learning rates."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from skyloupe_models.device import device_of, fast_precision
from skyloupe_models.pixels import as_input
from skyloupe_models.segmenters.config import SMALL_CROP
from skyloupe_models.segmenters.losses import deep_supervision_loss, false_alarm_loss, gap_loss
from skyloupe_models.segmenters.networks import Network
from skyloupe_models.segmenters.samples import CropSampler, TrainingImage
from skyloupe_models.training import TrainTask

_CACHE_BYTES = 1_500_000_000
_CACHED_BYTES_PER_PIXEL = 23  # Hiera-tiny's four levels, in half precision
_CACHED_PER_TARGET = 12


class Batch(NamedTuple):
    keys: list[int]  # each seeds one crop
    pixels: Tensor
    truth: Tensor
    known: Tensor


def segmenter_task(
    net: Network,
    images: Sequence[TrainingImage],
    score: Callable[[], float] | None,
    *,
    batch_size: int,
    seed: int,
    pretrained: bool,
) -> TrainTask[Batch]:
    """The training task. A frozen backbone gets a fixed pool of crops, and encodes each once."""
    viewing, frozen = net.config.viewing, net.backbone.frozen
    crops, device = CropSampler(images, viewing), device_of(net)
    capacity = _CACHE_BYTES // (_CACHED_BYTES_PER_PIXEL * viewing.side**2)
    targets = sum(len(image.targets) for image in images)
    pool_size = min(capacity, _CACHED_PER_TARGET * targets) if frozen else 2**62
    cache: dict[int, list[Tensor]] = {}

    def batch(step: int) -> Batch:
        keys = np.random.default_rng([seed, step]).integers(pool_size, size=batch_size).tolist()
        drawn = (crops.draw(np.random.default_rng([seed, key])) for key in keys)
        rgb, *masks = map(np.stack, zip(*drawn, strict=True))
        truth, known = (torch.from_numpy(x).to(device)[:, None] / 255 for x in masks)
        return Batch(keys, as_input(rgb, device), truth, known)

    def cached_features(batch: Batch) -> list[Tensor]:
        if new := [index for index, key in enumerate(batch.keys) if key not in cache]:
            for index, *levels in zip(new, *net.backbone(batch.pixels[new]), strict=True):
                cache[batch.keys[index]] = [level.half() for level in levels]
        stacks = zip(*(map(Tensor.float, cache[key]) for key in batch.keys), strict=True)
        return [torch.stack(x).contiguous(memory_format=torch.channels_last) for x in stacks]

    def loss(batch: Batch) -> Tensor:
        levels = cached_features(batch) if frozen else net.backbone(batch.pixels)
        outputs = net.decoder(levels)
        total, last = deep_supervision_loss(outputs, batch.truth, batch.known), outputs.maps[-1]
        if viewing.side == SMALL_CROP:
            total = total + false_alarm_loss(last, batch.truth, batch.known)
            total = total + gap_loss(last, batch.truth, batch.known)
        return total

    net.to(memory_format=torch.channels_last)
    rates = {net.decoder: 3e-3} | ({} if frozen else {net.backbone: 6e-4 if pretrained else 3e-3})
    return TrainTask(net.trainable, rates, batch, loss, score, fast_precision(device))
