"""The grid of crops."""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Sequence

from PySide6.QtCore import QEvent, QItemSelection, QItemSelectionModel, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QListView

from skyloupe.gui.common.widgets import HintedList
from skyloupe.gui.crops.cells import Cell, Section
from skyloupe.gui.crops.delegate import CropDelegate
from skyloupe.gui.crops.loader import CropLoader, Look
from skyloupe.gui.crops.model import CropModel
from skyloupe.media.display import Enhancement

SIDES = (48, 60, 80, 96, 112, 128, 160, 200, 256, 320)
_MOVING_KEYS = (
    *(Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Up, Qt.Key.Key_Down),
    *(Qt.Key.Key_PageUp, Qt.Key.Key_PageDown, Qt.Key.Key_Home, Qt.Key.Key_End),
)


class CropGrid(HintedList):
    """Shows cells, and makes crops only for those in or near view. Cells are known by their key."""

    cell_clicked = Signal(Cell)  # unless the click only added to the selection
    cell_opened = Signal(Cell)  # by a double click
    selection_changed = Signal()
    page_changed = Signal()  # `page` or `drawn` is different

    def __init__(self, hint: str, *, side: int = 96, caption_lines: int = 1) -> None:
        super().__init__(hint)
        self._loader = CropLoader(self)
        self._model = CropModel(self, self._loader)
        self._delegate = CropDelegate(self, self._model, self._loader, side, caption_lines)
        self._enhancement = Enhancement()
        self._last_page: object = None
        self.setModel(self._model)
        self.setItemDelegate(self._delegate)
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        # A bar that came and went would change the number of columns under the user's eyes.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._painted = QTimer(self, interval=0, singleShot=True)
        self._painted.timeout.connect(self._follow_page)
        self._loader.arrived.connect(self.viewport().update)
        self.selectionModel().selectionChanged.connect(lambda: self.selection_changed.emit())
        self.clicked.connect(lambda index: self._announce_click(index.row()))
        self.doubleClicked.connect(lambda x: self.cell_opened.emit(self._model.rows[x.row()]))

    @property
    def cells(self) -> list[Cell]:
        return self._cells_in(range(len(self._model.rows)))

    @property
    def selected(self) -> list[Cell]:
        return self._cells_in(sorted(x.row() for x in self.selectionModel().selectedIndexes()))

    @property
    def current(self) -> Cell | None:
        """The cell that the arrow keys move from."""
        index = self.currentIndex()
        return next(iter(self._cells_in([index.row()])), None) if index.isValid() else None

    @property
    def page(self) -> list[Cell]:
        """The cells whose crops are wholly in view. The last captions may be cut off."""
        return self._cells_in(self._rows_within(0, self._page_height))

    @property
    def drawn(self) -> list[Cell]:
        """The cells of the page that have been painted with their crop and present outlines."""
        return [cell for cell in self.page if self.was_drawn(cell)]

    @property
    def reached(self) -> int:
        """The number of cells and titles down to the view's lower edge, even if it cuts them."""
        rows = range(len(self._model.rows))
        return bisect_left(rows, self.viewport().height(), key=self._top_of)

    @property
    def side(self) -> int:
        return self._delegate.side

    @property
    def _page_height(self) -> int:
        return self.viewport().height() + self._delegate.caption_height

    def was_drawn(self, cell: Cell) -> bool:
        """Whether this crop has been on screen with these outlines, on any page."""
        seen = self._delegate.painted.get(cell.key)
        shown = cell.source, cell.place, cell.overlays
        return seen is not None and (seen.source, seen.place, seen.overlays) == shown

    def set_cells(self, cells: Sequence[Cell]) -> None:
        self.set_sections([Section("", cells)])

    def set_sections(self, sections: Sequence[Section]) -> None:
        """Shows these in place of the last. Cells in view stay there, and stay selected."""
        in_view = self._rows_within(0, self.viewport().height())
        tops = {self._model.rows[row].key: self._top_of(row) for row in in_view}
        selected = self.selected
        self.setUniformItemSizes(not any(section.title for section in sections))
        if self._model.set_sections(sections):
            self.doItemsLayout()
            self._restore_tops(tops if self.verticalScrollBar().value() or selected else {})
            if len(self.selected) != len(selected):
                self.selection_changed.emit()
        self.viewport().update()

    def select(self, keys: Iterable[Hashable], *, scroll: bool = True) -> None:
        """Selects these cells, and makes the first one current."""
        indexes = [index for key in keys if (index := self._model.index_of(key)).isValid()]
        selection, flag = QItemSelection(), QItemSelectionModel.SelectionFlag
        for index in indexes:
            selection.select(index, index)
        if indexes:
            self.setAutoScroll(scroll)
            self.selectionModel().setCurrentIndex(indexes[0], flag.NoUpdate)
            self.setAutoScroll(True)
        self.selectionModel().select(selection, flag.ClearAndSelect)

    def scroll_to_top(self, key: Hashable) -> None:
        """Scrolls so that the page begins with this cell's line, as far as the end allows."""
        self.scrollTo(self._model.index_of(key), QListView.ScrollHint.PositionAtTop)

    def step_page(self, direction: int) -> None:
        """Scrolls by as many whole lines as the view holds."""
        bar, line = self.verticalScrollBar(), self._delegate.cell_size.height()
        lines = max(1, self._page_height // line)
        bar.setValue((round(bar.value() / line) + direction * lines) * line)

    def set_side(self, side: int, aspect: float | None = None) -> None:
        """Sets the crops' height. An `aspect` above 1 makes them wide, for whole images."""
        first = self.page[:1]
        self._delegate.side, self._delegate.aspect = side, aspect or self._delegate.aspect
        self.doItemsLayout()
        for cell in first:
            self.scroll_to_top(cell.key)

    def step_side(self, steps: int) -> None:
        """Makes the crops larger, or smaller for negative `steps`."""
        self.set_side(SIDES[max(0, min(bisect_left(SIDES, self.side) + steps, len(SIDES) - 1))])

    def set_bare(self, bare: bool) -> None:
        """Hides the outlines, or shows them again."""
        self._delegate.bare = bare
        self.viewport().update()

    def set_enhancement(self, enhancement: Enhancement) -> None:
        self._enhancement = enhancement
        self.viewport().update()

    def reload(self) -> None:
        """Forgets every crop, for when the pictures may have changed."""
        self._loader.clear()
        self._delegate.painted.clear()
        self.viewport().update()

    def event(self, event: QEvent) -> bool:
        is_override = event.type() == QEvent.Type.ShortcutOverride
        if is_override and isinstance(event, QKeyEvent) and event.key() in _MOVING_KEYS:
            event.accept()  # the window uses some of these keys too
            return True
        return super().event(event)

    def keyboardSearch(self, search: str) -> None:
        """Does nothing, since letters are commands."""

    def updateGeometries(self) -> None:
        super().updateGeometries()
        self.verticalScrollBar().setSingleStep(self.side // 3)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.step_side(round(event.angleDelta().y() / 120))
        else:
            super().wheelEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        self._painted.start()

    def _announce_click(self, row: int) -> None:
        if self.selected == [cell := self._model.rows[row]]:
            self.cell_clicked.emit(cell)

    def _follow_page(self) -> None:
        """Asks for the crops in view, then for the next page's, then for the line above."""
        height, line = self.viewport().height(), self._delegate.cell_size.height()
        rows = *self._rows_within(-line + 1, 2 * height + line), *self._rows_within(-2 * line, 0)
        size = self._delegate.crop_size * self.devicePixelRatioF()
        look = Look(size.width(), size.height(), self._enhancement)
        self._loader.request(self._cells_in(rows), look)
        if (page := [(x.key, self.was_drawn(x)) for x in self.page]) != self._last_page:
            self._last_page = page
            self.page_changed.emit()

    def _restore_tops(self, tops: dict[Hashable, int]) -> None:
        """Scrolls so that the current cell, or else the first that is left, is where it was."""
        bar, current = self.verticalScrollBar(), self.current
        for key in sorted(tops, key=lambda key: not (current and key == current.key)):
            if (index := self._model.index_of(key)).isValid():
                bar.setValue(bar.value() + self._top_of(index.row()) - tops[key])
                return

    def _top_of(self, row: int) -> int:
        return self.visualRect(self._model.index(row)).top()

    def _rows_within(self, top: int, bottom: int) -> range:
        rows = range(len(self._model.rows))
        end = bisect_left(
            rows, bottom, key=lambda x: self.visualRect(self._model.index(x)).bottom()
        )
        return rows[bisect_left(rows, top, key=self._top_of) : end]

    def _cells_in(self, rows: Iterable[int]) -> list[Cell]:
        return [cell for row in rows if isinstance(cell := self._model.rows[row], Cell)]
