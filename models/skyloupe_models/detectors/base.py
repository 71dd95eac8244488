"""What every detector gives. This module loads no torch."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

MULTIPLE = 32  # of a tile's sides
TILE_SIDE = 1024  # for a detector that takes any size


@dataclass(frozen=True, slots=True, eq=False)
class TileBoxes:
    """The things that a detector sees in one tile, however unlikely."""

    corners: Floats  # (N, 4): left, top, right and bottom, in the tile's pixels
    scores: Floats  # (N,): the probability that it is a person
    others: Floats  # (N,): the probability that it is any other thing


class TileDetector(Protocol):
    tile_side: int  # the longest that suits it

    def detect(self, rgb: NDArray[np.uint8]) -> TileBoxes:
        """The boxes in an (H, W, 3) tile, whose sides are multiples of `MULTIPLE`."""


def in_pixels(boxes: Floats, rgb: NDArray[np.uint8]) -> Floats:
    """The corners of boxes that are given by their centre and size, as shares of the tile."""
    centres, halves = boxes[:, :2], boxes[:, 2:] / 2
    size = np.array(rgb.shape[1::-1], np.float32)
    return np.hstack([(centres - halves) * size, (centres + halves) * size])
