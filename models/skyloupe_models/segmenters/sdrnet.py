"""SDRNet (Guan et al., 2024): structure and detail are decoded apart, around a shared feature."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from skyloupe_models.segmenters.backbones import Backbone
from skyloupe_models.segmenters.blocks import (
    ChannelAttention,
    DecoderOutputs,
    aligned,
    box_mean,
    conv_bn,
)

_WIDTHS = 64, 128, 320, 512  # those of PVTv2-B2, to which another backbone's are projected
_SHARED = _WIDTHS[0]
_POOLS = 3, 7, 9
_STRUCTURE_FILTER, _DETAIL_FILTER = (15, 0.3), (7, 1e-4)  # a window, and a regulariser


class _Parts(NamedTuple):
    structure: Tensor
    detail: Tensor


class SDRNet(nn.Module):
    def __init__(self, backbone: Backbone, variant: str) -> None:
        super().__init__()
        self.projections = nn.ModuleList(
            nn.Identity() if channels == width else conv_bn(channels, width, 1)
            for channels, width in zip(backbone.channels, _WIDTHS, strict=True)
        )
        self.shared = _SharedFeature()
        self.levels = nn.ModuleList(map(_Level, _WIDTHS))
        steps = list(pairwise(_WIDTHS[::-1]))
        self.details = nn.ModuleList(_DetailFusion(*pair) for pair in steps)
        self.structures = nn.ModuleList(_StructureFusion(*pair) for pair in steps)
        self.heads = nn.ModuleList(_conv(width, 1, 3) for _, width in steps)
        self.edge_heads = nn.ModuleList(_conv(width, 1, 3) for _, width in steps)

    def forward(self, levels: Sequence[Tensor]) -> DecoderOutputs:
        levels = [project(x) for project, x in zip(self.projections, levels, strict=True)]
        shared = self.shared(levels)
        *shallow, deep = (split(x, shared) for split, x in zip(self.levels, levels, strict=True))
        maps, edges = list[Tensor](), list[Tensor]()
        for index, level in enumerate(shallow[::-1]):
            deep = _Parts(*(aligned(x, level.detail) for x in deep))
            detail = self.details[index](level.detail, deep)
            deep = _Parts(self.structures[index](level.structure, deep.structure, detail), detail)
            maps.append(_refined(maps, self.heads[index](deep.structure)))
            edges.append(_refined(edges, self.edge_heads[index](detail)))
        return DecoderOutputs(maps, edges)


def _refined(coarser: Sequence[Tensor], correction: Tensor) -> Tensor:
    return aligned(coarser[-1], correction) + correction if coarser else correction


def _conv(inputs: int, outputs: int, kernel: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)


def _to_one_channel(inputs: int, narrow: int) -> nn.Sequential:
    return nn.Sequential(_conv(inputs, narrow), _conv(narrow, 1, 3))


class _Decomposition(nn.Module):
    """Max-pooled views of a level are its structure, and what they lack is its detail."""

    def __init__(self, width: int) -> None:
        super().__init__()
        wide, views = 2 * width, 1 + len(_POOLS)
        self.smooth = nn.Sequential(_conv(width, wide), _conv(wide, wide, 3), _conv(wide, wide))
        self.shortcuts = nn.ModuleList(_conv(width, wide) for _ in _Parts._fields)
        self.merges = nn.ModuleList(
            nn.Sequential(_conv(views * wide, wide), _conv(wide, wide, 3)) for _ in _Parts._fields
        )
        self.leaves = nn.ModuleList(_conv(2 * wide, width) for _ in _Parts._fields)

    def forward(self, level: Tensor) -> _Parts:
        smooth, direct = self.smooth(level), [shortcut(level) for shortcut in self.shortcuts]
        pooled = [smooth, *(functional.max_pool2d(smooth, x, 1, x // 2) for x in _POOLS)]
        views = torch.cat(pooled, 1), torch.cat([direct[0] - x for x in pooled], 1)
        branches = zip(self.leaves, direct, self.merges, views, strict=True)
        return _Parts(*(leave(torch.cat([x, merge(y)], 1)) for leave, x, merge, y in branches))


class _TransposedAttention(nn.Module):
    """Attention between channels, whose cost is linear in the number of pixels."""

    def __init__(self, width: int, heads: int, kernel: int = 1) -> None:
        super().__init__()
        self.norm, self.temperature = nn.LayerNorm(width), nn.Parameter(torch.ones(heads, 1, 1))
        self.projections = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(width, width, 1, bias=False),
                nn.Conv2d(width, width, 3, padding=1, groups=width, bias=False),
            )
            for _ in range(3)
        )
        self.leave = nn.Conv2d(width, width, kernel, padding=kernel // 2, bias=False)

    def forward(self, feature: Tensor, source: Tensor) -> Tensor:
        asking, asked = (self.norm(x.movedim(1, -1)).movedim(-1, 1) for x in (feature, source))
        query, key, value = (
            project(x).flatten(2).unflatten(1, (len(self.temperature), -1))
            for project, x in zip(self.projections, (asking, asked, asked), strict=True)
        )
        likeness = functional.normalize(query, dim=-1) @ functional.normalize(key, dim=-1).mT
        mixed = (self.temperature * likeness).softmax(-1) @ value
        attended: Tensor = feature + self.leave(mixed.reshape(feature.shape))
        return attended


class _SharedFeature(nn.Module):
    """All levels in one map of stride 4, by attention and by a fusion of their parts."""

    def __init__(self) -> None:
        super().__init__()
        wide = len(_WIDTHS) * _SHARED
        self.reductions = nn.ModuleList(conv_bn(x, _SHARED, 1) for x in _WIDTHS[1:])
        self.attention, self.compress = _TransposedAttention(wide, 4, 3), _conv(wide, _SHARED)
        self.decompose, self.guide = _Decomposition(_SHARED), conv_bn(2 * _SHARED, _SHARED)
        self.joins = nn.ModuleList(conv_bn(x, x) for x in range(2 * _SHARED, wide + 1, _SHARED))
        self.leave = conv_bn(wide, _SHARED)

    def forward(self, levels: Sequence[Tensor]) -> Tensor:
        finest, *deeper = levels
        narrow = [finest, *(reduce(x) for reduce, x in zip(self.reductions, deeper, strict=True))]
        stacked = torch.cat([aligned(x, finest) for x in narrow], 1)
        fused = joined = narrow[-1]
        for join, level in zip(self.joins, narrow[-2::-1], strict=True):
            guide = self.guide(torch.cat([aligned(fused, level), level], 1))
            fused = self._weighted_parts(fused, guide) + self._weighted_parts(level, guide)
            joined = join(torch.cat([fused, aligned(joined, level)], 1))
        shared: Tensor = self.compress(self.attention(stacked, stacked)) + self.leave(joined)
        return shared

    def _weighted_parts(self, level: Tensor, guide: Tensor) -> Tensor:
        """The level's detail where it has local contrast, and its structure elsewhere."""
        structure, detail = (aligned(x, guide) for x in self.decompose(level))
        grey = aligned(level.mean(1, keepdim=True), guide)
        contrast = box_mean((grey - box_mean(grey, 9)).abs(), 3).sigmoid()
        structure = structure * guided_filter(1 - contrast, guide, *_STRUCTURE_FILTER)
        return structure + detail * guided_filter(contrast, guide, *_DETAIL_FILTER)


