"""What the formats with a line of text for each object share."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from skyloupe.core.files import read_text
from skyloupe.core.places import line_in
from skyloupe.formats.annotations.drawing import Drawing, naming_file
from skyloupe.formats.annotations.labels import ImageLabels, ImageOrSize

_MAX_BYTES = 100_000_000
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")  # a spreadsheet's #DIV/0! is no comment


def lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line with its number, without comments and lines that are empty."""
    for number, line in enumerate(read_text(path, _MAX_BYTES).splitlines(), start=1):
        if (text := _COMMENT.split(line)[0].strip()).strip(',;|" \t'):
            yield number, text


def draw(path: Path, add: Callable[[Drawing, str], None], image: ImageOrSize) -> ImageLabels:
    """The labels of a file, from a function that adds the object on one line."""
    with naming_file(path):
        drawing = Drawing(image, None, None, as_stored=False)
    for number, line in lines(path):
        with naming_file(line_in(path, number)):
            add(drawing, line)
    with naming_file(path):
        return drawing.labels()
