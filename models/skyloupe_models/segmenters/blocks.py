"""The building blocks that the segmenters share."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from skyloupe_models.rgam import RGAM, resized

Fusion = Callable[[int, int, int], nn.Module]
"""Makes a module that is called as `RGAM` is, from the deep, shallow and output channels."""


class DecoderOutputs(NamedTuple):
    maps: list[Tensor]  # logits, all supervised. The last is the prediction.
    edges: Sequence[Tensor] = ()  # logits of the outline, the finest last


def conv_bn(
    inputs: int,
    outputs: int,
    kernel: int | tuple[int, int] = 3,
    activation: type[nn.Module] = nn.ReLU,
    dilation: int = 1,
) -> nn.Sequential:
    rows, columns = kernel if isinstance(kernel, tuple) else (kernel, kernel)
    padding = rows // 2 * dilation, columns // 2 * dilation
    conv = nn.Conv2d(inputs, outputs, kernel, padding=padding, dilation=dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), activation())


def linear_conv_bn(
    inputs: int, outputs: int, kernel: int | tuple[int, int] = 3, dilation: int = 1
) -> nn.Sequential:
    return conv_bn(inputs, outputs, kernel, nn.Identity, dilation)


def box_mean(maps: Tensor, side: int) -> Tensor:
    """The mean of the square round each pixel, with zeros beyond the border."""
    rows = functional.avg_pool2d(maps, (side, 1), 1, (side // 2, 0))
    return functional.avg_pool2d(rows, (1, side), 1, (0, side // 2))


def aligned(maps: Tensor, other: Tensor) -> Tensor:
    """The maps, resized to the height and width of `other`."""
    return resized(maps, other.shape[-2:])


class ReceptiveField(nn.Module):
    """The receptive-field block: four branches that reach ever further, and a shortcut."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList([linear_conv_bn(channels, width, 1)])
        for reach in (3, 5, 7):
            strips = (linear_conv_bn(width, width, x) for x in ((1, reach), (reach, 1)))
            dilated = linear_conv_bn(width, width, dilation=reach)
            branch = nn.Sequential(linear_conv_bn(channels, width, 1), *strips, dilated)
            self.branches.append(branch)
        self.fuse = linear_conv_bn(4 * width, width)
        self.shortcut = linear_conv_bn(channels, width, 1)

    def forward(self, level: Tensor) -> Tensor:
        joined = torch.cat([branch(level) for branch in self.branches], 1)
        return functional.relu(self.fuse(joined) + self.shortcut(level))


class ChannelAttention(nn.Module):
    """Multi-scale channel attention: weights from 0 to 1, from each pixel and the whole map."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.local, self.whole = (
            nn.Sequential(conv_bn(width, width // 4, 1), linear_conv_bn(width // 4, width, 1))
            for _ in range(2)
        )

    def forward(self, feature: Tensor, context: Tensor | None = None) -> Tensor:
        """`context` stands in for the feature as the whole map."""
        mean = (feature if context is None else context).mean((2, 3), keepdim=True)
        return torch.sigmoid(self.local(feature) + self.whole(mean))


class AdditiveFusion(nn.Module):
    """The connection of the `light` networks: project both levels, and add them."""

    def __init__(self, deep: int, shallow: int, width: int) -> None:
        super().__init__()
        self.deep, self.shallow = (conv_bn(x, width, 1, nn.GELU) for x in (deep, shallow))
        self.head = nn.Conv2d(width, 1, 1)

    def forward(self, deep: Tensor, shallow: Tensor) -> tuple[Tensor, Tensor]:
        feature = aligned(self.deep(deep), shallow) + self.shallow(shallow)
        return feature, self.head(feature)


FUSIONS: dict[str, Fusion] = {"light": AdditiveFusion, "rgam": RGAM}


class TopDown(nn.Module):
    """A decoder that fuses each level with the deeper result. Levels are listed shallow first."""

    def __init__(self, channels: Sequence[int], width: int | None, join: Fusion) -> None:
        """Builds the fusions. With no `width`, each result is as wide as its shallow level."""
        super().__init__()
        self.joins, deep = nn.ModuleList(), channels[-1]
        for shallow in channels[-2::-1]:
            self.joins.append(join(deep, shallow, deep := width or shallow))

    def forward(self, levels: Sequence[Tensor]) -> DecoderOutputs:
        return DecoderOutputs(self.descend(levels)[1])

    def descend(self, levels: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """The last feature, and each join's logits."""
        feature, maps = levels[-1], []
        for join, level in zip(self.joins, levels[-2::-1], strict=True):
            feature, logits = join(feature, level)
            maps.append(logits)
        return feature, maps
