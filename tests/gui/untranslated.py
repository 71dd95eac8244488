"""Finds the English words that a Chinese window still shows."""

import re
from functools import cache

from babel.messages.pofile import read_po
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QListView, QTabBar, QTableView, QTreeView, QWidget

from skyloupe.core.translation import catalogue_file

PROPERTIES = "text", "title", "windowTitle", "toolTip", "placeholderText", "plainText"
ROLES = Qt.DisplayRole, Qt.ToolTipRole
MEASURES = {"AUC", "PNorm", "Acc", "FPS", "Dice"}
KEYS = {"Ctrl", "Shift", "Alt", "Esc", "Del", "Tab", "Home", "End", "PgUp", "PgDown"}
# Markup, placeholders, and names with a digit, a slash or the like, which are files or models.
NO_PROSE = re.compile(r"<[^>]*>|\{[^}]*\}|&\w+;|[\w./\\:~-]*(?:[\d/\\_]|[.-]\w)[\w./\\-]*", re.A)


def words_in(text):
    return set(re.findall(r"[A-Za-z]{3,}", NO_PROSE.sub(" ", text)))


@cache
def kept_words():
    """The names that the translation itself leaves in English, such as IoU."""
    with catalogue_file("zh_CN").open("rb") as file:
        texts = [x.string[0] if x.pluralizable else x.string for x in read_po(file) if x.id]
    return KEYS.union(MEASURES, *map(words_in, texts))


def texts_of(part):
    yield from (part.property(name) for name in PROPERTIES)
    if isinstance(part, QTabBar):
        yield from map(part.tabText, range(part.count()))
    elif isinstance(part, QComboBox):
        yield from map(part.itemText, range(part.count()))
    elif isinstance(part, QListView | QTableView | QTreeView) and (model := part.model()):
        columns = range(1 if isinstance(part, QListView) else model.columnCount())
        cells = [model.index(row, x) for row in range(model.rowCount()) for x in columns]
        yield from (cell.data(role) for cell in cells for role in ROLES)
        yield from (model.headerData(x, Qt.Horizontal, role) for x in columns for role in ROLES)


def untranslated(window, names=()):
    """The texts with English words, also of hidden widgets. `names` are the user's own words."""
    parts = [window, *window.findChildren(QWidget), *window.findChildren(QAction)]
    allowed = kept_words().union(*map(words_in, names))
    texts = {text for part in parts for text in texts_of(part) if isinstance(text, str)}
    return sorted(text for text in texts if words_in(text) - allowed)
