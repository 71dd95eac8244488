"""Tables of clicks (`image,x,y`) and of boxes (`image,x,y,w,h`, or corners), one object a row."""

import csv
import io
import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import read_text
from skyloupe.core.places import line_in, with_place
from skyloupe.core.prompt import Click, Prompt
from skyloupe.core.translation import tr
from skyloupe.formats import numerals

MAX_BYTES = 100_000_000
_MAX_TITLE_ROWS = 50
_SEPARATORS = ",;\t| "
_SYNONYMS = {"width": "w", "height": "h", "file": "image", "filename": "image", "path": "image"}
_DECORATION = re.compile(r"^#|[(\[]\s*(px|pixels?)\s*[)\]]$")
_TOTALS = frozenset({"total", "sum", "mean", "average"})
_COLUMNS = ("image", "x", "y", "w", "h")
# The other names of each column, in lower case and without punctuation. The first one wins.
_NAMES = {
    "image": "image imagepath imagename imagefile imagefilename filepath imgpath imgname img "
    "imageid",
    "x": "x",
    "y": "y",
    "w": "bboxwidth bboxw boxwidth boxw bbwidth w",
    "h": "bboxheight bboxh boxheight boxh bbheight h",
    "left": "xmin minx left xtl bboxx bboxleft bboxxmin bboxx1 boxx bbleft x0 x1",
    "top": "ymin miny top ytl bboxy bboxtop bboxymin bboxy1 boxy bbtop y0 y1",
    "right": "xmax maxx right xbr bboxright bboxxmax bboxx2 x2 x1",
    "bottom": "ymax maxy bottom ybr bboxbottom bboxymax bboxy2 y2 y1",
    "cx": "cx xc xcenter xcentre centerx centrex",
    "cy": "cy yc ycenter ycentre centery centrey",
    "bbox": "bbox",
    "image width": "imagewidth imgwidth w",
    "image height": "imageheight imgheight h",
    "class": "classname labelname categoryname class label category name",
} | {name: name for name in ("x3", "y3", "x4", "y4")}
# The ways to give a place. A table uses the first whose columns it has.
_PLAIN = ("x", "y")
_ROTATED = ("left", "top", "right", "bottom", "x3", "y3", "x4", "y4")
_CORNERS = _ROTATED[:4]
_CENTRED = ("cx", "cy", "w", "h")
_STYLES = _PLAIN, _ROTATED, _CORNERS, ("left", "top", "w", "h"), _CENTRED, ("bbox",)


@dataclass(frozen=True, slots=True)
class PromptRow:
    place: str  # the file and line, for messages
    image: Path
    x: float
    y: float
    size: tuple[float, float] | None
    class_name: str = ""
    image_size: tuple[float, float] | None = None

    @property
    def is_in_fractions(self) -> bool:
        numbers = self.x, self.y, *(self.size or ())
        return max(numbers) <= 1 and any(0 < value < 1 for value in numbers)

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
        raise SkyloupeError(self.describe_outside(frame))

    def describe_outside(self, frame: Box) -> str:
        text = tr("{place}: x={x:g}, y={y:g} is outside {image}, which is {width} × {height}")
        return text.format(
            place=self.place,
            x=self.x,
            y=self.y,
            image=self.image.name,
            width=frame.width,
            height=frame.height,
        )


@dataclass(frozen=True, slots=True)
class _Header:
    separator: str
    count: int
    columns: dict[str, int]  # the position of each of `_NAMES` that the table has
    style: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class TableLine:
    place: str
    cells: list[str]
    header: _Header
    folder: Path

    def __getitem__(self, name: str) -> str:
        position = self.header.columns.get(name, len(self.cells))
        return self.cells[position] if position < len(self.cells) else ""

    @property
    def image(self) -> Path:
        if not self["image"]:
            raise SkyloupeError(tr("{place}: the image is missing").format(place=self.place))
        if "\0" in self["image"]:
            raise SkyloupeError(tr("{place}: the image's name is damaged").format(place=self.place))
        return Path(os.path.normpath(self.folder / self["image"].replace("\\", "/")))

    @property
    def is_blank(self) -> bool:
        """Whether it names only an image, which tables of boxes do for one with nobody in it."""
        return all(self[name].lower() in ("", "nan", "[]") for name in self.header.style)

    def parse(self) -> PromptRow:
        if any(self.cells[self.header.count :]):
            text = tr(
                "{place}: more values than the {count} columns. Put quotes round a name or a "
                "number that holds the separator."
            )
            raise SkyloupeError(text.format(place=self.place, count=self.header.count))
        image, (x, y, *sides) = self.image, self._place()
        if sides and min(sides) <= 0:
            text = tr("{place}: a box's width and height must be above zero")
            raise SkyloupeError(text.format(place=self.place))
        size = (sides[0], sides[1]) if sides else None
        return PromptRow(self.place, image, x, y, size, self["class"], self._image_size(sides))

    def _place(self) -> list[float]:
        """A click's x and y, or a box's x, y, width and height."""
        style = self.header.style
        if style == _PLAIN:
            return self._numbers(*style, *(("w", "h") if self["w"] or self["h"] else ()))
        if style == ("bbox",):
            if len(texts := re.findall(r"[^\s,;\[\]()]+", self["bbox"])) != 4:
                message = tr("{place}: bbox is not x, y, width and height")
                raise SkyloupeError(message.format(place=self.place))
            return [_number(with_place(self.place, "bbox"), text, ",") for text in texts]
        a, b, c, d, *more = self._numbers(*style)
        if style == _CENTRED:
            return [a - c / 2, b - d / 2, c, d]
        if style in (_CORNERS, _ROTATED):
            xs, ys = [a, c, *more[::2]], [b, d, *more[1::2]]
            return [min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)]
        return [a, b, c, d]

    def _image_size(self, sides: list[float]) -> tuple[float, float] | None:
        """Beside corners, `width` and `height` are the image's, unless they are the box's."""
        if not sides or self.header.columns.get("image width") is None:
            return None
        with suppress(SkyloupeError):  # the columns are optional
            width, height = self._numbers("image width", "image height")
            if max(abs(width - sides[0]), abs(height - sides[1])) > 1:
                return width, height
        return None

    def _numbers(self, *names: str) -> list[float]:
        return [_number(with_place(self.place, x), self[x], self.header.separator) for x in names]


