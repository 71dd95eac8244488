"""DINOv2 (Oquab et al., 2023) as a frozen backbone."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import Tensor
from torch.nn import functional

from skyloupe_models.errors import ModelError
from skyloupe_models.pretrained import READ_ERRORS, read_pretrained
from skyloupe_models.segmenters.backbones import Backbone

_BLOCKS = 8, 12  # whose outputs are the deep levels
_STRIDE = 16  # of those. The image is shrunk a little, as a patch has only 14 px.
_CELL = 4  # the side of the pixels that make one place of a shallow level


class DinoBackbone(Backbone):
    """DINOv2 gives features at one stride only, so the two shallow levels are the pixels.

    Each place of those holds 4 × 4 pixels as its channels, from which the decoder learns outlines.
    """

    frozen = True

    def __init__(self, folder: Path, strides: Sequence[int]) -> None:
        super().__init__()
        self.net = _read(folder).requires_grad_(False)
        self._blocks = _BLOCKS[2 - len(strides) :]
        self.channels = [3 * _CELL**2] * 2 + [self.net.config.hidden_size] * len(self._blocks)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        grid = [side // _STRIDE for side in pixels.shape[-2:]]
        size = [self.net.config.patch_size * count for count in grid]
        shrunk = functional.interpolate(pixels, size, mode="bilinear", antialias=True)
        states = self.net(shrunk, output_hidden_states=True).hidden_states
        patches = (self.net.layernorm(states[block][:, 1:]) for block in self._blocks)
        halved = functional.avg_pool2d(pixels, 2)
        return [
            *(functional.pixel_unshuffle(x, _CELL) for x in (pixels, halved)),
            *(x.unflatten(1, grid).permute(0, 3, 1, 2) for x in patches),
        ]


def _read(folder: Path) -> Any:
    from transformers import Dinov2Model  # it takes seconds

    problem = ModelError(
        "{folder}: not the weights of DINOv2. Delete it, and try again.", folder=folder
    )
    try:
        net, missing = read_pretrained(Dinov2Model, folder)
    except READ_ERRORS as error:
        raise problem from error
    if missing:
        raise problem
    return net
