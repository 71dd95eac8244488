"""A review as the tables and charts that the window, the terminal and the report share."""

from skyloupe.core.track import describe_frames
from skyloupe.core.translation import join_text, tr, tr_in, tr_later, tr_later_in, tr_n
from skyloupe.core.wording import joined_by_and
from skyloupe.features.tracking.review import Review
from skyloupe.features.tracking.suspects import Suspect
from skyloupe.features.tracking.trackers import TrackerResults
from skyloupe.formats.layouts.sequences.benchmarks import ANTI_UAV
from skyloupe.formats.layouts.sequences.recording import Channel
from skyloupe.formats.tables import Column, Table
from skyloupe.metrics.tracks import Protocol, score_track
from skyloupe.project.sequences.sequence import Sequence
from skyloupe.reports.results import Figures

_MEASURES = {
    "auc": Column("auc", "AUC", ".2f", 1, tr_later("The area under the success curve")),
    "p": Column("p", "P", ".2f", 1, tr_later("The share of frames within 20 px")),
    "pnorm": Column(
        "pnorm", "PNorm", ".2f", 1, tr_later("Precision relative to the target's size")
    ),
    "sa": Column(
        "sa", "SA", ".2f", 1, tr_later("State accuracy: IoU, or 1 for rightly saying absent")
    ),
    "acc": Column("acc", "Acc", ".2f", 1, tr_later("SA, less the challenge's penalty for misses")),
}
_DEFINED = {
    Protocol.FOCUSTRACK: ("auc", "p", "pnorm", "sa"),
    Protocol.ANTIUAV410: ("auc", "p", "sa"),
    Protocol.CHALLENGE: ("acc", "sa"),
    Protocol.CARD: ("auc", "p", "pnorm", "sa"),
}
TRACKER = Column("tracker", tr_later("Tracker"))
SEQUENCE = Column("sequence", tr_later("Sequence"))
PROTOCOL = Column("protocol", tr_later("Protocol"))
FRAMES = Column("frames", tr_later_in("range", "Frames"))
SEQUENCES = Column("sequences", tr_later_in("count", "Sequences"), ",")


def measures(review: Review) -> list[Column]:
    """The first is the one that ranks."""
    return measures_of(review.rules.protocol)


def measures_of(protocol: Protocol) -> list[Column]:
    return [_MEASURES[key] for key in _DEFINED[protocol]]


def headline(review: Review) -> str:
    layouts, count = review.truth.layouts, len(review.truth.sequences)
    if layouts and ANTI_UAV not in layouts:  # the others have only one camera
        sequences = tr_n("{count:,} sequence", "{count:,} sequences", count)
    elif review.truth.channel is Channel.THERMAL:
        sequences = tr_n("{count:,} thermal sequence", "{count:,} thermal sequences", count)
    else:
        sequences = tr_n("{count:,} visible sequence", "{count:,} visible sequences", count)
    text = tr("Protocol {protocol}, on {sequences}.")
    if layouts:
        text = tr("Protocol {protocol}, on {sequences}, laid out as {layouts}.")
    return text.format(
        protocol=review.label,
        sequences=sequences.format(count=count),
        layouts=joined_by_and(layouts),
    )


def listed_name(review: Review, tracker: TrackerResults) -> str:
    marks = {tr("stale"): tracker in review.stale, tr("trained on it"): tracker.trained}
    return tracker.name + "".join(f" ({mark})" for mark, holds in marks.items() if holds)


def describe_run(review: Review, sequence: Sequence, tracker: TrackerResults | None) -> str:
    """The sequence, and the tracker's scores on it."""
    run, figures = review.runs[tracker][sequence] if tracker else None, []
    if run and run.score:
        figures = [f"{x.title} {x.text(run.score.figures)}" for x in measures(review)]
    elif run and run.path is None and (seen := run.compared()) and seen.truth.known.any():
        so_far, first = score_track(seen, review.rules.protocol, seen.truth), measures(review)[0]
        score = f"{first.title} {first.text(so_far.figures)}"
        figures = [tr("{score} up to frame {frame:,}").format(score=score, frame=len(seen.truth))]
    return (
        f"{sequence.name}{f', {tracker.name}' if tracker else ''}    {'  '.join(figures)}".strip()
    )


def sequence_table(review: Review, tracker: TrackerResults | None = None) -> Table:
    """One tracker's sequences, worst first, or those of all trackers by name."""
    runs = [
        run
        for each in ([tracker] if tracker else review.runs)
        for run in review.runs[each].values()
    ]
    rows: list[Figures] = [
        review.item(run, episodes=False)
        | {
            "protocol": review.label,
            "episodes": len(run.failures),
            "attributes": " ".join(sorted(run.sequence.attributes)),
            "suspect_labels": join_text(
                "; ", map(_frames_and_reason, review.suspects(run.sequence))
            ),
        }
        for run in runs
    ]
    if not runs:
        rows = [
            {"sequence": x.name, "frames": x.labels and len(x.labels.track)}
            for x in review.truth.sequences
        ]
    elif tracker:
        key = measures(review)[0].key
        rows.sort(key=lambda row: 101 if row[key] is None else row[key])
    columns = [
        SEQUENCE,
        *([] if tracker or not runs else [TRACKER]),
        *(
            [*measures(review), Column("episodes", tr_in("count", "Failures"), ",", -1)]
            if runs
            else []
        ),
        Column("frames", tr_in("count", "Frames"), ","),
        Column("attributes", tr("Attributes")),
        PROTOCOL,
        Column("problem", tr("Problem")),
        Column("suspect_labels", tr("Suspect labels")),
    ]
    return Table(tr("Sequences"), columns, [row | {"id": row["sequence"]} for row in rows])


def _frames_and_reason(suspect: Suspect) -> str:
    return join_text(" ", [describe_frames(suspect.frames), tr(suspect.reason)])


def flag_table(review: Review) -> Table:
    rows = [
        {
            "id": f"{sequence.name}\n{frame}",
            "sequence": sequence.name,
            "frame": frame + 1,
            "note": note,
            "range": range(frame, frame + 1),
        }
        for sequence in review.truth.sequences
        for frame, note in sorted(review.truth.document(sequence).video.notes.items())
    ]
    columns = [SEQUENCE, Column("frame", tr("Frame"), "d"), Column("note", tr("Note"))]
    return Table(tr("Flags"), columns, rows)


def ranked(review: Review) -> list[TrackerResults]:
    key = measures(review)[0].key

    def sort_key(tracker: TrackerResults) -> tuple[int, float]:
        figures = review.figures(tracker)  # skipping hard sequences must not win
        return figures["sequences"], figures[key] or 0

    return sorted(review.runs, key=sort_key, reverse=True)
