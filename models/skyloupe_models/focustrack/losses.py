"""The paper's loss: 2 GIoU + 5 L1 + centre + mask + presence."""

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_convert, generalized_box_iou_loss

from skyloupe_models.focustrack.heads import HeadOutputs, clipped


def published_terms(maps: HeadOutputs, boxes: Tensor, present: Tensor) -> dict[str, Tensor]:
    """The published loss terms. `boxes` are (B, 4) centres and sizes, as fractions of the crop."""
    cells = maps.score.shape[-1]
    across, down = (boxes[:, 2:] * cells).unbind(1)
    radius = (0.49 * (across + down) ** 2 + 0.84 * across * down).sqrt() - 0.7 * (across + down)
    radius = radius.floor()[:, None, None]
    x, y = _distances((boxes[:, :2] * cells).round(), cells)
    peak = (-(x**2 + y**2) / (2 * ((2 * radius + 1) / 6) ** 2)).exp()
    peak = peak * (x.abs() <= radius) * (y.abs() <= radius)
    full = functional.interpolate(maps.mask, scale_factor=16, mode="bilinear")[:, 0]
    # The release passes the mask through a second sigmoid, though it is a probability already.
    mask = _mask_term(full, full.sigmoid(), boxes, present)
    return _terms(maps, boxes, present, peak, maps.score.flatten(1).argmax(1, keepdim=True), mask)


def nano_terms(maps: HeadOutputs, boxes: Tensor, present: Tensor) -> dict[str, Tensor]:
    """The small network's loss terms.

    A target spans two cells here, for which the paper's peak would have no width. So the peak
    lies at the exact centre, and all four cells around it learn the box.
    """
    x, y = _distances(boxes[:, :2] * maps.score.shape[-1] - 0.5, maps.score.shape[-1])
    peak = (-(x**2 + y**2) / (2 * 0.75**2)).exp()
    nearest = peak.flatten(1).topk(4).indices
    peak = peak.flatten(1).scatter(1, nearest[:, :1], 1).view_as(peak)
    mask = _mask_term(maps.mask[:, 0], clipped(maps.mask[:, 0]), boxes, present)
    return _terms(maps, boxes, present, peak, nearest, mask)


def _terms(
    maps: HeadOutputs, boxes: Tensor, present: Tensor, peak: Tensor, cells: Tensor, mask: Tensor
) -> dict[str, Tensor]:
    found = box_convert(maps.boxes_at(cells)[present].flatten(0, 1), "cxcywh", "xyxy")
    true = box_convert(boxes[present], "cxcywh", "xyxy").clamp(0, 1)
    true, count = true.repeat_interleave(cells.shape[1], 0), max(len(found), 1)
    return {
        "giou": 2 * generalized_box_iou_loss(found, true, "sum") / count,
        "l1": 5 * (found - true).abs().sum() / count,
        "centre": _focal(maps.score[:, 0], peak * present[:, None, None]),
        "mask": mask,
        "presence": functional.cross_entropy(maps.presence_logits, present.long()),
    }


def _distances(centres: Tensor, cells: int) -> tuple[Tensor, Tensor]:
    """The distances from each centre to each column, (B, 1, N), and to each row, (B, N, 1)."""
    distances = torch.arange(cells, device=centres.device) - centres[..., None]
    return distances[:, 0, None], distances[:, 1, :, None]


def _focal(score: Tensor, target: Tensor) -> Tensor:
    hit, miss = (1 - score) ** 2 * score.log(), (1 - target) ** 4 * score**2 * (1 - score).log()
    return -torch.where(target == 1, hit, miss).sum() / (target == 1).sum().clamp(min=1)


def _mask_term(mask: Tensor, probability: Tensor, boxes: Tensor, present: Tensor) -> Tensor:
    side = mask.shape[-1]
    x, y = _distances(boxes[:, :2] * side - 0.5, side)
    half_width, half_height = (boxes[:, 2:, None, None] * side / 2).unbind(1)
    filled = (half_width + 0.5 - x.abs()).clamp(0, 1) * (half_height + 0.5 - y.abs()).clamp(0, 1)
    filled = filled * present[:, None, None]
    right = mask * filled + (1 - mask) * (1 - filled)
    entropy = functional.binary_cross_entropy(probability, filled, reduction="none")
    return ((0.75 - 0.5 * filled) * (1 - right) ** 2 * entropy).mean((1, 2)).sum()
