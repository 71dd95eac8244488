"""The causes that a benchmark's attributes of a sequence speak for."""

from functools import cache

from skyloupe.features.tracking.diagnosis import Cause

_CAUSES = {
    Cause.LEFT_VIEW: ("OV", "VE"),
    Cause.OCCLUSION: ("OC", "OCC", "FOC", "POC"),
    Cause.CAMERA_MOTION: ("CM",),
    Cause.FAST_TARGET: ("FM",),
    Cause.DISTRACTOR: ("SOB",),
    Cause.CROSSOVER: ("TC", "TC-EASY", "TC-MID", "TC-HARD"),
    Cause.CLUTTER: ("DBC", "CDB", "BC"),
}


@cache
def tagged(attributes: frozenset[str]) -> dict[Cause, str]:
    """Each cause that has a tag, with that tag."""
    names = {name.upper(): name for name in attributes}
    return {cause: names[x] for cause, tags in _CAUSES.items() for x in tags if x in names}
