"""Training a network of the CPD-UAV paper on whole images, with its authors' loss."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from skyloupe_models.device import device_of, fast_precision
from skyloupe_models.pixels import as_input
from skyloupe_models.rgam import resized
from skyloupe_models.segmenters.config import MULTIPLE, NETWORKS
from skyloupe_models.segmenters.networks import Network
from skyloupe_models.segmenters.paper_losses import paper_loss
from skyloupe_models.segmenters.papers import PAPERS, PublishedTraining
from skyloupe_models.segmenters.samples import TrainingImage
from skyloupe_models.training import Optimisation, TrainState, TrainTask

# For any budget of steps or minutes. The authors' own rates suit only their long runs.
_NEW_RATE, _PRETRAINED_RATE = 2e-3, 4e-4
_NORM_MOMENTUM = 0.1


class WholeBatch(NamedTuple):
    pixels: Tensor
    truth: Tensor
    known: Tensor


def paper_task(
    net: Network,
    images: Sequence[TrainingImage],
    score: Callable[[], float] | None,
    *,
    batch_size: int,
    seed: int,
    pretrained: bool,
    as_published: bool,
) -> TrainTask[WholeBatch]:
    """The training task. `as_published` takes the authors' optimiser, rates and schedule too."""
    family, device = NETWORKS[net.config.network].family, device_of(net)
    published = PAPERS[family].training
    zooms = published.zooms if as_published else (1,)
    norms = [each for each in net.modules() if isinstance(each, nn.BatchNorm2d)]
    done = 0.0

    def batch(step: int) -> WholeBatch:
        number, zoom = divmod(step, len(zooms))
        places = range(number * batch_size, (number + 1) * batch_size)
        rgb, *masks = map(np.stack, zip(*(_drawn(images, seed, x) for x in places), strict=True))
        truth, known = (torch.from_numpy(x).to(device)[:, None] / 255 for x in masks)
        side = MULTIPLE * round(zooms[zoom] * net.config.viewing.side / MULTIPLE)
        return WholeBatch(
            *(resized(x, (side, side)) for x in (as_input(rgb, device), truth, known))
        )

    def before_step(state: TrainState) -> None:
        nonlocal done
        done = state.done
        # A plain mean at first, or the starting statistics would outlast a short run.
        for norm in norms:
            norm.momentum = max(_NORM_MOMENTUM, 1 / (state.step + 1))

    def loss(batch: WholeBatch) -> Tensor:
        return paper_loss(family, net(batch.pixels), batch.truth, batch.known, done)

    net.to(memory_format=torch.channels_last)
    fused = device.type == "cpu" or None  # there, the plain form takes as long as a small batch
    if as_published:
        rate, gentle_rate = published.rate, published.rate * published.backbone_share
        optimisation = _published(published, fused)
    else:
        rate = _NEW_RATE * PAPERS[family].rate_share
        gentle_rate = _PRETRAINED_RATE if pretrained else _NEW_RATE
        optimisation = Optimisation(partial(Optimisation().optimiser, fused=fused))
    rates = dict(zip(net.parts, (gentle_rate, rate), strict=True))
    precision = fast_precision(device)
    return TrainTask(net.trainable, rates, batch, loss, score, precision, optimisation, before_step)


def _drawn(images: Sequence[TrainingImage], seed: int, place: int) -> list[NDArray[np.uint8]]:
    """The pixels, truth and known pixels at one place of the shuffled epochs, maybe mirrored."""
    epoch, index = divmod(place, len(images))
    random = np.random.default_rng([seed, epoch])
    image = images[random.permutation(len(images))[index]]
    direction = random.choice([-1, 1], len(images))[index]
    known = np.full_like(image.truth, 255) if image.known is None else image.known
    return [x[:, ::direction] for x in (image.rgb, image.truth, known)]


def _published(training: PublishedTraining, fused: bool | None) -> Optimisation:
    momentum = {"momentum": 0.9} if training.optimiser == "SGD" else {}
    kind, limit = getattr(torch.optim, training.optimiser), training.gradient_limit
    return Optimisation(
        partial(kind, weight_decay=training.weight_decay, fused=fused, **momentum),
        training.schedule,
        partial(nn.utils.clip_grad_value_, clip_value=limit) if limit else None,
    )
