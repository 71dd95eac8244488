"""The HTML report on predictions."""

from pathlib import Path

from skyloupe.core.mask import Mask
from skyloupe.core.pieces import JOINING_RULE
from skyloupe.features.comparison.colouring import colour_errors
from skyloupe.features.comparison.crops import crop_of
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.opening import command_arguments
from skyloupe.features.mask_eval import presentation
from skyloupe.features.mask_eval.images import GOOD_E, GOOD_MAE, THRESHOLD
from skyloupe.features.mask_eval.inspection import inspect
from skyloupe.features.mask_eval.results import MaskScores
from skyloupe.metrics.detection import MATCH_IOU
from skyloupe.project.project import Project
from skyloupe.reports.html import Crop, Report, render

_WORST = 6  # for each model


def scores_report(result: MaskScores, project: Project | None) -> str:
    options = result.options
    arguments: list[str | Path] = [
        "score",
        "masks",
        *command_arguments([*result.models, result.truth], project),
    ]
    arguments += ["--tolerance", str(options.tolerance), *(["--resize"] if options.resize else [])]
    report = Report(
        title=f"Masks scored against {result.truth.name}",
        findings=presentation.remarks(result),
        tables=[presentation.model_table(result), *presentation.breakdown_tables(result)],
        charts=presentation.charts(result),
        galleries={f"Worst for {model.name}": _crops(result, model) for model in result.models},
        method=_method(options.tolerance),
        details=presentation.image_table(result),
        arguments=arguments,
    )
    return render(report, result)


def _crops(result: MaskScores, model: Layer) -> list[Crop]:
    crops = []
    for image in presentation.worst_first(result, model)[:_WORST]:
        if model in image.scores and (places := (seen := inspect(result, image)).places[model]):
            (kind, focus), iou = places[0], image.scores[model].measures.get("iou")
            caption = f"{image.row.name}: {kind}" + (
                "" if iou is None else f", image IoU {iou:.3f}"
            )
            patches = colour_errors(Mask(seen.maps[model] > THRESHOLD), seen.truth.marking.mask)
            crops.append(crop_of(caption, seen.display, focus, patches))
    return crops


def _method(tolerance: int) -> list[str]:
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
        "An image is tiny if its largest target covers under 0.1% of the frame, and small if under "
        "0.5%.",
        f"A score looks good on a miss if nobody was found, yet MAE is at most {GOOD_MAE}, or mean "
        f"or adaptive E is at least {GOOD_E}.",
    ]
