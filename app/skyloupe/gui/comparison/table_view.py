"""Shows a `Table`, and sorts it by a click on a heading."""

from dataclasses import replace
from itertools import accumulate
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QRect, QSize, Qt, Signal
from PySide6.QtGui import QFont, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from skyloupe.core.translation import localised
from skyloupe.formats.tables import Record, Table
from skyloupe.gui.common.widgets import Index, as_tooltip
from skyloupe.media.folders import natural_order

_ROOT = QModelIndex()
_NARROWEST_TEXT, _WIDEST_TEXT, _WIDEST_NAME = 60, 150, 220
_WIDEST = {
    "tracker": 260,
    "model": 220,
    "sequence": 180,
    "problem": 600,
    "evidence": 600,
    "note": 600,
}
_MEASURED_ROWS = 60


class _Model(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.table = Table("", [], [])
        self.order: list[int] = []

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.order)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self.table.columns)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        roles, align = Qt.ItemDataRole, Qt.AlignmentFlag
        number, column = self.order[index.row()], self.table.columns[index.column()]
        if role == roles.DisplayRole:
            return self.table.text(number, column)
        if role == roles.ToolTipRole and not column.style:
            return as_tooltip(text) if (text := column.text(self.table.rows[number])) else None
        if role == roles.ToolTipRole and (number, column.key) in self.table.partial:
            return as_tooltip("\n".join(map(localised, self.table.notes)))
        if role == roles.TextAlignmentRole and column.style:
            return align.AlignRight | align.AlignVCenter
        if role == roles.FontRole and (place := self.table.place(number, column)):
            font = QFont()
            font.setBold(place == 1)
            font.setUnderline(place == 2)
            return font
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.table.columns):
            return None
        roles, align, column = Qt.ItemDataRole, Qt.AlignmentFlag, self.table.columns[section]
        if role == roles.TextAlignmentRole:
            return align.AlignBottom | (align.AlignRight if column.style else align.AlignLeft)
        if role == roles.ToolTipRole and column.hint:
            return as_tooltip(localised(column.hint))
        return column.heading if role == roles.DisplayRole else None

    def show(self, table: Table, key: str | None, descending: bool) -> None:
        """Shows a table sorted by `key`. Undefined values come last in either direction."""
        values = [row.get(key or "") for row in table.rows]
        keys: list[Any] = [natural_order(x) if isinstance(x, str) else x for x in values]
        defined = (number for number, value in enumerate(values) if value is not None)
        self.beginResetModel()
        self.table = table
        self.order = sorted(defined, key=keys.__getitem__, reverse=descending)
        self.order += [number for number, value in enumerate(values) if value is None]
        self.endResetModel()


class _Header(QHeaderView):
    """Also draws the heading of each group of columns, above their own."""

    def __init__(self, parent: QTableView, model: _Model) -> None:
        super().__init__(Qt.Orientation.Horizontal, parent)
        self._model = model
        self.setSectionsClickable(True)

    def sizeHint(self) -> QSize:
        line = self.fontMetrics().height() + 2 if self._model.table.groups else 0
        return super().sizeHint() + QSize(0, line)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self.viewport()) as painter:
            painter.setPen(self.palette().text().color())
            first = 0
            for name, count in self._model.table.groups:
                width = sum(map(self.sectionSize, range(first, first + count)))
                left = self.sectionViewportPosition(first)
                area = QRect(left + 6, 1, width - 6, self.fontMetrics().height())
                if name:
                    painter.drawText(area, Qt.AlignmentFlag.AlignCenter, name)
                    painter.drawLine(area.bottomLeft(), area.bottomRight())
                first += count


