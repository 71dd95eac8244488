"""The image's video and frame, altitude, gimbal pitch and position, where its file tells them."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QSizePolicy

from skyloupe.features.datasets.frames.provenance import describe_source
from skyloupe.gui.common.widgets import as_tooltip
from skyloupe.gui.editor.image_editor import ImageEditor


class SourceLine(QLabel):
    def __init__(self, editor: ImageEditor) -> None:
        super().__init__(wordWrap=True)
        self._editor = editor
        self.setProperty("kind", "muted")
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.hide()
        editor.project_changed.connect(self.hide)
        editor.loaded.connect(self._refresh)

    def _refresh(self) -> None:
        project, item = self._editor.project, self._editor.item
        # In a blind audit, the place or the neighbouring frames could give a person away.
        path = project.path_of(item) if project and item and not project.blind_audit else None
        facts = describe_source(path) if path else []
        self.setText(" · ".join(fact.replace(" ", "\N{NO-BREAK SPACE}") for fact in facts))
        self.setToolTip(as_tooltip("\n".join(facts)))
        self.setVisible(bool(facts))
