"""One image in one or several panes, which zoom and pan together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QGridLayout, QWidget

from skyloupe.core.box import Box
from skyloupe.core.view import View
from skyloupe.features.comparison.rendering import ColouredMask
from skyloupe.gui.canvas.canvas import Canvas
from skyloupe.gui.canvas.painting import Drawable, Overlay, draw_caption
from skyloupe.media.display import Display, Enhancement

_TARGET_MARGIN = 2
_MAX_ZOOM = 12  # a speck would otherwise fill the pane with a few pixels
_MAX_IN_ONE_ROW = 4


@dataclass(frozen=True, slots=True)
class Pane:
    caption: str
    overlays: Sequence[Drawable]


def filled(parts: Sequence[ColouredMask]) -> list[Drawable]:
    return [Overlay(part.mask, part.colour, fill=0.6, outlined=False) for part in parts]


class Viewer(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.canvases: list[Canvas] = []
        self.panes: Sequence[Pane] = ()
        self._target: Box | None = None  # kept in view as the panes change, until the user moves
        self.is_steered = False  # whether the user has moved the view of this picture
        self._grid = QGridLayout(self)
        self._grid.setSpacing(2)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._set_count(1)

    @property
    def canvas(self) -> Canvas:
        return self.canvases[0]

    def show_picture(self, display: Display | None, message: str = "") -> None:
        self._target, self.is_steered = None, False
        if display is None:
            self.set_panes([Pane("", [])])
        for canvas in self.canvases:
            canvas.show_picture(display, message)

    def set_panes(self, panes: Sequence[Pane]) -> None:
        self.panes = panes
        if len(panes) != len(self.canvases):
            self._set_count(len(panes))
        for canvas, pane in zip(self.canvases, panes, strict=True):
            canvas.set_overlays(pane.overlays)

    def set_enhancement(self, enhancement: Enhancement) -> None:
        for canvas in self.canvases:
            canvas.set_enhancement(enhancement)

    def set_bare(self, bare: bool) -> None:
        for canvas in self.canvases:
            canvas.set_bare(bare)

    def zoom_to(self, box: Box) -> None:
        view, display = self.canvas.view, self.canvas.display
        zoom = min(view.zoom_to_fit(box) / _TARGET_MARGIN, _MAX_ZOOM)
        if display and zoom > view.zoom_to_fit(display.picture.frame):
            self.canvas.look_at(box.centre, zoom)
        else:
            self.canvas.fit()
        self._target = box
        self._sync_views(self.canvas)

    def fit(self) -> None:
        self._target = None
        self.canvas.fit()
        self._sync_views(self.canvas)

    def _set_count(self, count: int) -> None:
        for spare in self.canvases[count:]:
            self._grid.removeWidget(spare)
            spare.hide()
            spare.deleteLater()
        del self.canvases[count:]
        while len(self.canvases) < count:
            self.canvases.append(self._new_canvas(len(self.canvases)))
        across = count if count <= _MAX_IN_ONE_ROW else math.ceil(math.sqrt(1.5 * count))
        for index, canvas in enumerate(self.canvases):
            self._grid.addWidget(canvas, *divmod(index, across))
        self._sync_views(self.canvas)

    def _new_canvas(self, index: int) -> Canvas:
        canvas = Canvas(drag_pans=True)
        canvas.setMinimumSize(60, 60)
        if self.canvases:
            canvas.set_enhancement(self.canvas.enhancement)
            canvas.show_picture(self.canvas.display)
        else:
            canvas.resized.connect(self._keep_target)
        canvas.steered.connect(partial(self._on_user_moved, canvas))
        canvas.decorations.append(partial(self._paint_caption, index))
        return canvas

    def _keep_target(self) -> None:
        if self._target:
            self.zoom_to(self._target)

    def _on_user_moved(self, source: Canvas) -> None:
        self._target, self.is_steered = None, True
        self._sync_views(source)

    def _sync_views(self, source: Canvas) -> None:
        for canvas in (canvas for canvas in self.canvases if canvas is not source):
            if source.fitted:
                canvas.fit()
            else:
                canvas.look_at(source.view.centre, source.view.zoom)

    def _paint_caption(self, index: int, painter: QPainter, view: View) -> None:
        if index < len(self.panes):
            draw_caption(painter, view, self.panes[index].caption)
