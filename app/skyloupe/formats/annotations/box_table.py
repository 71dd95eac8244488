"""A table of boxes as labels. It is read only if it is named: tables lie in many folders."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.translation import tr
from skyloupe.formats import prompt_csv
from skyloupe.formats.annotations.drawing import Drawing, naming_file
from skyloupe.formats.annotations.labels import Entry, ImageLabels, ImageOrSize, Listing
from skyloupe.formats.prompt_csv import PromptRow, TableLine

SIGNATURE = re.compile(rb"(?i)file|im(age|g)|path")  # its header is checked when it is read


def read(files: list[Path]) -> Listing:
    listing = Listing([])
    for path in files:
        lines = read_lines(path)
        listing.entries.extend(
            Entry(path, name, partial(labels, own), partial(str, name))
            for name, own in grouped((x["image"], x) for x in lines if x["image"]).items()
        )
        listing.notices.extend(describe_unnamed(lines))
    return listing


def read_lines(path: Path) -> list[TableLine]:
    """The lines of a table that has at least one box. A bad line spoils only its own image."""
    lines = prompt_csv.read_lines(path)
    for line in lines:
        with suppress(SkyloupeError):
            if _rows([line]):
                return lines
    _rows(lines)  # raises the first cause
    raise SkyloupeError(tr("{path}: no row has a box").format(path=path))


def describe_unnamed(lines: Sequence[TableLine]) -> list[str]:
    first = next((line for line in lines if not line["image"]), None)
    text = tr("{place}: Rows that name no image are left out.")
    return [text.format(place=first.place)] if first else []


def labels(lines: Sequence[TableLine], image: ImageOrSize) -> ImageLabels:
    """The boxes on the lines of one image."""
    rows = _rows(lines)
    with naming_file(lines[0].place):
        size = next((row.image_size for row in rows if row.image_size), (None, None))
        drawing = Drawing(image, *size, as_stored=False)
        is_relative = all(row.is_in_fractions for row in rows)
        across, down = (drawing.frame.width, drawing.frame.height) if is_relative else (1, 1)
        for row in rows:
            width, height = row.size or (0, 0)
            corners = (
                row.x * across,
                row.y * down,
                (row.x + width) * across,
                (row.y + height) * down,
            )
            if not drawing.box(corners):
                raise SkyloupeError(row.describe_outside(drawing.frame))
            drawing.add_box(row.class_name, corners)
        return drawing.labels()


def _rows(lines: Sequence[TableLine]) -> list[PromptRow]:
    rows = [line.parse() for line in lines if not line.is_blank]
    if click := next((row for row in rows if row.size is None), None):
        text = tr("{place}: labels need boxes, with the columns w and h")
        raise SkyloupeError(text.format(place=click.place))
    return rows
