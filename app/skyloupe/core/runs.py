"""Run lengths, as our files, COCO and CVAT store masks. The first run is background."""

from collections.abc import Sequence

import numpy as np

from skyloupe.core.mask import Bitmap


def runs_in(bitmap: Bitmap) -> list[int]:
    """The run lengths of a bitmap, read row by row."""
    flat = bitmap.ravel()
    starts = np.flatnonzero(np.diff(flat, prepend=False))
    return list(np.diff(starts, prepend=0, append=flat.size).tolist())


def check_runs(runs: Sequence[int], pixels: int) -> None:
    if min(runs, default=-1) < 0 or sum(runs) != pixels:
        raise ValueError("a mask's runs do not fill its box")


def from_runs(runs: Sequence[int], width: int) -> Bitmap:
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(-1, width)
