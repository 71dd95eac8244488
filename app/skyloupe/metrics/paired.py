"""The difference between two methods that were scored on the same items."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean

import numpy as np
import scipy

from skyloupe.metrics.averages import resampled_totals

FEWEST_GROUPS = 6  # with fewer, winning them all happens by chance more than 5% of the time

_TAIL = 0.025


class Reading(StrEnum):
    CLEAR = "clear"
    BORDERLINE = "borderline"
    WITHIN_NOISE = "within noise"
    TOO_FEW = "too few"


@dataclass(frozen=True, slots=True)
class PairedDifference:
    """The means of A and B, and the 95% interval of A − B. What is undefined is None."""

    a: float | None = None
    b: float | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    groups: int = 0
    reading: Reading = Reading.TOO_FEW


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
    means = fmean(a), fmean(b), fmean(gaps)
    if len(numbers) == 1:
        return PairedDifference(*means, groups=1)
    sums, sizes = resampled_totals(np.bincount(members, gaps), np.bincount(members), seed=0)
    resampled, count = sums / sizes, len(numbers)
    low, high = np.quantile(resampled, (_TAIL, 1 - _TAIL)).tolist()
    if count < FEWEST_GROUPS:
        reading = Reading.TOO_FEW
    elif low <= 0 <= high:
        reading = Reading.WITHIN_NOISE
    else:  # a percentile interval from few groups is too narrow, so a t test must agree
        error = resampled.std() * (count / (count - 1)) ** 0.5
        is_clear = abs(means[2]) > scipy.special.stdtrit(count - 1, 1 - _TAIL) * error
        reading = Reading.CLEAR if is_clear else Reading.BORDERLINE
    return PairedDifference(*means, low, high, count, reading)
