"""Colours with a meaning, the same in the window and in reports.

They follow Okabe and Ito's palette, which colour-blind users can tell apart.
"""

HIT = AGREED = "#2fd6a5"
FALSE_ALARM = "#ff7433"
MISS = "#3c9cf0"
DISPUTED = "#f0e442"
TRUTH = "#2fd6a5"
BASELINE = "#8a9099"
SIZE_RAMP = ("#c43c9c", "#8f7cf0", "#3c9cf0", "#2fb89a", "#c9b800")  # from small to large
# They are far apart, also with protanopia or deuteranopia, and show on white and on a dark frame.
_SERIES = (
    *("#ff7433", "#3c9cf0", "#c61072", "#b8b856", "#5656d4", "#56723a", "#d4aa8e", "#10b8c6"),
    *("#9c5610", "#aa3aaa", "#f03a56", "#2c7280", "#aaaaf0", "#729c1e", "#f072b8", "#c6808e"),
    "#aa64aa",
)


def series_colour(index: int) -> str:
    """The colour of the layer at this index in a comparison."""
    return _SERIES[index % len(_SERIES)]


def model_colour(index: int) -> str:
    """The colour of a model. It is never the colour of a false alarm or a miss."""
    free = [colour for colour in _SERIES if colour not in (FALSE_ALARM, MISS)]
    return free[index % len(free)]
