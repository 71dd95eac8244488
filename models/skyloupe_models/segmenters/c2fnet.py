"""C2FNet (Sun et al., 2021): attention fuses the three deepest levels, and adds their context."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional

from skyloupe_models.segmenters.backbones import Backbone
from skyloupe_models.segmenters.blocks import (
    ChannelAttention,
    DecoderOutputs,
    ReceptiveField,
    aligned,
    conv_bn,
)

_WIDTH = 64


class C2FNet(nn.Module):
    def __init__(self, backbone: Backbone, variant: str) -> None:
        super().__init__()
        self.fields = nn.ModuleList(ReceptiveField(x, _WIDTH) for x in backbone.channels[1:])
        self.fusions = nn.ModuleList(_CrossLevelFusion() for _ in range(2))
        self.contexts = nn.ModuleList(_GlobalContext() for _ in range(2))
        self.head = nn.Conv2d(_WIDTH, 1, 1)

    def forward(self, levels: Sequence[Tensor]) -> DecoderOutputs:
        *shallow, feature = (field(x) for field, x in zip(self.fields, levels[1:], strict=True))
        for fuse, context, level in zip(self.fusions, self.contexts, shallow[::-1], strict=True):
            feature = context(fuse(feature, level))
        return DecoderOutputs([self.head(feature)])


class _CrossLevelFusion(nn.Module):
    """Chooses between the deep and the shallow level, for each channel and place."""

    def __init__(self) -> None:
        super().__init__()
        self.attention, self.leave = ChannelAttention(_WIDTH), conv_bn(_WIDTH, _WIDTH)

    def forward(self, deep: Tensor, shallow: Tensor) -> Tensor:
        deep = aligned(deep, shallow)
        fused: Tensor = self.leave(deep + self.attention(deep + shallow) * (shallow - deep))
        return fused


class _GlobalContext(nn.Module):
    """A residual block with one attended branch at full size, and one at half of it."""

    def __init__(self) -> None:
        super().__init__()
        self.branches = nn.ModuleList(conv_bn(_WIDTH, _WIDTH) for _ in range(2))
        self.attentions = nn.ModuleList(ChannelAttention(_WIDTH) for _ in range(2))
        self.fuse, self.leave = conv_bn(_WIDTH, _WIDTH), conv_bn(_WIDTH, _WIDTH)

    def forward(self, feature: Tensor) -> Tensor:
        sizes = feature, functional.avg_pool2d(feature, 2, ceil_mode=True)
        views = (branch(x) for branch, x in zip(self.branches, sizes, strict=True))
        full, half = (x * attend(x) for attend, x in zip(self.attentions, views, strict=True))
        refined: Tensor = self.leave(feature + self.fuse(full + aligned(half, full)))
        return refined
