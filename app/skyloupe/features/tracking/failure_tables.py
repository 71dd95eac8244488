"""The tables and the chart of a review's failures, their causes and its suspect labels."""

from collections.abc import Iterable
from itertools import chain

from skyloupe.core.track import describe_frames
from skyloupe.core.translation import tr, tr_in
from skyloupe.features.tracking.diagnosis import Cause
from skyloupe.features.tracking.presentation import FRAMES, PROTOCOL, SEQUENCE, SEQUENCES, TRACKER
from skyloupe.features.tracking.review import Review
from skyloupe.features.tracking.trackers import TrackerResults
from skyloupe.formats.tables import Column, Table
from skyloupe.reports.chart import Chart, stacked_bars
from skyloupe.reports.results import Figures


def episode_table(
    review: Review,
    trackers: Iterable[TrackerResults],
    most: int | None = None,
    *,
    is_brief: bool = False,
) -> Table:
    """A brief one has no evidence, and says beside a cause if it is provisional or corrected."""
    rows = [
        {
            "id": failure.id,
            "incident": failure,
            "range": failure.episode.frames,
            "cost": cost,
            "failure": failure.episode.failure,
            "cause": failure.describe_cause() if is_brief else failure.cause,
            "provisional": tr("yes") if failure.is_provisional else None,
            "corrected_from": failure.corrected_from,
            "tracker": failure.run.tracker.name,
            "sequence": failure.run.sequence.name,
            "frames": describe_frames(failure.episode.frames),
            "evidence": failure.diagnosis.describe(),
            "protocol": review.label,
        }
        for cost, failure in review.failures(trackers)[:most]
    ]
    columns = [
        Column(
            "cost",
            tr("Cost"),
            ".2f",
            -1,
            tr("The points that it takes from the tracker's SA on the set"),
        ),
        Column("failure", tr_in("kind", "Failure"), translated=True),
        Column("cause", tr("Likely cause"), translated=not is_brief),
        SEQUENCE,
        FRAMES,
        TRACKER,
    ]
    details = [
        Column("evidence", tr("Evidence")),
        PROTOCOL,
        Column("provisional", tr("Provisional")),
        Column("corrected_from", tr("Corrected from"), translated=True),
    ]
    return Table(tr("Failures"), columns if is_brief else columns + details, rows)


def cause_table(review: Review) -> Table:
    """The points of SA that each tracker loses to each cause. The costliest cause comes first."""
    losses = {x.name: lost for x in review.runs if (lost := review.sa_lost(x))}
    rows = [
        {"tracker": name, **lost["causes"], **lost, "protocol": review.label}
        for name, lost in losses.items()
    ]
    totals = {cause: sum(row.get(cause, 0) for row in rows) for cause in Cause}
    causes = sorted(filter(totals.get, Cause), key=totals.__getitem__, reverse=True)
    columns = [
        TRACKER,
        *(Column(x.value, x.heading, ".2f", hint=tr("The points of SA lost")) for x in causes),
        Column(
            "other_frames",
            tr("Other frames"),
            ".2f",
            hint=tr("Lost outside failures, to loose boxes"),
        ),
        Column("total", tr("Total"), ".2f", hint=tr("100 less the SA")),
        Column(
            "provisional", tr("Of it provisional"), ".2f", hint=tr("Where no frames have been read")
        ),
        PROTOCOL,
    ]
    return Table(tr("SA lost"), columns, [dict.fromkeys(causes, 0.0) | x for x in rows if causes])


def cause_charts(review: Review) -> list[Chart]:
    """A bar for each tracker, made of the SA that it loses to each cause. It needs failures."""
    rows = cause_table(review).rows
    parts = {tr(cause.value): [row.get(cause, 0) for row in rows] for cause in Cause}
    if not rows:
        return []
    provisional = sum(row["provisional"] for row in rows) / sum(map(sum, parts.values()))
    text = tr("Points of SA ({protocol})")
    if provisional:
        text = tr("Points of SA ({protocol}), {share:.0%} provisional")
    x_label = text.format(protocol=review.label, share=provisional)
    names = [row["tracker"] for row in rows]
    return [stacked_bars(tr("SA lost to each cause"), x_label, names, parts, name="causes")]


def suspect_table(
    review: Review, most: int | None = None, *, with_dismissed: bool = False
) -> Table:
    """Those that most trackers confirm come first, and then the longest."""
    found = (review.suspects(x, with_dismissed=with_dismissed) for x in review.truth.sequences)
    suspects = chain.from_iterable(found)
    rows: list[Figures] = [
        {
            "id": each.id,
            "incident": each,
            "range": each.frames,
            "sequence": each.sequence.name,
            "frames": describe_frames(each.frames),
            "reason": each.reason,
            "trackers": ", ".join(each.confirmed_by),
            "dismissed": tr("yes") if each.is_dismissed else None,
        }
        for each in sorted(suspects, key=lambda x: (-len(x.confirmed_by), -len(x.frames)))[:most]
    ]
    columns = [
        SEQUENCE,
        FRAMES,
        Column("reason", tr("Reason"), translated=True),
        Column("trackers", tr("Confirmed by")),
    ]
    columns += [Column("dismissed", tr("Dismissed"))] if with_dismissed else []
    return Table(tr("Suspect labels"), columns, rows)


def correction_table(review: Review, measures: list[Column]) -> Table:
    """The scores on the original labels, and with the corrections if there are any."""
    rows = []
    for tracker, original in review.on_original_labels.items():
        rows.append(
            {"tracker": tracker.name, "protocol": review.rules.protocol}
            | {f"{key}_original": value for key, value in original.items()}
            | review.figures(tracker)
        )
    titles = {"_original": tr("{measure} original"), "": tr("{measure} corrected")}
    columns = [
        Column(x.key + suffix, title.format(measure=x.title), x.style)
        for x in [*measures, SEQUENCES]
        for suffix, title in titles.items()
    ]
    return Table(tr("Corrections"), [TRACKER, *columns, PROTOCOL], rows)
