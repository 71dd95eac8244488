"""A split as tables, sentences and a report."""

from collections import Counter, defaultdict

from skyloupe.core.wording import counted, first_and_more
from skyloupe.formats.tables import Column, Table
from skyloupe.metrics.likeness import ALIKE
from skyloupe.workflows.datasets.splitting import Split
from skyloupe.workflows.reports.html import Arguments, Report, render

_MOST_LEAKS = 200


def remarks(split: Split) -> list[str]:
    counts = Counter(split.sides.values())
    sizes = ", ".join(f"{counts[side]:,} {side}" for side in split.side_names)
    seed = f", drawn with seed {split.plan.seed}" if split.plan and split.is_new else ""
    leaking = {image for kin in split.leaks for image in kin.images}
    verdict = (
        f"{counted(len(split.leaks), 'leak')} between sides, in {counted(len(leaking), 'image')}."
        if leaking
        else "No video and no near-duplicates lie on two sides."
    )
    return [f"{sizes}{seed}.", verdict]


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
    rows = []
    for kin in split.leaks[:_MOST_LEAKS]:
        by_side = defaultdict(list)
        for image in kin.images:
            by_side[split.sides[image]].append(image.item)
        where = "; ".join(f"{side}: {first_and_more(items)}" for side, items in by_side.items())
        image_name = sorted(by_side.values(), key=len)[0][0]
        rows.append({"image": image_name, "problem": kin.reason, "evidence": where})
    columns = Column("image", "Image"), Column("problem", "Leak"), Column("evidence", "Where")
    return Table("Leaks", columns, rows)


def image_table(split: Split) -> Table:
    keys = "image", "split", "group", "scene", "size", "leak"
    return Table("Images", [Column(key, key.capitalize()) for key in keys], split.items())


def split_report(split: Split, arguments: Arguments) -> str:
    report = Report(
        title=f"The split of {split.dataset.source.name}",
        findings=remarks(split),
        tables=tables(split),
        charts=[],
        galleries={},
        method=[
            "Frames of one video, tiles of one image and near-duplicates form a group, which stays "
            "on one side. A leak is a group on more than one.",
            f"Images are near-duplicates if their coarse patterns correlate by {ALIKE} or more.",
            "Groups are shared out so that each side has its share of every scene and target size.",
        ],
        details=image_table(split),
        arguments=arguments,
        places=[split.dataset.media],
    )
    return render(report, split)
