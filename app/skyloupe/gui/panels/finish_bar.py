"""The button that finishes a picture."""

from PySide6.QtWidgets import QWidget

from skyloupe.core.translation import tr
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common.widgets import button, row, tool_button
from skyloupe.gui.panels.editor_view import EditorView


class FinishBar(QWidget):
    """Says in words whether finishing means "done" or "nobody here"."""

    def __init__(self, view: EditorView, actions: Actions, next_text: str) -> None:
        super().__init__()
        self.button = button("", actions["finish"].trigger, "primary")
        self._reopen = tool_button(actions["reopen"])
        self._view, self._next = view, next_text
        self.setLayout(row(self.button, self._reopen))
        view.refreshed.connect(self._refresh)

    def _refresh(self) -> None:
        view, annotation = self._view, self._view.editor.annotation
        if view.needs_outlines and not view.is_mask_pending:
            text = tr("Outline the boxes")
        elif annotation.status.finished:
            text = self._next
        elif annotation.instances or view.is_mask_pending:
            text = tr("Done, next")
        else:
            text = tr("Confirm empty, next")
        is_blocked = bool(annotation.proposals)
        text = (
            tr("Accept or reject the proposal") if is_blocked else with_keys(text + " ({finish})")
        )
        self.button.setText(text)
        self.button.setEnabled(view.editor.document is not None and not is_blocked)
        self._reopen.setVisible(annotation.status.finished)
