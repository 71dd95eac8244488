"""The Team tab's tables of flights and of people."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import (
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTreeWidget,
    QTreeWidgetItem,
)

from skyloupe.core.translation import tr, tr_n
from skyloupe.features.team.progress import count_images, images_by_person, ranges_of
from skyloupe.features.team.report import (
    TeamReport,
    count_columns,
    describe_frames,
    describe_ranges,
)
from skyloupe.gui.common import theme
from skyloupe.gui.common.widgets import Index, as_tooltip
from skyloupe.project.assignments import People
from skyloupe.reports.results import Figures

BAR_COLOURS = {
    "verified": theme.POSITIVE,
    "to_verify": theme.ATTENTION,
    "sent_back": theme.NEGATIVE,
}
_BAR_COLUMN, _BAR_WIDTH, _COUNT_WIDTH = 2, 150, 82
_SHARES = Qt.ItemDataRole.UserRole


@dataclass(frozen=True, slots=True)
class Row:
    title: str
    detail: str
    items: Sequence[str]
    people: People
    counts: Figures
    children: Sequence["Row"] = ()


def flight_rows(report: TeamReport) -> list[Row]:
    """A row for each flight. One that is cut has a child for each range."""
    rows = []
    for flight in report.team.flights:
        ranges = ranges_of(report.team, flight)
        children = [
            Row(
                tr_n("Frame {range}", "Frames {range}", len(each.items)).format(
                    range=describe_frames(each)
                ),
                describe_ranges([each]),
                each.items,
                each.people,
                count_images(report.progress, each.items),
            )
            for each in (ranges if len(ranges) > 1 else ())
        ]
        people = tuple(dict.fromkeys(name for each in ranges for name in each.people))
        counts, detail = count_images(report.progress, flight.items), describe_ranges(ranges)
        rows.append(Row(flight.title, detail, flight.items, people, counts, children))
    return rows


def person_rows(report: TeamReport) -> list[Row]:
    rows = []
    for name, items in images_by_person(report.team, report.progress).items():
        flights = dict.fromkeys(x.title for x in map(report.team.flights.of, items) if x)
        counts = count_images(report.progress, items, name)
        rows.append(Row(name, ", ".join(flights), items, (name,), counts))
    return rows


class ProgressTable(QTreeWidget):
    """Changes its rows in place, so that the selection and the scroll position stay."""

    def __init__(self, first: str, second: str) -> None:
        super().__init__()
        self.setUniformRowHeights(True)
        self.setExpandsOnDoubleClick(False)
        self._columns = count_columns()
        self._rows: Sequence[Row] = []
        self.setHeaderLabels([first, second, tr("Progress"), *(x.title for x in self._columns)])
        self.setAlternatingRowColors(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setItemDelegateForColumn(_BAR_COLUMN, _Bar(self))
        header, modes = self.header(), QHeaderView.ResizeMode
        header.setStretchLastSection(False)
        header.setSectionsMovable(False)
        for column in range(self.columnCount()):
            header.setSectionResizeMode(column, modes.Fixed if column > 1 else modes.Stretch)
            header.resizeSection(column, _COUNT_WIDTH if column > _BAR_COLUMN else _BAR_WIDTH)
        self._align(self.headerItem())

    @property
    def selected(self) -> list[Row]:
        """In the table's order. A selected flight stands for its ranges."""
        places = {self._place_of(item) for item in self.selectedItems()}
        kept = (x for x in sorted(places) if len(x) == 1 or x[:1] not in places)
        return [self._row_at(place) for place in kept]

    def set_rows(self, rows: Sequence[Row]) -> None:
        root = self.invisibleRootItem()
        if _outline(rows) != _outline(self._rows):
            self.clear()
        old, self._rows = self._rows if root.childCount() else [], rows
        self._fill(root, rows, old)

    def _fill(self, parent: QTreeWidgetItem, rows: Sequence[Row], old: Sequence[Row]) -> None:
        for place, row in enumerate(rows):
            item = parent.child(place) if old else QTreeWidgetItem(parent)
            assert item
            if not old or row != old[place]:
                self._write(item, row)
                self._fill(item, row.children, old[place].children if old else ())
            if not old and row.children:
                item.setExpanded(True)

    def _write(self, item: QTreeWidgetItem, row: Row) -> None:
        for column, text in enumerate((row.title, row.detail)):
            item.setText(column, text)
            item.setToolTip(column, as_tooltip(text))
        shares = [row.counts[key] / max(1, row.counts["images"]) for key in BAR_COLOURS]
        item.setData(_BAR_COLUMN, _SHARES, shares)
        for column, each in enumerate(self._columns, _BAR_COLUMN + 1):
            item.setText(column, each.text(row.counts))
        self._align(item)

    def _align(self, item: QTreeWidgetItem) -> None:
        right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        for column in range(_BAR_COLUMN + 1, self.columnCount()):
            item.setTextAlignment(column, right)

    def _place_of(self, item: QTreeWidgetItem) -> tuple[int, ...]:
        index = self.indexFromItem(item)
        return (index.parent().row(), index.row()) if index.parent().isValid() else (index.row(),)

    def _row_at(self, place: tuple[int, ...]) -> Row:
        row = self._rows[place[0]]
        return row.children[place[1]] if place[1:] else row


def _outline(rows: Sequence[Row]) -> list[tuple[str, int]]:
    return [(row.title, len(row.children)) for row in rows]


class _Bar(QStyledItemDelegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        rect = option.rect
        bar = QRect(rect.left() + 4, rect.center().y() - 3, rect.width() - 8, 8)
        painter.fillRect(bar, QColor(128, 128, 128, 60))
        done = 0.0
        for share, colour in zip(index.data(_SHARES), BAR_COLOURS.values(), strict=True):
            left, right = round(done * bar.width()), round((done + share) * bar.width())
            done += share
            if share:  # even one image in a thousand shows
                part = QRect(bar.left() + left, bar.top(), max(2, right - left), bar.height())
                painter.fillRect(part, QColor(colour))
