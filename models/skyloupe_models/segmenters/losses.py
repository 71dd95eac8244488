"""The structure loss, on every output."""

import torch
from torch import Tensor
from torch.nn import functional

from skyloupe_models.segmenters.blocks import Outputs, like

_REACH = 31
_EDGE_WEIGHT = 3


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


def deep_loss(outputs: Outputs, truth: Tensor) -> Tensor:
    """Per output, so that the curves of two networks can be compared."""
    weights = border_weights(truth)
    terms = [structure_loss(like(x.float(), truth), truth, weights) for x in outputs.maps]
    if outputs.edge is not None:
        terms.append(_EDGE_WEIGHT * edge_loss(like(outputs.edge.float(), truth), truth))
    return torch.stack(terms).sum() / len(outputs.maps)
