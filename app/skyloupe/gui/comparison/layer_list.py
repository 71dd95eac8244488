"""The folders and annotators that are compared."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QMenu, QWidget

from skyloupe.core.colours import series_colour
from skyloupe.core.translation import tr
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.opening import FILE_SUFFIXES, Source, annotator_names, source_of
from skyloupe.gui.common.dialogs import ask_for_file, ask_for_folder
from skyloupe.gui.common.widgets import (
    STRETCH,
    HintedList,
    as_menu_text,
    as_tooltip,
    column,
    flat_button,
    label,
    menu_button,
    row,
    swatch,
)
from skyloupe.project.project import Project

_MIN_ROWS, _MAX_ROWS = 3, 6


class LayerList(QWidget):
    changed = Signal()
    current_changed = Signal()

    def __init__(
        self, title: str, hint: str, colour_of: Callable[[int], str] = series_colour
    ) -> None:
        super().__init__()
        self._colour_of = colour_of
        self.project: Project | None = None
        self.sources: list[Source] = []
        self._model = QStandardItemModel(self)
        self.view = HintedList(hint)
        self.view.setModel(self._model)
        self.add_button = menu_button(tr("Add"), lambda menu: self.fill_menu(menu, self.add))
        self._remove = flat_button(tr("Remove"), self._remove_current)
        self.heading = row(label(title, "heading"), STRETCH, self.add_button, self._remove)
        self.setLayout(column(self.heading, self.view, spacing=2))
        self.view.selectionModel().currentChanged.connect(self.current_changed)
        self.set_sources([])

    @property
    def current(self) -> int:
        return max(0, self.view.currentIndex().row())

    def set_current(self, index: int) -> None:
        self.view.setCurrentIndex(self._model.index(index, 0))

    def select_next(self) -> None:
        self.set_current((self.current + 1) % max(1, len(self.sources)))

    def set_sources(self, sources: Sequence[Source], *, editable: bool = True) -> None:
        self.sources = list(sources)
        self._model.setRowCount(0)
        for index, source in enumerate(sources):
            name = source.name if isinstance(source, Path) else source
            entry = QStandardItem(swatch(self._colour_of(index)), name)
            entry.setToolTip(as_tooltip(str(source)))
            self._model.appendRow(entry)
        self.set_current(0)
        self.add_button.setVisible(editable)
        self._remove.setVisible(editable and bool(sources))
        rows = min(max(len(sources), _MIN_ROWS), _MAX_ROWS)
        line = self.view.sizeHintForRow(0) if sources else self.fontMetrics().height()
        self.view.setFixedHeight(rows * line + 6)

    def set_names(self, names: Sequence[str]) -> None:
        for index, name in enumerate(names[: len(self.sources)]):
            self._model.item(index).setText(name)

    def offer_renaming(self, action: QAction) -> None:
        """By a double click on a row, and in its context menu."""
        self.view.doubleClicked.connect(action.trigger)
        self.view.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.view.addAction(action)

    def follow(self, layers: Sequence[Layer]) -> None:
        """Lists the layers that the sources opened as, since one folder may hold several."""
        given = {str(source): source for source in self.sources}
        sources = [given.get(layer.source) or source_of(layer) for layer in layers]
        if sources != self.sources:
            current = self.current
            self.set_sources(sources)
            self.set_current(min(current, len(sources) - 1))
        self.set_names([layer.name for layer in layers])

    def add(self, *sources: Source) -> None:
        self.set_sources(list(dict.fromkeys([*self.sources, *sources])))
        self.set_current(len(self.sources) - 1)
        self.changed.emit()

    def fill_menu(self, menu: QMenu, take: Callable[[Source], object]) -> None:
        menu.addAction(tr("Folder…"), partial(self.choose_folder, take))
        menu.addAction(tr("File of labels or boxes…"), partial(self._choose_file, take))
        menu.addSeparator()
        for name in annotator_names(self.project) if self.project else ():
            menu.addAction(as_menu_text(name), partial(take, name))

    def choose_folder(self, take: Callable[[Source], object]) -> None:
        if folder := ask_for_folder(self, tr("Choose a folder"), self._last_place()):
            take(folder)

    def _choose_file(self, take: Callable[[Source], object]) -> None:
        patterns = " ".join(f"*{suffix}" for suffix in FILE_SUFFIXES)
        kinds = tr("Labels, results and tables of boxes ({patterns})").format(patterns=patterns)
        if file := ask_for_file(self, tr("Choose a file"), self._last_place(), kinds):
            take(file)

    def _last_place(self) -> Path | str:
        places = [self.project.store.media] if self.project else []
        places += [source.parent for source in self.sources if isinstance(source, Path)]
        return places[-1] if places else ""

    def _remove_current(self) -> None:
        self.set_sources(self.sources[: self.current] + self.sources[self.current + 1 :])
        self.changed.emit()
