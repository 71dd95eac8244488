"""Paints the cells and the titles of a grid of crops."""

import qtawesome
from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from skyloupe.core.translation import tr
from skyloupe.gui.canvas.painting import with_overlays
from skyloupe.gui.common import theme
from skyloupe.gui.common.widgets import Index
from skyloupe.gui.crops.cells import Cell, Mark
from skyloupe.gui.crops.loader import CropLoader
from skyloupe.gui.crops.model import CropModel

_PADDING = 3
_WRAPPED = Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap


class CropDelegate(QStyledItemDelegate):
    def __init__(
        self, view: QListView, model: CropModel, loader: CropLoader, side: int, caption_lines: int
    ) -> None:
        super().__init__(view)
        self.side, self.aspect, self.bare = side, 1.0, False
        self.painted: dict[object, Cell] = {}  # by key, as each was last seen with its outlines
        self._view, self._model, self._loader = view, model, loader
        self._caption_lines = caption_lines

    @property
    def crop_size(self) -> QSize:
        return QSize(round(self.side * self.aspect), self.side)

    @property
    def caption_height(self) -> int:
        return self._caption_lines * QFontMetrics(self._caption_font).lineSpacing() + _PADDING

    @property
    def cell_size(self) -> QSize:
        return self.crop_size + QSize(2 * _PADDING, _PADDING + self.caption_height)

    @property
    def _caption_font(self) -> QFont:
        font = self._view.font()
        font.setPointSizeF(0.9 * font.pointSizeF())
        return font

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        if isinstance(self._model.rows[index.row()], Cell):
            return self.cell_size
        # A title is as wide as the view, so that it has a line to itself.
        return QSize(self._view.viewport().width(), self._view.fontMetrics().height() + 12)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row = self._model.rows[index.row()]
        painter.save()
        if isinstance(row, Cell):
            self._paint_cell(painter, option, row)
        else:
            self._paint_title(painter, option.rect.adjusted(_PADDING, 6, -_PADDING, 0), row.caption)
        painter.restore()

    def _paint_title(self, painter: QPainter, rect: QRect, title: str) -> None:
        font = self._view.font()
        font.setWeight(QFont.Weight.DemiBold)
        painter.setFont(font)
        painter.setPen(self._view.palette().text().color())
        text = QFontMetrics(font).elidedText(title, Qt.TextElideMode.ElideRight, rect.width())
        painter.drawText(rect, Qt.AlignmentFlag.AlignVCenter, text)

    def _paint_cell(self, painter: QPainter, option: QStyleOptionViewItem, cell: Cell) -> None:
        palette, rect = self._view.palette(), option.rect
        is_selected = bool(option.state & QStyle.StateFlag.State_Selected)
        if is_selected:
            painter.fillRect(rect, palette.highlight())
        frame = QRect(rect.topLeft() + QPoint(_PADDING, _PADDING), self.crop_size)
        painter.setFont(self._caption_font)
        is_in_view = self._view.viewport().rect().contains(frame)
        if self._paint_crop(painter, frame, cell) and is_in_view and not self.bare:
            self.painted[cell.key] = cell
        if cell.mark:
            self._paint_mark(painter, frame, cell.mark)
        painter.setPen((palette.highlightedText() if is_selected else palette.text()).color())
        below = rect.adjusted(1, self.side + _PADDING + 1, -1, 0)
        caption = self._fitted(cell.caption, below, painter.fontMetrics())
        # A line of Chinese is taller than the font says, and would cut off the line below it.
        painter.drawText(below, _WRAPPED | Qt.TextFlag.TextDontClip, caption)

    def _paint_crop(self, painter: QPainter, frame: QRect, cell: Cell) -> bool:
        """Returns whether the crop has arrived."""
        if crop := self._loader.crop_of(cell):
            overlays = () if self.bare else cell.overlays
            ratio = self._view.devicePixelRatioF()
            painter.drawImage(frame, with_overlays(crop.image, crop.view, overlays, ratio))
            return True
        painter.fillRect(frame, QColor(theme.CANVAS))
        painter.setPen(QColor(theme.REFERENCE))
        text = tr("Cannot be read") if self._loader.problem_of(cell) else "…"
        painter.drawText(frame, _WRAPPED | Qt.AlignmentFlag.AlignVCenter, text)
        return False

    def _paint_mark(self, painter: QPainter, frame: QRect, mark: Mark) -> None:
        side = min(20, self.side // 4)
        badge = QRect(frame.right() + 1 - side, frame.top(), side, side)
        painter.fillRect(badge, QColor(theme.CANVAS))
        qtawesome.icon(mark.icon, color=mark.colour).paint(painter, badge)

    def _fitted(self, caption: str, rect: QRect, metrics: QFontMetrics) -> str:
        """The caption, cut short with an ellipsis if it needs more room than it has."""
        if "\n" in caption:  # each line has one line of room. A name often differs at its end
            lines, middle = caption.split("\n"), Qt.TextElideMode.ElideMiddle
            return "\n".join(metrics.elidedText(line, middle, rect.width()) for line in lines)
        text = caption
        for end in range(min(len(caption), 200) - 1, 0, -1):
            needed = metrics.boundingRect(rect, _WRAPPED, text)
            if needed.height() <= rect.height() and needed.width() <= rect.width():
                break
            text = caption[:end].rstrip() + "…"
        return text
