"""Weighs the evidence on a mask. `docs/benchmarks.md` says how the weights were chosen."""

import numpy as np

from skyloupe.core.mask import Mask
from skyloupe.features.check.doubts import Reason, Suspicion
from skyloupe.features.check.evidence import Evidence

_FULL = 0.95  # the share of its box from which a mask is a rectangle
_SMALLEST_RECTANGLE = 30  # px. A smaller target often fills its box


def weigh(mask: Mask, seen: Evidence) -> Suspicion:
    """The odds that a mask is wrong in any way, with the likeliest way as the reason."""
    is_rectangle = mask.area >= max(_FULL * mask.box.area, _SMALLEST_RECTANGLE)
    thinner, fatter = np.clip([seen.thinner_gain, seen.fatter_gain], -0.1, 0.25)
    cut = 1.8 * min(seen.flatness, 2) + 5 * seen.continuation + 7 * seen.unevenness
    # A mask that is fat all round also has a part that SAM leaves out, but that is no shadow.
    extra_part = 7 * seen.left_out + 8 * seen.unevenness - 13 * thinner
    signs = {
        Reason.RECTANGLE: 14 if is_rectangle else -14,
        Reason.HOLLOW: -6 + 45 * min(seen.holes, 0.4),
        Reason.SHIFTED: -5.1 + 22 * seen.shifted_gain,
        Reason.EMPTY_GROUND: -0.8 - 24 * seen.edge_fit,
        Reason.HALF: -6.6 + cut,
        Reason.SHADOW: -5.8 + extra_part + 2 * seen.shaded_part,
        Reason.TOO_FAT: -4.8 + 30 * thinner,
        Reason.TOO_THIN: -5 + 30 * fatter + 3.5 * min(seen.added, 0.5),
        Reason.OUTLINE: -3.5,  # no other reason is named on less than this
    }
    disagreement = 2.6 * np.log((1.02 - seen.agreement) / 0.27)  # 0 at an agreement of 0.75
    odds = disagreement + np.logaddexp.reduce(list(signs.values()))
    return Suspicion(max(signs, key=signs.__getitem__), float(odds))
