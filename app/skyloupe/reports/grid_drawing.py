"""An `ImageGrid` as PDF, SVG or PNG. Lengths are in inches, from the top left."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.patheffects import Normal, Stroke
from matplotlib.transforms import Affine2D, Bbox, TransformedBbox
from numpy.typing import NDArray

from skyloupe.core.box import Box
from skyloupe.core.colours import BASELINE, DISPUTED
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.track import Rect
from skyloupe.core.translation import tr
from skyloupe.reports.image_grid import Cell, FigureWidth, ImageGrid, Key
from skyloupe.reports.printing import (
    COLUMN_WIDTH,
    LINE_HEIGHT,
    PAGE_WIDTH,
    TYPE_SIZE,
    add_legend,
    finish,
    print_style,
    wrapped,
)
from skyloupe.reports.rendered import RenderedFigure

_DPI = 400
_GAP = 0.03
_NARROWEST_MAP, _NARROWEST_FRAME = 0.78, 1.05  # boxes need more room than maps
_TALLEST = 30
_SMALL_TYPE = TYPE_SIZE - 1


def draw_grid(grid: ImageGrid, width: FigureWidth, kind: str, dpi: int = _DPI) -> RenderedFigure:
    with print_style():
        return finish(grid_figure(grid, width), kind, dpi)


def grid_figure(grid: ImageGrid, width: FigureWidth) -> Figure:
    """A strip that is too long goes on in further lines. Call it inside `print_style`."""
    inches = PAGE_WIDTH if width is FigureWidth.PAGE else COLUMN_WIDTH
    longest = max(len(strip.cells) for strip in grid.strips)
    most = int(inches / ((_NARROWEST_FRAME if grid.legend else _NARROWEST_MAP) + _GAP))
    columns = math.ceil(longest / math.ceil(longest / most))
    sheet = _Sheet(min(inches, columns * COLUMN_WIDTH), columns)
    above: list[Key] = []
    for strip in grid.strips:
        if strip.title:
            sheet.add_title(strip.title)
        elif longest > columns and above:
            sheet.bottom += 2 * _GAP
        for start in range(0, len(strip.cells), columns):
            cells = strip.cells[start : start + columns]
            if (headings := [cell.heading for cell in cells]) != above or strip.title:
                sheet.add_headings(above := headings)
            sheet.add_pictures(cells)
    return sheet.close(grid.legend)


class _Sheet:
    """A figure that is filled from the top, and is as tall as its content."""

    def __init__(self, width: float, columns: int) -> None:
        self.bottom = _GAP
        self._figure = Figure(figsize=(width, 1))
        self._width, self._cell_width = width, (width - _GAP) / columns - _GAP
        self._places: dict[Axes, Bbox] = {}
        self._from_top = Affine2D()  # set once the height is known
        self._inches = self._from_top + self._figure.dpi_scale_trans

    def add_title(self, title: str) -> None:
        text = wrapped(title, self._width - 2 * _GAP)
        self._write(text, _GAP, self.bottom + _GAP, va="top")
        self.bottom += _GAP + _height(text)

    def add_headings(self, keys: Sequence[Key]) -> None:
        size = TYPE_SIZE if self._cell_width > 1 else _SMALL_TYPE
        texts = [wrapped(key.name, self._cell_width, size) for key in keys]
        self.bottom += max(map(_height, texts))
        for column, (key, text) in enumerate(zip(keys, texts, strict=True)):
            left = self._left(column)
            middle = left + self._cell_width / 2
            self._write(text, middle, self.bottom, ha="center", va="bottom", size=size)
            if key.colour:
                bar = Rectangle((left, self.bottom), self._cell_width, _GAP, linewidth=0)
                bar.set(color=key.colour, transform=self._inches)
                self._figure.add_artist(bar)
        self.bottom += 1.5 * _GAP * any(key.colour for key in keys)

    def add_pictures(self, cells: Sequence[Cell]) -> None:
        frame = cells[0].frame
        scale = min(self._cell_width / frame.width, 1.5 * self._cell_width / frame.height)
        indent = (self._cell_width - scale * frame.width) / 2
        top, self.bottom = self.bottom, self.bottom + scale * frame.height + _GAP
        notes = [wrapped(cell.note, self._cell_width, _SMALL_TYPE) for cell in cells]
        for column, (cell, note) in enumerate(zip(cells, notes, strict=True)):
            left = self._left(column) + indent
            whole = self._add_axes(left, top, scale * frame.width, scale * frame.height)
            _draw_picture(whole, cell.pixels, cell.frame, cell.boxes, 0.6)
            _draw_inset(whole, cell)
            self._write(note, self._left(column), self.bottom, va="top", size=_SMALL_TYPE)
        self.bottom += max(map(_height, notes))
        if self.bottom > _TALLEST:
            raise SkyloupeError(tr("The figure would be over three pages tall. Pick fewer images."))

    def close(self, legend: Sequence[Key]) -> Figure:
        if legend:
            lines = [
                Line2D([], [], color=x.colour, dashes=x.dashes, linewidth=1.3 * x.weight)
                for x in legend
            ]
            keys = [(key.name, line) for key, line in zip(legend, lines, strict=True)]
            self.bottom += add_legend(self._figure, keys, self._width)
        self._figure.set_figheight(self.bottom)
        self._from_top.scale(1, -1).translate(0, self.bottom)
        for axes, place in self._places.items():
            axes.set_position(
                TransformedBbox(place, self._inches - self._figure.transFigure).bounds
            )
        return self._figure

    def _left(self, column: int) -> float:
        return _GAP + column * (self._cell_width + _GAP)

    def _write(self, text: str, x: float, y: float, **style: Any) -> None:
        self._figure.text(x, y, text, transform=self._inches, **style)

    def _add_axes(self, left: float, top: float, width: float, height: float) -> Axes:
        axes = self._figure.add_axes((0, 0, 1, 1))
        self._places[axes] = Bbox.from_bounds(left, top, width, height)
        return axes


def _draw_inset(whole: Axes, cell: Cell) -> None:
    if inset := cell.inset:
        _draw_box(whole, Key("", DISPUTED), inset.source.rect, 0.5)
        axes = whole.inset_axes(inset.place.rect, transform=whole.transData)
        _draw_picture(axes, cell.close_up, inset.source, cell.boxes, 0.9)
        axes.images[0].set_interpolation("nearest")  # the true pixels, which a viewer cannot blur
        axes.spines[:].set(color=DISPUTED, linewidth=0.8)


def _draw_picture(
    axes: Axes,
    pixels: NDArray[Any] | None,
    seen: Box,
    boxes: Sequence[tuple[Key, Rect]],
    line_width: float,
) -> None:
    if pixels is None:
        axes.text(0.5, 0.5, "–", ha="center", va="center", transform=axes.transAxes)
    else:
        extent = seen.left, seen.right, seen.bottom, seen.top
        axes.imshow(pixels, "gray", vmin=0, vmax=255, extent=extent, aspect="auto")
    for key, rect in boxes:
        _draw_box(axes, key, _near(rect, seen), line_width)
    axes.set(xlim=(seen.left, seen.right), ylim=(seen.bottom, seen.top), xticks=[], yticks=[])
    axes.spines[:].set(color=BASELINE, linewidth=0.3)


def _draw_box(axes: Axes, key: Key, rect: Rect, line_width: float) -> None:
    """On a black line, since in grey most colours are as light as a thermal frame."""
    width = line_width * key.weight
    under = Stroke(linewidth=width + 0.5, foreground="black")
    for order, effect in ((2, under), (2.1, Normal())):  # so that no black line hides a colour
        box = Rectangle(rect[:2], *rect[2:], fill=False, color=key.colour, linewidth=width)
        box.set(linestyle=(0, key.dashes) if key.dashes else "solid", zorder=order)
        box.set_path_effects([effect])
        axes.add_artist(box)


def _near(rect: Rect, seen: Box) -> Rect:
    """The box, cut well outside the view. A viewer would draw every dash of a huge one."""
    x, y, width, height = rect
    left, right = np.clip([x, x + width], seen.left - seen.width, seen.right + seen.width)
    top, bottom = np.clip([y, y + height], seen.top - seen.height, seen.bottom + seen.height)
    return left, top, right - left, bottom - top


def _height(text: str) -> float:
    return len(text.splitlines()) * LINE_HEIGHT
