"""The frames before and after the open one, with their state."""

from PySide6.QtCore import QEvent, QPoint, QRect, Qt, QTimer
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
    QShowEvent,
)
from PySide6.QtWidgets import QToolTip, QWidget

from skyloupe.gui.annotate.item_model import ItemModel
from skyloupe.gui.annotate.item_rows import describe, paint_thumbnail, state_icon
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common import theme
from skyloupe.gui.common.widgets import as_tooltip, row, tool_button
from skyloupe.gui.editor.image_editor import ImageEditor

_WIDTH, _HEIGHT, _GAP = 78, 44, 4
_PLATE = QColor(0, 0, 0, 170)


class Filmstrip(QWidget):
    """It takes room only in a project that has flights."""

    def __init__(self, editor: ImageEditor, model: ItemModel, actions: Actions) -> None:
        super().__init__()
        self._editor, self._model, self._switch = editor, model, actions["filmstrip"]
        self._is_worked_on = False
        self.frames = _Frames(editor, model)
        ghosts = tool_button(actions["ghosts"], text_below=True)
        self.setLayout(layout := row(self.frames, ghosts, spacing=2, grow=self.frames))
        layout.setContentsMargins(0, 0, 4, 0)
        self.hide()
        self._switch.toggled.connect(self._show_if_wanted)
        editor.loaded.connect(self._show_if_wanted)
        editor.edited.connect(self.hold_still)
        model.flights_changed.connect(self._follow_flights)

    def hold_still(self) -> None:
        """Until the next image, since its coming or going would move the canvas."""
        self._is_worked_on = True

    def _follow_flights(self) -> None:
        if not self._is_worked_on:
            self._show_if_wanted()

    def _show_if_wanted(self) -> None:
        self._is_worked_on = False
        self.setVisible(self._switch.isChecked() and any(x.is_flight for x in self._model.flights))


class _Frames(QWidget):
    def __init__(self, editor: ImageEditor, model: ItemModel) -> None:
        super().__init__()
        self._editor, self._model = editor, model
        self.setFixedHeight(_HEIGHT + 2 * _GAP)
        self._moved = QTimer(self, singleShot=True, interval=60)
        self._moved.timeout.connect(self._load_thumbnails)
        for signal in (editor.item_changed, model.flights_changed):
            signal.connect(self._moved.start)
            signal.connect(self.update)
        for signal in (model.summaries_changed, model.thumbnail_arrived):
            signal.connect(self.update)

    def cells(self) -> dict[str, tuple[int, QRect]]:
        """Each frame's number and place. The open one is in the middle, except near an end."""
        item = self._editor.item or ""
        if not (flight := self._model.flights.of(item)):
            return {}
        count = max(1, (self.width() - _GAP) // (_WIDTH + _GAP))
        first = max(0, min(flight.items.index(item) - count // 2, len(flight.items) - count))
        return {
            each: (first + place + 1, QRect(_GAP + place * (_WIDTH + _GAP), _GAP, _WIDTH, _HEIGHT))
            for place, each in enumerate(flight.items[first : first + count])
        }

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (item := self._item_at(event.pos())):
            text = f"{item}\n{describe(self._model.summary(item))}"
            QToolTip.showText(event.globalPos(), as_tooltip(text), self)
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        item = self._item_at(event.position().toPoint())
        if event.button() == Qt.MouseButton.LeftButton and item and item != self._editor.item:
            self._editor.go_to(item)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._moved.start()

    def showEvent(self, event: QShowEvent) -> None:
        self._moved.start()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            for item, (number, cell) in self.cells().items():
                self._paint_cell(painter, item, number, cell)

    def _paint_cell(self, painter: QPainter, item: str, number: int, cell: QRect) -> None:
        summary = self._model.summary(item)
        paint_thumbnail(painter, cell, self._model.thumbnail(item))
        plate = cell.adjusted(0, _HEIGHT - 16, 0, 0)
        painter.fillRect(plate, _PLATE)
        state_icon(summary).paint(painter, QRect(plate.left() + 2, plate.top() + 1, 14, 14))
        painter.setPen(QColor("white"))
        end = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight
        painter.drawText(plate.adjusted(0, 0, -3, 0), end, str(number))
        if summary.proposals:
            painter.setPen(QPen(QColor(theme.PROPOSAL), 1, Qt.PenStyle.DashLine))
            painter.drawRect(cell.adjusted(0, 0, -1, -1))
        if item == self._editor.item:
            painter.setPen(QPen(self.palette().highlight().color(), 3))
            painter.drawRect(cell.adjusted(-2, -2, 1, 1))

    def _item_at(self, point: QPoint) -> str | None:
        return next((x for x, (_, cell) in self.cells().items() if cell.contains(point)), None)

    def _load_thumbnails(self) -> None:
        self._model.load_thumbnails(self.cells() if self.isVisible() else (), self)
