"""The measures and the names that the user chose for the Tracks tab's tables."""

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QMenu

from skyloupe.features.tracking.presentation import measures
from skyloupe.features.tracking.review import Review
from skyloupe.features.tracking.tables import SPEED, TableChoice, leaderboard
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.preferences import Preferences
from skyloupe.gui.comparison.columns_dialog import ColumnsDialog
from skyloupe.gui.comparison.layer_list import LayerList
from skyloupe.gui.comparison.renaming import ask_for_name
from skyloupe.gui.tracking.review_state import ReviewState


class TableOptions(QObject):
    columns_changed = Signal()
    renamed = Signal()

    def __init__(
        self, layers: LayerList, state: ReviewState, actions: Actions, preferences: Preferences
    ) -> None:
        super().__init__(layers)
        self._layers, self._state = layers, state
        self._actions, self._preferences = actions, preferences
        self._handlers = {"choose_columns": self._choose_columns, "rename_method": self._rename}
        actions.connect(self._handlers)
        layers.offer_renaming(actions["rename_method"])
        state.changed.connect(self._refresh)
        self._refresh()

    def choice(self, review: Review) -> TableChoice:
        """Each protocol has its own measures, and so its own choice."""
        protocol, kept = review.rules.protocol, self._preferences.columns
        shown = [x for x in (*measures(review), SPEED) if x.key in kept.get(protocol, ())]
        one = (x for x in measures(review) if x.key in kept.get(f"{protocol} by attribute", ()))
        return TableChoice(shown, next(one, None))

    def offer(self, menu: QMenu) -> None:
        menu.addSeparator()
        menu.addActions([self._actions[name] for name in self._handlers])

    def _refresh(self) -> None:
        self._actions.enable(**dict.fromkeys(self._handlers, self._state.runs))

    def _choose_columns(self) -> None:
        review = self._state.review
        assert review
        choice, own, protocol = self.choice(review), measures(review), review.rules.protocol
        shown = [column.key for column in leaderboard(review, choice).columns]
        dialog = ColumnsDialog(self._layers, [*own, SPEED], shown, own if review.attributes else ())
        dialog.by_attribute.setCurrentText(choice.attribute_measure(protocol).title)
        if dialog.exec():
            if set(dialog.chosen) != set(shown) & set(dialog.boxes):
                self._preferences.columns[protocol] = dialog.chosen
            if key := dialog.by_attribute.currentData():
                self._preferences.columns[f"{protocol} by attribute"] = [key]
            self.columns_changed.emit()
        dialog.deleteLater()

    def _rename(self) -> None:
        if (review := self._state.review) and len(review.runs) == len(self._layers.sources):
            methods = [(tracker.name, tracker.folder) for tracker in review.runs]
            if ask_for_name(self._layers, methods, self._layers.current, self._preferences.names):
                self.renamed.emit()
