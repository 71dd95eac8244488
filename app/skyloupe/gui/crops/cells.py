"""What a grid of crops shows, as plain data."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from skyloupe.core.box import Box
from skyloupe.gui.canvas.painting import Drawable
from skyloupe.media.picture import Picture, read_picture


class PictureSource(Hashable, Protocol):
    """Reads a picture, off the window's thread. Equal sources are decoded together."""

    def read(self) -> Picture: ...


@dataclass(frozen=True, slots=True)
class StillSource:
    path: Path

    def read(self) -> Picture:
        return read_picture(self.path)


@dataclass(frozen=True, slots=True)
class Mark:
    """A badge in a cell's corner. Each state needs its own icon, since colour is not enough."""

    icon: str  # a name in QtAwesome, such as "mdi6.check-bold"
    colour: str


@dataclass(frozen=True, slots=True)
class Cell:
    key: Hashable  # stays the same when the cell's mask or state changes
    source: PictureSource
    place: Box | None  # shown in the middle, with some ground round it; None is the whole frame
    overlays: tuple[Drawable, ...] = ()
    caption: str = ""
    mark: Mark | None = None
    tooltip: str = ""


@dataclass(frozen=True, slots=True)
class Section:
    """Cells under a title. Without a title, they follow on from the section before."""

    title: str
    cells: Sequence[Cell]
    key: Hashable = None  # identifies the section if its title changes, as one with a count does
