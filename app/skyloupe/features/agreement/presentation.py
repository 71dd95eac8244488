"""Agreement as the tables and charts that the window, the terminal and the report share."""

from collections.abc import Mapping, Sequence

from skyloupe.core import colours
from skyloupe.core.translation import tr
from skyloupe.core.wording import counted
from skyloupe.features.agreement.results import Agreement, ComparedImage
from skyloupe.features.comparison.rows import attribute_names
from skyloupe.formats.tables import Column, Table
from skyloupe.reports.chart import Chart, Series, size_chart
from skyloupe.reports.results import Figures

_MEASURES = (
    Column("iou", "IoU", ".3f", 1, "Of each annotator's union"),
    Column("shift_iou", "1 px shift", ".3f", 0, "The IoU that a 1 px shift alone would give"),
    Column("outline_iou", "Outline IoU", ".3f", 1, "Of the people whom both marked"),
    Column("dice", "Dice", ".3f", 1),
    Column("boundary_f", "Boundary F", ".3f", 1, "How much of each outline is near the other"),
)
_INTERVAL = "The 95% bootstrap interval of the mean IoU"
_MEANS = [Column(f"mean_{x.key}", x.title, x.style, x.better, x.hint) for x in _MEASURES]
_SET_COLUMNS = (
    _MEANS[0],
    Column("iou_low", "95% from", ".3f", hint=_INTERVAL),
    Column("iou_high", "95% to", ".3f", hint=_INTERVAL),
    *_MEANS[1:],
    Column("images", "Images", ","),
    Column("both_empty", "Both empty", ",", hint="Images counted apart"),
)
_COUNT_COLUMNS = (
    Column("matched", "Both marked", ",", hint="People"),
    Column("only_first", "Only first", ",", hint="People whom the second missed"),
    Column("only_second", "Only second", ",", hint="People whom the first missed"),
)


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


def _describe(figures: Figures) -> str:
    if figures["mean_iou"] is None:
        return "There is no mean IoU: no image with a target is finished by two annotators."
    interval = ""
    if figures["iou_low"] is not None:
        interval = " (95% interval {iou_low:.3f} to {iou_high:.3f})".format(**figures)
    return (
        f"Mean IoU {figures['mean_iou']:.3f}{interval} on {counted(figures['images'], 'image')}. "
        f"A 1 px shift alone would give {figures['mean_shift_iou']:.3f}."
    )


def remarks(result: Agreement) -> list[str]:
    lines = [headline(result)]
    if missed := sum(image.missed for image in result.images):
        people = sum(image.people for image in result.images)
        lines.append(f"People missed by at least one annotator: {missed:,} of {people:,}.")
    if empty := result.overall["both_empty"]:
        lines.append(f"Left empty by all, and counted apart: {counted(empty, 'image')}.")
    return lines


def tables(result: Agreement) -> list[Table]:
    matrix = [_matrix_table(result)] if len(result.layers) > 2 else []
    return [_pair_table(result), *matrix, *_breakdown_tables(result)]


def _pair_table(result: Agreement) -> Table:
    rows = [
        {"first": first.name, "second": second.name, **figures}
        for (first, second), figures in result.by_pair.items()
    ]
    if len(rows) > 1:
        counts = dict.fromkeys(column.key for column in _COUNT_COLUMNS)
        rows.append({"first": "All pairs", **result.overall, **counts})
    names = Column("first", "First"), Column("second", "Second")
    return Table("Pairs", [*names, *_SET_COLUMNS, *_COUNT_COLUMNS], rows)


def _matrix_table(result: Agreement) -> Table:
    rows = {layer: {"annotator": layer.name} for layer in result.layers}
    for pair, figures in result.by_pair.items():
        for one, other in (pair, pair[::-1]):
            rows[one][f"with {other.name}"] = figures["mean_iou"]
    columns = (Column(f"with {layer.name}", layer.name, ".3f") for layer in result.layers)
    return Table("Matrix", [Column("annotator", "Mean IoU"), *columns], list(rows.values()))


def _breakdown_tables(result: Agreement) -> list[Table]:
    return [
        Table(
            f"By {name}",
            [Column("group", name.capitalize()), *_SET_COLUMNS],
            [{"group": value, **x} for value, x in groups.items() if x["images"] + x["both_empty"]],
        )
        for name, groups in result.by_group.items()
    ]


def image_table(
    result: Agreement, review_statuses: Mapping[ComparedImage, str] | None = None
) -> Table:
    """The worst first. With several pairs, each has a column of its own."""
    pairs = {f"iou:{a.name}:{b.name}": (a, b) for a, b in result.by_pair if len(result.by_pair) > 1}
    attributes = attribute_names(image.row for image in result.images)
    columns = [
        Column("image", "Image"),
        _MEASURES[0],
        Column("missed", "Missed", ",", -1, "People whom at least one annotator left out"),
        *([] if review_statuses is None else [Column("verdict", "Verdict")]),
        *_MEASURES[1:],
        *(Column(key, f"IoU {a.name} – {b.name}", ".3f", 1) for key, (a, b) in pairs.items()),
        Column("size", "Size"),
        *(Column(f"attribute:{name}", name) for name in attributes),
        Column("problem", "Problem"),
    ]
    rows = [
        result.item(image)
        | {"verdict": (review_statuses or {}).get(image)}
        | {key: image.pairs.get(pair, {}).get("iou") for key, pair in pairs.items()}
        | {f"attribute:{name}": value for name, value in image.row.attributes.items()}
        for image in worst_first(result.images)
    ]
    return Table("Images", columns, rows)


def worst_first(images: Sequence[ComparedImage]) -> list[ComparedImage]:
    def sort_key(image: ComparedImage) -> tuple[bool, float]:
        iou = image.mean("iou")
        return not image.pairs, 2 if iou is None else iou

    return sorted(images, key=sort_key)


def charts(result: Agreement) -> list[Chart]:
    images = [image for image in result.images if image.share]
    shares, names = [100 * image.share for image in images], [image.row.name for image in images]
    series = [
        Series(title, colour, shares, [image.mean(key) or 0 for image in images], names)
        for title, colour, key in (
            ("A 1 px shift alone", colours.BASELINE, "shift_iou"),
            ("Annotators", colours.series_colour(1), "iou"),
        )
    ]
    return [size_chart("IoU", series)]
