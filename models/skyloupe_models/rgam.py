"""The residual gated alignment module of the CPD-UAV paper. `RGAM` is public API."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional


def resized(maps: Tensor, size: Sequence[int]) -> Tensor:
    if maps.shape[-2:] == tuple(size):
        return maps
    return functional.interpolate(maps, tuple(size), mode="bilinear", align_corners=False)


class RGAM(nn.Module):
    """Fuses a deep feature map with a shallow one, which is usually twice as large."""

    def __init__(self, deep: int = 512, shallow: int = 256, width: int = 128) -> None:
        super().__init__()
        self.deep, self.shallow = (
            nn.Sequential(nn.Conv2d(x, width, 1, bias=False), nn.BatchNorm2d(width), nn.GELU())
            for x in (deep, shallow)
        )
        self.gate = nn.Sigmoid()  # a module, so that a forward hook can show it
        self.depthwise = nn.Conv2d(2 * width, 2 * width, 3, padding=1, groups=2 * width, bias=False)
        self.pointwise = nn.Conv2d(2 * width, width, 1, bias=False)
        self.head = nn.Conv2d(width, 1, 1)

    def forward(
        self, deep: Tensor, shallow: Tensor, size: Sequence[int] | None = None
    ) -> tuple[Tensor, Tensor]:
        """The feature at the shallow map's size, and side logits at that or at `size`."""
        # Resized rather than doubled: half of an odd side was rounded.
        guide = resized(self.deep(deep), shallow.shape[-2:])
        gated = self.shallow(shallow) * (1 + self.gate(guide))
        feature = self.pointwise(self.depthwise(torch.cat([guide, gated], 1)))
        return feature, resized(self.head(feature), size or shallow.shape[-2:])
