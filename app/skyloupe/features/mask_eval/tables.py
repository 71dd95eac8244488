"""A set's scores as tables. The first is a paper's, with a group of columns for each dataset."""

from collections.abc import Sequence
from dataclasses import replace

from skyloupe.core.translation import english, join_text, tr, tr_later
from skyloupe.core.wording import joined
from skyloupe.features.comparison.dataset_folders import is_published
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.rows import group_table
from skyloupe.features.mask_eval.columns import (
    COLUMNS,
    COUNTS,
    DEFAULT_KEYS,
    IMAGES,
    columns_named,
    defined,
    with_symbol,
)
from skyloupe.features.mask_eval.results import ByModel, MaskScores
from skyloupe.formats.tables import DAGGER, Column, Table
from skyloupe.reports.results import Figures

BLANK = tr_later("Blank map")

_MODEL, _DATASET = Column("model", tr_later("Model")), Column("dataset", tr_later("Dataset"))


def tables(result: MaskScores, columns: Sequence[Column] = ()) -> list[Table]:
    """The main tables, then all the measures, and then a table for each breakdown."""
    parts, first = result.datasets or {"": result}, [_DATASET] if result.datasets else []
    rest = [_MODEL, *defined(result, COLUMNS)]
    rows = [{"dataset": x, **row} for x, part in parts.items() for row in _rows(part.overall)]
    found = [*main_tables(result, columns), Table(tr("Details"), [*first, *rest], rows)]
    for name in result.by_group:
        rows = [
            {"dataset": dataset, "group": value, **row}
            for dataset, part in parts.items()
            for value, figures in part.by_group.get(name, {}).items()
            if value != dataset
            for row in _rows(figures)
            if row["images"] or row["empty_truths"]
        ]
        if rows or not result.datasets:
            table = group_table(name, rest, rows)
            found.append(replace(table, columns=[*first, *table.columns]))
    return found


def main_tables(result: MaskScores, columns: Sequence[Column] = ()) -> list[Table]:
    """The paper's table and, if its datasets may be only the parts of one, that of the whole."""
    found = [paper_table(result, columns)]
    if result.datasets and not any(map(is_published, result.datasets)):
        pooled = paper_table(replace(result, datasets={tr("All"): result}), columns)
        found.append(replace(pooled, title=tr("All")))
    return found


def paper_table(result: MaskScores, columns: Sequence[Column] = ()) -> Table:
    """A row for each model, and one for a blank map. A dataset that a model lacks has dashes."""
    measures = defined(result, columns) or defined(result, columns_named(DEFAULT_KEYS))
    measures = measures or list(COUNTS)
    parts = result.datasets or {"": result}
    rows: list[Figures] = [{"model": model.name} for model in result.models] + [{"model": BLANK}]
    partial, notes = set(), []
    for dataset, part in parts.items():
        for index, (model, figures) in enumerate(part.overall.items()):
            if model is None or not part.lacks(model):
                rows[index] |= {_key(dataset, key): value for key, value in figures.items()}
        fewer, remarks = _coverage(dataset, part)
        partial |= {(result.models.index(x), _key(dataset, y.key)) for x in fewer for y in measures}
        notes += remarks

    def grouped(chosen: Sequence[Column]) -> list[Column]:
        symbols = [with_symbol(column) for column in chosen]
        return [_MODEL, *(replace(x, key=_key(y, x.key), group=y) for y in parts for x in symbols)]

    # A CSV file is read by programs, and has no daggers to tell that images are missing.
    in_csv = [*measures, *[IMAGES] * bool(notes)] if columns else defined(result, COLUMNS)
    return Table(
        tr("Models"),
        grouped(measures),
        rows,
        len(result.models),
        partial=frozenset(partial),
        notes=notes,
        csv_columns=grouped(list(dict.fromkeys(in_csv))),
    )


def _coverage(dataset: str, part: MaskScores) -> tuple[list[Layer], list[str]]:
    """The models that were scored on fewer of a dataset's images than others, and notes on it."""
    readable = [image for image in part.images if image.blank]
    scored = sum(bool(image.scores) for image in readable)
    counts = {x: sum(x in image.scores for image in readable) for x in part.models}
    fewer = [x for x, count in counts.items() if 0 < count < scored and not part.lacks(x)]
    text = tr("{name}: {count:,} of the {total:,} images")
    where = {x: joined([x.name, dataset]) if dataset else x.name for x in fewer}
    notes = [
        join_text(" ", [DAGGER, text.format(name=where[x], count=counts[x], total=len(readable))])
        for x in fewer
    ]
    if 0 < scored < len(readable):
        notes.insert(
            0, text.format(name=dataset or tr("Scored"), count=scored, total=len(readable))
        )
    return fewer, notes


def _key(dataset: str, key: str) -> str:
    return f"{english(dataset)}/{key}" if dataset else key


def _rows(figures: ByModel) -> list[Figures]:
    return [{"model": model.name if model else BLANK, **each} for model, each in figures.items()]
