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
INHERITED = 3.5  # anything from the start of a loss that an earlier failure began
AT_THE_EDGE = 3
CLUTTERED = 2
ON_OVERLAY = 1.5
CIRCUMSTANTIAL = 1.3
ON_SCENERY = 1.1  # a box that has lost its target has to land somewhere


def evidence(cause: Cause, ratio: float, text: str) -> Evidence:
    """At a ratio of 1, the evidence is just convincing."""
    return Evidence(cause, ratio / (1 + ratio), text)


def ratio_of(found: Evidence) -> float:
    return found.weight / (1 - found.weight)
