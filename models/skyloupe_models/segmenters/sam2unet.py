"""SAM2-UNet (Xiong et al., 2024): a U-Net on SAM 2's frozen encoder, with trained adapters."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from skyloupe_models.errors import ModelError
from skyloupe_models.segmenters.backbones import Backbone, SamBackbone
from skyloupe_models.segmenters.blocks import (
    DecoderOutputs,
    ReceptiveField,
    TopDown,
    aligned,
    conv_bn,
)

_WIDTH, _ADAPTER_WIDTH = 64, 32


class AdaptedBackbone(Backbone):
    """SAM's encoder with an adapter before each block. Only the adapters are trained and saved."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        if not isinstance(backbone, SamBackbone):
            raise ModelError("SAM2-UNet needs a SAM 2 backbone, such as sam2.1-tiny.")
        self.net, self.channels = backbone, backbone.channels
        self.adapters = nn.ModuleList(_Adapter(block.dim) for block in backbone.net.blocks)
        for block, adapter in zip(backbone.net.blocks, self.adapters, strict=True):
            block.register_forward_pre_hook(lambda _, inputs, adapter=adapter: adapter(*inputs))

    def forward(self, pixels: Tensor) -> list[Tensor]:
        return list(self.net(pixels))


class _Adapter(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.down = nn.Sequential(nn.Linear(channels, _ADAPTER_WIDTH), nn.GELU())
        self.up = nn.Sequential(nn.Linear(_ADAPTER_WIDTH, channels), nn.GELU())

    def forward(self, tokens: Tensor) -> Tensor:
        adapted: Tensor = tokens + self.up(self.down(tokens))
        return adapted


class SAM2UNet(nn.Module):
    def __init__(self, backbone: Backbone, variant: str) -> None:
        super().__init__()
        self.fields = nn.ModuleList(ReceptiveField(x, _WIDTH) for x in backbone.channels)
        self.decoder = TopDown([_WIDTH] * len(backbone.channels), _WIDTH, _UNetStep)

    def forward(self, levels: Sequence[Tensor]) -> DecoderOutputs:
        reduced = [field(x) for field, x in zip(self.fields, levels, strict=True)]
        outputs: DecoderOutputs = self.decoder(reduced)
        return outputs


class _UNetStep(nn.Module):
    def __init__(self, deep: int, shallow: int, width: int) -> None:
        super().__init__()
        self.blocks = nn.Sequential(conv_bn(deep + shallow, width), conv_bn(width, width))
        self.head = nn.Conv2d(width, 1, 1)

    def forward(self, deep: Tensor, shallow: Tensor) -> tuple[Tensor, Tensor]:
        feature = self.blocks(torch.cat([shallow, aligned(deep, shallow)], 1))
        return feature, self.head(feature)