def read(path: Path) -> list[PromptRow]:
    """Reads the rows, with images relative to the table. All must be good, and in pixels."""
    rows = [line.parse() for line in read_lines(path)]
    if row := next((row for row in rows if row.is_in_fractions), None):
        raise SkyloupeError(f"{row.place}: these look like fractions of the image. Give pixels.")
    return rows


def read_lines(path: Path) -> list[TableLine]:
    """The lines below the header, without titles and empty rows."""
    header, rows = _find_table(path, read_text(path, MAX_BYTES, tr('Save it as "CSV UTF-8".')))
    folder = path.parent.absolute()
    lines = [
        TableLine(line_in(path, line), cells, header, folder)
        for line, cells in rows
        if not (_is_filler(cells) or _is_repeated_header(cells, header))
    ]
    if not lines:
        raise SkyloupeError(tr("{path}: there are no rows below the header").format(path=path))
    return lines


def _find_table(path: Path, text: str) -> tuple[_Header, Iterator[tuple[int, list[str]]]]:
    """The header and the rows below it. The separator is the one that gives a header."""
    for separator in _SEPARATORS:
        lines = _split(path, text, separator)
        for line, cells in islice((row for row in lines if any(row[1])), _MAX_TITLE_ROWS):
            if header := _as_header(cells, separator):
                names = _names(cells)
                if header.style == _PLAIN:
                    if twice := [name for name in _COLUMNS if names.count(name) > 1]:
                        message = tr("{path}, line {line}: two columns mean {column!r}")
                        raise SkyloupeError(message.format(path=path, line=line, column=twice[0]))
                    if ("w" in header.columns) != ("h" in header.columns):
                        message = tr("{path}, line {line}: a box needs both w and h")
                        raise SkyloupeError(message.format(path=path, line=line))
                return header, lines
    message = tr(
        "{path}: no header found. Name the columns image,x,y for clicks, and image,x,y,w,h or "
        "image,xmin,ymin,xmax,ymax for boxes, and save the file as UTF-8."
    )
    raise SkyloupeError(message.format(path=path))


def _split(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise SkyloupeError(with_place(line_in(path, reader.line_num), error)) from error


def _names(cells: list[str]) -> list[str]:
    """Column names, without their letter case, punctuation or a unit such as "(px)"."""
    names = (re.sub(r"[\s_.-]", "", _DECORATION.sub("", cell.lower())) for cell in cells)
    return [_SYNONYMS.get(name, name) for name in names]


def _as_header(cells: list[str], separator: str) -> _Header | None:
    names = _names(cells)
    found = {role: [x for x in each.split() if x in names] for role, each in _NAMES.items()}
    columns = {role: names.index(own[0]) for role, own in found.items() if own}
    for style in _STYLES if "image" in columns else ():
        if len({columns[role] for role in style if role in columns}) == len(style):
            return _Header(separator, len(cells), columns, style)
    return None


def _is_repeated_header(cells: list[str], header: _Header) -> bool:
    return not any(x[:1].isdigit() for x in cells) and bool(_as_header(cells, header.separator))


def _is_filler(cells: list[str]) -> bool:
    """Whether a row is empty, only gives units, or is a Markdown fence or a total."""
    filled = [text for cell in cells if (text := cell.strip("()[]:-–").lower())]
    is_units = all(text in ("px", "pixel", "pixels") for text in filled)
    return is_units or filled[0].startswith("```") or filled[0] in _TOTALS


def _number(subject: str, text: str, separator: str) -> float:
    if not text:
        raise SkyloupeError(tr("{subject} is missing").format(subject=subject))
    # Where semicolons separate the cells, a point may well group thousands.
    if re.fullmatch(r"[1-9]\d?[,.]\d{3}", text) and ("," in text or separator == ";"):
        message = tr(
            "{subject} is {text!r}, which may have decimals or a thousands separator. Save the "
            "numbers without grouping, and with fewer than three decimals."
        )
        raise SkyloupeError(message.format(subject=subject, text=text))
    try:
        value = float(numerals.normalise(text))
    except ValueError:
        value = math.nan
    if not abs(value) < 1e9:
        message = tr("{subject} is {text!r}, which is not a number of pixels")
        raise SkyloupeError(message.format(subject=subject, text=text))
    return value
