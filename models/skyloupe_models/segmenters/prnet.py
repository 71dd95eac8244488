"""PRNet (Hu et al., 2024): cascaded attention, dense guidance, and stepwise refinement."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from skyloupe_models.rgam import resized
from skyloupe_models.segmenters.backbones import Backbone
from skyloupe_models.segmenters.blocks import FUSIONS, DecoderOutputs, aligned, conv_bn

_WIDTH = 64


class PRNet(nn.Module):
    def __init__(self, backbone: Backbone, variant: str) -> None:
        super().__init__()
        channels, join = backbone.channels[::-1], FUSIONS.get(variant, _Concatenation)
        self.units = nn.ModuleList(map(_Attention, channels))
        self.cascades = nn.ModuleList(_Cascade(*pair) for pair in pairwise(channels))
        self.projections = nn.ModuleList(conv_bn(x, _WIDTH, 1, nn.GELU) for x in channels)
        self.joins = nn.ModuleList(join(_WIDTH, _WIDTH, _WIDTH) for _ in channels[1:])
        for each in self.joins:
            each.add_module("head", nn.Identity())  # the outputs come after the refinement
        self.steps = nn.ModuleList(_Refinement() for _ in channels)
        self.heads = nn.ModuleList(nn.Conv2d(_WIDTH, 1, 1) for _ in channels)

    def forward(self, levels: Sequence[Tensor]) -> DecoderOutputs:
        attended = [self.units[0](levels[-1])]
        for unit, cascade, level in zip(self.units[1:], self.cascades, levels[-2::-1], strict=True):
            attended.append(unit(cascade(attended[-1], level)))
        projected = [project(x) for project, x in zip(self.projections, attended, strict=True)]
        feature, maps = projected[0], []
        for index, (step, head) in enumerate(zip(self.steps, self.heads, strict=True)):
            if index:
                guided = sum(aligned(x, projected[index]) for x in projected[: index + 1])
                feature = self.joins[index - 1](feature, guided)[0]
            feature = step(feature)
            maps.append(head(feature))
        return DecoderOutputs(maps)


class _Attention(nn.Module):
    """Coordinate attention, from which a spatial gate is made."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        narrow = max(8, channels // 32)
        self.squeeze = conv_bn(channels, narrow, 1, nn.Hardswish)
        self.rows, self.columns = (nn.Conv2d(narrow, channels, 1) for _ in range(2))
        self.spatial = nn.Conv2d(1, 1, 7, padding=3, bias=False)
        self.leave = nn.Conv2d(channels, channels, 1)

    def forward(self, level: Tensor) -> Tensor:
        means = torch.cat([level.mean(3), level.mean(2)], 2)[..., None]
        rows, columns = self.squeeze(means).split(level.shape[2:], 2)
        weighted = level * self.rows(rows).sigmoid() * self.columns(columns).sigmoid().mT
        gated: Tensor = self.leave(level * self.spatial(weighted.amax(1, keepdim=True)).sigmoid())
        return gated


class _Cascade(nn.Module):
    def __init__(self, deep: int, channels: int) -> None:
        super().__init__()
        self.reduce = conv_bn(deep, channels // 2, 1, nn.GELU)  # only the half that is used
        self.fuse = conv_bn(channels // 2 * 2, channels, 3, nn.GELU)

    def forward(self, deep: Tensor, level: Tensor) -> Tensor:
        halves = aligned(self.reduce(deep), level), level[:, : level.shape[1] // 2]
        fused: Tensor = self.fuse(torch.cat(halves, 1))
        return fused


class _Concatenation(nn.Module):
    def __init__(self, deep: int, shallow: int, width: int) -> None:
        super().__init__()
        self.reduce, self.head = nn.Conv2d(deep + shallow, width, 1), nn.Identity()

    def forward(self, deep: Tensor, shallow: Tensor) -> tuple[Tensor, Tensor]:
        feature = self.reduce(torch.cat([aligned(deep, shallow), shallow], 1))
        return feature, self.head(feature)


class _Refinement(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.partial = nn.Conv2d(_WIDTH // 2, _WIDTH // 2, 3, padding=1, bias=False)
        self.mlp = nn.Sequential(
            conv_bn(_WIDTH, 4 * _WIDTH, 1, nn.GELU), nn.Conv2d(4 * _WIDTH, _WIDTH, 1, bias=False)
        )

    def forward(self, feature: Tensor) -> Tensor:
        mixed, kept = feature.chunk(2, 1)
        feature = feature + self.mlp(torch.cat([self.partial(mixed), kept], 1))
        return resized(feature, [2 * side for side in feature.shape[-2:]])
