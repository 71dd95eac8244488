"""The measures of masks as the columns of tables, with the field's symbols."""

from collections.abc import Sequence
from dataclasses import replace

from skyloupe.core.translation import tr_later, tr_later_in
from skyloupe.features.mask_eval.results import MaskScores
from skyloupe.formats.tables import Column, choose_columns
from skyloupe.metrics.detection import MATCH_IOU

_HINTS = {
    "s": tr_later("Structure measure. A complete miss scores about 0.5."),
    "e_adaptive": tr_later("Enhanced alignment at twice the map's mean"),
    "e_mean": tr_later("Enhanced alignment, the mean over 256 thresholds"),
    "e_max": tr_later("Enhanced alignment at the best threshold"),
    "f_adaptive": tr_later("F with β² = 0.3, at twice the map's mean"),
    "f_mean": tr_later("F with β² = 0.3, the mean over 256 thresholds"),
    "f_max": tr_later("F with β² = 0.3, at the best threshold"),
    "f_weighted": tr_later("Weighted F, with β² = 1"),
    "mae": tr_later("Mean absolute error. On tiny targets a blank map does well."),
    "iou": tr_later("Of the unstretched map above 0.5"),
    "dice": tr_later("Of the unstretched map above 0.5"),
    "boundary_f": tr_later("How much of each outline is near the other"),
    "found": tr_later("People matched one to one at box IoU {iou}").format(iou=MATCH_IOU),
    "missed": tr_later("People with no match"),
    "false_alarms_per_image": tr_later("Over all scored images"),
    "images": tr_later("With a target. Empty truths are counted apart."),
}


def _column(key: str, title: str, style: str = ".3f", better: int = 1) -> Column:
    return Column(key, title, style, better, _HINTS[key])


IOU = _column("iou", "IoU")
MEASURES = (
    _column("s", "S"),
    _column("e_adaptive", tr_later("E adaptive")),
    _column("e_mean", tr_later("E mean")),
    _column("e_max", tr_later("E max")),
    _column("f_adaptive", tr_later("F adaptive")),
    _column("f_mean", tr_later("F mean")),
    _column("f_max", tr_later("F max")),
    _column("f_weighted", tr_later("F weighted")),
    _column("mae", "MAE", ".4f", -1),
    IOU,
    _column("dice", "Dice"),
    _column("boundary_f", tr_later("Boundary F")),
)
FOUND = _column("found", tr_later_in("by a model", "Found"), ",")
MISSED = _column("missed", tr_later_in("by a model", "Missed"), ",", -1)
IMAGES = _column("images", tr_later("Images"), ",", 0)
COUNTS = (
    FOUND,
    MISSED,
    _column("false_alarms_per_image", tr_later("False alarms per image"), ".2f", -1),
    IMAGES,
)
COLUMNS = *MEASURES, *COUNTS
# The CPD-UAV paper has S, E, F and MAE. It names no variants, so these are the field's commonest.
DEFAULT_KEYS = "s", "e_mean", "f_weighted", "mae"

_ALIASES = {
    "sm": "s",
    "e": "e_mean",
    "em": "e_mean",
    "f": "f_weighted",
    "wfm": "f_weighted",
    "m": "mae",
}
_SYMBOLS = {  # as plain text, and in LaTeX
    "s": ("Sα", r"$S_\alpha$"),
    "e_adaptive": (tr_later("adaptive Eφ"), r"$E_\phi^\mathrm{adp}$"),
    "e_mean": (tr_later("mean Eφ"), r"$E_\phi^\mathrm{mean}$"),
    "e_max": (tr_later("max Eφ"), r"$E_\phi^\mathrm{max}$"),
    "f_adaptive": (tr_later("adaptive Fβ"), r"$F_\beta^\mathrm{adp}$"),
    "f_mean": (tr_later("mean Fβ"), r"$F_\beta^\mathrm{mean}$"),
    "f_max": (tr_later("max Fβ"), r"$F_\beta^\mathrm{max}$"),
    "f_weighted": ("Fβʷ", r"$F_\beta^w$"),
    "false_alarms_per_image": (tr_later("False alarms per image"), "FPPI"),
}


def columns_named(names: str | Sequence[str] | None) -> list[Column]:
    """The measures that `--columns` names."""
    return choose_columns(COLUMNS, names, _ALIASES)


def with_symbol(column: Column) -> Column:
    title, symbol = _SYMBOLS.get(column.key, (column.title, column.title))
    return replace(column, title=title, symbol=symbol)


def defined(result: MaskScores, columns: Sequence[Column]) -> list[Column]:
    """The columns that have figures. Boxes give only counts."""
    undefined = MEASURES if result.has_only_counts else ()
    return [column for column in columns if column not in undefined]
