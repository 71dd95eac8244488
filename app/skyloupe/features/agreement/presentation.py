"""Agreement as text, tables, charts and an HTML report."""

from collections.abc import Iterator, Mapping, Sequence

from skyloupe.core import colours
from skyloupe.core.pieces import JOINING_RULE
from skyloupe.core.translation import tr, tr_in, tr_later, tr_later_in, tr_n
from skyloupe.core.verdict import VerdictChoice
from skyloupe.core.wording import counted
from skyloupe.features.agreement.adjudication import describe_verdict, read_verdicts
from skyloupe.features.agreement.audit import describe_audit
from skyloupe.features.agreement.inspection import inspect
from skyloupe.features.agreement.results import Agreement, ComparedImage
from skyloupe.features.comparison.opening import command_arguments
from skyloupe.features.comparison.rendering import close_up, colour_disagreement
from skyloupe.features.comparison.rows import group_table, images_table
from skyloupe.formats.tables import Column, Table
from skyloupe.metrics.averages import RESAMPLES
from skyloupe.metrics.detection import MATCH_IOU, SIZE_RULE
from skyloupe.metrics.instances import MATCH_OVERLAP
from skyloupe.project.project import Project
from skyloupe.reports.chart import Chart, Series, size_chart
from skyloupe.reports.html import Arguments, Crop, Report, render
from skyloupe.reports.results import Figures

_MEASURES = (
    Column("iou", "IoU", ".3f", 1, tr_later("Of each annotator's union")),
    Column(
        "shift_iou",
        tr_later("1 px shift"),
        ".3f",
        0,
        tr_later("The IoU that a 1 px shift alone would give"),
    ),
    Column(
        "outline_iou", tr_later("Outline IoU"), ".3f", 1, tr_later("Of the people whom both marked")
    ),
    Column("dice", "Dice", ".3f", 1),
    Column(
        "boundary_f",
        tr_later("Boundary F"),
        ".3f",
        1,
        tr_later("How much of each outline is near the other"),
    ),
)
_INTERVAL = tr_later("The 95% bootstrap interval of the mean IoU")
_MEANS = [Column(f"mean_{x.key}", x.title, x.style, x.better, x.hint) for x in _MEASURES]
_SET_COLUMNS = (
    _MEANS[0],
    Column("iou_low", tr_later("95% from"), ".3f", hint=_INTERVAL),
    Column("iou_high", tr_later("95% to"), ".3f", hint=_INTERVAL),
    *_MEANS[1:],
    Column("images", tr_later("Images"), ","),
    Column("both_empty", tr_later("Both empty"), ",", hint=tr_later("Images counted apart")),
)
_COUNT_COLUMNS = (
    Column("matched", tr_later("Both marked"), ",", hint=tr_later_in("in an image", "People")),
    Column(
        "only_first", tr_later("Only first"), ",", hint=tr_later("People whom the second missed")
    ),
    Column(
        "only_second", tr_later("Only second"), ",", hint=tr_later("People whom the first missed")
    ),
)
_CLASS_DIFFERS = Column(
    "class_differs", tr_later("Class differs"), ",", hint=tr_later("People given different classes")
)

_CLOSE_UPS = 9  # in a report
_VERDICT_COLUMNS = [Column(key, key.capitalize()) for key in ("image", "on", "verdict", "time")]


def headline(result: Agreement) -> str:
    if (later := result.reviewed_figures) is None:
        return _describe(result.overall)
    if result.is_reviewed:
        return f"{describe_lost_passes()} {describe_reviewed(later)}"
    blind = tr("Blind, at hand-in: {figures}").format(figures=_describe(result.overall))
    return f"{blind} {describe_reviewed(later)}"


def describe_reviewed(figures: Figures) -> str:
    if figures["mean_iou"] is None:
        return tr("After review, no image with a target is finished by both annotators.")
    text = tr("After review, which is not blind, the mean IoU is {mean_iou:.3f}.")
    return text.format(**figures)


def describe_lost_passes() -> str:
    return tr("There is no blind figure, because the audit's masks were changed after hand-in.")


def describe_interval(figures: Figures) -> str:
    text = tr(" (95% interval {iou_low:.3f} to {iou_high:.3f})")
    return "" if figures["iou_low"] is None else text.format(**figures)


def _describe(figures: Figures) -> str:
    if figures["mean_iou"] is None:
        return tr("There is no mean IoU: no image with a target is finished by two annotators.")
    text = tr_n(
        "Mean IoU {mean_iou:.3f}{interval} on {images:,} image. "
        "A 1 px shift alone would give {mean_shift_iou:.3f}.",
        "Mean IoU {mean_iou:.3f}{interval} on {images:,} images. "
        "A 1 px shift alone would give {mean_shift_iou:.3f}.",
        figures["images"],
    )
    return text.format(interval=describe_interval(figures), **figures)


