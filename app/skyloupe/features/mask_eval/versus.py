"""One model against another: their scores on each image that both have, by dataset."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr_later, tr_later_in
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.rendering import background_image, close_up
from skyloupe.features.mask_eval.columns import IOU, MEASURES
from skyloupe.features.mask_eval.images import MapResult
from skyloupe.features.mask_eval.independence import PARTS, sample_groups
from skyloupe.features.mask_eval.largest_differences import Example, examples_of
from skyloupe.features.mask_eval.results import MaskScores, mean_maps
from skyloupe.formats.tables import Column, Table
from skyloupe.metrics.averages import RESAMPLES, mean_of
from skyloupe.reports.html import Crop, Section
from skyloupe.reports.results import Figures
from skyloupe.reports.versus import Merit, PairedItem, Pairing, Scores, Versus, difference_table

_COUNTS = (
    Column("found", tr_later_in("by a model", "Found"), ".2f", 1, tr_later("People, per image")),
    Column("false_alarms", tr_later("False alarms"), ".2f", -1, tr_later("Per image")),
)
_USUAL = "iou", "s", "e_mean", "f_weighted", "mae", "found"
_BEST_THRESHOLD = {"f_max": 2, "e_max": 3}  # the row of each in the curves
_LISTED, _IN_REPORT = 5, 4


@dataclass(frozen=True, eq=False)
class MaskVersus:
    result: MaskScores
    a: Layer
    b: Layer
    parts: Mapping[str, Versus]  # by dataset. A truth that is a single one has the key "".

    def examples(self, dataset: str, most: int) -> tuple[list[Example], list[Example]]:
        """The largest gains and the largest losses, with their masks."""
        part, models = self.parts[dataset], (self.a, self.b)
        gains = examples_of(part.gains()[:most], part.measure, self.result, models)
        return gains, examples_of(part.losses()[:most], part.measure, self.result, models)

    def as_json(self) -> Figures:
        """Datasets are never pooled, so with several the figures are only under `datasets`."""
        if not self.result.datasets:
            return self.parts[""].as_json() | {"datasets": {}}
        datasets = {name: x.as_json() if x.items else None for name, x in self.parts.items()}
        return self._first.choice() | {"datasets": datasets}

    def findings(self) -> list[str]:
        lines = (f"{x}: {y.describe()}" if x else y.describe() for x, y in self.parts.items())
        return [self._first.introduction(), *lines]

    def tables(self) -> list[Table]:
        """For a terminal: the main differences, and the largest gains and losses."""
        largest = [
            part.table([*part.gains()[:_LISTED], *part.losses()[:_LISTED]])
            for part in self.parts.values()
        ]
        rows = [row for table in largest for row in table.rows]
        return [self.difference_table(_USUAL), replace(largest[0], rows=rows)]

    def difference_table(self, keys: Sequence[str] | None = None) -> Table:
        """Each dataset's difference in the chosen measure, and in these others or in all."""
        chosen, offered = self._first.measure, self._first.measures
        others = [x for x in offered if x != chosen and (keys is None or x.key in keys)]
        rows = [
            {"dataset": name} | part.difference_row(measure)
            for name, part in self.parts.items()
            for measure in ([chosen, *others] if part.items else [chosen])
        ]
        table = difference_table(rows, "Images").without("a_name", "b_name")
        first = [Column("dataset", "Dataset")] if self.result.datasets else []
        return replace(table, columns=[*first, *table.columns])

    def report_section(self) -> Section:
        galleries, details = [], []
        for name, part in self.parts.items():
            where, table = f" on {name}" if name else "", part.table()
            details.append(replace(table, title=table.title + where))
            titles = (f"The largest {x} of A{where}" for x in ("gains", "losses"))
            crops = ([_close_up(x) for x in each] for each in self.examples(name, _IN_REPORT))
            galleries.append(dict(zip(titles, crops, strict=True)))
        return Section(
            title="A against B",
            findings=self.findings(),
            tables=[self.difference_table()],
            galleries=galleries,
            details=details,
            method=[
                "A and B are compared on the images that both were scored on. The interval is from "
                f"{RESAMPLES:,} resamples with seed 0, in which the frames of a flight are drawn "
                f"together. A single flight is cut into {PARTS} parts, and its interval says "
                "nothing of other flights.",
                "There, an image's E max and F max are read at the threshold that is best for the "
                "whole set.",
            ],
            arguments=self._first.arguments(),
        )

    @property
    def _first(self) -> Versus:
        return next(iter(self.parts.values()))


def comparable_measures(result: MaskScores) -> list[Column]:
    """The first is the default. On tiny targets, MAE needs one more digit to show a difference."""
    others = (replace(x, style=".5f") if x.key == "mae" else x for x in MEASURES if x is not IOU)
    return [*_COUNTS] if result.has_only_counts else [IOU, *others, *_COUNTS]


def check_pairing(models: Sequence[Layer], pairing: Pairing) -> None:
    """Refuses a wrong name before the scoring, which may take long."""
    pairing.check([model.name for model in models])
    pairing.column([*MEASURES, *_COUNTS])


def compare_models(
    result: MaskScores, pairing: Pairing, on_progress: OnProgress | None = None
) -> MaskVersus | None:
    """None if there is only one model."""
    models, measures = {model.name: model for model in result.models}, comparable_measures(result)
    pairing.check(list(models))
    if len(models) < 2:
        return None
    measure = pairing.column(measures)

    def merit(name: str) -> Merit:
        scores = [x.scores[models[name]] for x in result.images if models[name] in x.scores]
        mean = mean_of(each.get(measure.key) for each in _scores(scores))
        return len(scores), -math.inf if mean is None else measure.better * mean

    a, b = (models[name] for name in pairing.methods({x: merit(x) for x in models}))
    parts = {}
    for name, part in (result.datasets or {"": result}).items():
        images = [image for image in part.images if a in image.scores and b in image.scores]
        groups, unit = sample_groups(images, result.truth, on_progress)
        of_a, of_b = (_scores([image.scores[model] for image in images]) for model in (a, b))
        items = [
            PairedItem(image.row.name, groups[image.row], first, second)
            for image, first, second in zip(images, of_a, of_b, strict=True)
        ]
        parts[name] = Versus(a.name, b.name, measure, measures, items, unit)
    return MaskVersus(result, a, b, parts)


def _scores(results: Sequence[MapResult]) -> list[Scores]:
    """Each image's part in a set's figures, so that their means are those of the main table."""
    whole = mean_maps(result for result in results if result.people)
    levels = {key: np.argmax(whole.curves[row]) for key, row in _BEST_THRESHOLD.items() if whole}

    def scores(result: MapResult) -> Scores:
        found: dict[str, float] = {"false_alarms": result.false_alarms}
        if result.people:  # an empty truth counts only for false alarms
            found |= {"found": result.found, **result.measures}
            if maps := result.maps:
                found |= {x: float(maps.curves[y, levels[x]]) for x, y in _BEST_THRESHOLD.items()}
        return found

    return [scores(result) for result in results]


def _close_up(example: Example) -> Crop:
    display, _ = background_image(example.row, example.frame)
    caption = f"{example.describe()} From the left: the image, A and B."
    return close_up(caption, display, example.focus, *example.errors)
