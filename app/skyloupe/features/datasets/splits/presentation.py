"""A split as tables, sentences and a report."""

from collections import Counter, defaultdict

from skyloupe.core.grouping import grouped
from skyloupe.core.translation import tr
from skyloupe.core.wording import counted, first_and_more
from skyloupe.features.datasets.splits.splitting import SplitResult
from skyloupe.formats.splits import EXCLUDED
from skyloupe.formats.tables import Column, Table
from skyloupe.metrics.likeness import ALIKE
from skyloupe.reports.html import Arguments, Report, render

_MOST_LEAKS = 200


def remarks(result: SplitResult) -> list[str]:
    counts = Counter(result.splits.values())
    sizes = ", ".join(f"{counts[split]:,} {split}" for split in result.split_names)
    seed = f", drawn with seed {result.config.seed}" if result.config and result.is_new else ""
    leaking = {image for leak in result.leaks for image in leak.images}
    verdict = (
        f"{counted(len(result.leaks), 'leak')} between splits, in {counted(len(leaking), 'image')}."
        if leaking
        else tr("No leak was found between the splits.")
    )
    advice = [tr("To fix this, split afresh.")] if leaking else []
    return [f"{sizes}{seed}.", verdict, *advice]


def tables(result: SplitResult) -> list[Table]:
    return [leak_table(result), balance_table(result)]


def balance_table(result: SplitResult) -> Table:
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for image, split in result.splits.items():
        for stratum in (("all", ""), ("scene", result.scenes[image]), ("size", image.size)):
            counts[stratum][split] += 1
    names = {f"split {name}": name for name in result.split_names}
    rows = [
        {"by": by, "value": value, **{key: found[name] for key, name in names.items()}}
        for (by, value), found in sorted(counts.items())
    ]
    splits = (Column(key, name, ",") for key, name in names.items())
    return Table("Balance", [Column("by", "Images by"), Column("value", ""), *splits], rows)


def leak_table(result: SplitResult) -> Table:
    """A row for each leak, named by an image in its smallest split: the likely mistake."""
    rows, splits = [], result.by_item
    for leak in result.leaks[:_MOST_LEAKS]:
        by_split = grouped((splits[item], item) for item in leak.images)
        where = "; ".join(f"{split}: {first_and_more(items)}" for split, items in by_split.items())
        image_name = min(by_split.values(), key=len)[0]
        rows.append({"image": image_name, "problem": leak.reason, "evidence": where})
    columns = Column("image", "Image"), Column("problem", "Leak"), Column("evidence", "Where")
    return Table("Leaks", columns, rows)


def image_table(result: SplitResult) -> Table:
    keys = "image", "split", "group", "scene", "size", "leak"
    rows = [{**row, "split": row["split"] or EXCLUDED} for row in result.items()]
    return Table("Images", [Column(key, key.capitalize()) for key in keys], rows)


def split_report(result: SplitResult, arguments: Arguments) -> str:
    report = Report(
        title=f"The split of {result.dataset.source.name}",
        findings=remarks(result),
        tables=tables(result),
        method=[
            "Frames of one flight, overlapping shots, tiles of one image and near-duplicates form "
            "a group, which stays in one split. A leak is a group in more than one.",
            "If there are too few groups to fill the splits, one is cut into stretches, and the "
            "shots that overlap another split are excluded.",
            "Shots overlap if their SIFT features agree on one shift, turn and zoom.",
            f"Images are near-duplicates if their coarse patterns correlate by {ALIKE} or more, "
            "as they are, mirrored or turned. Faint patterns must agree more closely.",
            "Groups are assigned so that each split has its share of every scene and target size.",
        ],
        details=image_table(result),
        arguments=arguments,
        places=[result.dataset.media],
    )
    return render(report, result)
