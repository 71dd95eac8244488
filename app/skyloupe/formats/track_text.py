"""Boxes as text: a line for each frame, or rows that give their frame, as MOTChallenge's do."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.places import line_in
from skyloupe.core.track import Flags, Floats
from skyloupe.core.translation import tr
from skyloupe.formats import numerals
from skyloupe.formats.track_columns import (
    CENTRE,
    CORNERS,
    NUMBER,
    Header,
    Line,
    form_of,
    header_in,
    with_implied_header,
)

_MAX_TITLE_ROWS = 50
_COMMENT = re.compile(r"\s*(#(?![A-Z][A-Z/0]+[!?]?\b)|```)")  # but not a spreadsheet's #N/A
_EMPTY_LINE = re.compile(r"\n[ \t\r,;]*(?=\n)")
_DECIMAL_COMMAS = re.compile(r"([-+]?\d+(,\d+)? +){3,}[-+]?\d+(,\d+)?")
_DECIMAL, _THOUSANDS = re.compile(r"[-+]?\d+([.,])\d+"), re.compile(r"[1-9][.,]\d{3}")
_MOT_COLUMNS = {"frame": 0, "id": 1, "flag": 6, "class": 7}
_ABSENT = {"exists": ("0", "0.0", "false", "no"), "lost": ("1", "1.0", "true", "yes")}
_NO_BOX = 0.0, 0.0, 0.0, 0.0


@dataclass(frozen=True, slots=True)
class BoxRows:
    """The rows of a file. Each has x, y, width and height, or zeros and is not `present`."""

    boxes: Floats
    present: Flags
    columns: Mapping[str, list[str]] = field(default_factory=dict)  # frame, id, class and flag
    starts: Flags | None = None  # the rows on which VOT's toolkit gave the tracker the true box
    from_corners: bool = False
    empty_lines: int = 0  # before the last row


def parse(text: str, path: Path) -> BoxRows:
    """`[]` or a single number means absent. Empty lines are not rows."""
    empty_lines = len(_EMPTY_LINE.findall("\n" + text.rstrip(" \t\r\n,;")))
    return replace(_rows_in(text, path), empty_lines=empty_lines)


def _rows_in(text: str, path: Path) -> BoxRows:
    table = _parse_plain(text)
    if table is not None and table.shape[1] == 4:
        return BoxRows(np.asfortranarray(table), np.ones(len(table), bool))
    if table is not None and _is_mot(table):
        return _from_mot(table)
    header: Header = {}
    if not (lines := list(_data_lines(text, path, header))):
        message = tr("{path}: no boxes. Write one line of x,y,w,h for each frame.")
        raise SkyloupeError(message.format(path=path))
    if not header:
        lines, header = with_implied_header(lines)
    return _from_named_columns(lines, header) if header else _from_numbers(lines)


def _cells(line: str) -> list[str]:
    return [numerals.normalise(cell) for cell in _written_cells(line)]


def _written_cells(line: str) -> list[str]:
    """The cells of a line. A comma is a decimal mark if something else separates them."""
    line = unicodedata.normalize("NFKC", line).strip(" ")
    if bracketed := re.fullmatch(r"[\[(](.*)[\])],?", line):
        line = bracketed[1].strip()
    if separator := next((each for each in ";|\t" if each in line), None):
        cells = [cell.strip().rstrip(",") for cell in line.split(separator)]
    elif "," in line and not _DECIMAL_COMMAS.fullmatch(line):
        quoted = '"' in line
        cells = (
            next(csv.reader([line[:1000]], skipinitialspace=True)) if quoted else line.split(",")
        )
    else:
        cells = line.split()
    return [cell.strip().strip("\"'") for cell in cells]


def starts_with_boxes(text: str) -> bool:
    """Whether the start of a text is a track in pixels, and not prose, names or YOLO's shares."""
    for line in text.splitlines()[:5]:
        cells = [cell for cell in _cells(line.removeprefix("m")) if cell]
        if header_in(cells) or with_implied_header([("", cells)])[1]:
            return True
        if len(cells) >= 4 and all(map(NUMBER.fullmatch, cells)):
            return len(cells) == 4 or max(map(float, cells[1:5])) > 1
    return False


