"""Finds a command by typing a few letters of it, and runs it."""

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QDialog, QMenu, QWidget

from skyloupe.core.translation import tr
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.commands.command_list import CommandList
from skyloupe.gui.commands.keymap import KEYMAP
from skyloupe.gui.common.dialogs import resize_within_screen
from skyloupe.gui.common.widgets import column


class CommandPalette(QDialog):
    def __init__(self, parent: QWidget, actions: Actions) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Find a command"))
        resize_within_screen(self, 620, 400)
        self.commands = CommandList(KEYMAP, lambda x: x != "palette" and actions[x].isEnabled())
        self.setLayout(column(self.commands, margin=10))
        self.commands.search.returnPressed.connect(self._choose)
        self.commands.view.itemClicked.connect(self._choose)

    def _choose(self) -> None:
        if self.commands.chosen:
            self.accept()


def run_from_palette(window: QWidget, actions: Actions) -> None:
    palette = CommandPalette(window, actions)
    name = palette.commands.chosen if palette.exec() else None
    palette.deleteLater()
    if name is None:
        return
    window.activateWindow()
    if isinstance(menu := actions[name].menu(), QMenu):
        menu.popup(window.mapToGlobal(QPoint(window.width() // 3, window.height() // 4)))
    else:
        actions[name].trigger()
