"""Banners that tell the user something without blocking the work."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QSizePolicy, QWidget

from skyloupe.core.errors import SkyloupeError, system_errors
from skyloupe.core.translation import tr
from skyloupe.gui.common.widgets import button, column, label, row

Choices = Mapping[str, Callable[[], object]]


class Notices(QWidget):
    """A stack of banners, at most one per topic."""

    def __init__(self) -> None:
        super().__init__()
        self._layout = column(spacing=1)
        self.setLayout(self._layout)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self._banners: dict[str, QFrame] = {}
        self.texts: dict[str, str] = {}

    def post(
        self, topic: str, text: str, choices: Choices | None = None, *, good: bool = False
    ) -> None:
        """Shows a banner with a button for each choice, or else a Dismiss button."""
        if self.texts.get(topic) == text:
            return
        self.withdraw(topic)
        if not choices and text in self.texts.values():  # a job's error, already shown with choices
            return
        message = label(text, wrap=True)
        message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        message.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        message.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        choices = choices or {tr("Dismiss"): lambda: self.withdraw(topic)}
        layout = row(
            message, *(button(*choice) for choice in choices.items()), margin=8, grow=message
        )
        banner = self._banners[topic] = QFrame()
        banner.setProperty("kind", "good news" if good else "notice")
        banner.setLayout(layout)
        self._layout.addWidget(banner)
        self.texts[topic] = text

    def attempt(self, act: Callable[[], str | None]) -> None:
        """Runs an action, and shows the message that it returns or the error that it raises."""
        self.withdraw("outcome")
        try:
            with system_errors():
                outcome = act()
            if outcome:
                self.post("outcome", outcome, good=True)
        except SkyloupeError as problem:
            self.post("outcome", str(problem))

    def withdraw(self, topic: str) -> None:
        self.texts.pop(topic, None)
        if banner := self._banners.pop(topic, None):
            banner.hide()
            banner.deleteLater()
