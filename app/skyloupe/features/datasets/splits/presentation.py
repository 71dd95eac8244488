"""A split as tables, sentences and a report."""

from collections import Counter, defaultdict

from skyloupe.core.translation import tr
from skyloupe.core.wording import counted, first_and_more
from skyloupe.features.datasets.splits.splitting import Split
from skyloupe.formats.splits import EXCLUDED
from skyloupe.formats.tables import Column, Table
from skyloupe.metrics.likeness import ALIKE
from skyloupe.reports.html import Arguments, Report, render

_MOST_LEAKS = 200


def remarks(split: Split) -> list[str]:
    counts = Counter(split.sides.values())
    sizes = ", ".join(f"{counts[side]:,} {side}" for side in split.side_names)
    seed = f", drawn with seed {split.plan.seed}" if split.plan and split.is_new else ""
    leaking = {image for leak in split.leaks for image in leak.images}
    verdict = (
        f"{counted(len(split.leaks), 'leak')} between sides, in {counted(len(leaking), 'image')}."
        if leaking
        else tr("No leak was found between the sides.")
    )
    advice = [tr("To mend this, split afresh.")] if leaking else []
    return [f"{sizes}{seed}.", verdict, *advice]


def tables(split: Split) -> list[Table]:
    return [leak_table(split), balance_table(split)]


def balance_table(split: Split) -> Table:
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for image, side in split.sides.items():
        for stratum in (("all", ""), ("scene", split.scenes[image]), ("size", image.size)):
            counts[stratum][side] += 1
    names = {f"side {name}": name for name in split.side_names}
    rows = [
        {"by": by, "value": value, **{key: found[name] for key, name in names.items()}}
        for (by, value), found in sorted(counts.items())
    ]
    sides = (Column(key, name, ",") for key, name in names.items())
    return Table("Balance", [Column("by", "Images by"), Column("value", ""), *sides], rows)


def leak_table(split: Split) -> Table:
    """A leak is named by an image of its smallest side, which is the likeliest to be misplaced."""
    rows, sides = [], split.by_item
    for leak in split.leaks[:_MOST_LEAKS]:
        by_side = defaultdict(list)
        for item in leak.images:
            by_side[sides[item]].append(item)
        where = "; ".join(f"{side}: {first_and_more(items)}" for side, items in by_side.items())
        image_name = sorted(by_side.values(), key=len)[0][0]
        rows.append({"image": image_name, "problem": leak.reason, "evidence": where})
    columns = Column("image", "Image"), Column("problem", "Leak"), Column("evidence", "Where")
    return Table("Leaks", columns, rows)


def image_table(split: Split) -> Table:
    keys = "image", "split", "group", "scene", "size", "leak"
    rows = [{**row, "split": row["split"] or EXCLUDED} for row in split.items()]
    return Table("Images", [Column(key, key.capitalize()) for key in keys], rows)


def split_report(split: Split, arguments: Arguments) -> str:
    report = Report(
        title=f"The split of {split.dataset.source.name}",
        findings=remarks(split),
        tables=tables(split),
        charts=[],
        galleries={},
        method=[
            "Frames of one flight, overlapping shots, tiles of one image and near-duplicates form "
            "a group, which stays on one side. A leak is a group on more than one.",
            "If there are too few groups to fill the sides, one is cut into stretches, and the "
            "shots that overlap another side are excluded.",
            "Shots overlap if their SIFT features agree on one shift, turn and zoom.",
            f"Images are near-duplicates if their coarse patterns correlate by {ALIKE} or more, "
            "as they are, mirrored or turned. Faint patterns must agree more closely.",
            "Groups are shared out so that each side has its share of every scene and target size.",
        ],
        details=image_table(split),
        arguments=arguments,
        places=[split.dataset.media],
    )
    return render(report, split)
