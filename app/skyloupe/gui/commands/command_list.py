"""Every command with its menu and keys, under a field that searches them."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QApplication,
    QHeaderView,
    QLineEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from skyloupe.core.translation import in_english, tr
from skyloupe.gui.commands.catalogue import ALSO_KNOWN_AS, COMMANDS, MENU_OF, menu_name
from skyloupe.gui.commands.keymap import Keymap
from skyloupe.gui.common.widgets import column
from skyloupe.media.folders import fold

_LIST_KEYS = Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown


class CommandList(QWidget):
    def __init__(self, keymap: Keymap, usable: Callable[[str], bool]) -> None:
        """Lists the commands. Those that are not `usable` come last, and cannot be chosen."""
        super().__init__()
        self._keymap, self._usable = keymap, usable
        self.search = QLineEdit(placeholderText=tr("Search the commands, or type a key"))
        self.view = QTreeWidget(columnCount=3)
        self.view.setHeaderHidden(True)
        self.view.setRootIsDecorated(False)
        self.view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.view.header().setStretchLastSection(False)
        self.view.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.view.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.setLayout(column(self.search, self.view))
        self.search.textChanged.connect(lambda: self.refill())
        self.search.installEventFilter(self)
        self.refill()

    @property
    def chosen(self) -> str | None:
        item = self.view.currentItem()
        return item.data(0, Qt.ItemDataRole.UserRole) if item and not item.isDisabled() else None

    def refill(self, keep: str | None = None) -> None:
        self.view.clear()
        names = self._matches(fold(self.search.text()).strip())
        if not names:
            nothing = QTreeWidgetItem([tr("No command has these words.")])
            self.view.addTopLevelItem(nothing)
            nothing.setDisabled(True)
        for name in names:
            keys = self._keymap.describe(name)
            item = QTreeWidgetItem([COMMANDS[name].title, menu_name(MENU_OF[name]), keys])
            item.setData(0, Qt.ItemDataRole.UserRole, name)
            item.setForeground(1, self.palette().placeholderText())
            item.setDisabled(not self._usable(name))
            self.view.addTopLevelItem(item)
            if name == (keep if keep in names else names[0]):
                self.view.setCurrentItem(item)

    def eventFilter(self, _: QObject, event: QEvent) -> bool:
        is_press = event.type() == QEvent.Type.KeyPress
        if is_press and isinstance(event, QKeyEvent) and event.key() in _LIST_KEYS:
            QApplication.sendEvent(self.view, event)
            return True
        return False

    def _matches(self, query: str) -> list[str]:
        def has_key(name: str) -> bool:
            return query in map(fold, [*self._keymap.shown(name), *self._keymap[name]])

        def fits(name: str) -> bool:
            with in_english():  # the manual and colleagues may name a command in English
                english = _search_words(name)
            text = fold(f"{_search_words(name)} {english}")
            return all(word in text for word in query.split())

        def rank(name: str) -> tuple[bool, ...]:
            titles = fold(COMMANDS[name].title), fold(COMMANDS[name].text)
            starts = any(title.startswith(query) for title in titles)
            fit = query and has_key(name), starts, any(query in title for title in titles)
            return tuple(not each for each in (self._usable(name), *fit))

        return sorted((name for name in COMMANDS if fits(name) or has_key(name)), key=rank)


def _search_words(name: str) -> str:
    return f"{COMMANDS[name].title} {menu_name(MENU_OF[name])} {tr(ALSO_KNOWN_AS.get(name, ''))}"
