"""What is said about the image as a whole: its attributes and a note."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QFormLayout, QPlainTextEdit, QSizePolicy, QWidget

from skyloupe.core import edits
from skyloupe.core.translation import tr
from skyloupe.gui.annotate.item_model import ItemModel
from skyloupe.gui.annotate.source_line import SourceLine
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.widgets import STRETCH, column, label, row, tool_button
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.project.store import VERIFIED


class ImagePanel(QWidget):
    def __init__(self, editor: ImageEditor, items: ItemModel, actions: Actions) -> None:
        super().__init__()
        self._editor, self._items = editor, items
        self.attributes: dict[str, QComboBox] = {}
        self._form = QFormLayout(verticalSpacing=4)
        self.note = QPlainTextEdit(placeholderText=tr("Note"), tabChangesFocus=True)
        self.note.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 12)
        self.note.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._status = label(kind="muted")
        add = tool_button(actions["add_attribute"])
        heading = row(label(tr("Image"), "heading"), self._status, STRETCH, add)
        self.source = SourceLine(editor)
        self._make_flight = tool_button(actions["make_flight"])
        self._set_for_many = tool_button(actions["set_attribute"])
        many = row(self._set_for_many, self._make_flight, STRETCH, spacing=2)
        self.setLayout(column(heading, self.source, self._form, many, self.note, spacing=4))
        self.note.textChanged.connect(self._set_note)
        editor.changed.connect(self._refresh)
        items.flights_changed.connect(self._refresh)
        editor.loaded.connect(self._offer_values)

    def _set_note(self) -> None:
        note = self.note.toPlainText()
        self._editor.edit(tr("note"), lambda old: edits.set_note(old, note), typing=True)

    def _set_attribute(self, name: str, text: str) -> None:
        change = partial(edits.set_attribute, name=name, value=text.strip())
        self._editor.edit(tr("set {name}").format(name=name), change, typing=True)

    def _refresh(self) -> None:
        editor, annotation = self._editor, self._editor.annotation
        self.setEnabled(editor.document is not None)
        self._status.setText(annotation.status.describe() if editor.document else "")
        if self.note.toPlainText() != annotation.note:
            with QSignalBlocker(self.note):
                self.note.setPlainText(annotation.note)
        declared = editor.project.store.attributes if editor.project else []
        names = list(dict.fromkeys([*declared, *annotation.attributes]))
        if editor.project and editor.project.blind_audit:
            names = []  # others wrote them, and they may tell what the image holds
        self._show_fields(names)
        # Changed in a verifier's redrawing, they could not be undone, nor could earlier strokes.
        own = bool(editor.project and editor.project.annotator != VERIFIED)
        flight = self._items.flights.of(editor.item or "") if own else None  # none if blind
        self._set_for_many.setVisible(flight is not None)
        self._make_flight.setVisible(bool(flight and not flight.is_flight))
        for name, field in self.attributes.items():
            field.setEnabled(own)
            if field.currentText().strip() != (value := annotation.attributes.get(name, "")):
                with QSignalBlocker(field):
                    field.setEditText(value)

    def _show_fields(self, names: list[str]) -> None:
        """Those that stay are not rebuilt, since the user may be typing in one."""
        for name, field in list(self.attributes.items()):
            is_typed_in = field.hasFocus() and self._editor.document  # and so empty for a moment
            if name not in names and not is_typed_in:
                self._form.removeRow(self.attributes.pop(name))
        for name in (name for name in names if name not in self.attributes):
            field = self.attributes[name] = QComboBox(editable=True)
            field.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
            field.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
            field.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            field.editTextChanged.connect(partial(self._set_attribute, name))
            title = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, 110)
            self._form.addRow(label(title), field)

    def _offer_values(self) -> None:
        for name, field in self.attributes.items():
            with QSignalBlocker(field):
                field.clear()
                field.addItems(self._items.values_of(name))
