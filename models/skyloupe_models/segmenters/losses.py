"""The structure loss, on every output."""

import torch
from torch import Tensor
from torch.nn import functional

from skyloupe_models.segmenters.blocks import Outputs, like

_REACH = 31
_EDGE_WEIGHT = 3
_ALARM_WEIGHT, _GAP_WEIGHT = 0.25, 0.1


def border_weights(truth: Tensor) -> Tensor:
    around = functional.avg_pool2d(truth, (_REACH, 1), 1, (_REACH // 2, 0))
    around = functional.avg_pool2d(around, (1, _REACH), 1, (0, _REACH // 2))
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


def alarm_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """On the strongest mark in each crop that is clear of everybody.

    The structure loss hardly minds a false person on empty ground: its IoU is 0 either way.
    """
    near = functional.max_pool2d(functional.max_pool2d(truth, 4), 3, 1, 1) > 0
    peaks = functional.max_pool2d(like(logits.float(), truth), 4).masked_fill(near, -30)
    return _ALARM_WEIGHT * functional.softplus(peaks.amax((1, 2, 3))).mean()


def gap_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """On the few pixels between two people, which decide whether they are counted as one."""
    gaps = (-_grown(-_grown(truth)) - truth) * (truth < 0.5)
    marked = gaps * functional.softplus(like(logits.float(), truth))
    return _GAP_WEIGHT * marked.sum() / (gaps.sum() + len(truth))


def deep_loss(outputs: Outputs, truth: Tensor) -> Tensor:
    """Per output, so that the curves of two networks can be compared."""
    weights = border_weights(truth)
    terms = [structure_loss(like(x.float(), truth), truth, weights) for x in outputs.maps]
    if outputs.edge is not None:
        terms.append(_EDGE_WEIGHT * edge_loss(like(outputs.edge.float(), truth), truth))
    return torch.stack(terms).sum() / len(outputs.maps)


def _grown(maps: Tensor) -> Tensor:
    rows = functional.max_pool2d(maps, (7, 1), 1, (3, 0))
    return functional.max_pool2d(rows, (1, 7), 1, (0, 3))