class TableView(QTableView):
    picked = Signal(str)  # the key of the row that was clicked

    def __init__(self, key: str = "image") -> None:
        """Creates an empty view. `key` is the field that identifies a row."""
        super().__init__(showGrid=False, wordWrap=False)
        self.setAlternatingRowColors(True)
        self._model, self._key = _Model(self), key
        self._sorted_by: str | None = None
        self._descending = False
        self._marked: str | None = None
        self._widths: list[int] = []  # of the columns, also of those that are hidden
        self.hides_overflow = False  # shows only the columns that fit, so it never scrolls sideways
        self.main_columns = 0  # so many always fit, since the first is narrowed for them
        self.setHorizontalHeader(_Header(self, self._model))
        self.setModel(self._model)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setAutoScroll(False)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 7)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setMinimumSectionSize(30)
        self.horizontalHeader().sectionClicked.connect(self._sort)
        self.pressed.connect(lambda index: self.picked.emit(self.rows[index.row()].get(self._key)))

    @property
    def table(self) -> Table:
        return self._model.table

    @property
    def rows(self) -> list[Record]:
        """The rows in the order shown."""
        return [self.table.rows[number] for number in self._model.order]

    def set_table(self, table: Table) -> None:
        """Shows another table, and keeps the sorting and the marked row."""
        same_columns = table.columns == self.table.columns and self.table.rows
        self._arrange(table)
        self._fit_columns(widen_only=bool(same_columns))

    def change_row(self, name: str, **cells: object) -> None:
        rows = [{**row, **cells} if row[self._key] == name else row for row in self.table.rows]
        self.set_table(replace(self.table, rows=rows))

    def mark(self, name: str | None) -> None:
        self._marked = name
        names = [row.get(self._key) for row in self.rows]
        if name and name in names:
            self.selectRow(names.index(name))
            sideways = self.horizontalScrollBar().value()
            self.scrollTo(self._model.index(names.index(name), 0))
            self.horizontalScrollBar().setValue(sideways)

    def after(self, name: str | None, direction: int) -> list[Record]:
        """The rows that follow one in the order shown or, if it is not there, all of them."""
        rows = self.rows[::direction]
        return rows[next((i + 1 for i, row in enumerate(rows) if row[self._key] == name), 0) :]

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._hide_overflow()

    def _hide_overflow(self) -> None:
        if self.hides_overflow and (widths := list(self._widths)):
            if self.main_columns:
                room = self.viewport().width() - sum(widths[1 : self.main_columns])
                widths[0] = min(max(room, _NARROWEST_TEXT), _WIDEST_NAME)
                self.setColumnWidth(0, widths[0])
            for section, end in enumerate(accumulate(widths)):
                self.setColumnHidden(section, section > 0 and end > self.viewport().width())

    def _sort(self, section: int) -> None:
        """Sorts by a column, the worst first. A second click reverses the order."""
        column = self.table.columns[section]
        again = column.key == self._sorted_by
        self._sorted_by = column.key
        self._descending = not self._descending if again else column.better < 0
        self._arrange(self.table)

    def _arrange(self, table: Table) -> None:
        self._model.show(table, self._sorted_by, self._descending)
        keys, order = [column.key for column in table.columns], Qt.SortOrder
        self.horizontalHeader().setSortIndicatorShown(self._sorted_by in keys)
        if self._sorted_by in keys:
            direction = order.DescendingOrder if self._descending else order.AscendingOrder
            self.horizontalHeader().setSortIndicator(keys.index(self._sorted_by), direction)
        self._hide_overflow()
        self.mark(self._marked)

    def _fit_columns(self, *, widen_only: bool) -> None:
        advance, widths = self.fontMetrics().horizontalAdvance, []
        measured = range(min(len(self.table.rows), _MEASURED_ROWS))
        for section, column in enumerate(self.table.columns):
            cells = [advance(self.table.text(index, column)) for index in measured]
            may_be_bold = column.better and not self.main_columns
            widest = max(cells, default=0) * (1.14 if may_be_bold else 1)
            heading = max(map(advance, column.heading.split("\n")))
            members = sum(each.group == column.group for each in self.table.columns)
            heading = max(heading, advance(localised(column.group)) // members + 1)
            limit = _WIDEST.get(column.key, _WIDEST_TEXT)
            width = round(min(max(widest, heading), limit)) + (7 if column.style else 10)
            self.setColumnHidden(section, False)
            self.setColumnWidth(section, max(width, self.columnWidth(section) if widen_only else 0))
            widths.append(self.columnWidth(section))
        self._widths = widths
        self._hide_overflow()
