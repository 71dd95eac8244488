"""What the networks share."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from torch import Tensor, nn

from skyloupe_models.rgam import RGAM, resized

Join = Callable[[int, int, int], nn.Module]
"""From the deep, shallow and output channels to a module that is called as `RGAM` is."""


class Outputs(NamedTuple):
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


def like(maps: Tensor, other: Tensor) -> Tensor:
    return resized(maps, other.shape[-2:])


class AdditiveJoin(nn.Module):
    """The connection of the `light` networks: project both levels, and add them."""

    def __init__(self, deep: int, shallow: int, width: int) -> None:
        super().__init__()
        self.deep, self.shallow = (conv_bn(x, width, 1, nn.GELU) for x in (deep, shallow))
        self.head = nn.Conv2d(width, 1, 1)

    def forward(self, deep: Tensor, shallow: Tensor) -> tuple[Tensor, Tensor]:
        feature = like(self.deep(deep), shallow) + self.shallow(shallow)
        return feature, self.head(feature)


JOINS: dict[str, Join] = {"light": AdditiveJoin, "rgam": RGAM}


class TopDown(nn.Module):
    """Joins each level with what came of the deeper ones. Levels are listed shallow first."""

    def __init__(self, channels: Sequence[int], width: int | None, join: Join) -> None:
        """With no `width`, each result is as wide as its shallow level."""
        super().__init__()
        self.joins, deep = nn.ModuleList(), channels[-1]
        for shallow in channels[-2::-1]:
            self.joins.append(join(deep, shallow, deep := width or shallow))

    def forward(self, levels: Sequence[Tensor]) -> Outputs:
        return Outputs(self.descend(levels)[1])

    def descend(self, levels: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """The last feature, and each join's logits."""
        feature, maps = levels[-1], []
        for join, level in zip(self.joins, levels[-2::-1], strict=True):
            feature, logits = join(feature, level)
            maps.append(logits)
        return feature, maps
