"""A dataset's statistics as tables, sentences and a report."""

from skyloupe.core.grouping import grouped
from skyloupe.core.translation import in_english, tr, tr_in, tr_n
from skyloupe.features.agreement import presentation as agreement
from skyloupe.features.datasets.mask_changes import describe_kinds
from skyloupe.features.datasets.statistics.figures import charts
from skyloupe.features.datasets.statistics.quality import Quality
from skyloupe.features.datasets.statistics.statistics import Statistics
from skyloupe.features.datasets.survey import SCENE, scene_title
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
    count = summary["targets"]
    targets = tr_n("{count:,} target", "{count:,} targets", count).format(count=count)
    if summary["finished"] < summary["images"]:
        text = tr_n(
            "{finished:,} of {images:,} image finished, with {targets}; {empty:,} confirmed empty.",
            "{finished:,} of {images:,} images finished, with {targets}; "
            "{empty:,} confirmed empty.",
            summary["images"],
        )
    else:
        text = tr_n(
            "{images:,} image, with {targets}; {empty:,} confirmed empty.",
            "{images:,} images, with {targets}; {empty:,} confirmed empty.",
            summary["images"],
        )
    lines = [text.format(**summary | {"targets": targets})]
    if summary["targets"]:
        tiny, small = (summary["sizes"][size]["share"] for size in ("tiny", "small"))
        text = tr(
            "The median target is {pixels:,.0f} px, or {percent:.2g}% of its frame; {tiny:.0%} are "
            "tiny and {small:.0%} small."
        )
        lines.append(
            text.format(
                pixels=summary["median_pixels"],
                percent=100 * summary["median_share"],
                tiny=tiny,
                small=small,
            )
        )
    return lines


def tables(result: Statistics) -> list[Table]:
    return [*composition(result), _annotator_table(result)]


def check_table(result: Statistics) -> Table:
    rows = [
        {"image": image.item, "problem": tr(each.kind), "evidence": each.evidence}
        for image, found in result.suspected.items()
        for each in found
    ]
    columns = (
        Column("image", tr("Image")),
        Column("problem", tr_in("statistics", "Check")),
        Column("evidence", tr("Evidence")),
    )
    return Table(tr_in("statistics", "Checks"), columns, rows)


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


@in_english()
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
        heading = tr("Blind agreement, from an audit.")
        if len(quality.audits) > 1:
            heading = tr("Blind agreement, from audit {number}.").format(number=number)
        later = (
            [agreement.describe_reviewed(audit["after_review"])] if audit["after_review"] else []
        )
        lines.append(" ".join([heading, *_audit_agreement(audit), *later]))
    if overlap := quality.overlap:
        heading = tr("Blind agreement, from overlapping shares.")
        lines.append(" ".join([heading, *_overlap_agreement(overlap)]))
    return lines


def _audit_agreement(audit: Figures) -> list[str]:
    if audit["images"] is None:
        return [agreement.describe_lost_passes()]
    text = tr_n(
        "The second pass covers {compared:,} of its {count:,} image",
        "The second pass covers {compared:,} of its {count:,} images",
        audit["sample"],
    )
    compared = audit["images"] + audit["both_empty"]
    return _with_mean_iou(text.format(compared=compared, count=audit["sample"]), audit)


def _overlap_agreement(overlap: Figures) -> list[str]:
    if overlap["images"] is None:
        return [tr("There is no blind figure, because the masks were changed after a verdict.")]
    count = overlap["images"] + overlap["both_empty"]
    text = tr_n(
        "Two or more annotators finished {count:,} image independently",
        "Two or more annotators finished {count:,} images independently",
        count,
    )
    sentences = _with_mean_iou(text.format(count=count), overlap)
    if count := overlap["reviewed"]:
        text = tr_n(
            "Left out, since changed after a verdict: {count:,} image.",
            "Left out, since changed after a verdict: {count:,} images.",
            count,
        )
        sentences.append(text.format(count=count))
    return sentences


