"""Means that leave out undefined values, and their confidence intervals."""

from collections.abc import Iterable, Sequence
from statistics import fmean

import numpy as np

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
    defined, filled = np.isfinite(values).astype(float), np.nan_to_num(values)
    random, means = np.random.default_rng(seed), []
    for _ in range(RESAMPLES // _BATCH):
        draws = random.integers(len(values), size=(_BATCH, len(values)))
        sums, counts = filled[draws].sum(axis=1), defined[draws].sum(axis=1)
        means += ((sums / counts.clip(1)).sum(axis=1) / (counts > 0).sum(axis=1)).tolist()
    low, high = np.percentile(means, (2.5, 97.5)).tolist()
    return low, high
