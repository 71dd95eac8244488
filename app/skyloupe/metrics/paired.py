"""The difference between two methods that were scored on the same items."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from skyloupe.metrics.averages import resampled_totals

FEWEST_GROUPS = 6  # with fewer, winning them all happens by chance more than 5% of the time


@dataclass(frozen=True, slots=True)
class PairedDifference:
    """The means of A and B, and the 95% interval of A − B. What is undefined is None."""

    a: float | None = None
    b: float | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    groups: int = 0

    @property
    def is_clear(self) -> bool:
        if self.low is None or self.high is None or self.groups < FEWEST_GROUPS:
            return False
        return not self.low <= 0 <= self.high


def paired_difference(
    a: Sequence[float], b: Sequence[float], groups: Sequence[Hashable]
) -> PairedDifference:
    """Compares two scores for each item, with a percentile bootstrap.

    The items of a group are not independent, so they are drawn together. Every item has the same
    weight in a mean, whatever the size of its group.
    """
    if not groups:
        return PairedDifference()
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    members, gaps = [numbers[group] for group in groups], np.subtract(a, b)
    low = high = None
    if len(numbers) > 1:
        sums, sizes = resampled_totals(np.bincount(members, gaps), np.bincount(members), seed=0)
        low, high = np.percentile(sums / sizes, (2.5, 97.5)).tolist()
    return PairedDifference(fmean(a), fmean(b), fmean(gaps), low, high, len(numbers))
