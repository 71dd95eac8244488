"""The commands as Qt's actions, which the workspaces share."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import qtawesome
from PySide6.QtGui import QAction, QKeySequence, QPalette
from PySide6.QtWidgets import QApplication, QMenu, QMenuBar, QToolBar, QWidget

from skyloupe.core.translation import tr
from skyloupe.gui.commands.catalogue import COMMANDS, MENUS, Command
from skyloupe.gui.commands.keymap import KEYMAP
from skyloupe.gui.common.widgets import as_menu_text


class Actions:
    """One workspace's handlers and states for the shared commands.

    Workspaces share keys such as D, so each has its own handlers and states, which count only
    while it is `active`.
    """

    def __init__(self, actions: Mapping[str, QAction], *, active: bool = False) -> None:
        self._actions, self.active = actions, active
        self._enabled: dict[str, bool] = {}
        self._texts: dict[str, str] = {}
        self._checked: dict[str, bool] = {}

    def __getitem__(self, name: str) -> QAction:
        return self._actions[name]

    def connect(self, handlers: Mapping[str, Callable[[], object]]) -> None:
        for name, handler in handlers.items():
            self._enabled.setdefault(name, True)
            self[name].triggered.connect(lambda _=False, run=handler: self.active and run())

    def enable(self, **states: object) -> None:
        for name, state in states.items():
            self._enabled[name] = bool(state)
            if self.active:
                self[name].setEnabled(bool(state))

    def add_to(self, bar: QToolBar, *groups: Iterable[str]) -> None:
        """Adds groups of commands to a toolbar, with separators between them."""
        for group in groups:
            if bar.actions():
                bar.addSeparator()
            bar.addActions([self[name] for name in group])

    def describe(self, **texts: str) -> None:
        """Changes the menu text of some commands."""
        self._texts |= texts
        for name, text in texts.items() if self.active else ():
            self[name].setText(as_menu_text(text.strip()))

    def describe_history(self, undo: str | None, redo: str | None) -> None:
        """Names the edits that Undo and Redo would act on."""
        self.describe(
            undo=tr("Undo {edit}").format(edit=undo) if undo else COMMANDS["undo"].title,
            redo=tr("Redo {edit}").format(edit=redo) if redo else COMMANDS["redo"].title,
        )

    def set_active(self, active: bool) -> None:
        if self.active and not active:
            self._checked = {name: self[name].isChecked() for name in self._enabled}
        self.active = active
        for name, state in self._enabled.items():
            self[name].setEnabled(state and active)
        for name, checked in self._checked.items() if active else ():
            self[name].setChecked(checked)
        for name in self._texts:
            self[name].setText(COMMANDS[name].title)
        self.describe(**self._texts)


class WindowActions(Actions):
    """Owns the QActions, and handles the commands that hold in every workspace."""

    def __init__(self, window: QWidget) -> None:
        actions = {name: _create(command, window) for name, command in COMMANDS.items()}
        super().__init__(actions, active=True)

    def for_workspace(self) -> Actions:
        return Actions(self._actions)

    def fill(self, bar: QMenuBar, submenus: Mapping[str, QMenu]) -> None:
        for name, submenu in submenus.items():
            self[name].setMenu(submenu)
        for title, groups in MENUS.items():
            menu = bar.addMenu(tr(title))
            for group in groups:
                menu.addSeparator()
                menu.addActions([self[command.name] for command in group])

    def bind_keys(self, changed: Mapping[str, Sequence[str]]) -> None:
        """Gives every command its keys. `changed` holds the user's own choices."""
        KEYMAP.load(changed)
        for name, command in COMMANDS.items():
            self[name].setShortcuts([QKeySequence(key) for key in KEYMAP[name]])
            keys = KEYMAP.describe(name)
            self[name].setToolTip(f"{command.title} ({keys})" if keys else command.title)

    def paint_icons(self) -> None:
        """Draws the commands' icons in the current theme's colours."""
        palette, text = QApplication.palette(), QPalette.ColorRole.ButtonText
        normal, faded = palette.color(text), palette.color(QPalette.ColorGroup.Disabled, text)
        for name, command in COMMANDS.items():
            if command.icon:
                icon = qtawesome.icon(f"mdi6.{command.icon}", color=normal, color_disabled=faded)
                self[name].setIcon(icon)


def _create(command: Command, window: QWidget) -> QAction:
    action = QAction(command.title, window)
    action.setCheckable(command.checkable)
    action.setAutoRepeat(command.repeats)
    action.setIconText(command.button_text)
    window.addAction(action)
    return action
