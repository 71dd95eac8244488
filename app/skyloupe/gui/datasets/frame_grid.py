"""A video's sampled frames as thumbnails, each with a tick."""

from PySide6.QtCore import QAbstractListModel, QModelIndex, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPixmap
from PySide6.QtWidgets import QListView, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from skyloupe.core.translation import tr
from skyloupe.features.datasets.frames.screening import SampledFrame
from skyloupe.gui.common.theme import CANVAS, POSITIVE, WARNING
from skyloupe.gui.common.widgets import HintedList, Index, fitted

_PICTURE = QSize(144, 96)
_MARGIN, _TICK = 4, 18
_STEPS: dict[int, int] = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}
_CENTRED = Qt.AlignmentFlag.AlignCenter


class SampleModel(QAbstractListModel):
    changed = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.samples: list[SampledFrame] = []
        self.thumbnails: list[bytes] = []
        self.ticked: set[SampledFrame] = set()

    def clear(self) -> None:
        self.beginResetModel()
        self.samples, self.thumbnails, self.ticked = [], [], set()
        self.endResetModel()
        self.changed.emit()

    def add(self, sample: SampledFrame, thumbnail: bytes) -> None:
        self.beginInsertRows(QModelIndex(), len(self.samples), len(self.samples))
        self.samples.append(sample)
        self.thumbnails.append(thumbnail)
        self.endInsertRows()
        self.tick([sample], not sample.flag)

    def tick(self, samples: list[SampledFrame], on: bool) -> None:
        if on:
            self.ticked.update(each for each in samples if not each.problem)
        else:
            self.ticked.difference_update(samples)
        self.changed.emit()

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return len(self.samples)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        sample = self.samples[index.row()]
        if role == Qt.ItemDataRole.CheckStateRole:
            return Qt.CheckState.Checked if sample in self.ticked else Qt.CheckState.Unchecked
        if role == Qt.ItemDataRole.DisplayRole:
            return f"{sample.index} · {tr(sample.flag) or sample.clock}"
        return None


class FrameGrid(HintedList):
    """The thumbnails. A click or Space ticks one; arrow keys and a right click preview it."""

    def __init__(self) -> None:
        super().__init__(tr("Choose a video. Its frames appear here, with the good ones ticked."))
        self.frames = SampleModel(self)
        self.setModel(self.frames)
        self.setItemDelegate(_Cell(self, self.frames))
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setSelectionMode(QListView.SelectionMode.NoSelection)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName(tr("Frames"))
        self.frames.changed.connect(self.viewport().update)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        if event.button() == Qt.MouseButton.LeftButton:
            self._toggle(self.indexAt(event.position().toPoint()))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self._toggle(self.currentIndex())
        elif step := _STEPS.get(event.key()):  # Qt's own would stop at the end of a row
            if (index := self.frames.index(self.currentIndex().row() + step)).isValid():
                self.setCurrentIndex(index)
        else:
            super().keyPressEvent(event)

    def _toggle(self, index: Index) -> None:
        if index.isValid():
            sample = self.frames.samples[index.row()]
            self.frames.tick([sample], sample not in self.frames.ticked)


class _Cell(QStyledItemDelegate):
    def __init__(self, view: QListView, frames: SampleModel) -> None:
        super().__init__(view)
        self._view, self._frames = view, frames

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return _PICTURE + QSize(2 * _MARGIN, 2 * _MARGIN + self._view.fontMetrics().height() + 2)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        sample, palette, cell = self._frames.samples[index.row()], option.palette, option.rect
        ticked, current = sample in self._frames.ticked, index == self._view.currentIndex()
        inner = cell.adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN)
        frame, pixmap = QRect(inner.topLeft(), _PICTURE), QPixmap()
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        if current:
            painter.fillRect(cell, palette.highlight())
        painter.fillRect(frame, QColor(CANVAS))
        if pixmap.loadFromData(self._frames.thumbnails[index.row()]):
            painter.setOpacity(1 if ticked else 0.45)
            painter.drawPixmap(fitted(pixmap.size(), frame), pixmap)
            painter.setOpacity(1)
        box = QRect(frame.left() + _MARGIN, frame.top() + _MARGIN, _TICK, _TICK)
        painter.setPen(QColor("white"))
        painter.setBrush(QColor(POSITIVE if ticked else CANVAS))
        painter.drawRect(box)
        painter.drawText(box, _CENTRED, "✓" * ticked)
        caption = inner.adjusted(0, _PICTURE.height(), 0, 0)
        painter.setPen((palette.highlightedText() if current else palette.text()).color())
        if sample.flag:
            painter.fillRect(caption, QColor(WARNING))
            painter.setPen(QColor(CANVAS))
        painter.drawText(caption, _CENTRED, index.data())
        painter.restore()
