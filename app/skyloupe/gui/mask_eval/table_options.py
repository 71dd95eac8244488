"""The measures and the names that the user chose for the Masks tab's tables."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QMenu

from skyloupe.features.mask_eval.columns import COLUMNS, DEFAULT_KEYS
from skyloupe.features.mask_eval.results import MaskScores
from skyloupe.formats.tables import Column
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.preferences import Preferences
from skyloupe.gui.comparison.columns_dialog import ColumnsDialog
from skyloupe.gui.comparison.layer_list import LayerList
from skyloupe.gui.comparison.renaming import ask_for_name


class TableOptions(QObject):
    columns_changed = Signal()
    renamed = Signal()

    def __init__(
        self,
        layers: LayerList,
        result: Callable[[], MaskScores | None],
        actions: Actions,
        preferences: Preferences,
    ) -> None:
        super().__init__(layers)
        self._layers, self._result, self._preferences = layers, result, preferences
        self._commands = actions["choose_columns"], actions["rename_method"]
        actions.connect({"choose_columns": self._choose_columns, "rename_method": self._rename})
        layers.offer_renaming(actions["rename_method"])

    @property
    def columns(self) -> list[Column]:
        """Empty for the default ones."""
        return [x for x in COLUMNS if x.key in self._preferences.columns.get("masks", ())]

    def offer(self, menu: QMenu) -> None:
        menu.addSeparator()
        menu.addActions(self._commands)

    def _choose_columns(self) -> None:
        dialog = ColumnsDialog(self._layers, COLUMNS, [x.key for x in self.columns] or DEFAULT_KEYS)
        if dialog.exec():
            self._preferences.columns["masks"] = dialog.chosen
            self.columns_changed.emit()
        dialog.deleteLater()

    def _rename(self) -> None:
        if (result := self._result()) and len(result.models) == len(self._layers.sources):
            methods = [(model.name, model.source) for model in result.models]
            if ask_for_name(self._layers, methods, self._layers.current, self._preferences.names):
                self.renamed.emit()
