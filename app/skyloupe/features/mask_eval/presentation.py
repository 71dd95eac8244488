"""Mask scores as text, tables, charts and an HTML report."""

from collections.abc import Iterator, Sequence

from skyloupe.core.mask import Mask
from skyloupe.core.pieces import JOINING_RULE
from skyloupe.core.places import with_place
from skyloupe.core.translation import join_text, tr, tr_later, tr_n
from skyloupe.core.wording import joined
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.names import name_arguments
from skyloupe.features.comparison.opening import command_arguments
from skyloupe.features.comparison.rendering import close_up, colour_errors
from skyloupe.features.comparison.rows import images_table
from skyloupe.features.mask_eval.columns import FOUND, IOU, MEASURES, MISSED, defined
from skyloupe.features.mask_eval.images import GOOD_E, GOOD_MAE, THRESHOLD, ScoredImage
from skyloupe.features.mask_eval.inspection import inspect
from skyloupe.features.mask_eval.live import describe_training
from skyloupe.features.mask_eval.plots import all_charts
from skyloupe.features.mask_eval.results import MaskScores
from skyloupe.features.mask_eval.tables import tables
from skyloupe.formats.tables import Column, Table
from skyloupe.metrics.detection import MATCH_IOU, SIZE_RULE
from skyloupe.project.project import Project
from skyloupe.reports.html import Crop, Report, Section, render

_FLAG_HINT = tr_later(
    "Nobody was found, yet MAE is at most {good_mae} or E at least {good_e}"
).format(good_mae=GOOD_MAE, good_e=GOOD_E)
_IMAGE_COLUMNS = (
    FOUND,
    MISSED,
    Column(
        "false_alarms",
        tr_later("False alarms"),
        ",",
        -1,
        tr_later("Parts of the map that match nobody"),
    ),
    Column("flag", tr_later("Misleading"), hint=_FLAG_HINT),
    Column(
        "size",
        tr_later("Size"),
        translated=True,
        hint=tr_later("Of the largest target: tiny under 0.1%, small under 0.5%"),
    ),
)

_CLOSE_UPS = 6  # in a report, for each model


def image_table(result: MaskScores, model: Layer | None = None) -> Table:
    """One model's images, worst first, or those of all models in the order of their names."""
    others = (column for column in MEASURES if column is not IOU)
    columns = defined(result, [IOU, *_IMAGE_COLUMNS, *others])
    if any(image.trained for image in result.images):
        columns.append(Column("trained_on", tr("Trained on")))
    if model is None:
        dataset = [Column("dataset", tr("Dataset"))] if result.datasets else []
        return images_table([Column("model", tr("Model")), *dataset, *columns], result.items())
    return images_table(columns, [result.item(x, model) for x in _worst_first(result, model)])


def _worst_first(result: MaskScores, model: Layer) -> list[ScoredImage]:
    def sort_key(image: ScoredImage) -> tuple[float, int, int]:
        if (score := image.scores.get(model)) is None:
            return 2, 0, 0
        iou = score.measures.get("iou")
        return 1 if iou is None else iou, score.found - score.people, -score.false_alarms

    return sorted(result.images, key=sort_key)


def remarks(result: MaskScores, model: Layer | None = None) -> list[str]:
    """Sentences that go with the model table, about one model or about each by name."""
    if model is None:
        return [with_place(x.name, join_text(" ", remarks(result, x))) for x in result.models]
    figures = result.overall[model]
    training = describe_training(result.images, model)
    if not (figures["images"] or figures["empty_truths"]):
        return [tr("No image could be scored."), *training]
    text = tr_n(
        "Found {found:,} of {people:,} people, with {false_alarms:,} false alarm.",
        "Found {found:,} of {people:,} people, with {false_alarms:,} false alarms.",
        figures["false_alarms"],
    )
    lines = [text.format(**figures)]
    if flagged := figures["flagged"]:
        text = tr_n(
            "On {count:,} image, MAE or E looks good although nobody was found.",
            "On {count:,} images, MAE or E looks good although nobody was found.",
            flagged,
        )
        lines.append(text.format(count=flagged))
    if empty := figures["empty_truths"]:
        text = tr_n(
            "{count:,} image has an empty truth, and {alarms:,} of those false alarms.",
            "{count:,} images have an empty truth, and {alarms:,} of those false alarms.",
            empty,
        )
        lines.append(text.format(count=empty, alarms=figures["false_alarms_on_empty"]))
    if lacking := [name for name, part in result.datasets.items() if part.lacks(model)]:
        lines.append(tr("It has no maps for {datasets}.").format(datasets=joined(lacking)))
    return lines + training


def count_false_alarms(count: int) -> str:
    return tr_n("{count:,} false alarm", "{count:,} false alarms", count).format(count=count)


def html_report(
    result: MaskScores,
    project: Project | None,
    versus: Section | None,
    columns: Sequence[Column] = (),
) -> str:
    options = result.options
    inputs = command_arguments([*result.models, result.truth], project)
    flags = ["--tolerance", str(options.tolerance), *(["--resize"] if options.resize else [])]
    flags += [f"--columns={','.join(column.key for column in columns)}"] if columns else []
    flags += name_arguments((model.old_name, model.name) for model in result.models)
    report = Report(
        title=f"Masks scored against {result.truth.name}",
        findings=remarks(result),
        tables=tables(result, columns),
        charts=all_charts(result, columns),
        galleries={f"Worst for {x.name}": list(_close_ups(result, x)) for x in result.models},
        sections=[versus] if versus else [],
        method=describe_method(options.tolerance),
        details=image_table(result),
        arguments=["score", "masks", *inputs, *flags, *options.subset.arguments()],
    )
    return render(report, result)


def _close_ups(result: MaskScores, model: Layer) -> Iterator[Crop]:
    for image in _worst_first(result, model)[:_CLOSE_UPS]:
        if model not in image.scores:
            continue
        preview, iou = inspect(result, image), image.scores[model].measures.get("iou")
        for kind, box in preview.matches[model][:1]:
            caption = f"{image.row.name}: {kind}"
            caption += "" if iou is None else f", image IoU {iou:.3f}"
            marked = Mask(preview.predictions[model].values > THRESHOLD) - preview.truth.ignored
            parts = colour_errors(marked, preview.truth.covered)
            yield close_up(caption, preview.display, box, parts)


def describe_method(tolerance: int) -> list[str]:
    return [
        "S, E, F and MAE follow PySODMetrics: each map is first stretched to the range 0 to 1. "
        "F has β² = 0.3, and weighted F has β² = 1.",
        "A set's figure is the mean over its images. For the mean and max variants, the curves "
        "over 256 thresholds are averaged first. Images with an empty truth count only for "
        "false alarms.",
        "IoU, Dice, boundary F and the counts use the unstretched map above 0.5. Boundary F has a "
        f"tolerance of {tolerance} px.",
        "A person is found when an object in the map matches them one to one at a box IoU of "
        f"{MATCH_IOU} or more. An unmatched object is a false alarm. {JOINING_RULE}",
        "Boxes give only the counts. The pixels in a truth's regions to ignore count in no "
        "measure, and an object that lies mostly in them is no false alarm.",
        SIZE_RULE,
        f"A score looks good on a miss if nobody was found, yet MAE is at most {GOOD_MAE}, or mean "
        f"or adaptive E is at least {GOOD_E}.",
    ]
