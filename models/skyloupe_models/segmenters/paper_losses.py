"""The loss of each network of the CPD-UAV paper, as its authors' code computes it."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from skyloupe_models.segmenters.blocks import DecoderOutputs, box_mean
from skyloupe_models.segmenters.losses import (
    BORDER_GAIN,
    EDGE_WEIGHT,
    border_weights,
    edge_loss,
    enlarged,
    entropy_loss,
    iou_loss,
    structure_loss,
    weighted_mean,
)

_Terms = Iterator[Tensor]

_WINDOWS, _FUZZINESS = (21, 27, 31, 51, 61), 1.75


def paper_loss(
    family: str, outputs: DecoderOutputs, truth: Tensor, known: Tensor, done: float
) -> Tensor:
    """The sum over a network's outputs. `done` is the share of the run so far."""
    return torch.stack(list(_LOSSES[family](enlarged(outputs, truth), truth, known, done))).sum()


def multi_window_weights(truth: Tensor) -> Tensor:
    """Border weights from several windows, of which the one that agrees best counts most."""
    gaps = torch.stack([(box_mean(truth, side) - truth).abs() for side in _WINDOWS]) + 1e-6
    shares = (gaps.log() / (1 - _FUZZINESS)).softmax(0)
    return 1 + BORDER_GAIN * (shares**_FUZZINESS * gaps).sum(0)


def _entropy(outputs: DecoderOutputs, truth: Tensor, known: Tensor, done: float) -> _Terms:
    return (entropy_loss(x, truth, known) for x in outputs.maps)


def _entropy_and_iou(outputs: DecoderOutputs, truth: Tensor, known: Tensor, done: float) -> _Terms:
    return (structure_loss(x, truth, known) for x in outputs.maps)


def _structure(outputs: DecoderOutputs, truth: Tensor, known: Tensor, done: float) -> _Terms:
    """Their code averages the cross-entropy before it weighs it, so only the IoU is weighted."""
    weights = known * border_weights(truth)
    yield from (entropy_loss(x, truth, known) + iou_loss(x, truth, weights) for x in outputs.maps)
    yield from (EDGE_WEIGHT * edge_loss(x, truth, known) for x in outputs.edges)


def _uncertainty(outputs: DecoderOutputs, truth: Tensor, known: Tensor, done: float) -> _Terms:
    (logits,) = outputs.maps
    yield entropy_loss(logits, truth, known)
    doubt = 1 - (2 * logits.sigmoid() - 1) ** 2
    yield (1 - math.cos(math.pi * done)) / 2 * weighted_mean(doubt, known)


def _multi_window(outputs: DecoderOutputs, truth: Tensor, known: Tensor, done: float) -> _Terms:
    weights = known * multi_window_weights(truth)
    for depth, (mask, edge) in enumerate(zip(outputs.maps[::-1], outputs.edges[::-1], strict=True)):
        yield (structure_loss(mask, truth, weights) + edge_loss(edge, truth, known)) / 2**depth


_LOSSES: dict[str, Callable[[DecoderOutputs, Tensor, Tensor, float], _Terms]] = {
    "sinet": _entropy,
    "bgnet": _structure,
    "prnet": _entropy_and_iou,
    "c2fnet": _structure,
    "zoomnet": _uncertainty,
    "sdrnet": _multi_window,
    "sam2-unet": _structure,
}
