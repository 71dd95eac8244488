"""Sliders that help to see camouflage. They change the view, never the file."""

from PySide6.QtWidgets import QGridLayout, QWidget

from skyloupe.core.translation import tr
from skyloupe.gui.common.widgets import label, slider, tool_button
from skyloupe.gui.editor.picture_editor import PictureEditor
from skyloupe.media.display import Enhancement

_USUAL_CONTRAST = 70


class ContrastBar(QWidget):
    def __init__(self, editor: PictureEditor, *, stacked: bool = False) -> None:
        super().__init__()
        self._editor = editor
        self.contrast = slider(0, 100, tr("Local contrast"))
        self.brightness = slider(-100, 100, tr("Brightness"))
        self.gamma = slider(-100, 100, tr("Gamma"))
        self._sliders = self.contrast, self.brightness, self.gamma
        self.reset = tool_button()
        self.reset.setText(tr("Reset"))
        self.reset.clicked.connect(self._reset)
        layout = QGridLayout(self)
        layout.setHorizontalSpacing(8)
        layout.setContentsMargins(*[0 if stacked else 6] * 4)
        for index, each in enumerate(self._sliders):
            line, place = (index, 0) if stacked else (0, 2 * index)
            layout.addWidget(label(each.accessibleName(), "muted"), line, place)
            layout.addWidget(each, line, place + 1)
            each.valueChanged.connect(self._apply)
        layout.addWidget(self.reset, 0, layout.columnCount())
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
