"""Assigning whole groups to splits, so that each split gets its share of every stratum."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

_TOTAL_WEIGHT = 8  # of a split's size, relative to each stratum's share
_PASSES = 5


def apportion(
    counts: NDArray[np.float64], shares: Sequence[float], seed: int, fixed: Mapping[int, int]
) -> list[int]:
    """The split of each group. A row of `counts` is its size, and then its count in each stratum.

    Groups go, largest first and then stratum by stratum, where they add least to the chi-squared
    distance from the shares, and then move for as long as that helps. Those in `fixed` stay.
    """
    used = np.flatnonzero(shares)
    weights = np.ones(counts.shape[1])
    weights[0] = _TOTAL_WEIGHT
    costs = weights / np.outer(np.array(shares)[used], counts.sum(axis=0))
    splits, held = np.full(len(counts), -1), np.zeros((len(shares), counts.shape[1]))
    for group, split in fixed.items():
        splits[group] = split
        held[split] += counts[group]
    shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(splits < 0)).tolist()
    free = sorted(shuffled, key=lambda group: (-counts[group]).tolist())
    for group in free * _PASSES:
        if splits[group] >= 0:
            held[splits[group]] -= counts[group]
        splits[group] = used[(costs * (2 * held[used] + counts[group]) @ counts[group]).argmin()]
        held[splits[group]] += counts[group]
    for split in used.tolist():  # a test set of the wrong size is better than none
        spare = [x for x in free if (splits == splits[x]).sum() > 1] if split not in splits else []
        splits[spare[-1:]] = split
    return list(splits.tolist())
