"""Renames a class or an annotator, or merges it into another."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QCompleter, QFormLayout, QWidget

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr, tr_n
from skyloupe.gui.common.dialogs import FormDialog
from skyloupe.gui.common.widgets import choice_box, label
from skyloupe.gui.editor.picture_editor import PictureEditor
from skyloupe.project import renaming
from skyloupe.project.aliases import Kind, RenameRecord
from skyloupe.project.annotators import distinct
from skyloupe.project.store import Store


class RenameDialog(FormDialog):
    def __init__(self, parent: QWidget, store: Store, kind: Kind, names: list[str]) -> None:
        """The first of the `names` is chosen."""
        title = (
            tr("Rename or merge a class") if kind == "class" else tr("Rename or merge an annotator")
        )
        super().__init__(parent, title, tr("Rename"))
        self._store, self._names = store, names
        self._plan = renaming.plan_class if kind == "class" else renaming.plan_annotator
        self.rename: RenameRecord | None = None
        self.old, self.new = choice_box(*names), QComboBox(editable=True)
        self.new.setCompleter(QCompleter([], self))  # or the start of a name would choose a merge
        self.new.addItems(names)
        self.new.setEditText("")
        self.outcome = label(wrap=True)
        self.outcome.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.outcome.setMinimumHeight(5 * self.fontMetrics().lineSpacing())
        form = QFormLayout()
        form.addRow(tr("Present name"), self.old)
        form.addRow(tr("New name"), self.new)
        self.lay_out(form, self.outcome)
        self.old.currentTextChanged.connect(self._explain)
        self.new.editTextChanged.connect(self._explain)
        self.new.setFocus()
        self._explain()

    def _explain(self) -> None:
        old, new, self.rename = self.old.currentText(), self.new.currentText(), None
        text = tr("Type a new name, or choose a name from the list to merge into it.")
        try:
            if new:
                self.rename = self._plan(self._store, old, new, self._names)
                text = _describe(self._store, self.rename)
        except SkyloupeError as problem:
            text = str(problem)
        self.outcome.setText(text)
        self.confirm.setEnabled(self.rename is not None)
        self.confirm.setText(tr("Merge") if self.rename and self.rename.merges else tr("Rename"))


def ask_to_rename(parent: QWidget, editor: PictureEditor, kind: Kind) -> None:
    if not (project := editor.project):
        return
    editor.leaving.emit()
    if kind == "class":
        names = list(dict.fromkeys([editor.class_name, *editor.classes]))
    else:
        names = list(
            distinct([*filter(None, [project.annotator]), *renaming.people_in(project.store)])
        )
    dialog = RenameDialog(parent, project.store, kind, names)
    if dialog.ask() and dialog.rename:
        editor.with_upgrade(partial(_rename, editor, project.store, dialog.rename))


def _rename(editor: PictureEditor, store: Store, rename: RenameRecord) -> None:
    try:
        store.rename(rename)
    except SkyloupeError as problem:
        editor.said.emit(str(problem))
    editor.changed.emit()


def _describe(store: Store, rename: RenameRecord) -> str:
    if not rename.merges:
        text = tr("“{old}” becomes “{new}” for everybody, in the window and in every export.")
    elif rename.kind == "class":
        text = tr("Every “{old}” becomes “{new}”, for everybody. A merge cannot be undone.")
    else:
        text = tr("The work of {old} becomes that of {new}. A merge cannot be undone.")
        if count := len(renaming.shared_items(store, rename)):
            both = tr_n(
                "Both have work on {count:,} image. There, the masks of {new} stay in use, and "
                "those of {old} become a second version, which {new} can choose instead.",
                "Both have work on {count:,} images. There, the masks of {new} stay in use, and "
                "those of {old} become a second version, which {new} can choose instead.",
                count,
            )
            return f"{text} {both}".format(old=rename.old, new=rename.new, count=count)
    return text.format(old=rename.old, new=rename.new)
