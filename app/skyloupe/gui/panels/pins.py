"""The notes of send-backs, pinned to their places on a canvas."""

from collections.abc import Sequence

import qtawesome
from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter

from skyloupe.core.box import Box
from skyloupe.core.verdict import Verdict
from skyloupe.core.view import View
from skyloupe.features.agreement.adjudication import waiting_send_backs
from skyloupe.gui.canvas.canvas import Canvas
from skyloupe.gui.canvas.painting import screen_rect
from skyloupe.gui.common import theme
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.project.store import VERIFIED
from skyloupe.project.store_watcher import StoreChanges

_PIN, _GAP, _PADDING = 28, 6, 5
_LARGEST_NOTE = QRect(0, 0, 240, 120)


class Pins:
    def __init__(self, canvas: Canvas) -> None:
        self.notes: list[tuple[Box, str]] = []
        self._canvas = canvas
        canvas.decorations.append(self._paint)

    @property
    def first_place(self) -> Box | None:
        return self.notes[0][0] if self.notes else None

    def show(self, send_backs: Sequence[Verdict]) -> None:
        self.notes = [
            (x.place, f"{x.verifier}: {x.note}".strip(": ")) for x in send_backs if x.place
        ]
        self._canvas.update()

    def _paint(self, painter: QPainter, view: View) -> None:
        """Each pin stands above its place, and its note beside it, so they cover no person."""
        screen, taken = QRect(0, 0, view.width, view.height), list[QRect]()
        for place, note in self.notes:
            target = screen_rect(view, place).toAlignedRect()
            if not screen.intersects(target):
                continue
            pin = QRect(target.center().x() - _PIN // 2, target.top() - _GAP - _PIN, _PIN, _PIN)
            is_below = pin.top() < 0
            if is_below:
                pin.moveTop(min(target.bottom() + _GAP, view.height - _PIN))
            qtawesome.icon("mdi6.map-marker", color=theme.WARNING, vflip=is_below).paint(
                painter, pin
            )
            text = painter.fontMetrics().boundingRect(_LARGEST_NOTE, Qt.TextFlag.TextWordWrap, note)
            plate = (text & _LARGEST_NOTE).adjusted(0, 0, 2 * _PADDING, 2 * _PADDING)
            fits = pin.right() + plate.width() < view.width
            plate.moveLeft(pin.right() if fits else pin.left() - plate.width())
            plate.moveTop(pin.top() if is_below else max(0, pin.bottom() - plate.height()))
            while other := next((each for each in taken if each.intersects(plate)), None):
                plate.moveTop(other.bottom() + 2)
            taken.append(plate)
            painter.fillRect(plate, QColor(0, 0, 0, 200))
            painter.setPen(QColor("white"))
            inside = plate.adjusted(_PADDING, _PADDING, 0, -_PADDING)
            painter.drawText(inside, Qt.TextFlag.TextWordWrap, note)


class AnnotatorPins(Pins):
    """The pins that wait for the annotator on the open image. They go when it is finished."""

    def __init__(self, canvas: Canvas, editor: ImageEditor) -> None:
        super().__init__(canvas)
        self._editor = editor
        self._basis: object = None
        editor.changed.connect(self._follow)
        editor.files_changed.connect(self._follow_files)

    def _follow_files(self, changes: StoreChanges) -> None:
        if self._editor.item in changes.items:
            self._read()

    def _follow(self) -> None:
        if (basis := (self._editor.document, self._editor.annotation.status)) != self._basis:
            self._basis = basis
            self._read()

    def _read(self) -> None:
        project, document = self._editor.project, self._editor.document
        if project and document and project.annotator != VERIFIED:
            self.show(waiting_send_backs(project, document.item))
        else:
            self.show([])
