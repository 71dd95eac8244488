"""The sweep key, and the map of what has been inspected."""

from dataclasses import replace

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from skyloupe.core.box import Box
from skyloupe.core.translation import tr
from skyloupe.core.view import View
from skyloupe.features.loupe.sweep import sweep_tiles
from skyloupe.gui.canvas.canvas import Canvas
from skyloupe.gui.canvas.painting import draw_line, rect_path, render_picture, screen_rect
from skyloupe.gui.common import theme
from skyloupe.gui.editor.picture_editor import PictureEditor
from skyloupe.media.display import Enhancement

_MAP_SIDE, _MAP_MARGIN = 150, 10
_OVERLAP = 1.12  # shows a little of the neighbours, for a person who lies across a border


class Sweeper:
    def __init__(self, editor: PictureEditor, canvas: Canvas) -> None:
        self._editor, self._canvas = editor, canvas
        self._tiles: list[Box] = []
        self._index: int | None = None
        self._map: QImage | None = None
        editor.item_changed.connect(self._restart)
        editor.loaded.connect(self._restart)
        canvas.decorations.append(self._paint)

    def step(self, direction: int) -> None:
        """Begins at the first tile not yet inspected. Past either end, shows the whole image."""
        editor, tiles = self._editor, self._tiles
        seen = editor.annotation.inspected
        if self._index is None:
            index = next((i for i, tile in enumerate(tiles) if tile not in seen), 0)
        else:
            index = self._index + direction
        if 0 <= index < len(tiles):
            self._index, seen = index, seen | {tiles[index]}
            self._canvas.zoom_to(tiles[index], _OVERLAP)
            self._save(seen)
        else:
            self._index = None
            self._canvas.fit()
        text = tr("{done} of {total} tiles inspected")
        editor.said.emit(text.format(done=len(seen.intersection(tiles)), total=len(tiles)))

    def reset(self) -> None:
        self._index = None
        self._save(frozenset())

    def _save(self, inspected: frozenset[Box]) -> None:
        if document := self._editor.document:
            document.update(replace(document.annotation, inspected=inspected))
            self._editor.changed.emit()

    def _restart(self) -> None:
        display = self._editor.display
        self._tiles = sweep_tiles(display.picture.frame) if display else []
        self._index = self._map = None

    def _paint(self, painter: QPainter, view: View) -> None:
        display, seen = self._editor.display, self._editor.annotation.inspected
        if display is None or not seen:
            return
        if self._index is not None and not self._canvas.fitted:
            painter.setPen(QColor(255, 255, 255, 70))
            painter.drawRect(screen_rect(view, self._tiles[self._index]))
        frame = display.picture.frame
        zoom = _MAP_SIDE / frame.longer_side
        size = (max(1, round(side * zoom)) for side in (frame.width, frame.height))
        small = View(frame.centre, zoom, *size)
        if self._map is None:
            sharp = small.at_pixel_ratio(self._canvas.devicePixelRatioF())
            self._map = render_picture(display, sharp, Enhancement())
        bounds = QRectF(0, 0, small.width, small.height)
        painter.translate(_MAP_MARGIN, view.height - small.height - _MAP_MARGIN)
        painter.drawImage(bounds, self._map)
        tint = QColor(theme.POSITIVE)
        tint.setAlpha(150)
        for tile in self._tiles:
            painter.fillRect(
                screen_rect(small, tile), tint if tile in seen else QColor(0, 0, 0, 90)
            )
        draw_line(painter, rect_path(bounds), "#c4c9d1")
        left, top = small.to_screen(*view.to_image(0, 0))
        scale = zoom / view.zoom
        here = QRectF(left, top, view.width * scale, view.height * scale).intersected(bounds)
        draw_line(painter, rect_path(here), theme.PROPOSAL)
