"""A heading with its buttons, over an IoU and a few words."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from skyloupe.gui.common.widgets import STRETCH, column, label, row, tool_button


class IouPanel(QWidget):
    def __init__(self, title: str, *actions: QAction) -> None:
        super().__init__()
        self.figure, self.detail = label(kind="figure"), label(kind="muted", wrap=True)
        figures = row(self.figure, self.detail, spacing=10)
        figures.setStretch(1, 1)
        heading = row(label(title, "heading"), STRETCH, *map(tool_button, actions), spacing=2)
        self.parts = column(heading, figures, spacing=2)
        self.setLayout(self.parts)

    def show_iou(self, iou: float | None, detail: str) -> None:
        self.figure.setText("IoU –" if iou is None else f"IoU {iou:.3f}")
        self.detail.setText(detail)
