"""A dataset's statistics as tables, sentences and a report."""

from skyloupe.core.grouping import grouped
from skyloupe.core.wording import counted
from skyloupe.features.agreement import presentation as agreement
from skyloupe.features.datasets.mask_changes import ChangeKind
from skyloupe.features.datasets.statistics.figures import charts
from skyloupe.features.datasets.statistics.quality import Quality
from skyloupe.features.datasets.statistics.statistics import Statistics
from skyloupe.formats.splits import SPLITS
from skyloupe.formats.tables import Column, Table
from skyloupe.metrics import mistakes
from skyloupe.reports.html import Arguments, Report, render
from skyloupe.reports.results import Figures

METHOD = (
    "The figures are of the images that the team has finished. A verifier's masks stand in where "
    "there are any.",
    "A target's relative area is its pixels over the frame's. It is tiny under 0.1% and small "
    "under 0.5%. Its centre is that of its box.",
    "A blind agreement compares passes as they were before any review, over the whole project. Its "
    "IoU is that of each annotator's masks of an image together, averaged over the images and "
    "then over the pairs of annotators.",
    "A verified mask counts as changed if it differs from the annotator's by any pixel or by its "
    "class. Where there are several passes, the nearest counts.",
)
_SHARE = Column("share", "Share", ".1%")
_CHECKS = (
    f"A speck has at most {mistakes.SPECK_PIXELS} px. Instances are near-identical from an IoU of "
    f"{mistakes.TWIN_IOU}. A size outlier lies 3.5 robust deviations from its class's median log "
    f"area, and at least a factor of {mistakes.OUTLIER_FACTOR}."
)


def remarks(result: Statistics) -> list[str]:
    """The contents, and those figures of quality that were measured."""
    figures = result.quality.verification
    verification = _verification(figures) if figures and figures["verified"] else []
    return [*describe_contents(result.summary()), *verification, *_agreements(result.quality)]


def describe_contents(summary: Figures) -> list[str]:
    images, targets = counted(summary["images"], "image"), counted(summary["targets"], "target")
    if summary["finished"] < summary["images"]:
        images = f"{summary['finished']:,} of {images} finished"
    lines = [f"{images}, with {targets}; {summary['empty']:,} confirmed empty."]
    if summary["targets"]:
        tiny, small = (summary["sizes"][size]["share"] for size in ("tiny", "small"))
        lines.append(
            f"The median target is {summary['median_pixels']:,.0f} px, or "
            f"{100 * summary['median_share']:.2g}% of its frame; {tiny:.0%} are tiny and "
            f"{small:.0%} small."
        )
    return lines


def tables(result: Statistics) -> list[Table]:
    return [*composition(result), _annotator_table(result)]


def check_table(result: Statistics) -> Table:
    rows = [
        {"image": image.item, "problem": each.kind, "evidence": each.evidence}
        for image, found in result.suspected.items()
        for each in found
    ]
    columns = Column("image", "Image"), Column("problem", "Check"), Column("evidence", "Evidence")
    return Table("Checks", columns, rows)


def image_table(result: Statistics) -> Table:
    rows = [
        row
        | {
            "targets": len(row["targets"]),
            "largest_share": max((target["share"] for target in row["targets"]), default=None),
            "checks": "; ".join(row["checks"]),
        }
        for row in result.items()
    ]
    texts = (Column(key, key.capitalize()) for key in ("image", "status", "scene", "split", "size"))
    numbers = (Column(key, key.capitalize(), ",") for key in ("width", "height", "targets"))
    last = Column("checks", "Checks"), Column("problem", "Problem")
    return Table(
        "Images", [*texts, *numbers, Column("largest_share", "Largest", ".3%"), *last], rows
    )


def statistics_report(result: Statistics, arguments: Arguments) -> str:
    report = Report(
        title=f"Dataset card: {result.dataset.source.name}",
        findings=[
            *describe_contents(result.summary()),
            *describe_quality(result),
            *(audit["method"] for audit in result.quality.audits),
        ],
        tables=[*tables(result), check_table(result)],
        charts=charts(result),
        method=[*METHOD, _CHECKS],
        details=image_table(result),
        arguments=arguments,
        places=[result.dataset.media],
    )
    return render(report, result)


def describe_quality(result: Statistics) -> list[str]:
    """The blind agreement and the verification. What was not measured is said to be so."""
    unmeasured = "Blind agreement was not measured: no audit or overlapping share is recorded."
    return [
        *(_agreements(result.quality) or [unmeasured]),
        *_verification(result.quality.verification),
    ]


