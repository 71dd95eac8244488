"""ZoomNet (Pang et al., 2022): one encoder sees three scales, which attention merges."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from skyloupe_models.errors import ModelError
from skyloupe_models.rgam import resized
from skyloupe_models.segmenters.backbones import Backbone
from skyloupe_models.segmenters.blocks import DecoderOutputs, aligned, conv_bn

_ZOOMS = 1.5, 1, 0.5
_LEVELS, _WIDTH = 5, 64
_GROUPS, _GROUP_WIDTH = 6, 32


class ZoomBackbone(Backbone):
    """Gives all the levels of the largest scale, then those of the middle one, and so on."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        if len(backbone.channels) < _LEVELS:
            raise ModelError("ZoomNet needs a backbone with features at stride 2, as a ResNet has.")
        self.net, self.channels = backbone, backbone.channels

    def forward(self, pixels: Tensor) -> list[Tensor]:
        sizes = ([round(zoom * side) for side in pixels.shape[-2:]] for zoom in _ZOOMS)
        return [level for size in sizes for level in self.net(resized(pixels, size))]


class ZoomNet(nn.Module):
    def __init__(self, backbone: Backbone, variant: str) -> None:
        super().__init__()
        *shallow, deepest = backbone.channels
        self.reductions = nn.ModuleList([*(conv_bn(x, _WIDTH) for x in shallow), _Pyramid(deepest)])
        self.merges = nn.ModuleList(_ScaleIntegration() for _ in range(_LEVELS))
        self.mixers = nn.ModuleList(_GroupMixing() for _ in range(_LEVELS))
        self.head = nn.Sequential(conv_bn(_WIDTH, _WIDTH // 2), nn.Conv2d(_WIDTH // 2, 1, 1))

    def forward(self, levels: Sequence[Tensor]) -> DecoderOutputs:
        merged = [
            merge(*map(reduce, levels[index::_LEVELS]))
            for index, (reduce, merge) in enumerate(zip(self.reductions, self.merges, strict=True))
        ]
        feature = self.mixers[-1](merged[-1])
        for mix, level in zip(self.mixers[-2::-1], merged[-2::-1], strict=True):
            feature = mix(aligned(feature, level) + level)
        return DecoderOutputs([self.head(resized(feature, [2 * x for x in feature.shape[-2:]]))])


class _Pyramid(nn.Module):
    """Atrous spatial pyramid pooling."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        dilated = (conv_bn(channels, _WIDTH, dilation=x) for x in (2, 5, 7))
        self.branches = nn.ModuleList([conv_bn(channels, _WIDTH, 1), *dilated])
        self.whole, self.fuse = conv_bn(channels, _WIDTH, 1), conv_bn(5 * _WIDTH, _WIDTH)

    def forward(self, level: Tensor) -> Tensor:
        views = [branch(level) for branch in self.branches]
        whole = self.whole(level.mean((2, 3), keepdim=True)).expand_as(views[0])
        fused: Tensor = self.fuse(torch.cat([*views, whole], 1))
        return fused


class _ScaleIntegration(nn.Module):
    """Brings the scales to the middle one's size, and weighs them against each other."""

    def __init__(self) -> None:
        super().__init__()
        self.large, self.small = conv_bn(_WIDTH, _WIDTH, 5), conv_bn(_WIDTH, _WIDTH)
        self.blocks = nn.ModuleList(conv_bn(_WIDTH, _WIDTH) for _ in _ZOOMS)
        self.attention = nn.Sequential(
            conv_bn(len(_ZOOMS) * _WIDTH, _WIDTH, 1),
            conv_bn(_WIDTH, _WIDTH),
            conv_bn(_WIDTH, _WIDTH),
            nn.Conv2d(_WIDTH, len(_ZOOMS), 1),
            nn.Softmax(1),
        )

    def forward(self, large: Tensor, middle: Tensor, small: Tensor) -> Tensor:
        large, size = self.large(large), (middle.shape[2], middle.shape[3])
        peaks = functional.adaptive_max_pool2d(large, size)
        large = peaks + functional.adaptive_avg_pool2d(large, size)
        scales = large, middle, aligned(self.small(small), middle)
        views = [block(x) for block, x in zip(self.blocks, scales, strict=True)]
        weights = self.attention(torch.cat(views, 1)).split(1, 1)
        first, second, third = (x * y for x, y in zip(weights, views, strict=True))
        merged: Tensor = first + second + third
        return merged


class _GroupMixing(nn.Module):
    """A residual block of groups in a chain. Each gives a result, a gate and a part to the next."""

    def __init__(self) -> None:
        super().__init__()
        wide, narrow = _GROUPS * _GROUP_WIDTH, _GROUP_WIDTH
        self.enter = conv_bn(_WIDTH, wide, 1)
        self.groups = nn.ModuleList(
            conv_bn((1 + (index > 0)) * narrow, (2 + (index < _GROUPS - 1)) * narrow)
            for index in range(_GROUPS)
        )
        self.gate = nn.Sequential(
            nn.Conv2d(wide, narrow, 1), nn.ReLU(), nn.Conv2d(narrow, wide, 1), nn.Softmax(1)
        )
        self.leave = conv_bn(wide, _WIDTH, activation=nn.Identity)

    def forward(self, feature: Tensor) -> Tensor:
        results, gates, passed = [], [], list[Tensor]()
        for group, part in zip(self.groups, self.enter(feature).chunk(_GROUPS, 1), strict=True):
            result, gate, *passed = group(torch.cat([part, *passed], 1)).split(_GROUP_WIDTH, 1)
            results.append(result)
            gates.append(gate.mean((2, 3), keepdim=True))
        mixed = torch.cat(results, 1) * self.gate(torch.cat(gates, 1))
        return functional.relu(feature + self.leave(mixed))
