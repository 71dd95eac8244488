"""The models' curves as charts. Datasets are never pooled: each has its own."""

from collections.abc import Sequence
from dataclasses import replace

from skyloupe.core.colours import model_colour
from skyloupe.core.translation import english, tr, tr_in, tr_later
from skyloupe.core.wording import counted
from skyloupe.features.comparison.datasets_layer import DatasetsLayer
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.mask_eval.columns import IOU, MEASURES
from skyloupe.features.mask_eval.curves import curves_of, measured
from skyloupe.features.mask_eval.results import MaskScores
from skyloupe.formats.tables import Column
from skyloupe.reports.chart import Chart, Series, size_chart

_FIRST, _THRESHOLD = "pr", tr_later("Threshold")


def charts(result: MaskScores, by_size: Sequence[Column], *, points: bool = False) -> list[Chart]:
    """Precision against recall, F and E by threshold, and each of `by_size` by target size.

    With `points`, the last have a point for each image in place of a line of means.
    """
    return [
        chart
        for dataset, part in (result.datasets or {"": result}).items()
        for chart in _DatasetCharts(part, dataset).all(by_size, points)
    ]


def all_charts(result: MaskScores, columns: Sequence[Column] = ()) -> list[Chart]:
    """Every plot that is saved. Those by size are of IoU, and of each measure among `columns`."""
    keys = {IOU.key, *(column.key for column in columns)}
    return charts(result, [measure for measure in MEASURES if measure.key in keys])


def first_names(truth: Layer) -> list[str]:
    """The name of each dataset's first chart. It is known before the scoring, which is slow."""
    return [f"{_FIRST}-{x}" for x in (truth.parts if isinstance(truth, DatasetsLayer) else [""])]


class _DatasetCharts:
    def __init__(self, result: MaskScores, dataset: str) -> None:
        self._result, self._dataset = result, dataset
        self._images = {model: measured(result.images, model) for model in result.models}
        self._curves = {x: y for x in result.models if (y := curves_of(result.images, x))}
        self._count = len({image for own in self._images.values() for image in own})

    def all(self, by_size: Sequence[Column], points: bool) -> list[Chart]:
        recall = self._lines("recall", "precision", "f_max")
        f, e = self._lines("thresholds", "f", "f_mean"), self._lines("thresholds", "e", "e_mean")
        found = [
            Chart(
                "Precision and recall",
                tr("Recall"),
                tr_in("of masks", "Precision"),
                recall,
                name=_FIRST,
                legend_title="F max",
            ),
            Chart("F-measure", _THRESHOLD, "F", f, name="f", legend_title="F mean"),
            Chart("E-measure", _THRESHOLD, "E", e, name="e", legend_title="E mean"),
            *(self._by_size(measure, points) for measure in by_size),
        ]
        # Only files show a chart's title.
        subject = f"{self._dataset}, " * bool(self._dataset) + counted(self._count, "image")
        return [
            replace(
                chart,
                title=f"{english(chart.title)}: {subject}",
                name=f"{chart.name}-{self._dataset}",
                group=self._dataset,
            )
            for chart in found
        ]

    def _lines(self, x: str, y: str, score: str) -> list[Series]:
        return [self._series(model, own[x], own[y], score) for model, own in self._curves.items()]

    def _by_size(self, measure: Column, points: bool) -> Chart:
        series, key = [], measure.key
        for model, curves in self._curves.items():
            shares, values, names = curves["size"]["target_share"], curves["size"][key], None
            if points:
                own = self._images[model]
                shares, names = [x.share for x in own], [x.row.name for x in own]
                values = [x.scores[model].measures[key] for x in own]
            line = self._series(model, [100 * share for share in shares], values, key)
            series.append(replace(line, images=names))
        return replace(
            size_chart(measure.title, series),
            name=f"size-{key}",
            legend_title=f"{english(measure.title)} over all sizes",
            score_format=measure.style,
            lower_is_better=measure.better < 0,
        )

    def _series(self, model: Layer, x: list[float], y: list[float], key: str) -> Series:
        place, own = self._result.models.index(model), len(self._images[model])
        gap = f"{own:,} of {self._count:,}" if own < self._count else ""
        score = self._result.overall[model][key]
        return Series(model.name, model_colour(place), x, y, style=place, score=score, gap=gap)
