"""The dialog that lists all keys and mouse gestures."""

from collections.abc import Callable

from PySide6.QtCore import QMargins, Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QScrollArea, QWidget

from skyloupe.core.translation import tr, translatable
from skyloupe.gui.commands.catalogue import COMMANDS, GESTURES, MENU_OF, menu_name
from skyloupe.gui.commands.keymap import KEYMAP
from skyloupe.gui.common.dialogs import resize_within_screen
from skyloupe.gui.common.widgets import STRETCH, button, column, label, panel, row

_MOUSE = translatable("Mouse")
_COLUMNS = (
    (_MOUSE, "&Tools", "Vi&deo", "Data&set"),
    ("&Edit", "&File", "&Image", "&Compare", "&Help"),
    ("&View", "&Audit", "Trac&ker", "M&odel"),
)


class KeySheet(QDialog):
    def __init__(self, parent: QWidget, edit: Callable[[], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle(COMMANDS["keys"].title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        sheet = panel(row(*map(_form, _COLUMNS), margin=8, spacing=30))
        scroll = QScrollArea(widgetResizable=True)
        scroll.setFrameShape(QScrollArea.Shape.NoFrame)
        scroll.setWidget(sheet)
        change = button(COMMANDS["shortcuts"].title, lambda: (self.close(), edit()))
        self.setLayout(column(scroll, row(STRETCH, change), margin=10))
        wanted = sheet.sizeHint().grownBy(QMargins(0, 0, 40, 64))
        resize_within_screen(self, wanted.width(), wanted.height())


def _form(titles: tuple[str, ...]) -> QFormLayout:
    form = QFormLayout(verticalSpacing=2, horizontalSpacing=14)
    for title in titles:
        heading = label(menu_name(title), "heading")
        heading.setContentsMargins(0, 8 if form.rowCount() else 0, 0, 0)
        form.addRow(heading)
        keyed = [name for name in COMMANDS if MENU_OF[name] == title and KEYMAP[name]]
        rows = [(KEYMAP.describe(name), COMMANDS[name].title.rstrip("…")) for name in keyed]
        if title == _MOUSE:
            rows = [(tr(gesture), tr(meaning)) for gesture, meaning in GESTURES]
        for keys, text in rows:
            form.addRow(label(keys, "key"), label(text))
    return form
