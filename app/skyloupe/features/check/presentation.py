"""The result of a check as tables and sentences, and as a report with crops."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from skyloupe.core import colours
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask, union
from skyloupe.core.wording import counted
from skyloupe.features.check.doubts import ImageCheck, Reason
from skyloupe.features.check.results import CheckResult
from skyloupe.features.comparison.rendering import ColouredMask, close_up
from skyloupe.formats.tables import Column, Table
from skyloupe.media.display import Display
from skyloupe.media.picture import read_picture
from skyloupe.project.dataset import Dataset
from skyloupe.reports.html import Arguments, Crop, Report, render

_SHOWN = 60  # crops in a report
_METHOD = (
    "Each mask is compared with SAM's masks of the same place, with the edges and colours along "
    "its outline, and with the masks in the frames before and after it.",
    "A doubt is from 0 to 1, and has reasons from 0.5 on. It gives an order in which to look, and "
    "is no proof of a mistake. An image's doubt is that of its most doubtful mask.",
    "Missed counts a detector's confident candidates at places that nobody has marked or rejected. "
    "A detector misses people too, so 0 does not show that everybody is marked.",
)


def remarks(result: CheckResult) -> list[str]:
    summary = result.summary()
    lines = [
        f"Checked {counted(summary['masks'], 'mask')} in {counted(summary['checked'], 'image')}, "
        f"and found a reason for doubt in {counted(summary['doubtful'], 'image')}."
    ]
    if summary["dismissed"]:
        lines.append(f"Verifiers have dismissed {counted(summary['dismissed'], 'doubt')}.")
    if unseen := summary["images"] - summary["checked"] - summary["failed"]:
        lines.append(f"Not checked: {counted(unseen, 'image')} with no mask so far.")
    if (total := result.missed.total) is not None:
        images = sum(bool(result.missed.of(item)) for item in result.missed.places)
        lines.append(
            f"A model sees an unmarked person at {counted(total, 'place')} in "
            f"{counted(images, 'image')}. It misses people too, so there may be more."
        )
    return lines


def image_table(result: CheckResult) -> Table:
    columns = [
        Column("image", "Image"),
        Column("doubt", "Doubt", ".2f"),
        Column("reasons", "Reasons"),
        Column("missed", "Missed", ","),
        Column("problem", "Problem"),
    ]
    rows = [row | {"reasons": "; ".join(row["reasons"])} for row in result.items()]
    return Table("Images", columns, rows)


def doubtful_table(result: CheckResult, most: int | None = None) -> Table:
    """The images that have a reason for doubt, or an unmarked person."""
    table = image_table(result).without("problem", *["missed"] * (result.missed.total is None))
    return replace(table, rows=[x for x in table.rows if x["reasons"] or x.get("missed")][:most])


def check_report(result: CheckResult, arguments: Arguments) -> str:
    rows = [
        {"reason": reason, "count": count, "meaning": Reason(reason).sentence}
        for reason, count in result.summary()["reasons"].items()
    ]
    columns = (
        Column("reason", "Reason"),
        Column("count", "Masks", ","),
        Column("meaning", "Meaning"),
    )
    doubtful = [check for check in result.checks if check.reasons]
    unmarked = [ImageCheck(item, tuple(places)) for item, places in result.missed.places.items()]
    unmarked.sort(key=lambda check: -max((each.value for each in check.doubts), default=0))
    galleries = {
        title: list(islice((x for check in own for x in _crops(result.dataset, check)), _SHOWN))
        for title, own in (
            ("The most doubtful masks", doubtful),
            ("People whom nobody may have marked", [check for check in unmarked if check.reasons]),
        )
    }
    report = Report(
        title=f"Check of {result.dataset.source.name}",
        findings=remarks(result),
        tables=[Table("Reasons", columns, rows)],
        galleries=galleries,
        method=_METHOD,
        details=image_table(result),
        arguments=arguments,
        places=[result.dataset.media],
    )
    return render(report, result)


def _crops(dataset: Dataset, check: ImageCheck) -> Iterator[Crop]:
    with suppress(SkyloupeError):  # it has changed since the check, which the next one will say
        loaded = dataset.read(check.item)
        display = Display(read_picture(dataset.path_of(check.item), loaded.embedded))
        instances = loaded.annotation.instances
        for doubt in (each for each in check.doubts if each.reasons and not each.dismissed):
            own = union(each.mask for each in instances if each.id == doubt.instance)
            parts = [
                ColouredMask("the mask", colours.FALSE_ALARM, own)
                if own
                else ColouredMask("where a mask is missing", colours.MISS, _frame_of(doubt.box))
            ]
            caption = f"{check.item}: {', '.join(doubt.reasons)} ({doubt.value:.2f})"
            focus = doubt.box.grown(doubt.box.longer_side // 4, display.picture.frame)
            yield close_up(caption, display, focus, parts)


def _frame_of(box: Box) -> Mask:
    pixels = np.ones((box.height, box.width), bool)
    width = 1 + box.longer_side // 60
    pixels[width:-width, width:-width] = False
    return Mask(pixels, box.left, box.top)
