"""The trackers' curves as charts."""

from typing import NamedTuple

from skyloupe.core.colours import series_colour
from skyloupe.core.places import with_place
from skyloupe.core.translation import join_text, tr, tr_later, tr_later_in, tr_n
from skyloupe.features.tracking.failure_tables import cause_charts
from skyloupe.features.tracking.review import Review
from skyloupe.metrics.tracks import THRESHOLDS
from skyloupe.project.sequences.sequence import Sequence
from skyloupe.reports.chart import Chart, Series


class _Curve(NamedTuple):
    title: str
    x_label: str
    y_label: str
    score: str  # as the leaderboard heads it; in lower case, it is the key


_CURVES = {
    "success": _Curve(
        tr_later("Success"),
        tr_later("Overlap threshold (IoU)"),
        tr_later("Success rate (%)"),
        "AUC",
    ),
    "precision": _Curve(
        tr_later_in("tracking", "Precision"),
        tr_later("Centre error threshold (px)"),
        tr_later_in("tracking", "Precision (%)"),
        "P",
    ),
    "normalised": _Curve(
        tr_later("Normalised precision"),
        tr_later("Normalised centre error threshold"),
        tr_later_in("tracking", "Precision (%)"),
        "PNorm",
    ),
}


def charts(review: Review, attribute: str = "") -> list[Chart]:
    """The curves that the protocol has, over all sequences or over those with an attribute."""
    sequences = review.attributes[attribute] if attribute else review.truth.sequences
    scored = sum(any(runs[x].score for runs in review.runs.values()) for x in sequences)
    count = tr_n("{count:,} sequence", "{count:,} sequences", scored).format(count=scored)
    subject = join_text(tr(", "), filter(None, [attribute, count]))
    legend = tr("{measure} (protocol {protocol})")
    return [
        Chart(
            with_place(curve.title, subject),
            curve.x_label,
            curve.y_label,
            series,
            x_max=float(THRESHOLDS[key][-1]),
            y_max=100,
            name=_file_name(key, attribute),
            group=attribute,
            legend_title=legend.format(measure=curve.score, protocol=review.label),
            score_format=".2f",
        )
        for key, curve in _CURVES.items()
        if (series := _series(review, key, sequences, scored))
    ]


def all_charts(review: Review) -> list[Chart]:
    """The curves over all sequences, the SA lost to each cause, and each attribute's curves."""
    by_attribute = (chart for name in review.attributes for chart in charts(review, name))
    return [*charts(review), *cause_charts(review), *by_attribute]


def _series(review: Review, key: str, sequences: list[Sequence], scored: int) -> list[Series]:
    series = []
    for index, tracker in enumerate(review.runs):
        if (values := review.curves(tracker, sequences).get(key)) is None:
            continue
        figures = review.figures(tracker, sequences)
        own = figures["sequences"]
        gap = tr("{count:,} of {total:,}").format(count=own, total=scored) if own < scored else ""
        series.append(
            Series(
                tracker.name,
                series_colour(index),
                THRESHOLDS[key].tolist(),
                values.tolist(),
                style=index,
                score=figures[_CURVES[key].score.lower()],
                gap=gap,
            )
        )
    return series


def _file_name(key: str, attribute: str) -> str:
    """The main plot has none, and so gets the very name that the user gave."""
    if attribute:
        return f"{key}-{attribute}"
    return "" if key == "success" else key
