"""A qualitative figure as data: rows of pictures, with boxes and a zoomed inset."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

import cv2
from numpy.typing import NDArray

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.track import Rect
from skyloupe.core.translation import tr
from skyloupe.core.wording import listed

MOST_PICKS = 30

_LONGEST_SIDE = 1300  # px; a column's width at 400 dpi
_SMALLEST_VIEW = 24  # px
_LEAST_ZOOM = 1.5


class FigureWidth(StrEnum):
    PAGE = "page"
    COLUMN = "column"


@dataclass(frozen=True, slots=True)
class Key:
    """A method, or the truth, as a heading or a legend shows it."""

    name: str
    colour: str = ""
    dashes: tuple[float, ...] = ()
    weight: float = 1  # of its line


@dataclass(frozen=True, slots=True)
class Inset:
    """The square of a picture that is enlarged, and the square that it then covers."""

    source: Box
    place: Box

    @classmethod
    def on(cls, target: Rect, frame: Box, spread: float, others: Sequence[Rect]) -> Self | None:
        """Shows `spread` times the target, in the corner that hides the least. None if it is large.

        `others` are what else the picture should show.
        """
        shorter = min(frame.width, frame.height)
        side = round(min(0.8 * shorter, 0.44 * frame.longer_side))
        x, y, width, height = target
        seen = max(round(spread * max(width, height)), _SMALLEST_VIEW)
        if seen * _LEAST_ZOOM > side or not _touches(frame, target):
            return None
        left = min(max(round(x + (width - seen) / 2), 0), frame.width - seen)
        top = min(max(round(y + (height - seen) / 2), 0), frame.height - seen)
        source = Box(left, top, left + seen, top + seen)
        corners = [
            Box(across, down, across + side, down + side)
            for down in (frame.height - side, 0)
            for across in (frame.width - side, 0)
        ]

        def hidden(place: Box) -> tuple[int, int]:
            shared = place.overlap(source)
            return shared.area if shared else 0, sum(_touches(place, each) for each in others)

        return cls(source, min(corners, key=hidden))


@dataclass(frozen=True, slots=True, eq=False)
class Cell:
    """One picture. Its boxes and its inset are in the pixels of `frame`."""

    frame: Box
    heading: Key
    pixels: NDArray[Any] | None = None  # RGB or grey, and no larger than print needs
    inset: Inset | None = None
    close_up: NDArray[Any] | None = None
    boxes: Sequence[tuple[Key, Rect]] = ()
    note: str = ""  # under it

    @classmethod
    def of(
        cls,
        pixels: NDArray[Any],
        heading: Key,
        inset: Inset | None,
        boxes: Sequence[tuple[Key, Rect]] = (),
        note: str = "",
    ) -> Self:
        frame = Box.of_size(*pixels.shape[1::-1])
        close_up = pixels[inset.source.slices].copy() if inset else None
        if (scale := _LONGEST_SIDE / frame.longer_side) < 1:
            size = max(1, round(frame.width * scale)), max(1, round(frame.height * scale))
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        return cls(frame, heading, pixels, inset, close_up, boxes, note)


@dataclass(frozen=True, slots=True)
class Strip:
    """A row of the figure: one image with its maps, or some frames of one sequence."""

    cells: Sequence[Cell]
    title: str = ""


@dataclass(frozen=True, slots=True)
class ImageGrid:
    strips: Sequence[Strip]
    legend: Sequence[Key] = ()
    problems: Sequence[str] = ()  # why a method is missing somewhere
    notices: Sequence[str] = ()

    def complete(self) -> Self:
        """Refuses a figure with a gap, for callers that save it unseen."""
        if self.problems:
            raise SkyloupeError(listed(self.problems[0], self.problems[1:]))
        return self


def check_picks(picks: Collection[object]) -> None:
    if not 0 < len(picks) <= MOST_PICKS:
        text = tr("A figure shows 1 to {most} images or frames, and {count:,} were picked.")
        raise SkyloupeError(text.format(most=MOST_PICKS, count=len(picks)))


def shown_places(names: Sequence[str], shown: Collection[str] | None) -> list[int]:
    """The places of the methods to show, by default all. A place gives a method its colour."""
    if unknown := set(shown or ()) - set(names):
        raise SkyloupeError(f"{min(unknown)}: not one of {', '.join(names)}")
    return [place for place, name in enumerate(names) if shown is None or name in shown]


def _touches(box: Box, rect: Rect) -> bool:
    x, y, width, height = rect
    return x < box.right and box.left < x + width and y < box.bottom and box.top < y + height
