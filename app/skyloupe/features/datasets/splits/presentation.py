"""A split as tables, sentences and a report."""

from collections import Counter, defaultdict

from skyloupe.core.grouping import grouped
from skyloupe.core.places import as_sentence, with_place
from skyloupe.core.translation import tr, tr_in, tr_n, translatable
from skyloupe.core.wording import first_and_more
from skyloupe.features.datasets.splits.splitting import SplitResult
from skyloupe.features.datasets.survey import SCENE, scene_title
from skyloupe.formats.splits import EXCLUDED
from skyloupe.formats.tables import Column, Table
from skyloupe.metrics.likeness import ALIKE
from skyloupe.reports.html import Arguments, Report, render

_MOST_LEAKS = 200
_ALL, _SIZE = translatable("all"), translatable("size")


def remarks(result: SplitResult) -> list[str]:
    counts = Counter(result.splits.values())
    sizes = tr(", ").join(
        tr("{count:,} {split}").format(count=counts[split], split=_title_of(split))
        for split in result.split_names
    )
    if result.config and result.is_new:
        sizes = tr("{sizes}, drawn with seed {seed}").format(sizes=sizes, seed=result.config.seed)
    return [as_sentence(sizes), *_describe_leaks(result)]


def _describe_leaks(result: SplitResult) -> list[str]:
    leaking = {image for leak in result.leaks for image in leak.images}
    if not leaking:
        return [tr("No leak was found between the splits.")]
    text = tr_n(  # a leak has at least two images
        "{count:,} leak between splits, in {images:,} images.",
        "{count:,} leaks between splits, in {images:,} images.",
        len(result.leaks),
    )
    verdict = text.format(count=len(result.leaks), images=len(leaking))
    return [verdict, tr("To fix this, split afresh.")]


def _title_of(split: str) -> str:
    """The other splits keep their names, which are also those of their folders."""
    return tr("excluded") if split == EXCLUDED else split


def tables(result: SplitResult) -> list[Table]:
    return [leak_table(result), balance_table(result)]


def balance_table(result: SplitResult) -> Table:
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for image, split in result.splits.items():
        for stratum in ((_ALL, ""), (SCENE, result.scenes[image]), (_SIZE, image.size)):
            counts[stratum][split] += 1
    names = {f"split {name}": name for name in result.split_names}
    rows = [
        {
            "by": tr(by),
            "value": tr(value) if by == _SIZE else scene_title(value),
            **{key: found[name] for key, name in names.items()},
        }
        for (by, value), found in sorted(counts.items())
    ]
    splits = (Column(key, _title_of(name), ",") for key, name in names.items())
    return Table(tr("Balance"), [Column("by", tr("Images by")), Column("value", ""), *splits], rows)


def leak_table(result: SplitResult) -> Table:
    """A row for each leak, named by an image in its smallest split: the likely mistake."""
    rows, splits = [], result.by_item
    for leak in result.leaks[:_MOST_LEAKS]:
        by_split = grouped((splits[item], item) for item in leak.images)
        where = tr("; ").join(with_place(x, first_and_more(items)) for x, items in by_split.items())
        image_name = min(by_split.values(), key=len)[0]
        rows.append({"image": image_name, "problem": leak.reason, "evidence": where})
    columns = (
        Column("image", tr("Image")),
        Column("problem", tr("Leak")),
        Column("evidence", tr_in("leak", "Where")),
    )
    return Table(tr("Leaks"), columns, rows)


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
