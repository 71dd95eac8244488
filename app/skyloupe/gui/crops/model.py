"""Sections of cells as a flat list model, in which a title is a row of its own."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QAbstractListModel, QModelIndex, QObject, Qt

from skyloupe.gui.common.widgets import Index, as_tooltip
from skyloupe.gui.crops.cells import Cell, Section
from skyloupe.gui.crops.loader import CropLoader

_SELECTABLE = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable


@dataclass(frozen=True, slots=True)
class Title:
    key: Hashable
    caption: str


class CropModel(QAbstractListModel):
    def __init__(self, parent: QObject, loader: CropLoader) -> None:
        super().__init__(parent)
        self.rows: list[Cell | Title] = []
        self._numbers: dict[Hashable, int] = {}
        self._loader = loader

    def index_of(self, key: Hashable) -> QModelIndex:
        return self.index(self._numbers.get(key, -1))

    def set_sections(self, sections: Sequence[Section]) -> bool:
        """Replaces the rows, and returns whether any moved. The selection follows their keys."""
        old, rows = self.rows, list[Cell | Title]()
        for section in sections:
            if section.title:
                rows.append(Title((Title, section.key or section.title), section.title))
            rows += section.cells
        numbers = {row.key: number for number, row in enumerate(rows)}
        if numbers == self._numbers and len(rows) == len(old):
            self.rows = rows
            return False
        self.layoutAboutToBeChanged.emit()
        self.rows, self._numbers = rows, numbers
        held = self.persistentIndexList()
        self.changePersistentIndexList(held, [self.index_of(old[x.row()].key) for x in held])
        self.layoutChanged.emit()
        return True

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return len(self.rows)

    def flags(self, index: Index) -> Qt.ItemFlag:
        is_cell = index.isValid() and isinstance(self.rows[index.row()], Cell)
        return _SELECTABLE if is_cell else Qt.ItemFlag.NoItemFlags

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        row = self.rows[index.row()]
        if role == Qt.ItemDataRole.ToolTipRole and isinstance(row, Cell):
            text = self._loader.problem_of(row) or row.tooltip
            return as_tooltip(text) if text else None
        return row.caption if role == Qt.ItemDataRole.DisplayRole else None
