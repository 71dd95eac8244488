"""SINet (Fan et al., 2020): search for a coarse map, then identify within it."""

import copy
from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn
from torch.nn import functional

from skyloupe_models.errors import ModelError
from skyloupe_models.segmenters.backbones import Backbone
from skyloupe_models.segmenters.blocks import (
    FUSIONS,
    DecoderOutputs,
    ReceptiveField,
    TopDown,
    aligned,
    linear_conv_bn,
)

_WIDTH = 32
_BLUR_SIDE, _BLUR_SIGMA = 31, 4


class SINet(nn.Module):
    def __init__(self, backbone: Backbone, variant: str) -> None:
        super().__init__()
        if len(backbone.channels) < 5 or not hasattr(backbone.net, "layer4"):
            raise ModelError("SINet repeats a ResNet's last two stages, so it needs a ResNet.")
        self.stages = nn.ModuleList(
            copy.deepcopy(backbone.net.get_submodule(name)) for name in ("layer3", "layer4")
        )
        stem, first, *deep = backbone.channels
        self.search: nn.Module
        self.identify: nn.Module
        if variant == "base":
            self.search, self.identify = _Search(stem + first, deep), _PartialDecoder(deep)
        else:
            self.search = TopDown([stem + first, *deep], _WIDTH, FUSIONS[variant])
            self.identify = TopDown(deep, _WIDTH, FUSIONS[variant])
        bell = torch.signal.windows.gaussian(_BLUR_SIDE, std=_BLUR_SIGMA)
        self.blur = nn.Parameter(bell.outer(bell)[None, None] / bell.sum() ** 2)

    def forward(self, levels: Sequence[Tensor]) -> DecoderOutputs:
        stem, first, *deep = levels
        shallow = torch.cat([functional.max_pool2d(stem, 3, 2, 1), first], 1)
        coarse = self.search([functional.max_pool2d(shallow, 2, ceil_mode=True), *deep]).maps
        gated = [deep[0] * self._attention(coarse[-1].sigmoid())]
        for stage in self.stages:
            gated.append(stage(gated[-1]))
        return DecoderOutputs([*coarse, *self.identify(gated).maps])

    def _attention(self, coarse: Tensor) -> Tensor:
        blurred = functional.conv2d(coarse, self.blur, padding=_BLUR_SIDE // 2)
        blurred = blurred - blurred.amin((2, 3), keepdim=True)
        return torch.maximum(blurred / (blurred.amax((2, 3), keepdim=True) + 1e-8), coarse)


class _PartialDecoder(nn.Module):
    """SINet's decoder of three levels. The search stage adds a fourth in the last step."""

    def __init__(self, channels: Sequence[int]) -> None:
        super().__init__()
        self.fields = nn.ModuleList(ReceptiveField(x, _WIDTH) for x in channels)
        self.gates = nn.ModuleList(linear_conv_bn(_WIDTH, _WIDTH) for _ in range(3))
        self.lift_deep, self.lift_middle = (linear_conv_bn(x, x) for x in (_WIDTH, 2 * _WIDTH))
        self.fuse = linear_conv_bn(2 * _WIDTH, 2 * _WIDTH)
        joined = len(channels) * _WIDTH
        self.head = nn.Sequential(
            linear_conv_bn(joined, joined), linear_conv_bn(joined, joined), nn.Conv2d(joined, 1, 1)
        )

    def forward(self, levels: Sequence[Tensor]) -> DecoderOutputs:
        *extra, fine, middle, deep = (x(y) for x, y in zip(self.fields, levels, strict=True))
        fine = fine * self.gates[0](aligned(deep, fine)) * self.gates[1](aligned(middle, fine))
        middle = middle * self.gates[2](aligned(deep, middle))
        middle = self.fuse(torch.cat([middle, self.lift_deep(aligned(deep, middle))], 1))
        joined = torch.cat([fine, self.lift_middle(aligned(middle, fine)), *extra], 1)
        return DecoderOutputs([self.head(joined)])


class _Search(_PartialDecoder):
    """The search stage's decoder, which concatenates each deep level with the deeper ones."""

    def __init__(self, shallow: int, deep: Sequence[int]) -> None:
        super().__init__([shallow, *list(accumulate(deep[::-1]))[::-1]])

    def forward(self, levels: Sequence[Tensor]) -> DecoderOutputs:
        stacked = accumulate(levels[:0:-1], lambda deep, x: torch.cat([x, aligned(deep, x)], 1))
        return super().forward([levels[0], *list(stacked)[::-1]])
