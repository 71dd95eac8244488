"""The legend under an image or a chart."""

import html
from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QSizePolicy

from skyloupe.core.translation import localised
from skyloupe.core.wording import shortened
from skyloupe.gui.common.theme import REFERENCE


class Legend(QLabel):
    """A line that names each colour."""

    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.RichText)
        self.setContentsMargins(8, 2, 8, 2)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def set_keys(self, colours: Mapping[str, str]) -> None:
        keys = (
            f"{_swatch(x)} {html.escape(shortened(localised(name), 30))}"
            for name, x in colours.items()
        )
        self.setText(" &nbsp; ".join(f"<nobr>{key}</nobr>" for key in keys))


def _swatch(colour: str) -> str:
    """A coloured square. The white of outlines is hollow, so that it shows in the light theme."""
    return "□" if colour == REFERENCE else f'<span style="color: {colour}">■</span>'