def _parse_plain(text: str) -> Floats | None:
    """The numbers of a file as programs write it, read quickly. None for any other file."""
    first = text[:200].partition("\n")[0]
    if not NUMBER.match(first) or _DECIMAL_COMMAS.fullmatch(first.strip()):
        return None
    try:
        delimiter = "," if "," in first else None
        return np.loadtxt(io.StringIO(text), delimiter=delimiter, comments=None, ndmin=2)
    except ValueError:
        return None


def _data_lines(text: str, path: Path, header: Header) -> Iterator[Line]:
    """Leaves out titles and comments, and puts the columns that a line names into `header`."""
    titles, has_begun = 0, False
    lines = [(line, _written_cells(line)) for line in text.splitlines()]
    decimals = (_DECIMAL.fullmatch(x) for _, y in lines for x in y if not _THOUSANDS.fullmatch(x))
    marks = {found[1] for found in decimals if found} or {"."}
    for number, (line, written) in enumerate(lines, start=1):
        if unclear := [x for x in written if _THOUSANDS.fullmatch(x) and x[1] not in marks]:
            message = tr(
                "{path}, line {line}: {number} may have a decimal mark or a thousands separator. "
                "Save the numbers without thousands separators."
            )
            raise SkyloupeError(message.format(path=path, line=number, number=unclear[0]))
        cells = [numerals.normalise(cell) for cell in written]
        if line.strip(" \t\"',;").lower() in ("[]", "()", "null", "none"):
            cells = []
        elif found := header_in(cells):
            header.update(found)
            continue
        elif not any(cells) or _COMMENT.match(line):
            continue
        elif not (has_begun or _starts_data(cells, header) or titles >= _MAX_TITLE_ROWS):
            titles += 1
            continue
        has_begun = True
        yield line_in(path, number), cells


def _starts_data(cells: list[str], header: Header) -> bool:
    """Whether a line is data, even with a typo. Skipping it would shift every frame."""
    filled = [cell for cell in cells if cell]
    numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in filled)
    return numbers > (0 if header else len(filled) / 2) or filled == filled[:1] * 4


def _numbers(cells: list[str], place: str) -> list[float]:
    if wrong := [cell for cell in cells if cell and not NUMBER.fullmatch(cell)]:
        text = tr("{place}: {text!r} is not a number")
        raise SkyloupeError(text.format(place=place, text=wrong[0][:40]))
    return [float(cell) for cell in cells if cell]


def _from_named_columns(lines: list[Line], header: Header) -> BoxRows:
    def column(name: str) -> list[str]:
        return ["".join(cells[header[name] :][:1]) for _, cells in lines]

    form, rows = form_of(header), []
    for (place, _), *cells in zip(lines, *map(column, form), strict=True):
        if len(numbers := _numbers(cells, place)) in (2, 3):
            text = tr("{place}: {count} numbers, but a box has four")
            raise SkyloupeError(text.format(place=place, count=len(numbers)))
        rows.append(numbers if len(numbers) == 4 else [])
    present = np.array([bool(row) for row in rows])
    for name, absent in _ABSENT.items():
        if name in header:
            present &= [x.lower() not in absent for x in column(name)]
    boxes = np.where(present[:, None], np.array([row or _NO_BOX for row in rows]), 0)
    if form == CORNERS:
        boxes[:, 2:] -= boxes[:, :2]
    elif form == CENTRE:
        boxes[:, :2] -= boxes[:, 2:] / 2
    columns = {name: column(name) for name in _MOT_COLUMNS if name in header}
    if not all(map(NUMBER.fullmatch, columns.get("frame", [""]))):  # such as the files' names
        columns = {}
    return BoxRows(boxes, present, columns, from_corners=form == CORNERS)


