"""BGNet (Sun et al., 2022): a predicted edge guides every level."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from skyloupe_models.segmenters.backbones import Backbone
from skyloupe_models.segmenters.blocks import FUSIONS, DecoderOutputs, TopDown, aligned, conv_bn

_WIDTHS = 64, 128, 256, 256


class BGNet(nn.Module):
    def __init__(self, backbone: Backbone, variant: str) -> None:
        super().__init__()
        channels = backbone.channels
        self.fine, self.deep = conv_bn(channels[0], 64, 1), conv_bn(channels[-1], 256, 1)
        self.edge = nn.Sequential(conv_bn(320, 256), conv_bn(256, 256), nn.Conv2d(256, 1, 1))
        self.guides = nn.ModuleList(map(_EdgeGuide, channels, _WIDTHS))
        self.decoder = TopDown(_WIDTHS, None, FUSIONS.get(variant, _ContextAggregation))

    def forward(self, levels: Sequence[Tensor]) -> DecoderOutputs:
        fine = self.fine(levels[0])
        edge = self.edge(torch.cat([aligned(self.deep(levels[-1]), fine), fine], 1))
        guided = [guide(x, edge.sigmoid()) for guide, x in zip(self.guides, levels, strict=True)]
        return DecoderOutputs(self.decoder(guided).maps, [edge])


class _EdgeGuide(nn.Module):
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        reach = int((math.log2(channels) + 1) / 2) | 1  # as in efficient channel attention
        self.block, self.reduce = conv_bn(channels, channels), conv_bn(channels, width, 1)
        self.across = nn.Conv1d(1, 1, reach, padding=reach // 2, bias=False)

    def forward(self, level: Tensor, edge: Tensor) -> Tensor:
        level = self.block(level * (1 + aligned(edge, level)))
        weights = self.across(level.mean((2, 3))[:, None]).sigmoid()
        reduced: Tensor = self.reduce(level * weights[:, 0, :, None, None])
        return reduced


class _ContextAggregation(nn.Module):
    def __init__(self, deep: int, shallow: int, width: int) -> None:
        super().__init__()
        self.enter = conv_bn(deep + shallow, width, 1)
        self.groups = nn.ModuleList(
            conv_bn(width // 4, width // 4, dilation=x) for x in range(1, 5)
        )
        self.mix, self.leave = conv_bn(width, width, 1), conv_bn(width, width)
        self.head = nn.Conv2d(width, 1, 1)

    def forward(self, deep: Tensor, shallow: Tensor) -> tuple[Tensor, Tensor]:
        joined = self.enter(torch.cat([shallow, aligned(deep, shallow)], 1))
        parts = joined.chunk(4, 1)
        done: list[Tensor] = []
        for index, group in enumerate(self.groups):
            done.append(group(sum([*parts[index : index + 2], *done[-1:]])))
        feature = self.leave(joined + self.mix(torch.cat(done, 1)))
        return feature, self.head(feature)
