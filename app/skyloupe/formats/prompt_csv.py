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
from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.files import read_limited
from skyloupe.core.prompt import Click, Prompt

MAX_BYTES = 100_000_000
_MAX_TITLE_ROWS = 50
_SEPARATORS = ",;\t| "
_SYNONYMS = {"width": "w", "height": "h", "file": "image", "filename": "image", "path": "image"}
_COLUMNS = ("image", "x", "y", "w", "h")


@dataclass(frozen=True, slots=True)
class PromptRow:
    place: str  # the file and line, for messages
    image: Path
    x: float
    y: float
    size: tuple[float, float] | None

    def prompt(self, frame: Box) -> Prompt:
        """A box may overhang the image, as labels often do."""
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
    """Image paths are relative to the table. Titles, empty rows and other columns are skipped."""
    try:
        text = read_limited(path, MAX_BYTES).decode("utf-8-sig")
    except OSError as error:
        raise SkyloupeError(f"{path}: cannot be read ({cause_of(error)})") from error
    except UnicodeDecodeError as error:
        raise SkyloupeError(f'{path}: not UTF-8 text. Save it as "CSV UTF-8".') from error
    header, lines = _find_table(path, text)
    rows = [
        _parse(f"{path}, line {line}", path.parent, header, cells)
        for line, cells in lines
        if any(cells) and not _is_header(cells)
    ]
    if not rows:
        raise SkyloupeError(f"{path}: there are no rows below the header")
    return rows


def _find_table(path: Path, text: str) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The separator is the one that makes a header out of one of the first rows."""
    for separator in _SEPARATORS:
        lines = _split(path, text, separator)
        for line, cells in islice((row for row in lines if any(row[1])), _MAX_TITLE_ROWS):
            if _is_header(cells):
                header = _names(cells)
                if twice := [name for name in _COLUMNS if header.count(name) > 1]:
                    raise SkyloupeError(f"{path}, line {line}: two columns mean {twice[0]!r}")
                if ("w" in header) != ("h" in header):
                    raise SkyloupeError(f"{path}, line {line}: a box needs both w and h")
                return header, lines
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
    names = (
        re.sub(r"^#|[(\[]\s*(px|pixels?)\s*[)\]]$", "", cell.lower()).strip() for cell in cells
    )
    return [_SYNONYMS.get(name, name) for name in names]


def _is_header(cells: list[str]) -> bool:
    return {"image", "x", "y"} <= set(_names(cells))


def _parse(place: str, folder: Path, header: list[str], cells: list[str]) -> PromptRow:
    if any(cells[len(header) :]):
        raise SkyloupeError(
            f"{place}: more values than the {len(header)} columns. "
            "Put quotes round a name or a number that holds the separator."
        )
    values = dict.fromkeys(_COLUMNS, "") | dict(zip(header, cells, strict=False))
    if not values["image"]:
        raise SkyloupeError(f"{place}: the image is missing")
    x, y = (_number(place, name, values[name]) for name in "xy")
    size = None
    if values["w"] or values["h"]:
        size = _number(place, "w", values["w"]), _number(place, "h", values["h"])
        if min(size) <= 0:
            raise SkyloupeError(f"{place}: a box's width and height must be above zero")
    if max(x, y, *(size or ())) <= 1 and any(0 < value < 1 for value in (x, y, *(size or ()))):
        raise SkyloupeError(f"{place}: these look like fractions of the image. Give pixels.")
    image = Path(os.path.normpath(folder.absolute() / values["image"].replace("\\", "/")))
    return PromptRow(place, image, x, y, size)


def _number(place: str, name: str, text: str) -> float:
    if not text:
        raise SkyloupeError(f"{place}: {name} is missing")
    if re.fullmatch(r"[1-9]\d?,\d{3}", text):
        raise SkyloupeError(
            f"{place}: {name} is {text!r}, which may have a decimal comma or a thousands "
            "separator. Write it with a decimal point and no grouping."
        )
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not abs(value) < 1e9:
        raise SkyloupeError(f"{place}: {name} is {text!r}, which is not a number of pixels")
    return value