def _from_numbers(lines: list[Line]) -> BoxRows:
    rows = [_mask_bounds(*x) if _is_mask(x[1]) else _numbers(x[1], x[0]) for x in lines]
    if len({len(row) for row in rows}) == 1 and _is_mot(table := np.array(rows)):
        return _from_mot(table)
    boxes = np.array([_box(row, place) for row, (place, _) in zip(rows, lines, strict=True)])
    starts = np.array([row == [1] for row in rows]) if rows[0] == [1] else None
    return BoxRows(boxes, np.array([len(row) > 1 for row in rows]), starts=starts)


def _box(numbers: list[float], place: str) -> list[float]:
    if len(numbers) == 8:  # VOT's rotated box gives the upright one round it
        corners = np.reshape(numbers, (4, 2))
        return [*corners.min(axis=0), *(corners.max(axis=0) - corners.min(axis=0))]
    if len(numbers) not in (0, 1, 4):
        text = tr(
            "{place}: {count} numbers, but a box is x,y,w,h. If there are other columns, name them "
            "all in a header, such as frame,x,y,w,h. Write [] where the target is absent."
        )
        raise SkyloupeError(text.format(place=place, count=len(numbers)))
    return numbers if len(numbers) == 4 else list(_NO_BOX)


def _is_mask(cells: list[str]) -> bool:
    return len(cells) >= 4 and re.fullmatch(r"m-?\d+", cells[0]) is not None


def _mask_bounds(place: str, cells: list[str]) -> list[float]:
    """VOT's mask is `m`, a box, and the runs along its rows, the first of them background."""
    left, top, width, height, *runs = [*_numbers([cells[0][1:], *cells[1:]], place), 0, 0, 0]
    ends = np.cumsum(runs)
    if not (min(runs) >= 0 and ends[-1] <= width * height < 1e12):
        raise SkyloupeError(tr("{place}: a mask's runs do not fit its box").format(place=place))
    first, last = ends[:-1:2], ends[1::2] - 1
    if not (filled := last >= first).any():
        return []
    (rows, lefts), (last_rows, rights) = (np.divmod(x[filled], width) for x in (first, last))
    x, right = (0, width - 1) if (rows < last_rows).any() else (lefts.min(), rights.max())
    return [left + x, top + rows[0], right - x + 1, last_rows[-1] - rows[0] + 1]


def _is_mot(table: Floats) -> bool:
    """Whether rows with no header are a frame, an id and a box, and perhaps more."""
    if table.shape[1] < 6 or not np.isfinite(table[:, :2]).all():
        return False
    frames, ids = table[:, :2].T
    counts = (table[:, :2] % 1 == 0).all() and frames.min() >= 0
    has_sizes = (table[:, 4:6] > 1).any(axis=0).all()  # unlike a score after a box
    is_corner = table.shape[1] == 8 and (np.abs(table[:, 6]) > 1).any() and _are_rotated(table)
    one_each = len(set(frames)) == len(table) > 4 and len(set(ids)) > len(table) / 2
    return bool(counts and has_sizes and not (is_corner or one_each))


def _are_rotated(table: Floats) -> bool:
    """Whether most rows are four corners whose diagonals cross near their middles."""
    a, b, c, d = table.reshape(-1, 4, 2).transpose(1, 0, 2)
    apart, *diagonals = np.linalg.norm([a + c - b - d, a - c, b - d], axis=2)
    return bool(np.mean(apart <= np.minimum(*diagonals) / 2) > 1 / 2)


def _from_mot(table: Floats) -> BoxRows:
    columns = {
        name: [f"{value:.10g}" for value in table[:, index].tolist()]
        for name, index in _MOT_COLUMNS.items()
        if index < table.shape[1]
    }
    return BoxRows(table[:, 2:6].copy(), np.ones(len(table), bool), columns)
