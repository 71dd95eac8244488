"""A segmenter's batches, loss and learning rates."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from skyloupe_models.device import device_of, fast_precision
from skyloupe_models.pixels import as_input
from skyloupe_models.segmenters.config import NETWORKS, SMALL_CROP
from skyloupe_models.segmenters.feature_cache import CachedBackbone
from skyloupe_models.segmenters.losses import deep_supervision_loss, false_alarm_loss, gap_loss
from skyloupe_models.segmenters.networks import Network
from skyloupe_models.segmenters.samples import Crop, CropSampler, TrainingImage, plain_view
from skyloupe_models.training import TrainTask

_FIRST_BATCHES = 16  # that a frozen backbone's pool of crops holds at the start
_USES = 8  # of a crop in that pool, on average


class Batch(NamedTuple):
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
    """The training task. It puts a frozen backbone behind a cache, and then reuses crops."""
    viewing, frozen = net.config.viewing, net.backbone.frozen
    crops, device, capacity = CropSampler(images, viewing), device_of(net), 0
    net.to(memory_format=torch.channels_last)
    if frozen:
        net.backbone = CachedBackbone(net.backbone)
        capacity = net.backbone.capacity(viewing.side)

    def draw(key: int) -> Crop:
        # A short run encodes few inputs, and a new image teaches more than an altered one.
        if frozen and viewing.scale is None and key < 2 * len(images):
            return plain_view(images, seed, key)
        return crops.draw(np.random.default_rng([seed, key]))

    def batch(step: int) -> Batch:
        pool = crop_pool(step, batch_size, capacity) if frozen else range(2**62)
        keys = np.random.default_rng([seed, step]).integers(pool.start, pool.stop, batch_size)
        rgb, *masks = map(np.stack, zip(*map(draw, keys.tolist()), strict=True))
        truth, known = (torch.from_numpy(x).to(device)[:, None] / 255 for x in masks)
        return Batch(as_input(rgb, device), truth, known)

    def loss(batch: Batch) -> Tensor:
        outputs, labels = net(batch.pixels), (batch.truth, batch.known)
        total, last = deep_supervision_loss(outputs, *labels), outputs.maps[-1]
        if viewing.scale and viewing.side == SMALL_CROP:
            total = total + false_alarm_loss(last, *labels) + gap_loss(last, *labels)
        return total

    rates = {net.decoder: 3e-3 * NETWORKS[net.config.network].rate_share}
    rates |= {} if frozen else {net.backbone: 6e-4 if pretrained else 3e-3}
    return TrainTask(net.trainable, rates, batch, loss, score, fast_precision(device))


def crop_pool(step: int, batch_size: int, capacity: int) -> range:
    """The seeds of the crops that a step draws from, when their features are cached.

    It grows steadily, so that a short run does not spend all its time on encoding. Once the cache
    is full, the oldest crops leave, so that a long run does not learn a fixed set by heart.
    """
    end = _FIRST_BATCHES * batch_size + step * batch_size // _USES
    return range(max(0, end - capacity), end)
