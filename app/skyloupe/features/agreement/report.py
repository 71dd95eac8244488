"""The HTML report on annotators."""

from collections.abc import Iterator

from skyloupe.core.pieces import JOINING_RULE
from skyloupe.core.verdict import VerdictChoice
from skyloupe.core.wording import counted
from skyloupe.features.agreement import presentation
from skyloupe.features.agreement.adjudication import describe_verdict, read_verdicts
from skyloupe.features.agreement.audit import describe_audit
from skyloupe.features.agreement.inspection import inspect
from skyloupe.features.agreement.results import Agreement
from skyloupe.features.comparison.colouring import colour_disagreement
from skyloupe.features.comparison.crops import crop_of
from skyloupe.features.comparison.opening import command_arguments
from skyloupe.formats.tables import Column, Table
from skyloupe.metrics.averages import RESAMPLES
from skyloupe.metrics.detection import MATCH_IOU
from skyloupe.metrics.instances import MATCH_OVERLAP
from skyloupe.project.project import Project
from skyloupe.reports.html import Arguments, Crop, Report, render

_WORST = 9
_VERDICT_COLUMNS = [Column(key, key.capitalize()) for key in ("image", "on", "verdict", "time")]


def agreement_report(result: Agreement, project: Project | None) -> str:
    audit, found = result.audit, read_verdicts(result.current, project)
    findings = [*([describe_audit(audit)] if audit else []), *presentation.remarks(result)]
    authors = {layer.author for layer in result.layers}
    returned = sum(
        any(x.choice is VerdictChoice.SEND_BACK and authors & set(x.annotators) for x in verdicts)
        for _, verdicts in found.values()
    )
    if returned and not audit:
        findings.append(
            f"Sent back by the verifier: {counted(returned, 'image')}. The figures are of the "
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
    by_name = {image.row.name: review_status for image, (review_status, _) in found.items()}
    review_statuses = {x: by_name[x.row.name] for x in result.images if x.row.name in by_name}
    names = ", ".join(layer.name for layer in result.layers)
    report = Report(
        title=f"Audit: {audit.name}" if audit else f"Agreement: {names}",
        findings=findings,
        tables=[*presentation.tables(result), Table("Verdicts", _VERDICT_COLUMNS, log)],
        charts=presentation.charts(result),
        galleries={"The worst cases": list(_crops(result))},
        method=_method(result),
        details=presentation.image_table(result, review_statuses if log else None),
        arguments=[*_arguments(result, project), "--tolerance", str(result.tolerance)],
    )
    return render(report, result)


def _arguments(result: Agreement, project: Project | None) -> Arguments:
    if result.audit and project:
        place = project.store.media, "--project", project.store.folder
        return ["audit", "report", *place, f"--name={result.audit.name}"]
    return ["agree", *command_arguments(result.layers, project), "--seed", str(result.seed)]


def _crops(result: Agreement) -> Iterator[Crop]:
    disputed = [image for image in result.images if image.disputes]
    for image in presentation.worst_first(disputed)[:_WORST]:
        seen = inspect(image, result.layers)
        if not seen.cases:  # changed since it was scored
            continue
        worst = seen.cases[0]
        unmarked = " or ".join(layer.name for layer in worst.missed_by)  # perhaps rightly
        what = f"not marked by {unmarked}" if unmarked else "different outlines"
        caption = f"{image.row.name}: {what}, image IoU {image.mean('iou'):.3f}"
        patches = colour_disagreement(seen.masks, {layer: layer.name for layer in result.layers})
        yield crop_of(caption, seen.display, worst.extent.box, patches)


def _method(result: Agreement) -> list[str]:
    return [
        "IoU, Dice and boundary F compare the union of each annotator's instances. A figure is the "
        "mean over images, and then over pairs of annotators. Images that both left empty are "
        "counted apart, and unfinished images are not scored.",
        f"The interval is the 2.5th to 97.5th percentile of {RESAMPLES:,} resamples of the images, "
        f"with seed {result.seed}.",
        f"Boundary F has a tolerance of {result.tolerance} px.",
        f"Two annotators' instances are one person if they share {MATCH_OVERLAP:.0%} of the "
        f"smaller one or, failing that, their boxes have an IoU of {MATCH_IOU}. {JOINING_RULE}",
        "Outline IoU is the mean over the people whom both marked.",
        "1 px shift is the IoU of each person's mask with itself, moved by one pixel along the "
        "axis where that costs more. It is 0.71 for a box of 6 × 12 px.",
        "An image is tiny if its largest target covers under 0.1% of the frame, and small if under "
        "0.5%.",
    ]
