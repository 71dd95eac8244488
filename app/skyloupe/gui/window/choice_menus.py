"""The View menu's choices of the theme and the language."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QMenu, QWidget

from skyloupe.core.translation import LANGUAGES, tr, tr_in

_Choose = Callable[[str], object]


def theme_menu(parent: QWidget, current: str, choose: _Choose) -> QMenu:
    titles = {
        "system": tr_in("theme", "System"),
        "dark": tr_in("theme", "Dark"),
        "light": tr_in("theme", "Light"),
    }
    return _menu(parent, titles, current, choose)


def language_menu(parent: QWidget, current: str, choose: _Choose) -> QMenu:
    return _menu(parent, {"system": tr("The system's language"), **LANGUAGES}, current, choose)


def _menu(parent: QWidget, titles: Mapping[str, str], current: str, choose: _Choose) -> QMenu:
    menu, group = QMenu(parent), QActionGroup(parent)
    for choice, title in titles.items():
        action = menu.addAction(title, partial(choose, choice))
        action.setCheckable(True)
        action.setChecked(choice == current)
        group.addAction(action)
    return menu