def guided_filter(values: Tensor, guide: Tensor, window: int, regulariser: float) -> Tensor:
    """Smooths the values, but keeps the edges that the guide has (He et al., 2010)."""
    values, guide = values.float(), guide.float()  # a variance needs all 32 bits
    mean, guide_mean = box_mean(values, window), box_mean(guide, window)
    covariance = box_mean(values * guide, window) - mean * guide_mean
    variance = (box_mean(guide**2, window) - guide_mean**2).clamp(min=0)
    slope = covariance / (variance + regulariser)
    return box_mean(slope, window) * guide + box_mean(mean - slope * guide_mean, window)


class _Level(nn.Module):
    """Splits a level, strengthens each part, and adds what it finds in the shared feature."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.decompose, self.widen = _Decomposition(width), _conv(_SHARED, width)
        self.attention = _TransposedAttention(width, 8)
        self.near, self.far = _conv(width, width, 3), _conv(width, width, 5)
        self.choice = ChannelAttention(width)
        self.blurs = nn.ModuleList(conv_bn(width, width, dilation=x) for x in (1, 2, 4))

    def forward(self, level: Tensor, shared: Tensor) -> _Parts:
        parts, shared = self.decompose(level), self.widen(aligned(shared, level))
        near, far = self.near(parts.structure), self.far(parts.structure)
        structure = 2 * (far + self.choice(near, far) * (near - far))
        fine, middle, coarse = (blur(parts.detail) for blur in self.blurs)
        detail = parts.detail + (parts.detail - fine) / 2 + (fine - middle) / 2
        detail = detail + (middle - coarse) / 4
        found = _Parts(*(self.attention(x, shared) for x in parts))
        return _Parts(structure + found.structure, detail + found.detail)


class _DetailFusion(nn.Module):
    """Refines two levels' details twice with the deeper structure, and keeps some of each round."""

    def __init__(self, deep: int, width: int) -> None:
        super().__init__()
        quarter = width // 4
        self.rounds = nn.ModuleList(
            nn.Sequential(_conv(x + deep, width), conv_bn(width, width))
            for x in (width, deep, width, width)
        )
        self.taps = nn.ModuleList(conv_bn(width, quarter) for _ in range(4))
        self.pairs = nn.ModuleList(_conv(2 * quarter, quarter) for _ in range(2))
        self.lasts = nn.ModuleList(conv_bn(width, quarter) for _ in range(2))
        self.residual = nn.Sequential(
            _conv(width, quarter), _conv(quarter, quarter, 3), nn.ReLU(), _conv(quarter, width)
        )
        self.gate = nn.Sequential(
            _conv(width, quarter), nn.ReLU(), _conv(quarter, width), nn.Sigmoid()
        )

    def forward(self, shallow: Tensor, deep: _Parts) -> Tensor:
        details, kept = [shallow, deep.detail], []
        for number, pair in enumerate(self.pairs):
            both = slice(2 * number, 2 * number + 2)
            inputs = (torch.cat([x, deep.structure], 1) for x in details)
            details = [refine(x) for refine, x in zip(self.rounds[both], inputs, strict=True)]
            tapped = [tap(x) for tap, x in zip(self.taps[both], details, strict=True)]
            kept.append(pair(torch.cat(tapped, 1)))
        kept += [last(x) for last, x in zip(self.lasts, details, strict=True)]
        change = self.residual(joined := torch.cat(kept, 1))
        fused: Tensor = joined + change * self.gate(change.mean((2, 3), keepdim=True))
        return fused


class _StructureFusion(nn.Module):
    """Adds what two levels' structures have in common to the shallow one. Detail modulates it."""

    def __init__(self, deep: int, width: int) -> None:
        super().__init__()
        self.own = nn.Sequential(_conv(width, width), _conv(width, width, 3), nn.ReLU())
        self.common = nn.Sequential(_conv(width + deep, width), _conv(width, width, 3), nn.ReLU())
        self.gain, self.offset = (_to_one_channel(width, width // 2) for _ in range(2))

    def forward(self, shallow: Tensor, deep: Tensor, detail: Tensor) -> Tensor:
        structure = self.own(shallow) + self.common(torch.cat([shallow, deep], 1))
        modulated: Tensor = structure * self.gain(detail) + self.offset(detail)
        return modulated
