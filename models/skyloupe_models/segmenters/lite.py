"""The compact decoder: joins from the deepest level down, and then a cheap step to whole pixels."""

from collections.abc import Sequence

from torch import Tensor, nn

from skyloupe_models.segmenters.backbones import Backbone
from skyloupe_models.segmenters.blocks import FUSIONS, DecoderOutputs, TopDown, aligned

_WIDTH, _STRIDE = 64, 4


class Lite(TopDown):
    def __init__(self, backbone: Backbone, variant: str) -> None:
        super().__init__(backbone.channels, _WIDTH, FUSIONS[variant])
        # A map of stride 4 cannot part two people who are 2 px apart.
        detail = nn.Conv2d(_WIDTH, _STRIDE**2, 1, bias=False)
        nn.init.zeros_(detail.weight)
        self.detail = nn.Sequential(nn.ReLU(), detail, nn.PixelShuffle(_STRIDE))

    def forward(self, levels: Sequence[Tensor]) -> DecoderOutputs:
        feature, maps = self.descend(levels)
        detail = self.detail(feature)
        return DecoderOutputs([*maps[:-1], aligned(maps[-1], detail) + detail])
