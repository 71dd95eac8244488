"""The building blocks that the segmenters share."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from torch import Tensor, nn

from skyloupe_models.rgam import RGAM, resized

Fusion = Callable[[int, int, int], nn.Module]
"""Makes a module that is called as `RGAM` is, from the deep, shallow and output channels."""


class DecoderOutputs(NamedTuple):
    maps: list[Tensor]  # logits, all supervised. The last is the prediction.
    edge: Tensor | None = None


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


def aligned(maps: Tensor, other: Tensor) -> Tensor:
    """The maps, resized to the height and width of `other`."""
    return resized(maps, other.shape[-2:])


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
