"""The short table of one model's images, which fits in the window's side panel."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from skyloupe.core.translation import localised, tr, tr_later, tr_later_in
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.mask_eval import presentation
from skyloupe.features.mask_eval.columns import IOU, MEASURES
from skyloupe.features.mask_eval.results import MaskScores
from skyloupe.formats.tables import Column, Record, Table

MAP_MEASURES = [x for x in MEASURES if x.key in ("s", "e_mean", "f_weighted", "mae")]


@dataclass(frozen=True, slots=True)
class _FoundColumn(Column):
    def text(self, row: Record) -> str:
        return "–" if row["people"] is None else f"{row['found']:,}/{row['people']:,}"


FOUND = _FoundColumn(
    "found_share",
    tr_later_in("by a model", "Found"),
    ".0%",
    1,
    tr_later("The people found, of those in the truth"),
)
_MAIN = (*MAP_MEASURES, IOU, FOUND)
MAIN_COLUMNS = 2 + len(_MAIN)  # with the name before them, and the false alarms after

_REPLACED = "image", "found", "missed", "trained_on"


def image_list(result: MaskScores, model: Layer) -> Table:
    """The model's images, worst first. Those that count in no figure come last."""
    table = presentation.image_table(result, model)
    keys = {column.key for column in table.columns}
    main = [column for column in _MAIN if column is FOUND or column.key in keys]
    shown = {*_REPLACED, *(column.key for column in main)}
    others = [column for column in table.columns if column.key not in shown]
    rows = [
        {**row, "name": _marked_name(row), FOUND.key: share_found(row)}
        for row in sorted(table.rows, key=lambda row: (row["people"] is None, row["trained_on"]))
    ]
    return Table(table.title, [Column("name", tr("Image")), *main, *others], rows)


def describe_progress(result: MaskScores, model: Layer) -> list[str]:
    """The remarks on a model, after a line on the images that it has yet to run on, if any."""
    left = sum(model in image.pending for image in result.images)
    if not left:
        return presentation.remarks(result, model)
    done = sum(image.score_of(model) is not None for image in result.images)
    text = tr("{done:,} of {total:,} images are scored so far.")
    has_figures = any(model in image.scores for image in result.images)
    remarks = presentation.remarks(result, model) if has_figures else []
    return [text.format(done=done, total=done + left), *remarks]


def share_found(item: Record) -> float | None:
    return item["found"] / item["people"] if item["people"] else None


def describe_map_scores(figures: Record) -> str:
    """With spaces that do not break, so that a wrapped line keeps each name with its value."""
    parts = (f"{localised(x.title)} {x.text(figures)}" for x in MAP_MEASURES)
    return " · ".join(part.replace(" ", "\xa0") for part in parts)


def _marked_name(row: Record) -> str:
    """The name without `GT/` or a suffix. A mark comes last, since a long name loses its start."""
    *folders, stem = PurePosixPath(row["image"]).with_suffix("").parts
    name = "/".join([*(x for x in folders if x.upper() != "GT"), stem])
    if row["trained_on"]:
        return tr("{image} (trained)").format(image=name)
    return f"{name} ⚠" if row["flag"] or row["problem"] else name
