"""Tables of clicks (`image,x,y`) and boxes (`image,x,y,w,h`), one object a row."""

import csv
import io
import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import read_text
from skyloupe.core.prompt import Click, Prompt
from skyloupe.formats import numerals

MAX_BYTES = 100_000_000
_MAX_TITLE_ROWS = 50
_SEPARATORS = ",;\t| "
_SYNONYMS = {"width": "w", "height": "h", "file": "image", "filename": "image", "path": "image"}
_DECORATION = re.compile(r"^#|[(\[]\s*(px|pixels?)\s*[)\]]$")
_TOTALS = frozenset({"total", "sum", "mean", "average"})
_COLUMNS = ("image", "x", "y", "w", "h")


@dataclass(frozen=True, slots=True)
class PromptRow:
    place: str  # the file and line, for messages
    image: Path
    x: float
    y: float
    size: tuple[float, float] | None

    def prompt(self, frame: Box) -> Prompt:
        """The row as a prompt. A box that extends past the image is clipped."""
        if self.size is None:
            if frame.contains(self.x, self.y):
                return Prompt(clicks=(Click(int(self.x), int(self.y)),))
        else:
            left, top = round(self.x), round(self.y)
            right, bottom = round(self.x + self.size[0]), round(self.y + self.size[1])
            if box := frame.clip(left, top, max(right, left + 1), max(bottom, top + 1)):
                return Prompt(box=box)
        raise SkyloupeError(
            f"{self.place}: x={self.x:g}, y={self.y:g} is outside {self.image.name}, "
            f"which is {frame.width} × {frame.height}"
        )


def read(path: Path) -> list[PromptRow]:
    """Reads the rows, with images relative to the table. Titles and empty rows are skipped."""
    text = read_text(path, MAX_BYTES, 'Save it as "CSV UTF-8".')
    separator, header, lines = _find_table(path, text)
    rows = [
        _parse(f"{path}, line {line}", path.parent, header, cells, separator)
        for line, cells in lines
        if not (_is_filler(cells) or _is_header(cells))
    ]
    if not rows:
        raise SkyloupeError(f"{path}: there are no rows below the header")
    return rows


def _find_table(path: Path, text: str) -> tuple[str, list[str], Iterator[tuple[int, list[str]]]]:
    """The separator, the header and the rows below it. The separator must give a header."""
    for separator in _SEPARATORS:
        lines = _split(path, text, separator)
        for line, cells in islice((row for row in lines if any(row[1])), _MAX_TITLE_ROWS):
            if _is_header(cells):
                header = _names(cells)
                if twice := [name for name in _COLUMNS if header.count(name) > 1]:
                    raise SkyloupeError(f"{path}, line {line}: two columns mean {twice[0]!r}")
                if ("w" in header) != ("h" in header):
                    raise SkyloupeError(f"{path}, line {line}: a box needs both w and h")
                return separator, header, lines
    raise SkyloupeError(
        f"{path}: no header found. Name the columns image,x,y for clicks or image,x,y,w,h for "
        "boxes, and save the file as UTF-8."
    )


def _split(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise SkyloupeError(f"{path}, line {reader.line_num}: {error}") from error


def _names(cells: list[str]) -> list[str]:
    """Column names, without their letter case, a leading # or a unit such as "(px)"."""
    names = (_DECORATION.sub("", cell.lower()).strip() for cell in cells)
    return [_SYNONYMS.get(name, name) for name in names]


def _is_header(cells: list[str]) -> bool:
    return {"image", "x", "y"} <= set(_names(cells))


def _is_filler(cells: list[str]) -> bool:
    """Whether a row is empty, only gives units, or is a Markdown fence or a total."""
    filled = [text for cell in cells if (text := cell.strip("()[]:-–").lower())]
    is_units = all(text in ("px", "pixel", "pixels") for text in filled)
    return is_units or filled[0].startswith("```") or filled[0] in _TOTALS


def _parse(
    place: str, folder: Path, header: list[str], cells: list[str], separator: str
) -> PromptRow:
    if any(cells[len(header) :]):
        raise SkyloupeError(
            f"{place}: more values than the {len(header)} columns. "
            "Put quotes round a name or a number that holds the separator."
        )
    values = dict.fromkeys(_COLUMNS, "") | dict(zip(header, cells, strict=False))
    if not values["image"]:
        raise SkyloupeError(f"{place}: the image is missing")
    if "\0" in values["image"]:
        raise SkyloupeError(f"{place}: the image's name is damaged")

    def number(name: str) -> float:
        return _number(f"{place}: {name}", values[name], separator)

    x, y = number("x"), number("y")
    size = None
    if values["w"] or values["h"]:
        size = number("w"), number("h")
        if min(size) <= 0:
            raise SkyloupeError(f"{place}: a box's width and height must be above zero")
    if max(x, y, *(size or ())) <= 1 and any(0 < value < 1 for value in (x, y, *(size or ()))):
        raise SkyloupeError(f"{place}: these look like fractions of the image. Give pixels.")
    image = Path(os.path.normpath(folder.absolute() / values["image"].replace("\\", "/")))
    return PromptRow(place, image, x, y, size)


def _number(subject: str, text: str, separator: str) -> float:
    if not text:
        raise SkyloupeError(f"{subject} is missing")
    # Where semicolons separate the cells, a point may well group thousands.
    if re.fullmatch(r"[1-9]\d?[,.]\d{3}", text) and ("," in text or separator == ";"):
        raise SkyloupeError(
            f"{subject} is {text!r}, which may have decimals or a thousands separator. "
            "Save the numbers without grouping, and with fewer than three decimals."
        )
    try:
        value = float(numerals.normalise(text))
    except ValueError:
        value = math.nan
    if not abs(value) < 1e9:
        raise SkyloupeError(f"{subject} is {text!r}, which is not a number of pixels")
    return value
