"""Weighs the evidence on a mask. `docs/benchmarks.md` says how the weights were chosen."""

import numpy as np

from skyloupe.core.mask import Mask
from skyloupe.features.check.doubts import Reason, Suspicion
from skyloupe.features.check.evidence import Evidence

_FULL = 0.95  # the share of its box from which a mask is a rectangle
_SMALLEST_RECTANGLE = 30  # px. A smaller target often fills its box


def weigh(mask: Mask, seen: Evidence) -> Suspicion:
    """The odds that a mask is wrong in any way, with the likeliest way as the reason."""
    misfit = 10 * (0.7 - seen.agreement) + 0.7 * _within(seen.contrast_loss, -0.2, 0.8)
    thinner, fatter, shifted = (
        _within(gain, -0.1, 0.25)
        for gain in (seen.thinner_gain, seen.fatter_gain, seen.shifted_gain)
    )
    no_edge, fill = 0.15 - seen.edge_fit, mask.area / mask.box.area
    cut = 2.2 * _within(seen.straight_side - 0.5, 0, 1) + 4 * seen.open_side
    signs = {
        Reason.RECTANGLE: 10 if fill >= _FULL and mask.area >= _SMALLEST_RECTANGLE else -10,
        Reason.HOLLOW: -6 + 30 * min(seen.holes, 0.5),
        Reason.SHIFTED: -7 + 33 * shifted + 4 * no_edge + 3.5 * (seen.shifted_confidence - 0.7),
        Reason.EMPTY_GROUND: -5 + 17 * shifted + 9 * no_edge + 3 * (0.7 - seen.confidence),
        Reason.HALF: -6.3 + 9 * seen.continuation + cut,
        Reason.SHADOW: np.logaddexp(-3.7 + 10 * seen.loose_part, -3.8 + 6 * seen.shaded_part),
        Reason.TOO_FAT: -5.4 + 28 * thinner + 8 * (fill - 0.5),
        Reason.TOO_THIN: -3.5 + 30 * fatter,
        Reason.OUTLINE: -3,  # no other reason is named on less than this
    }
    odds = misfit + np.logaddexp.reduce(list(signs.values()))
    return Suspicion(max(signs, key=signs.__getitem__), float(odds))


def _within(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)