def _with_mean_iou(coverage: str, figures: Figures) -> list[str]:
    """Completes a clause that says how many images were compared."""
    if figures["mean_iou"] is None:
        return [tr("{coverage}, and found no target.").format(coverage=coverage)]
    text = tr("{coverage}: the mean IoU is {iou:.3f}{interval}.")
    interval = agreement.describe_interval(figures)
    sentences = [text.format(coverage=coverage, iou=figures["mean_iou"], interval=interval)]
    if count := figures["both_empty"]:
        text = tr_n(
            "It leaves out {count:,} image with no target.",
            "It leaves out {count:,} images with no target.",
            count,
        )
        sentences.append(text.format(count=count))
    return sentences


def _verification(figures: Figures | None) -> list[str]:
    if figures is None:
        return ["Whether a verifier reviewed the masks is not recorded."]
    if not figures["verified"]:
        return ["No image is verified, so the share that a verifier changed was not measured."]
    count, share = figures["verified"] + figures["unverified"], _percent(figures["verified_share"])
    text = tr_n(
        "Verified: {verified:,} of {count:,} image ({share}).",
        "Verified: {verified:,} of {count:,} images ({share}).",
        count,
    )
    verified = text.format(verified=figures["verified"], count=count, share=share)
    changed = _verifiers_changes(figures)
    if count := figures["sent_back"]:
        text = tr_n(
            "Sent back to the annotator first: {count:,} image.",
            "Sent back to the annotator first: {count:,} images.",
            count,
        )
        changed += f" {text.format(count=count)}"
    return [verified, changed]


def _verifiers_changes(figures: Figures) -> str:
    images, share = figures["changed_images"], _percent(figures["changed_images_share"])
    if not figures["changed_masks"]:
        text = tr("Changed by the verifier: {images:,} of the verified images ({share}).")
        return text.format(images=images, share=share)
    return tr_n(
        "Changed by the verifier: {images:,} of the verified images ({share}), and {changed:,} of "
        "{count:,} mask ({masks_share}): {kinds}.",
        "Changed by the verifier: {images:,} of the verified images ({share}), and {changed:,} of "
        "{count:,} masks ({masks_share}): {kinds}.",
        figures["masks"],
    ).format(
        images=images,
        share=share,
        changed=figures["changed_masks"],
        count=figures["masks"],
        masks_share=_percent(figures["changed_masks_share"]),
        kinds=describe_kinds(figures),
    )


def _percent(share: float) -> str:
    """Never rounded to none or to all."""
    return f"{min(max(share, 0.001), 0.999):.1%}" if 0 < share < 1 else f"{share:.0%}"


def composition(result: Statistics) -> list[Table]:
    summary = result.summary()
    by_scene = f"By {result.by.lower()}", result.by.capitalize()
    if result.by == SCENE:  # the window offers no other attribute
        by_scene = tr("By scene"), tr("Scene")
    kinds = (
        ("scenes", *by_scene, tr("Images"), scene_title),
        ("sizes", tr("By size"), tr("Size"), tr("Targets"), tr),
        ("classes", tr("By class"), tr("Class"), tr("Targets"), str),
    )
    shares = (
        Table(
            title,
            [Column("name", name), Column("count", unit, ","), _share_column()],
            [{"name": shown(value), **figures} for value, figures in summary[key].items()],
        )
        for key, title, name, unit, shown in kinds
    )
    return [*shares, _split_table(result)]


def _share_column() -> Column:
    return Column("share", tr_in("proportion", "Share"), ".1%")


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
    counts = Column("targets", tr("Targets"), ","), Column("flights", tr("Flights"), ",")
    return Table(
        tr("By split"),
        [
            Column("name", tr_in("dataset", "Split")),
            Column("count", tr("Images"), ","),
            _share_column(),
            *counts,
        ],
        rows,
    )


def _annotator_table(result: Statistics) -> Table:
    titles = {
        "done": tr_in("status", "Done"),
        "confirmed_empty": tr("Confirmed empty"),
        "in_progress": tr("In progress"),
        "sent_back": tr("Sent back"),
        "instances": tr("Instances"),
    }
    counts = (Column(key, title, ",") for key, title in titles.items())
    columns = (
        Column("annotator", tr("Annotator")),
        Column("finished_share", tr_in("proportion", "Finished"), ".0%"),
        *counts,
    )
    return Table(tr("Annotators"), columns, result.annotators)
