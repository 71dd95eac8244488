"""The welcome page, which is shown until a project is open."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from skyloupe.core.translation import tr
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.preferences import RecentProject
from skyloupe.gui.common.widgets import (
    STRETCH,
    as_menu_text,
    button,
    column,
    flat_button,
    label,
    row,
    tool_button,
)


class Welcome(QWidget):
    def __init__(
        self, actions: Actions, recent: list[RecentProject], open_path: Callable[[Path], None]
    ) -> None:
        super().__init__()
        layout = column(
            STRETCH,
            label("Skyloupe", "title"),
            label(
                tr("Open a folder of images or videos, or drop one here. Then click a person."),
                "muted",
            ),
            row(
                button(tr("Open a folder…"), actions["open_folder"].trigger, "primary"),
                tool_button(actions["open_package"]),
                tool_button(actions["demo"]),
                tool_button(actions["frames"]),
                tool_button(actions["palette"]),
                STRETCH,
                spacing=12,
            ),
            spacing=12,
        )
        if recent:
            layout.addSpacing(12)
            layout.addWidget(label(tr("Recent"), "heading"))
        for place in recent:
            text = self.fontMetrics().elidedText(place.media, Qt.TextElideMode.ElideLeft, 520)
            layout.addWidget(flat_button(as_menu_text(text), partial(open_path, Path(place.media))))
        layout.addStretch(1)
        self.setLayout(row(STRETCH, layout, STRETCH))
