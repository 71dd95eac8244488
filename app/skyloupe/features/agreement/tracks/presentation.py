"""The agreement of tracks as text, tables and an HTML report."""

from pathlib import Path

from skyloupe.core.translation import tr, tr_in, tr_later, tr_later_in
from skyloupe.features.agreement.tracks.results import TrackAgreement
from skyloupe.formats.tables import Column, Table
from skyloupe.metrics.detection import MATCH_IOU
from skyloupe.reports.html import Report, render

_IOU = tr_later("Over the frames that either track has, with 0 where only one has the target")
_OUTLINE = tr_later("Over the frames on which both mark the same target")
_FIGURES = (
    Column("mean_iou", "IoU", ".3f", 1, _IOU),
    Column("mean_outline_iou", tr_later("Outline IoU"), ".3f", 1, _OUTLINE),
    Column(
        "idf1", "IDF1", ".3f", 1, tr_later("The share of instances that the matched track has too")
    ),
    Column(
        "id_switches",
        tr_later("ID switches"),
        ",",
        -1,
        tr_later("How often a track changes its partner"),
    ),
    Column("frames", tr_later("Frames"), ",", hint=tr_later("That both have looked at")),
    Column("matched", tr_later("Both marked"), ",", hint=tr_later_in("of targets", "Tracks")),
)
_MISSED = (
    Column(
        "only_first",
        tr_later("Only first"),
        ",",
        hint=tr_later("Tracks that match none of the second's"),
    ),
    Column(
        "only_second",
        tr_later("Only second"),
        ",",
        hint=tr_later("Tracks that match none of the first's"),
    ),
)
_NAMES = (
    Column("first", tr_later_in("annotator", "First")),
    Column("second", tr_later_in("annotator", "Second")),
)
_METHOD = (
    "Only the frames that both annotators have looked at are compared. Frames on which both still "
    "show the video's label file are left out.",
    f"Two instances mark the same target if their boxes have an IoU of {MATCH_IOU}. Tracks are "
    "matched one to one, so that this holds on as many frames as possible. Their ids play no part.",
    "IoU compares masks where both have one, and boxes elsewhere. Every frame of every track has "
    "the same weight. A frame that only one of the tracks has, or an unmatched track, counts as 0.",
    "IDF1 is the share of both annotators' instances on which matched tracks mark the same target.",
    "An ID switch is counted where a track goes on with another track of the other annotator. "
    "A broken track gives one, and two swapped tracks give two.",
)


def remarks(result: TrackAgreement) -> list[str]:
    figures = result.summary()
    if figures["mean_iou"] is None:
        lines = [tr("There is no mean IoU: no frame that both have annotated has a target.")]
    else:
        text = tr(
            "Mean IoU {mean_iou:.3f}, IDF1 {idf1:.3f}. Tracks: {matched:,} matched, {alone:,} "
            "marked by one annotator alone. ID switches: {id_switches:,}."
        )
        lines = [text.format(alone=figures["only_first"] + figures["only_second"], **figures)]
    counts = {
        "class_differs": tr("Matched tracks with different classes: {count:,}."),
        "frames_of_one": tr("Frames left out, since only one has looked at them: {count:,}."),
        "frames_untouched": tr("Frames left out, since neither changed the labels: {count:,}."),
    }
    return lines + [text.format(count=figures[key]) for key, text in counts.items() if figures[key]]


def tables(result: TrackAgreement) -> list[Table]:
    summary = result.summary()
    annotators = [{"annotator": name, **x} for name, x in summary["by_annotator"].items()]
    videos = [{"video": name, **x} for name, x in summary["by"]["video"].items()]
    own = (
        Column("only_annotator", tr("Marked alone"), ",", hint=tr("Tracks that the other lacks")),
        Column(
            "only_others",
            tr_in("by an annotator", "Missed"),
            ",",
            hint=tr("Tracks that only the other has"),
        ),
    )
    return [
        Table(tr("Pairs"), [*_NAMES, *_FIGURES, *_MISSED], summary["pairs"]),
        Table(
            tr("By annotator"), [Column("annotator", tr("Annotator")), *_FIGURES, *own], annotators
        ),
        Table(tr("By video"), [Column("video", tr("Video")), *_FIGURES, *_MISSED], videos),
    ]


def track_table(result: TrackAgreement) -> Table:
    """A row for each of `result.tracks()`, whose index is the row's `id`."""
    columns = (
        Column("video", tr("Video")),
        _NAMES[0],
        Column("first_track", tr_in("noun", "Track"), "d"),
        _NAMES[1],
        Column("second_track", tr_in("noun", "Track"), "d"),
        Column("iou", "IoU", ".3f", 1, _IOU),
        Column("outline_iou", tr("Outline IoU"), ".3f", 1, _OUTLINE),
        Column("frames", tr("Frames"), ",", hint=tr("That either track has")),
        Column(
            "agreed_frames",
            tr("Frames agreed"),
            ",",
            hint=tr("With the same target in both tracks"),
        ),
        Column(
            "id_switches", tr("ID switches"), ",", -1, tr("Frames where either changes its partner")
        ),
        Column(
            "worst_frame", tr("Worst frame"), "d", hint=tr("The first switch, or the lowest IoU")
        ),
    )
    rows = [
        item | {"id": str(index), "id_switches": len(item["switch_frames"])}
        for index, item in enumerate(result.items())
    ]
    return Table(tr_in("of targets", "Tracks"), columns, rows)


def html_report(result: TrackAgreement) -> str:
    sources = [each.annotator or each.videos.path for each in result.passes]
    stores = [each.videos.store.folder for each in result.passes if each.annotator]
    project: list[str | Path] = ["--project", stores[0]] if stores else []
    report = Report(
        title=f"Agreement of tracks: {', '.join(each.name for each in result.passes)}",
        findings=remarks(result),
        tables=tables(result),
        method=_METHOD,
        details=track_table(result),
        arguments=["agree", *sources, *project, "--tracks"],
    )
    return render(report, result)
