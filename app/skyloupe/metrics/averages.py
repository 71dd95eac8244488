"""Means that leave out undefined values, and their confidence intervals."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 2000

_BATCH = 50


def mean_of(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None


def bootstrap_interval(
    table: Sequence[Sequence[float | None]], seed: int
) -> tuple[float, float] | None:
    """The 95% percentile interval of the mean of the columns' means.

    Rows are resampled whole, since the pairs of annotators on one image are not independent.
    """
    values = np.array([row for row in table if mean_of(row) is not None], float)
    if len(values) < 2:
        return None
    sums, counts = resampled_totals(np.nan_to_num(values), np.isfinite(values), seed=seed)
    means = (sums / counts.clip(1)).sum(axis=1) / (counts > 0).sum(axis=1)
    low, high = np.percentile(means, (2.5, 97.5)).tolist()
    return low, high


def resampled_totals(*arrays: NDArray[Any], seed: int) -> list[NDArray[Any]]:
    """Each array's sum over its rows, in each resample. All of them are given the same draws."""
    random, rows = np.random.default_rng(seed), len(arrays[0])
    batches = (random.integers(rows, size=(_BATCH, rows)) for _ in range(RESAMPLES // _BATCH))
    totals = [[array[draws].sum(axis=1) for array in arrays] for draws in batches]
    return [np.concatenate(parts) for parts in zip(*totals, strict=True)]
