"""A review as the tables and charts that the window, the terminal and the report share."""

from skyloupe.core.track import describe_frames
from skyloupe.core.translation import tr
from skyloupe.core.wording import counted
from skyloupe.features.tracking.review import Review
from skyloupe.features.tracking.trackers import TrackerResults
from skyloupe.formats.layouts.sequences.benchmarks import ANTI_UAV
from skyloupe.formats.tables import Column, Table
from skyloupe.metrics.tracks import Protocol, score_track
from skyloupe.project.sequences.sequence import Sequence
from skyloupe.reports.results import Figures

_MEASURES = {
    "auc": Column("auc", "AUC", ".2f", 1, "The area under the success curve"),
    "p": Column("p", "P", ".2f", 1, "The share of frames within 20 px"),
    "pnorm": Column("pnorm", "PNorm", ".2f", 1, "Precision relative to the target's size"),
    "sa": Column("sa", "SA", ".2f", 1, "State accuracy: IoU, or 1 for rightly saying absent"),
    "acc": Column("acc", "Acc", ".2f", 1, "SA, less the challenge's penalty for misses"),
}
_DEFINED = {
    Protocol.FOCUSTRACK: ("auc", "p", "pnorm", "sa"),
    Protocol.ANTIUAV410: ("auc", "p", "sa"),
    Protocol.CHALLENGE: ("acc", "sa"),
    Protocol.CARD: ("auc", "p", "pnorm", "sa"),
}
TRACKER, SEQUENCE = Column("tracker", "Tracker"), Column("sequence", "Sequence")
PROTOCOL, FRAMES = Column("protocol", "Protocol"), Column("frames", "Frames")


def measures(review: Review) -> list[Column]:
    """The first is the one that ranks."""
    return measures_of(review.rules.protocol)


def measures_of(protocol: Protocol) -> list[Column]:
    return [_MEASURES[key] for key in _DEFINED[protocol]]


def headline(review: Review) -> str:
    layouts = review.truth.layouts
    has_cameras = not layouts or ANTI_UAV in layouts
    noun = f"{review.truth.channel} sequence" if has_cameras else "sequence"
    laid_out = f", laid out as {' and '.join(layouts)}" if layouts else ""
    return f"Protocol {review.label}, on {counted(len(review.truth.sequences), noun)}{laid_out}."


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
        figures = [f"{first.title} {first.text(so_far.figures)} up to frame {len(seen.truth):,}"]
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
            "suspect_labels": "; ".join(
                f"{describe_frames(x.frames)} {x.reason}" for x in review.suspects(run.sequence)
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
        *([*measures(review), Column("episodes", "Failures", ",", -1)] if runs else []),
        Column("frames", "Frames", ","),
        Column("attributes", "Attributes"),
        PROTOCOL,
        Column("problem", "Problem"),
        Column("suspect_labels", "Suspect labels"),
    ]
    return Table("Sequences", columns, [row | {"id": row["sequence"]} for row in rows])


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
    return Table("Flags", [SEQUENCE, Column("frame", "Frame", "d"), Column("note", "Note")], rows)


def ranked(review: Review) -> list[TrackerResults]:
    key = measures(review)[0].key

    def sort_key(tracker: TrackerResults) -> tuple[int, float]:
        figures = review.figures(tracker)  # skipping hard sequences must not win
        return figures["sequences"], figures[key] or 0

    return sorted(review.runs, key=sort_key, reverse=True)
