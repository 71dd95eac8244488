"""The commands for a selection of images or a whole flight, and the list's menu of them."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QMenu, QWidget

from skyloupe.core import edits
from skyloupe.core.translation import tr, tr_n
from skyloupe.gui.annotate.attribute_dialog import AttributeDialog
from skyloupe.gui.annotate.item_list import ItemList
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.widgets import STRETCH, button, column, label, row
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.project.change_sets import ItemEdit
from skyloupe.project.flights import FLIGHT, Flight
from skyloupe.project.store import VERIFIED

_TITLE_WIDTH = 220


class SelectionCommands(QWidget):
    """As a widget, it is the bar that the list shows while several images are selected."""

    def __init__(self, editor: ImageEditor, items: ItemList, actions: Actions) -> None:
        super().__init__()
        self._editor, self._items, self._actions = editor, items, actions
        self._count = label()
        for_many = partial(self._ask, for_flight=False)
        for_flight = partial(self._ask, for_flight=True)
        buttons = button(tr("Attribute…"), for_many), button(tr("Make a flight…"), for_flight)
        self.setLayout(column(row(self._count, STRETCH), row(*buttons), spacing=4))
        actions.connect({"set_attribute": for_many, "make_flight": for_flight})
        items.add_below(self)
        items.view.customContextMenuRequested.connect(self._show_menu)
        items.selection_changed.connect(self._refresh)
        editor.project_changed.connect(self._refresh)
        self._refresh()

    @property
    def _is_allowed(self) -> bool:
        """Attributes are hidden in a blind audit, and not a verifier's to change."""
        project = self._editor.project
        return bool(project and project.annotator != VERIFIED and not project.blind_audit)

    def _refresh(self) -> None:
        count = len(self._items.selected)
        self._actions.enable(set_attribute=self._is_allowed, make_flight=self._is_allowed)
        self._count.setText(tr("{count:,} images selected").format(count=count))
        self.setVisible(count > 1 and self._is_allowed)

    def _show_menu(self, point: QPoint) -> None:
        if not self._is_allowed:
            return
        view, model, menu = self._items.view, self._items.model, QMenu(self._items)
        flight = line if isinstance(line := view.line_at(point), Flight) else None
        naming = tr("Rename the flight…") if flight and flight.is_flight else tr("Make a flight…")
        menu.addAction(tr("Set an attribute…"), partial(self._ask, flight, for_flight=False))
        menu.addAction(naming, partial(self._ask, flight, for_flight=True))
        menu.addSeparator()
        menu.addAction(tr("Select all listed images"), view.selectAll)
        if any(map(model.rows_of, model.flights)):
            menu.addAction(tr("Collapse all flights"), partial(model.set_all_expanded, False))
            menu.addAction(tr("Expand all flights"), partial(model.set_all_expanded, True))
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.popup(view.viewport().mapToGlobal(point))

    def _ask(self, flight: Flight | None = None, *, for_flight: bool) -> None:
        editor, model = self._editor, self._items.model
        if not (editor.project and (scopes := self._scopes(flight))):
            return
        used = (name for each in model.summaries.values() for name in each.attributes)
        names = list(dict.fromkeys([*editor.project.store.attributes, *used, FLIGHT]))
        dialog = AttributeDialog(self.window(), model, names, scopes, for_flight=for_flight)
        if dialog.ask():
            change = partial(edits.set_attribute, name=dialog.name, value=dialog.value)
            count = len(dialog.items)
            text = tr_n("set {name} on {count:,} image", "set {name} on {count:,} images", count)
            step = text.format(name=dialog.name, count=count)
            editor.edit_many(step, [ItemEdit(item, change) for item in dialog.items])

    def _scopes(self, clicked: Flight | None) -> dict[str, Sequence[str]]:
        """The sets of images that the user may mean, the likeliest first."""
        model, selected = self._items.model, self._items.selected
        flight = clicked or model.flights.of(selected[0] if selected else self._editor.item or "")
        choices: list[tuple[str, Sequence[str]]] = []
        if flight:
            whole = tr("The whole flight “{title}” ({count:,})")
            loose = tr("This folder's images that are in no flight ({count:,})")
            choices.append((whole if flight.is_flight else loose, flight.items))
        chosen = tr("The selected images ({count:,})"), selected
        choices.insert(0 if len(selected) > 1 and not clicked else 1, chosen)
        choices.append((tr("All listed images ({count:,})"), model.rows))
        title = self.fontMetrics().elidedText(
            flight.title if flight else "", Qt.TextElideMode.ElideLeft, _TITLE_WIDTH
        )
        return {text.format(title=title, count=len(x)): x for text, x in choices if x}
