"""The batches, loss and learning rates of each size of FocusTrack."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from skyloupe_models.device import device_of
from skyloupe_models.focustrack.crops import Image
from skyloupe_models.focustrack.losses import nano_terms, published_terms
from skyloupe_models.focustrack.nano import Nano
from skyloupe_models.focustrack.published import FocusTrack
from skyloupe_models.focustrack.samples.pairs import Clip, Pair, published_pair
from skyloupe_models.focustrack.samples.scenes import SceneGenerator
from skyloupe_models.training import TrainTask

Batch = list[Tensor]  # the fields of `Pair`, stacked


@dataclass(frozen=True, slots=True)
class PairSource:
    clips: Callable[[int], Sequence[Clip]]  # by step, since a large set is read in turns
    stills: Sequence[Image]  # more backgrounds, for the small network
    batch_size: int
    seed: int


def fresh_nano(seed: int) -> Nano:
    torch.manual_seed(seed)
    net = Nano()
    # Nearly every cell is empty. Starting from that spares a thousand steps of learning it.
    torch.nn.init.constant_(net.box_head.get_parameter("conv2_ctr.bias"), -2.5)
    return net


def tracker_task(
    net: Nano | FocusTrack, samples: PairSource, score: Callable[[], float] | None, *, fresh: bool
) -> TrainTask[Batch]:
    def pair(random: Generator, clips: Sequence[Clip]) -> Pair:
        if isinstance(net, Nano):
            return SceneGenerator(random, clips, samples.stills).pair()
        return published_pair(random, clips)

    def batch(step: int) -> Batch:
        random, clips = np.random.default_rng([samples.seed, step]), samples.clips(step)
        fields = zip(*(pair(random, clips) for _ in range(samples.batch_size)), strict=True)
        return [torch.from_numpy(np.array(x, np.float32)).to(device_of(net)) for x in fields]

    def loss(batch: Batch) -> Tensor:
        template, search, sizes, boxes, present = batch
        if isinstance(net, Nano):
            code = net.encode_template(template[:, 0], template[:, 1], sizes)
            terms = nano_terms(net(code, search), boxes, present > 0)
        else:
            terms = published_terms(net(template, search), boxes, present > 0)
        return torch.stack(list(terms.values())).sum()

    if isinstance(net, Nano):
        net.to(memory_format=torch.channels_last)
        return TrainTask(net, {net: 3e-3 if fresh else 3e-4}, batch, loss, score)
    rates = {part: 4e-5 if part is net.backbone else 4e-4 for part in net.children()}
    return TrainTask(net, rates, batch, loss, score)
