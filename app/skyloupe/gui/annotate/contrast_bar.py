"""Sliders that help to see camouflage. They change the view, never the file."""

from PySide6.QtWidgets import QWidget

from skyloupe.gui.common.widgets import label, row, slider, tool_button
from skyloupe.gui.editor.editor import Editor
from skyloupe.media.display import Enhancement

_USUAL_CONTRAST = 70


class ContrastBar(QWidget):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor = editor
        self.contrast = slider(0, 100, "Local contrast")
        self.brightness = slider(-100, 100, "Brightness")
        self.gamma = slider(-100, 100, "Gamma")
        self._sliders = self.contrast, self.brightness, self.gamma
        self.reset = tool_button()
        self.reset.setText("Reset")
        self.reset.clicked.connect(self._reset)
        layout = row(margin=6, spacing=8)
        for each in self._sliders:
            layout.addWidget(label(each.accessibleName(), "muted"))
            layout.addWidget(each, 1)
            each.valueChanged.connect(self._apply)
        layout.addWidget(self.reset)
        self.setLayout(layout)
        self.reset.setEnabled(False)

    def toggle_contrast(self) -> None:
        self.contrast.setValue(0 if self.contrast.value() else _USUAL_CONTRAST)

    def _reset(self) -> None:
        for each in self._sliders:
            each.setValue(0)

    def _apply(self) -> None:
        enhancement = Enhancement(
            brightness=self.brightness.value() / 100,
            gamma=3 ** (self.gamma.value() / 100),
            local_contrast=self.contrast.value() / 100,
        )
        self.reset.setEnabled(enhancement != Enhancement())
        self._editor.set_enhancement(enhancement)