def _agreements(quality: Quality) -> list[str]:
    lines = []
    for number, audit in enumerate(quality.audits, start=1):
        which = f"audit {number}" if len(quality.audits) > 1 else "an audit"
        later = (
            [agreement.describe_reviewed(audit["after_review"])] if audit["after_review"] else []
        )
        lines.append(" ".join([f"Blind agreement, from {which}.", _audit_agreement(audit), *later]))
    if overlap := quality.overlap:
        lines.append(f"Blind agreement, from overlapping shares. {_overlap_agreement(overlap)}")
    return lines


def _audit_agreement(audit: Figures) -> str:
    if audit["images"] is None:
        return agreement.describe_lost_passes()
    compared, sample = audit["images"] + audit["both_empty"], counted(audit["sample"], "image")
    return f"The second pass covers {compared:,} of its {sample}{_mean_iou(audit)}"


def _overlap_agreement(overlap: Figures) -> str:
    if overlap["images"] is None:
        return "There is no blind figure, because the masks were changed after a verdict."
    compared = counted(overlap["images"] + overlap["both_empty"], "image")
    changed = f" Left out, since changed after a verdict: {counted(overlap['reviewed'], 'image')}."
    return (
        f"Two or more annotators finished {compared} independently{_mean_iou(overlap)}"
        f"{changed if overlap['reviewed'] else ''}"
    )


def _mean_iou(figures: Figures) -> str:
    if figures["mean_iou"] is None:
        return ", and found no target."
    empty = f" It leaves out {counted(figures['both_empty'], 'image')} with no target."
    return (
        f": the mean IoU is {figures['mean_iou']:.3f}{agreement.describe_interval(figures)}."
        f"{empty if figures['both_empty'] else ''}"
    )


def _verification(figures: Figures | None) -> list[str]:
    if figures is None:
        return ["Whether a verifier reviewed the masks is not recorded."]
    if not figures["verified"]:
        return ["No image is verified, so the share that a verifier changed was not measured."]
    total = counted(figures["verified"] + figures["unverified"], "image")
    changed = (
        f"Changed by the verifier: {figures['changed_images']:,} of the verified images "
        f"({_percent(figures['changed_images_share'])})"
    )
    if figures["changed_masks"]:
        kinds = ", ".join(f"{figures[kind]:,} {kind}" for kind in ChangeKind if figures[kind])
        changed += (
            f", and {figures['changed_masks']:,} of {counted(figures['masks'], 'mask')} "
            f"({_percent(figures['changed_masks_share'])}): {kinds}"
        )
    sent_back = f" Sent back to the annotator first: {counted(figures['sent_back'], 'image')}."
    return [
        f"Verified: {figures['verified']:,} of {total} ({_percent(figures['verified_share'])}).",
        f"{changed}.{sent_back if figures['sent_back'] else ''}",
    ]


def _percent(share: float) -> str:
    """Never rounded to none or to all."""
    return f"{min(max(share, 0.001), 0.999):.1%}" if 0 < share < 1 else f"{share:.0%}"


def composition(result: Statistics) -> list[Table]:
    summary = result.summary()
    kinds = (
        ("scenes", result.by.capitalize(), "Images"),
        ("sizes", "Size", "Targets"),
        ("classes", "Class", "Targets"),
    )
    shares = (
        Table(
            f"By {name.lower()}",
            [Column("name", name), Column("count", unit, ","), _SHARE],
            [{"name": value, **figures} for value, figures in summary[key].items()],
        )
        for key, name, unit in kinds
    )
    return [*shares, _split_table(result)]


def _split_table(result: Statistics) -> Table:
    by_split = grouped((image.split, image) for image in result.finished if image.split)
    rows = [
        {
            "name": split,
            "count": len(by_split[split]),
            "share": len(by_split[split]) / sum(map(len, by_split.values())),
            "targets": sum(len(image.targets) for image in by_split[split]),
            "flights": result.count_flights(by_split[split]),
        }
        for split in dict.fromkeys([*SPLITS, *by_split])
        if split in by_split
    ]
    counts = Column("targets", "Targets", ","), Column("flights", "Flights", ",")
    return Table(
        "By split", [Column("name", "Split"), Column("count", "Images", ","), _SHARE, *counts], rows
    )


def _annotator_table(result: Statistics) -> Table:
    keys = "done", "confirmed_empty", "in_progress", "sent_back", "instances"
    counts = (Column(key, key.replace("_", " ").capitalize(), ",") for key in keys)
    columns = Column("annotator", "Annotator"), Column("finished_share", "Finished", ".0%"), *counts
    return Table("Annotators", columns, result.annotators)
