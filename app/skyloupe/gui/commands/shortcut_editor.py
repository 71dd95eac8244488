"""Lets the user give any command other keys."""

from collections.abc import Sequence

from PySide6.QtWidgets import QDialog, QKeySequenceEdit, QWidget

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr, translatable
from skyloupe.core.wording import joined
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.commands.catalogue import COMMANDS
from skyloupe.gui.commands.command_list import CommandList
from skyloupe.gui.commands.keymap import KEYMAP, Keymap
from skyloupe.gui.common.dialogs import confirm_buttons, resize_within_screen
from skyloupe.gui.common.widgets import STRETCH, button, column, label, row

_HINT = translatable("Click a command, and then press its new key.")


class ShortcutEditor(QDialog):
    """Edits a copy of the keymap, so that Cancel changes nothing."""

    def __init__(self, parent: QWidget, actions: Actions) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Shortcuts"))
        resize_within_screen(self, 660, 520)
        self.keymap = Keymap().load(KEYMAP.changed)
        self.commands = CommandList(self.keymap, lambda name: not actions[name].menu())
        self.key = QKeySequenceEdit(maximumSequenceLength=1)
        self.outcome = label(tr(_HINT), "muted", wrap=True)
        buttons, _ = confirm_buttons(self, tr("Save"))
        changes = (
            button(tr("No key"), lambda: self._assign([])),
            button(tr("Default"), self._restore),
        )
        last = row(button(tr("Restore all defaults"), self._restore_all), STRETCH, buttons)
        parts = self.commands, row(label(tr("New key")), self.key, *changes), self.outcome, last
        self.setLayout(column(*parts, margin=12, spacing=8))
        self.commands.view.itemClicked.connect(lambda: self.key.setFocus())
        self.key.editingFinished.connect(self._take_key)

    def _take_key(self) -> None:
        if key := self.key.keySequence().toString():
            self.key.clear()
            self._assign([key])

    def _restore(self) -> None:
        if name := self.commands.chosen:
            self._assign(COMMANDS[name].keys)

    def _restore_all(self) -> None:
        self.keymap.load({})
        self.outcome.setText(tr(_HINT))
        self.commands.refill(self.commands.chosen)

    def _assign(self, keys: Sequence[str]) -> None:
        if (name := self.commands.chosen) is None:
            return
        try:
            others = [f"“{COMMANDS[each].title}”" for each in self.keymap.assign(name, keys)]
            taken = tr("That key was taken from {commands}.").format(commands=joined(others))
            message = taken if others else tr(_HINT)
        except SkyloupeError as problem:
            message = str(problem)
        self.outcome.setText(message)
        self.commands.refill(name)