def remarks(result: Agreement) -> list[str]:
    lines = [headline(result)]
    if missed := sum(image.missed for image in result.images):
        people = sum(image.people for image in result.images)
        text = tr("People missed by at least one annotator: {missed:,} of {people:,}.")
        lines.append(text.format(missed=missed, people=people))
    if differing := sum(image.class_differs or 0 for image in result.images):
        lines.append(tr("People given different classes: {count:,}.").format(count=differing))
    if empty := result.overall["both_empty"]:
        text = tr_n(
            "Left empty by all, and counted apart: {count:,} image.",
            "Left empty by all, and counted apart: {count:,} images.",
            empty,
        )
        lines.append(text.format(count=empty))
    return lines


def tables(result: Agreement) -> list[Table]:
    found = [_pair_table(result), *([_matrix_table(result)] if len(result.layers) > 2 else [])]
    found.append(_annotator_table(result))
    for name, groups in result.by_group.items():
        rows = [{"group": key, **x} for key, x in groups.items() if x["images"] + x["both_empty"]]
        found.append(group_table(name, _SET_COLUMNS, rows))
    return found


def _pair_table(result: Agreement) -> Table:
    rows = [
        {"first": first.name, "second": second.name, **figures}
        for (first, second), figures in result.by_pair.items()
    ]
    if len(rows) > 1:
        counts = dict.fromkeys(column.key for column in (*_COUNT_COLUMNS, _CLASS_DIFFERS))
        rows.append({"first": tr("All pairs"), **result.overall, **counts})
    names = (
        Column("first", tr_in("annotator", "First")),
        Column("second", tr_in("annotator", "Second")),
    )
    return Table(
        tr("Pairs"), [*names, *_SET_COLUMNS, *_COUNT_COLUMNS, *_class_column(result)], rows
    )


def _annotator_table(result: Agreement) -> Table:
    rows = [{"annotator": layer.name, **x} for layer, x in result.by_annotator.items()]
    counts = (
        _COUNT_COLUMNS[0],
        Column("only_annotator", tr("Marked alone"), ",", hint=tr("People whom the other missed")),
        Column(
            "only_others",
            tr_in("by an annotator", "Missed"),
            ",",
            hint=tr("People whom only the other marked"),
        ),
    )
    return Table(
        tr("By annotator"), [Column("annotator", tr("Annotator")), *_SET_COLUMNS, *counts], rows
    )


def _class_column(result: Agreement) -> list[Column]:
    return [_CLASS_DIFFERS] if result.overall["class_differs"] else []


def _matrix_table(result: Agreement) -> Table:
    rows = {layer: {"annotator": layer.name} for layer in result.layers}
    for pair, figures in result.by_pair.items():
        for one, other in (pair, pair[::-1]):
            rows[one][f"with {other.name}"] = figures["mean_iou"]
    columns = (Column(f"with {layer.name}", layer.name, ".3f") for layer in result.layers)
    return Table(tr("Matrix"), [Column("annotator", tr("Mean IoU")), *columns], list(rows.values()))


def image_table(result: Agreement, statuses: Mapping[ComparedImage, str] | None = None) -> Table:
    """A row for each image, the worst first. With several pairs, each has an IoU column."""
    pairs = {f"iou:{a.name}:{b.name}": (a, b) for a, b in result.by_pair if len(result.by_pair) > 1}
    columns = [
        _MEASURES[0],
        Column(
            "missed",
            tr_in("by an annotator", "Missed"),
            ",",
            -1,
            tr("People whom at least one annotator left out"),
        ),
        *_class_column(result),
        *([] if statuses is None else [Column("verdict", tr("Verdict"), translated=True)]),
        *_MEASURES[1:],
        *(Column(key, f"IoU {a.name} – {b.name}", ".3f", 1) for key, (a, b) in pairs.items()),
        Column("size", tr("Size"), translated=True),
        *([Column("flight", tr("Flight"))] if any(x.flight for x in result.images) else []),
    ]
    rows = [
        result.item(image)
        | {"verdict": (statuses or {}).get(image)}
        | {key: image.pairs.get(pair, {}).get("iou") for key, pair in pairs.items()}
        for image in _worst_first(result.images)
    ]
    return images_table(columns, rows)


def _worst_first(images: Sequence[ComparedImage]) -> list[ComparedImage]:
    def sort_key(image: ComparedImage) -> tuple[bool, float, int]:
        iou = image.mean("iou")
        return not image.pairs, 2 if iou is None else iou, -(image.class_differs or 0)

    return sorted(images, key=sort_key)


