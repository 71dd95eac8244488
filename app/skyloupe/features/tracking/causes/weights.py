"""How measurements become weights, so that evidence of different kinds can be compared.

A measurement counts by its ratio to its threshold, up to the limit below for its kind. What would
defeat any tracker, or is no fault of the tracker's, can thus outweigh what only hinders it.
"""

from skyloupe.features.tracking.diagnosis import Cause, Evidence

ABSENT = 9
JUMP = 8
MISFIT_LABEL = 6
ON_LOOK_ALIKE = 5
COVERED = 4.5
FADED = 4
AT_THE_EDGE = 3
LATER = 3  # anything that holds through a loss, but not at its onset
CLUTTERED = 2
INHERITED = 1.8  # anything from the onset of a loss that an earlier failure began
ON_OVERLAY = 1.5
CIRCUMSTANTIAL = 1.3
ON_SCENERY = 1.1  # a box that has lost its target has to land somewhere
UNCONVINCING = 0.9


def evidence(cause: Cause, ratio: float, text: str) -> Evidence:
    """At a ratio of 1, the evidence is just convincing."""
    return Evidence(cause, ratio / (1 + ratio), text)


def limited(found: list[Evidence], limit: float) -> list[Evidence]:
    """Scaled down so that none exceeds the limit. What was convincing stays so, if the limit is."""
    most = max(map(ratio_of, found), default=0)
    if most <= limit:
        return found
    ratios = [max(ratio_of(x) * limit / most, min(ratio_of(x), 1, limit)) for x in found]
    return [evidence(x.cause, ratio, x.text) for x, ratio in zip(found, ratios, strict=True)]


def ratio_of(found: Evidence) -> float:
    return found.weight / (1 - found.weight)
