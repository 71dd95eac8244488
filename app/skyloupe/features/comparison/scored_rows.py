"""The images that a score covers."""

from collections.abc import Sequence

from skyloupe.core.grouping import grouped
from skyloupe.core.translation import tr, tr_n
from skyloupe.features.comparison.datasets_layer import DatasetsLayer
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.model_layer import ModelLayer
from skyloupe.features.comparison.rows import Row, match_rows, no_match_error
from skyloupe.features.comparison.subsets import WHOLE, Subset, splits_of_rows
from skyloupe.project.project import Project


def match_scored_rows(
    models: Sequence[Layer], truth: Layer, project: Project | None, subset: Subset = WHOLE
) -> list[Row]:
    """A row for each image to score. A model's file gets the images that the folders cover."""
    stored = [model for model in models if not isinstance(model, ModelLayer)]
    rows = match_rows([truth, *stored], project)
    if subset == WHOLE:
        covered = _covered(_in_datasets(rows, models, truth), stored, truth)
    else:
        covered = _in_datasets(subset.select(rows, truth), models, truth)
    for model in models:
        if isinstance(model, ModelLayer):
            model.cover(covered, truth)
    return covered


def _covered(rows: list[Row], models: Sequence[Layer], truth: Layer) -> list[Row]:
    """The rows, but for the truth's splits of which no model has a single image."""
    paired = [row for row in rows if truth in row.entries and len(row.entries) > 1]
    if not paired:
        if model := next((x for x in models if x.entries), None):
            raise no_match_error(model, truth)
        return rows
    alone = [row for row in rows if list(row.entries) == [truth]]
    splits = splits_of_rows([*paired, *alone], truth) if alone else {}
    covered = {None, *map(splits.get, paired)}
    left_out = {row: split for row in alone if (split := splits.get(row)) not in covered}
    for split, members in grouped((split, row) for row, split in left_out.items()).items():
        text = tr_n(
            "Its {count:,} image in {split} is not scored, since that part has no predictions",
            "Its {count:,} images in {split} are not scored, since that part has no predictions",
            len(members),
        )
        truth.warnings.add(truth.source, text.format(count=len(members), split=split))
    return [row for row in rows if row not in left_out]


def _in_datasets(rows: list[Row], models: Sequence[Layer], truth: Layer) -> list[Row]:
    """Marks the datasets that a model lacks, and leaves out those that all of them lack."""
    if not isinstance(truth, DatasetsLayer):
        return rows
    by_dataset, kept = grouped((row.dataset, row) for row in rows), []
    for name, part in truth.parts.items():
        members = by_dataset.get(name, [])
        lacking = frozenset(model for model in models if not _covers(model, name, members))
        for row in members:
            row.lacking = lacking
        if members and models and len(lacking) == len(models):
            truth.warnings.add(part.source, tr("Not scored, since no model has maps for it"))
        else:
            kept += members
    return kept + by_dataset.get(None, []) if kept else rows


def _covers(model: Layer, dataset: str, rows: Sequence[Row]) -> bool:
    if isinstance(model, DatasetsLayer):
        return dataset in model.parts
    return isinstance(model, ModelLayer) or any(model in row.entries for row in rows)
