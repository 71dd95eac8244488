"""The segmenters' losses. `known` weighs each pixel, and is 0 in a region to ignore."""

import torch
from torch import Tensor
from torch.nn import functional

from skyloupe_models.segmenters.blocks import DecoderOutputs, aligned, box_mean

BORDER_GAIN, EDGE_WEIGHT = 5, 3

_BORDER_KERNEL = 31
_FALSE_ALARM_WEIGHT, _GAP_WEIGHT = 0.25, 0.1


def known_pixels(truth: Tensor, known: Tensor | None) -> Tensor:
    return torch.ones_like(truth) if known is None else known


def border_weights(truth: Tensor) -> Tensor:
    return 1 + BORDER_GAIN * (box_mean(truth, _BORDER_KERNEL) - truth).abs()


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    """The mean over the images of each one's weighted mean."""
    return (_total(weights * values) / _total(weights).clamp(min=1)).mean()


def entropy_loss(logits: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    return weighted_mean(entropy, weights)


def iou_loss(logits: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    predicted = logits.sigmoid()
    shared, both = _total(weights * predicted * truth), _total(weights * (predicted + truth))
    return (1 - (shared + 1) / (both - shared + 1)).mean()


def structure_loss(logits: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    return entropy_loss(logits, truth, weights) + iou_loss(logits, truth, weights)


def edge_loss(logits: Tensor, truth: Tensor, known: Tensor) -> Tensor:
    """The Dice loss against a band round the truth's outline."""
    band = functional.max_pool2d(truth, 5, 1, 2) + functional.max_pool2d(-truth, 5, 1, 2)
    predicted = logits.sigmoid()
    shared, both = (_total(known * x) for x in (predicted * band, predicted**2 + band**2))
    return (1 - (2 * shared + 1) / (both + 1)).mean()


def false_alarm_loss(logits: Tensor, truth: Tensor, known: Tensor | None = None) -> Tensor:
    """A penalty on each crop's strongest prediction that is far from every person.

    The structure loss hardly minds a false person on empty ground: its IoU is 0 either way.
    """
    excused = truth + (known_pixels(truth, known) < 1)
    near = functional.max_pool2d(functional.max_pool2d(excused, 4), 3, 1, 1) > 0
    peaks = functional.max_pool2d(aligned(logits.float(), truth), 4).masked_fill(near, -30)
    return _FALSE_ALARM_WEIGHT * functional.softplus(peaks.amax((1, 2, 3))).mean()


def gap_loss(logits: Tensor, truth: Tensor, known: Tensor | None = None) -> Tensor:
    """A penalty on the pixels between two people, which decide whether they count as one."""
    gaps = (-_dilated(-_dilated(truth)) - truth) * (truth < 0.5) * known_pixels(truth, known)
    marked = gaps * functional.softplus(aligned(logits.float(), truth))
    return _GAP_WEIGHT * marked.sum() / (gaps.sum() + len(truth))


def deep_supervision_loss(
    outputs: DecoderOutputs, truth: Tensor, known: Tensor | None = None
) -> Tensor:
    """The mean loss of all outputs, so that the curves of two networks can be compared."""
    known = known_pixels(truth, known)
    weights, (maps, edges) = known * border_weights(truth), enlarged(outputs, truth)
    terms = [structure_loss(x, truth, weights) for x in maps]
    terms += [EDGE_WEIGHT / len(edges) * edge_loss(x, truth, known) for x in edges]
    return torch.stack(terms).sum() / len(maps)


def enlarged(outputs: DecoderOutputs, truth: Tensor) -> DecoderOutputs:
    """The outputs at the truth's size, in 32 bits."""
    return DecoderOutputs(*([aligned(x.float(), truth) for x in some] for some in outputs))


def _total(values: Tensor) -> Tensor:
    return values.sum((1, 2, 3))


def _dilated(maps: Tensor) -> Tensor:
    rows = functional.max_pool2d(maps, (7, 1), 1, (3, 0))
    return functional.max_pool2d(rows, (1, 7), 1, (0, 3))
