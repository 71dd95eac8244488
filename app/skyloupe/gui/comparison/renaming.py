"""Asks for the name under which a model or a tracker is shown."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QDialog, QLineEdit, QWidget

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.features.comparison.names import MAX_NAME, display_names, name_key
from skyloupe.gui.common.dialogs import confirm_buttons
from skyloupe.gui.common.widgets import column, label

Methods = Sequence[tuple[str, str | Path]]  # the name and the source of each


class RenameDialog(QDialog):
    def __init__(self, parent: QWidget, methods: Methods, index: int) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Rename"))
        self._methods, self._index = methods, index
        self.field = QLineEdit(methods[index][0], maxLength=MAX_NAME)
        self.field.selectAll()
        self.remark = label(kind="muted")
        buttons, self.rename = confirm_buttons(self, tr("Rename"))
        prompt = label(tr("Its name in every table, plot and figure"))
        self.setLayout(column(prompt, self.field, self.remark, buttons, margin=12))
        self.field.textChanged.connect(self._check)
        self._check()

    @property
    def name(self) -> str | None:
        """None to go back to the folder's name."""
        text, old = self.field.text().strip(), self._methods[self._index][0]
        return display_names(self._methods, {old: text})[self._index] if text else None

    def _check(self) -> None:
        try:
            usual = tr("Leave it empty for the usual name. No file is renamed.")
            remark, is_valid = usual if self.name else tr("It gets its usual name again."), True
        except SkyloupeError as problem:
            remark, is_valid = str(problem), False
        self.remark.setText(remark)
        self.rename.setEnabled(is_valid)


def ask_for_name(parent: QWidget, methods: Methods, index: int, kept: dict[str, str]) -> bool:
    """Puts the answer in `kept`, and returns whether there was one."""
    dialog, key = RenameDialog(parent, methods, index), name_key(methods[index][1])
    if is_accepted := bool(dialog.exec()):
        kept.pop(key, None)
        kept |= {key: dialog.name} if dialog.name else {}
    dialog.deleteLater()
    return is_accepted
