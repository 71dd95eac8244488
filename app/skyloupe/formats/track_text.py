"""Boxes as text: one line of x, y, width and height for each frame."""

import csv
import io
import re
import unicodedata
from pathlib import Path

import numpy as np

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.track import Floats, Track
from skyloupe.formats import numerals

_MAX_TITLE_ROWS = 50
_NUMBER = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
_COMMENT = re.compile(r"\s*(#(?![A-Z][A-Z/0]+[!?]?\b)|```)")  # but not a spreadsheet's #N/A
_DECIMAL_COMMAS = re.compile(r"([-+]?\d+(,\d+)? +){3,}[-+]?\d+(,\d+)?")
_DECORATION = re.compile(r"^#|[(\[]\s*(px|pixels?)\s*[)\]]?$")
_COLUMNS = "x", "y", "w", "h"
_SYNONYMS = {"left": "x", "top": "y", "width": "w", "height": "h"}


def parse(text: str, path: Path) -> Track:
    """Reads a track. `[]` or a single number means absent. Empty lines are not frames."""
    boxes = _parse_plain(text)
    return _parse_loose(text, path) if boxes is None else Track(boxes, np.ones(len(boxes), bool))


def _parse_plain(text: str) -> Floats | None:
    """The boxes of a file as trackers write it, read quickly. None for any other file."""
    first = text[:200].partition("\n")[0]
    if not _NUMBER.match(first):
        return None
    try:
        delimiter = "," if "," in first else None
        boxes = np.loadtxt(io.StringIO(text), delimiter=delimiter, comments=None, ndmin=2)
    except ValueError:
        return None
    return np.asfortranarray(boxes) if boxes.shape[1] == 4 else None


def _parse_loose(text: str, path: Path) -> Track:
    rows: list[list[float]] = []
    columns: list[int] | None = None
    titles = 0
    for number, line in enumerate(text.splitlines(), start=1):
        place, cells = f"{path}, line {number}", _cells(line)
        if line.strip(" \t\"',;").lower() in ("[]", "()", "null", "none"):
            rows.append([])
        elif (found := _header(cells)) is not None:
            columns = found
        elif not any(cells) or _COMMENT.match(line):
            continue
        elif rows or _starts_data(cells, columns) or titles >= _MAX_TITLE_ROWS:
            rows.append(_numbers(cells, columns, place))
        else:
            titles += 1
    if not rows:
        raise SkyloupeError(f"{path}: no boxes. Write one line of x,y,w,h for each frame.")
    boxes = np.array([row or [0, 0, 0, 0] for row in rows], float)
    return Track(boxes, np.array([bool(row) for row in rows]))


def _cells(line: str) -> list[str]:
    """The cells of a line. A comma is a decimal mark if something else separates them."""
    line = unicodedata.normalize("NFKC", line).strip(" ")
    if bracketed := re.fullmatch(r"[\[(](.*)[\])],?", line):
        line = bracketed[1].strip()
    if separator := next((each for each in ";|\t" if each in line), None):
        cells = [cell.strip().rstrip(",") for cell in line.split(separator)]
    elif "," in line and not _DECIMAL_COMMAS.fullmatch(line):
        cells = next(csv.reader([line[:1000]], skipinitialspace=True))
    else:
        cells = line.split()
    return [numerals.normalise(cell.strip().strip("\"'")) for cell in cells]


def _header(cells: list[str]) -> list[int] | None:
    """The indices of the x, y, w and h columns, if the line names them."""
    names = [_DECORATION.sub("", cell.lower()).strip() for cell in cells]
    names = [_SYNONYMS.get(name, name) for name in names]
    return [names.index(name) for name in _COLUMNS] if set(_COLUMNS) <= set(names) else None


def _starts_data(cells: list[str], columns: list[int] | None) -> bool:
    """Whether a line is data, even with a typo. Skipping it would shift every frame."""
    filled = [cell for cell in cells if cell]
    numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in filled)
    return numbers > (0 if columns else len(filled) / 2) or filled == filled[:1] * 4


def _numbers(cells: list[str], columns: list[int] | None, place: str) -> list[float]:
    if columns and len(cells) > 1:
        cells = [cells[index] for index in columns if index < len(cells)]
    if not (cells := [cell for cell in cells if cell]):
        return []
    if wrong := [cell for cell in cells if not _NUMBER.fullmatch(cell)]:
        raise SkyloupeError(f"{place}: {wrong[0][:40]!r} is not a number")
    if len(cells) not in (1, 4):
        raise SkyloupeError(
            f"{place}: {len(cells)} numbers, but a box is x,y,w,h. If there are other columns, "
            "name them all in a header. Write [] where the target is absent."
        )
    return [float(cell) for cell in cells] if len(cells) == 4 else []
