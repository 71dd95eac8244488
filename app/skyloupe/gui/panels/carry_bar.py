"""The toolbar that starts carrying, and says what it is doing."""

from PySide6.QtWidgets import QFrame

from skyloupe.core.translation import tr
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common.widgets import ElidedLabel, as_tooltip, button, row, tool_button


class CarryBar(QFrame):
    """It keeps its height, so that the picture does not move under the user's hand."""

    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self.title, self.text = (
            ElidedLabel(),
            ElidedLabel(),
        )  # the title shows while there is no text
        starts = [tool_button(actions[name]) for name in ("carry_back", "carry")]
        self._stop = button(tr("Stop"), actions["stop_carrying"].trigger)
        self._review = button("", actions["review"].trigger)
        self.setLayout(layout := row(*starts, self.title, self.text, self._stop, self._review))
        layout.setContentsMargins(4, 1, 4, 1)
        for index in (2, 3):
            layout.setStretch(index, 1)
        self.setFixedHeight(self._stop.sizeHint().height() + 2)

    def show_state(self, text: str, *, is_running: bool, can_review: bool) -> None:
        if self.property("kind") != (kind := "good news" * bool(text)):
            self.setProperty("kind", kind)
            self.style().polish(self)
        self.title.setVisible(not text)
        self.text.setVisible(bool(text))
        self.text.setText(text)
        self.text.setToolTip(as_tooltip(text))
        self._stop.setVisible(is_running)
        self._review.setText(with_keys(tr("Review ({review})")))
        self._review.setVisible(can_review)
