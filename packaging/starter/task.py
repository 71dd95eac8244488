"""The starter's batches and loss. Its false alarms decide where later crops are taken."""

import cv2
import numpy as np
import torch
from material import IGNORED
from torch.nn import functional

from skyloupe_models.device import device_of, fast_precision
from skyloupe_models.pixels import as_input
from skyloupe_models.segmenters.blocks import aligned
from skyloupe_models.segmenters.losses import structure_loss
from skyloupe_models.segmenters.predictor import PEAK_LOGIT
from skyloupe_models.training import TrainTask

BATCH_SIZE = 16

_CELL = 4  # pixels, in which false alarms are looked for
_LEAST_AREA = 14  # of a person who has to be found, and is not just cut by the crop's edge
_PEAK_WEIGHT, _SIDE_WEIGHT, _GAP_WEIGHT = 0.25, 0.15, 0.0015
# Of a false alarm, in missed people. They set how bold the network is on each kind of picture.
_THERMAL_COST, _COLOUR_COST = 5, 1.5


def starter_task(net, material, seed, thermal_share, rate):
    device = device_of(net)

    def batch(step):
        random = np.random.default_rng([seed, step])
        crops = [material.draw(random, thermal_share) for _ in range(BATCH_SIZE)]
        pixels = as_input(np.stack([x.rgb for x in crops]), device)
        layers = zip(*(_targets(x.numbers) for x in crops), strict=True)
        return crops, pixels, *(torch.from_numpy(np.stack(x)).to(device)[:, None] for x in layers)

    def loss(batch):
        crops, pixels, numbers, weights, is_gap, is_clear = batch
        *sides, logits = (x.float() for x in net(pixels).maps)
        truth = (numbers > 0).float()
        total = structure_loss(logits, truth, weights)
        total += _GAP_WEIGHT * functional.softplus(logits[is_gap]).sum() / BATCH_SIZE
        coarse = [functional.avg_pool2d(x, _CELL) for x in (truth, weights)]
        total += _SIDE_WEIGHT * sum(structure_loss(aligned(x, coarse[0]), *coarse) for x in sides)
        # A peak is a mean, or the network would learn to raise single pixels in a grid.
        logits = functional.avg_pool2d(functional.pad(logits, (1, 2, 1, 2), "replicate"), _CELL, 1)
        false_alarms, cells = _false_alarms(logits, is_clear)
        for crop, logit, cell in zip(crops, false_alarms[:, 0].tolist(), cells[:, 0], strict=True):
            if logit > 0:
                row, column = divmod(int(cell), is_clear.shape[-1])
                crop.add_mistake(_CELL * (column + 0.5), _CELL * (row + 0.5))
        costs = logits.new_tensor([_THERMAL_COST if x.is_thermal else _COLOUR_COST for x in crops])
        wrong = (costs[:, None] * functional.softplus(false_alarms - PEAK_LOGIT)).sum()
        missed = functional.softplus(PEAK_LOGIT - _peaks(logits, numbers)).sum()
        return total + _PEAK_WEIGHT * (wrong + missed) / BATCH_SIZE

    net.to(memory_format=torch.channels_last)
    net.backbone.net.conv1.requires_grad_(False)  # ImageNet's edge filters do, and it saves time
    net.backbone.net.bn1.requires_grad_(False)
    rates = {net.decoder: rate, net.backbone: rate / 6}
    return TrainTask(net, rates, batch, loss, None, fast_precision(device))


def _targets(numbers):
    """The people, each pixel's weight, the gaps between people, and the cells far from all."""

    def grown(image, side):
        return cv2.dilate(image, np.ones((side, side), np.uint8))

    people = np.where(numbers == IGNORED, 0, numbers)
    is_gap = grown(people, 5) > 255 - grown(np.where(people, 255 - people, 0), 5)
    people[is_gap] = 0  # or the network would learn to count two who touch as one
    truth = (people > 0).astype(np.float32)
    weights = 1 + 5 * abs(cv2.blur(truth, (31, 31)) - truth)
    weights[grown((numbers == IGNORED).view(np.uint8), 5) > 0] = 1e-4
    is_clear = grown(numbers, 13)[_CELL // 2 :: _CELL, _CELL // 2 :: _CELL] == 0
    return people.astype(np.int64), weights.astype(np.float32), is_gap, is_clear


def _peaks(logits, numbers):
    """The highest logit of each person."""
    values, numbers = logits.flatten(1), numbers.flatten(1)
    empty = values.new_zeros(len(values), IGNORED)
    peaks = empty.scatter_reduce(1, numbers, values, "amax", include_self=False)
    areas = empty.scatter_add(1, numbers, torch.ones_like(values))
    return peaks[:, 1:][areas[:, 1:] >= _LEAST_AREA]


def _false_alarms(logits, is_clear):
    """The logits and the cells of each crop's three highest peaks where nobody is."""
    cells = functional.max_pool2d(logits, _CELL).masked_fill(~is_clear, -30)
    is_peak = cells == functional.max_pool2d(cells, 5, 1, 2)
    return cells.masked_fill(~is_peak, -30).flatten(1).topk(3)
