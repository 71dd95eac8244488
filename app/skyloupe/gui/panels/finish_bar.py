"""The button that finishes a picture."""

from PySide6.QtWidgets import QWidget

from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common.widgets import button, row, tool_button
from skyloupe.gui.editor.picture_editor import PictureEditor


class FinishBar(QWidget):
    """Says in words whether finishing means "done" or "nobody here"."""

    def __init__(self, editor: PictureEditor, actions: Actions, next_text: str) -> None:
        super().__init__()
        self.button = button("", actions["finish"].trigger, "primary")
        self._reopen = tool_button(actions["reopen"])
        self._editor, self._next = editor, next_text
        self.setLayout(row(self.button, self._reopen))

    def refresh(self, *, mask_pending: bool) -> None:
        annotation, key = self._editor.annotation, with_keys("{finish}")
        verdict = "Done" if annotation.instances or mask_pending else "Confirm empty"
        finished = annotation.status.finished
        self.button.setText(f"{self._next} ({key})" if finished else f"{verdict}, next ({key})")
        if annotation.is_only_boxes and not mask_pending:
            self.button.setText(f"Outline the boxes ({key})")
        self.button.setEnabled(self._editor.document is not None)
        self._reopen.setVisible(finished)
