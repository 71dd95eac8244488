"""DOTA's text: the four corners of each rotated box in pixels, its class and its difficulty."""

import re
from functools import partial
from pathlib import Path

from skyloupe.core.translation import tr
from skyloupe.formats.annotations import text_rows
from skyloupe.formats.annotations.drawing import Drawing, bounds_of_points
from skyloupe.formats.annotations.labels import Entry, Listing

SIGNATURE = re.compile(rb"(?m)^\W{0,9}(-?[\d.]+[ \t]+){8}[A-Za-z]|^\W{0,3}imagesource:")


def read(files: list[Path]) -> Listing:
    return Listing([Entry(x, x.name, partial(text_rows.draw, x, _add)) for x in files])


def _add(drawing: Drawing, line: str) -> None:
    if line.startswith(("imagesource:", "gsd:")):
        return
    if len(cells := line.split()) < 9:
        raise ValueError(tr("expected four corners, and then a class"))
    words = cells[8:-1] if len(cells) > 9 and cells[-1].isdigit() else cells[8:]
    drawing.add_box(" ".join(words), bounds_of_points([float(cell) for cell in cells[:8]]))
