"""The segmenters' losses."""

import torch
from torch import Tensor
from torch.nn import functional

from skyloupe_models.segmenters.blocks import DecoderOutputs, aligned

_BORDER_KERNEL = 31
_EDGE_WEIGHT = 3
_FALSE_ALARM_WEIGHT, _GAP_WEIGHT = 0.25, 0.1


def border_weights(truth: Tensor) -> Tensor:
    around = functional.avg_pool2d(truth, (_BORDER_KERNEL, 1), 1, (_BORDER_KERNEL // 2, 0))
    around = functional.avg_pool2d(around, (1, _BORDER_KERNEL), 1, (0, _BORDER_KERNEL // 2))
    return 1 + 5 * (around - truth).abs()


def structure_loss(logits: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    def total(values: Tensor) -> Tensor:
        return (weights * values).sum((1, 2, 3))

    entropy = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    predicted = logits.sigmoid()
    shared, both = total(predicted * truth), total(predicted + truth)
    overlap = (shared + 1) / (both - shared + 1)
    return (total(entropy) / weights.sum((1, 2, 3)) + 1 - overlap).mean()


def edge_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """BGNet's Dice loss, against a band round the truth's outline."""
    band = functional.max_pool2d(truth, 5, 1, 2) + functional.max_pool2d(-truth, 5, 1, 2)
    predicted = logits.sigmoid()
    shared, both = (x.sum((1, 2, 3)) for x in (predicted * band, predicted**2 + band**2))
    return (1 - (2 * shared + 1) / (both + 1)).mean()


def false_alarm_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """A penalty on each crop's strongest prediction that is far from every person.

    The structure loss hardly minds a false person on empty ground: its IoU is 0 either way.
    """
    near = functional.max_pool2d(functional.max_pool2d(truth, 4), 3, 1, 1) > 0
    peaks = functional.max_pool2d(aligned(logits.float(), truth), 4).masked_fill(near, -30)
    return _FALSE_ALARM_WEIGHT * functional.softplus(peaks.amax((1, 2, 3))).mean()


def gap_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """A penalty on the pixels between two people, which decide whether they count as one."""
    gaps = (-_dilated(-_dilated(truth)) - truth) * (truth < 0.5)
    marked = gaps * functional.softplus(aligned(logits.float(), truth))
    return _GAP_WEIGHT * marked.sum() / (gaps.sum() + len(truth))


def deep_supervision_loss(outputs: DecoderOutputs, truth: Tensor) -> Tensor:
    """The mean loss of all outputs, so that the curves of two networks can be compared."""
    weights = border_weights(truth)
    terms = [structure_loss(aligned(x.float(), truth), truth, weights) for x in outputs.maps]
    if outputs.edge is not None:
        terms.append(_EDGE_WEIGHT * edge_loss(aligned(outputs.edge.float(), truth), truth))
    return torch.stack(terms).sum() / len(outputs.maps)


def _dilated(maps: Tensor) -> Tensor:
    rows = functional.max_pool2d(maps, (7, 1), 1, (3, 0))
    return functional.max_pool2d(rows, (1, 7), 1, (0, 3))
