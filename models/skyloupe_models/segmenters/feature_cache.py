"""Remembering a frozen backbone's features, so that training pays for each input once."""

import hashlib
from collections import OrderedDict

import torch
from torch import Tensor

from skyloupe_models.device import device_of
from skyloupe_models.segmenters.backbones import Backbone

CACHE_BYTES = 1_500_000_000


class CachedBackbone(Backbone):
    """Keeps the features of the inputs that were used last, by the hash of their pixels."""

    frozen = True

    def __init__(self, backbone: Backbone, limit: int = CACHE_BYTES) -> None:
        super().__init__()
        self.net, self.channels = backbone, backbone.channels
        self._levels: OrderedDict[tuple[torch.Size, bytes], list[Tensor]] = OrderedDict()
        self._limit, self._used = limit, 0

    def capacity(self, side: int) -> int:
        """For how many square inputs there is room."""
        levels = self._encode(torch.zeros(3, side, side, device=device_of(self)))
        return max(1, self._limit // _size(levels))

    def forward(self, pixels: Tensor) -> list[Tensor]:
        stacks = map(torch.stack, zip(*map(self._look_up, pixels), strict=True))
        return [x.to(torch.float32, memory_format=torch.channels_last) for x in stacks]

    def _look_up(self, image: Tensor) -> list[Tensor]:
        key = image.shape, hashlib.sha256(image.cpu().numpy().tobytes()).digest()
        if (levels := self._levels.pop(key, None)) is None:
            levels = self._encode(image)
            self._used += _size(levels)
        self._levels[key] = levels
        while self._used > self._limit:
            self._used -= _size(self._levels.popitem(last=False)[1])
        return levels

    def _encode(self, image: Tensor) -> list[Tensor]:
        # Alone, since rounding depends on the batch, and a resumed run must get the same values.
        return [level[0].half() for level in self.net(image[None])]


def _size(levels: list[Tensor]) -> int:
    return sum(level.nbytes for level in levels)
