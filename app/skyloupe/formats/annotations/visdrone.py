"""VisDrone's text: `x,y,w,h,score,class,truncation,occlusion` for each box, in pixels."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path

from skyloupe.core.translation import tr, translatable
from skyloupe.formats.annotations import text_rows
from skyloupe.formats.annotations.drawing import Drawing
from skyloupe.formats.annotations.labels import Entry, Listing

CLASSES = {
    1: "pedestrian",
    2: "people",
    3: "bicycle",
    4: "car",
    5: "van",
    6: "truck",
    7: "tricycle",
    8: "awning-tricycle",
    9: "bus",
    10: "motor",
    11: "others",
}


def recognises(head: bytes) -> bool:
    """A detector's results have a fraction for the score, and -1 in the last two columns."""
    for line in head.decode("utf-8-sig", "ignore").splitlines():
        with suppress(ValueError):
            _, _, width, height, score, number, truncation, occlusion = _numbers(line)
            has_flags = {truncation, occlusion} <= {-1, 0, 1, 2} and number in (0, *CLASSES)
            if min(width, height) > 0 and 0 <= score <= 1 and has_flags:
                return True
    return False


def read(files: list[Path]) -> Listing:
    entries = [Entry(x, x.name, partial(text_rows.draw, x, _add)) for x in files]
    return Listing(entries, list(CLASSES.values()))


def _numbers(line: str) -> list[float]:
    return [float(cell) for cell in re.findall(r'[^\s,;|"]+', line)]


def _add(drawing: Drawing, line: str) -> None:
    values = _numbers(line)
    if len(values) != 8:
        raise ValueError(tr("expected x, y, width, height, score, class, truncation and occlusion"))
    x, y, width, height, score, number, *_ = values
    corners = [x, y, x + width, y + height]
    if score and number:
        drawing.add_box(CLASSES.get(int(number), f"class {number:.0f}"), corners)
        drawing.skipped[translatable("confidence scores")] += score != 1
    else:
        drawing.ignore_box(corners)