def charts(result: Agreement) -> list[Chart]:
    images = [image for image in result.images if image.share]
    shares = [100 * (image.share or 0) for image in images]
    names = [image.row.name for image in images]
    series = [
        Series(title, colour, shares, [image.mean(key) or 0 for image in images], names)
        for title, colour, key in (
            (tr("A 1 px shift alone"), colours.BASELINE, "shift_iou"),
            (tr("Annotators"), colours.series_colour(1), "iou"),
        )
    ]
    return [size_chart("IoU", series)]


def html_report(result: Agreement, project: Project | None) -> str:
    audit, found = result.audit, read_verdicts(result.current, project)
    findings = [*([describe_audit(audit)] if audit else []), *remarks(result)]
    authors = {layer.author for layer in result.layers}
    sent_back = sum(
        any(x.choice is VerdictChoice.SEND_BACK and authors & set(x.annotators) for x in verdicts)
        for _, verdicts in found.values()
    )
    if sent_back and not audit:
        findings.append(
            f"Sent back by the verifier: {counted(sent_back, 'image')}. The figures are of the "
            "masks as they are now, so corrections made since are not independent."
        )
    log = [
        {
            "image": image.row.name,
            "on": "the image" if verdict.whole_image else "one person",
            "verdict": describe_verdict(verdict),
            "time": f"{verdict.time:%Y-%m-%d %H:%M %Z}",
        }
        for image, (_, verdicts) in found.items()
        for verdict in verdicts
    ]
    by_name = {image.row.name: status for image, (status, _) in found.items()}
    statuses = {x: by_name[x.row.name] for x in result.images if x.row.name in by_name}
    names = ", ".join(layer.name for layer in result.layers)
    report = Report(
        title=f"Audit: {audit.name}" if audit else f"Agreement: {names}",
        findings=findings,
        tables=[*tables(result), Table("Verdicts", _VERDICT_COLUMNS, log)],
        charts=charts(result),
        galleries={"The worst cases": list(_close_ups(result))},
        method=_method(result),
        details=image_table(result, statuses if log else None),
        arguments=[*_arguments(result, project), "--tolerance", str(result.tolerance)],
    )
    return render(report, result)


def _arguments(result: Agreement, project: Project | None) -> Arguments:
    if result.audit and project:
        place = project.store.media, "--project", project.store.folder
        return ["audit", "report", *place, f"--name={result.audit.name}"]
    return ["agree", *command_arguments(result.layers, project), "--seed", str(result.seed)]


def _close_ups(result: Agreement) -> Iterator[Crop]:
    disputed = [image for image in result.images if image.disputes]
    for image in _worst_first(disputed)[:_CLOSE_UPS]:
        preview = inspect(image, result.layers)
        if not preview.cases:  # changed since it was scored
            continue
        worst = next((case for case in preview.cases if case.disputed), preview.cases[0])
        unmarked = " or ".join(layer.name for layer in worst.missed_by)
        what = "different classes" if worst.class_differs else "different outlines"
        what = f"not marked by {unmarked}" if unmarked else what
        caption = f"{image.row.name}: {what}, image IoU {image.mean('iou'):.3f}"
        parts = colour_disagreement(preview.masks, {layer: layer.name for layer in result.layers})
        yield close_up(caption, preview.display, worst.extent.box, parts)


def _method(result: Agreement) -> list[str]:
    return [
        "IoU, Dice and boundary F compare the union of each annotator's instances. A figure is the "
        "mean over images, and then over pairs of annotators. Images that both left empty are "
        "counted apart, and unfinished images are not scored.",
        "An annotator's figures are the means over the pairs that they are in, and the sums of "
        "those pairs' counts.",
        f"The interval is the 2.5th to 97.5th percentile of {RESAMPLES:,} resamples of the images, "
        f"with seed {result.seed}.",
        f"Boundary F has a tolerance of {result.tolerance} px.",
        f"Two annotators' instances are one person if they share {MATCH_OVERLAP:.0%} of the "
        f"smaller one or, failing that, their boxes have an IoU of {MATCH_IOU}. {JOINING_RULE}",
        "Where one of two annotators gave only boxes, the other's masks count as their boxes too, "
        "and boxes are matched one to one. What either marked as a region to ignore is left out.",
        "Outline IoU is the mean over the people whom both marked.",
        "1 px shift is the IoU of each person's mask with itself, moved by one pixel along the "
        "axis where that costs more. It is 0.71 for a box of 6 × 12 px.",
        SIZE_RULE,
    ]
