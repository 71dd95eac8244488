"""Text files with a line for each class, or for each image of a split."""

import re
from collections.abc import Iterable
from pathlib import Path

from skyloupe.core.files import read_text

_MAX_BYTES = 100_000_000
_COLOURED = re.compile(r"([^#].*?):\s*(\d{1,3}),\s*(\d{1,3}),\s*(\d{1,3})\s*(:.*)?")

Colour = tuple[int, ...]


def find(label_file: Path, names: Iterable[str]) -> Path | None:
    """The first file with one of these names in the labels' folder or the two above it."""
    places = (folder / name for folder in label_file.parents[:3] for name in names)
    return next((place for place in places if place.is_file()), None)


def read(path: Path) -> list[str]:
    return [line.strip() for line in read_text(path, _MAX_BYTES).splitlines() if line.strip()]


def read_colours(path: Path) -> dict[Colour, str]:
    """The class of each colour in CVAT's `labelmap.txt`, with lines like `car:128,0,0::`."""
    lines = filter(None, map(_COLOURED.fullmatch, read(path)))
    return {tuple(map(int, line.group(2, 3, 4))): line[1] for line in lines}
