"""A dataset's statistics as tables and sentences, and as its card."""

from collections import Counter
from collections.abc import Sequence

from skyloupe.core.wording import counted
from skyloupe.features.agreement import presentation as agreement
from skyloupe.features.datasets.statistics.figures import charts
from skyloupe.features.datasets.statistics.statistics import Statistics
from skyloupe.formats.tables import Column, Table, as_markdown, to_markdown
from skyloupe.metrics import mistakes
from skyloupe.reports.html import Arguments, Report, render
from skyloupe.reports.results import Figures

_METHOD = (
    "The figures are of the images that the team has finished. A verifier's masks stand in where "
    "there are any.",
    "A target's relative area is its pixels over the frame's. It is tiny under 0.1% and small "
    "under 0.5%. Its centre is that of its box.",
)
_CHECKS = (
    f"A speck has at most {mistakes.SPECK_PIXELS} px. Instances are near-identical from an IoU of "
    f"{mistakes.TWIN_IOU}. A size outlier lies 3.5 robust deviations from its class's median log "
    f"area, and at least a factor of {mistakes.OUTLIER_FACTOR}."
)


def remarks(result: Statistics) -> list[str]:
    return [*_contents(result.summary()), *([_agreement(result.audit)] if result.audit else [])]


def _contents(summary: Figures) -> list[str]:
    lines = [
        f"{summary['finished']:,} of {counted(summary['images'], 'image')} finished, with "
        f"{counted(summary['targets'], 'target')}; {summary['empty']:,} confirmed empty."
    ]
    if summary["targets"]:
        tiny, small = (summary["sizes"][size]["share"] for size in ("tiny", "small"))
        lines.append(
            f"The median target is {summary['median_pixels']:,.0f} px, or "
            f"{100 * summary['median_share']:.2g}% of its frame; {tiny:.0%} are tiny and "
            f"{small:.0%} small."
        )
    return lines


def tables(result: Statistics) -> list[Table]:
    return [*_composition(result), _annotator_table(result)]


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
        findings=[*remarks(result), *([result.audit["method"]] if result.audit else [])],
        tables=[*tables(result), check_table(result)],
        charts=charts(result),
        method=[*_METHOD, _CHECKS],
        details=image_table(result),
        arguments=arguments,
        places=[result.dataset.media],
    )
    return render(report, result)


def card(result: Statistics) -> str:
    """The dataset card in Markdown. It is published, so it names no annotator and no path."""
    audit, summary = result.audit, result.summary()
    frames = Counter(f"{x.image.width} × {x.image.height}" for x in result.finished if x.image)
    sizes = ", ".join(f"{size} ({count:,})" for size, count in frames.most_common(5))
    checks = ", ".join(f"{kind} ({count:,})" for kind, count in summary["checks"].items())
    quality = (
        _agreement(audit) if audit else "No audit has measured agreement between annotators.",
        f"Flagged by the automatic checks: {checks or 'nothing'}.",
    )
    sections = [
        ("Contents", _paragraphs([*_contents(summary), f"Image sizes: {sizes or 'none'}."])),
        *((table.title, to_markdown(table)) for table in _composition(result) if table.rows),
        ("Quality", _paragraphs(quality)),
        ("Method", _paragraphs(_METHOD)),
    ]
    body = "\n".join(f"## {as_markdown(title)}\n\n{text}" for title, text in sections)
    return f"# {as_markdown(result.dataset.source.name)}\n\n{body}"


def _paragraphs(lines: Sequence[str]) -> str:
    return "\n".join(f"{as_markdown(line)}\n" for line in lines)


def _agreement(audit: Figures) -> str:
    later = audit["after_review"]
    return " ".join(
        [_blind_agreement(audit), *([agreement.describe_reviewed(later)] if later else [])]
    )


def _blind_agreement(audit: Figures) -> str:
    if audit["images"] is None:
        return agreement.describe_lost_passes()
    compared, sample = audit["images"] + audit["both_empty"], counted(audit["sample"], "image")
    start = f"The latest audit's blind second pass covers {compared:,} of its {sample}"
    if audit["mean_iou"] is None:
        return f"{start}, which both annotators left empty."
    return f"{start}: the mean IoU is {audit['mean_iou']:.3f}{agreement.describe_interval(audit)}."


def _composition(result: Statistics) -> list[Table]:
    summary = result.summary()
    kinds = (
        ("scenes", result.by.capitalize(), "Images"),
        ("sizes", "Size", "Targets"),
        ("classes", "Class", "Targets"),
        ("splits", "Split", "Images"),
    )
    return [
        Table(
            f"By {name.lower()}",
            [Column("name", name), Column("count", unit, ","), Column("share", "Share", ".1%")],
            [{"name": value, **figures} for value, figures in summary[key].items()],
        )
        for key, name, unit in kinds
    ]


def _annotator_table(result: Statistics) -> Table:
    keys = "done", "confirmed_empty", "in_progress", "sent_back", "instances"
    counts = (Column(key, key.replace("_", " ").capitalize(), ",") for key in keys)
    columns = Column("annotator", "Annotator"), Column("finished_share", "Finished", ".0%"), *counts
    return Table("Annotators", columns, result.annotators)
