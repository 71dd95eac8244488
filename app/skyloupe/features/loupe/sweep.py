"""Searching a frame tile by tile, close enough to notice a camouflaged person."""

from itertools import pairwise

from skyloupe.core.box import Box

_TILE_WIDTH, _TILE_HEIGHT = 480, 360


def sweep_tiles(frame: Box) -> list[Box]:
    """Tiles that cover the frame in rows, back and forth, so each borders on the one before."""
    columns = list(pairwise(_edges(frame.width, _TILE_WIDTH)))
    return [
        Box(left, top, right, bottom)
        for row, (top, bottom) in enumerate(pairwise(_edges(frame.height, _TILE_HEIGHT)))
        for left, right in (reversed(columns) if row % 2 else columns)
    ]


def _edges(length: int, step: int) -> list[int]:
    count = max(1, round(length / step))
    return [length * index // count for index in range(count + 1)]
