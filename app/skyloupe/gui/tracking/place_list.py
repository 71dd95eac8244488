"""A table of places in the videos, which fits a narrow panel by giving each row two lines."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from skyloupe.core.translation import localised
from skyloupe.formats.tables import Column, Record, Table
from skyloupe.gui.common.widgets import Index
from skyloupe.gui.comparison.table_view import TableView

_MARGIN = 3
_ANYWHERE = Qt.TextFlag.TextWrapAnywhere
# A line of Chinese is taller than the window's font says, though its letters are not.
_ONE_LINE = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip

SecondLines = Mapping[str, Callable[[Record], str]]  # by the key of the column


class PlaceList(TableView):
    """Shows only the columns that have second lines. A sequence's name wraps, and is never cut."""

    def __init__(self, hint: str, second_lines: SecondLines) -> None:
        super().__init__("id")
        self.hint, self.second_lines = hint, second_lines
        self._longest_name = ""
        self._needed: list[int] = []  # the width of each column's longest text
        self.setItemDelegate(_TwoLines(self))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)  # for a steady width

    def set_table(self, table: Table) -> None:
        columns = [x for key in self.second_lines for x in table.columns if x.key == key]
        names = {row["sequence"] for row in table.rows}
        self._longest_name = max(names, key=self.fontMetrics().horizontalAdvance, default="")
        scrolled = self.verticalScrollBar().value()
        super().set_table(replace(table, columns=columns))
        self._needed = [self._width_of(column) for column in columns]
        self._fit()
        self.verticalScrollBar().setValue(scrolled)  # causes fill in while the user reads the list

    def record_at(self, index: Index) -> Record:
        return self.table.rows[self._model.order[index.row()]]

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()
        self.mark(self._marked)  # the panel under it may have grown over the open row

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.table.rows:
            with QPainter(self.viewport()) as painter:
                painter.setPen(self.palette().placeholderText().color())
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect().adjusted(8, 0, -8, 0), flags, self.hint)

    def _width_of(self, column: Column) -> int:
        lines = column.text, self.second_lines[column.key]
        texts = {localised(column.title), *(line(row) for row in self.table.rows for line in lines)}
        return max(map(self.fontMetrics().horizontalAdvance, texts)) + 2 * _MARGIN + 2

    def _fit(self) -> None:
        """The sequence gets the width that the other columns leave, and any height it needs."""
        if not self._needed:
            return
        widths, place = list(self._needed), list(self.second_lines).index("sequence")
        widths[place] = self.viewport().width() - sum(widths) + widths[place]
        for section, width in enumerate(widths):
            self.setColumnWidth(section, width)
        metrics, room = self.fontMetrics(), QRect(0, 0, widths[place] - 2 * _MARGIN, 0)
        name = metrics.boundingRect(room, _ANYWHERE, self._longest_name)
        self.verticalHeader().setDefaultSectionSize(name.height() + metrics.height() + 2 * _MARGIN)


class _TwoLines(QStyledItemDelegate):
    def __init__(self, view: PlaceList) -> None:
        super().__init__(view)
        self._view = view

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        view, align = self._view, Qt.AlignmentFlag
        view.style().drawControl(QStyle.ControlElement.CE_ItemViewItem, option, painter, view)
        column, record = view.table.columns[index.column()], view.record_at(index)
        room = option.rect.adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN)

        def elided(text: str) -> str:
            return option.fontMetrics.elidedText(text, Qt.TextElideMode.ElideRight, room.width())

        spare = room.height() - option.fontMetrics.height()
        top, bottom = room.adjusted(0, 0, 0, -spare), room.adjusted(0, spare, 0, 0)
        painter.setPen(view.palette().text().color())
        if column.key == "sequence":
            painter.drawText(room, _ANYWHERE, column.text(record))
        else:
            side = align.AlignRight if column.style else align.AlignLeft
            painter.drawText(top, side | _ONE_LINE, elided(column.text(record)))
        painter.setPen(view.palette().placeholderText().color())
        painter.drawText(bottom, _ONE_LINE, elided(view.second_lines[column.key](record)))
