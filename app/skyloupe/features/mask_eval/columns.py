"""The measures of masks as the columns of tables, with the field's symbols."""

from collections.abc import Sequence
from dataclasses import replace

from skyloupe.features.mask_eval.results import MaskScores
from skyloupe.formats.tables import Column, choose_columns
from skyloupe.metrics.detection import MATCH_IOU

_ADAPTIVE = "at twice the map's mean"
IOU = Column("iou", "IoU", ".3f", 1, "Of the unstretched map above 0.5")
MEASURES = (
    Column("s", "S", ".3f", 1, "Structure measure. A complete miss scores about 0.5."),
    Column("e_adaptive", "E adaptive", ".3f", 1, f"Enhanced alignment {_ADAPTIVE}"),
    Column("e_mean", "E mean", ".3f", 1, "Enhanced alignment, the mean over 256 thresholds"),
    Column("e_max", "E max", ".3f", 1, "Enhanced alignment at the best threshold"),
    Column("f_adaptive", "F adaptive", ".3f", 1, f"F with β² = 0.3, {_ADAPTIVE}"),
    Column("f_mean", "F mean", ".3f", 1, "F with β² = 0.3, the mean over 256 thresholds"),
    Column("f_max", "F max", ".3f", 1, "F with β² = 0.3, at the best threshold"),
    Column("f_weighted", "F weighted", ".3f", 1, "Weighted F, with β² = 1"),
    Column("mae", "MAE", ".4f", -1, "Mean absolute error. On tiny targets a blank map does well."),
    IOU,
    Column("dice", "Dice", ".3f", 1, "Of the unstretched map above 0.5"),
    Column("boundary_f", "Boundary F", ".3f", 1, "How much of each outline is near the other"),
)
FOUND = Column("found", "Found", ",", 1, f"People matched one to one at box IoU {MATCH_IOU}")
MISSED = Column("missed", "Missed", ",", -1, "People with no match")
IMAGES = Column("images", "Images", ",", hint="With a target. Empty truths are counted apart.")
COUNTS = (
    FOUND,
    MISSED,
    Column("false_alarms_per_image", "False alarms per image", ".2f", -1, "Over all scored images"),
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
    "e_adaptive": ("adaptive Eφ", r"$E_\phi^\mathrm{adp}$"),
    "e_mean": ("mean Eφ", r"$E_\phi^\mathrm{mean}$"),
    "e_max": ("max Eφ", r"$E_\phi^\mathrm{max}$"),
    "f_adaptive": ("adaptive Fβ", r"$F_\beta^\mathrm{adp}$"),
    "f_mean": ("mean Fβ", r"$F_\beta^\mathrm{mean}$"),
    "f_max": ("max Fβ", r"$F_\beta^\mathrm{max}$"),
    "f_weighted": ("Fβʷ", r"$F_\beta^w$"),
    "false_alarms_per_image": ("False alarms per image", "FPPI"),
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
