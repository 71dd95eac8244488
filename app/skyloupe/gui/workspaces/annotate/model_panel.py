"""How the segmenter's map compares with this image's annotation, as that is edited."""

from PySide6.QtWidgets import QWidget

from skyloupe.gui.actions import Actions
from skyloupe.gui.editor import Editor
from skyloupe.gui.jobs import LatestJob
from skyloupe.gui.predicting.overlay import LiveOverlay
from skyloupe.gui.widgets import STRETCH, column, label, row, tool_button
from skyloupe.workflows.predicting.review import compare


class ModelPanel(QWidget):
    def __init__(self, editor: Editor, overlay: LiveOverlay, actions: Actions) -> None:
        super().__init__()
        self._editor, self._overlay, self.job = editor, overlay, LatestJob(self)
        self._compared: object = None
        self.figure, self.detail = label(kind="figure"), label(kind="muted", wrap=True)
        buttons = (tool_button(actions[name]) for name in ("overlay", "train"))
        figures = row(self.figure, self.detail, spacing=10)
        figures.setStretch(1, 1)
        heading = row(label("Model", "heading"), STRETCH, *buttons, spacing=2)
        self.setLayout(column(heading, figures, spacing=2))
        for signal in (editor.changed, overlay.changed):
            signal.connect(self._refresh)

    def _refresh(self) -> None:
        editor, service, values = self._editor, self._overlay.service, self._overlay.prediction
        self.setHidden(bool(editor.project and editor.project.blind_audit))
        for part in (self.figure, self.detail):
            part.setVisible(service.shown)
        if values is None or self._overlay.display is not editor.display:
            self._compared = None
            self.job.cancel()
            self._show((None, "Choose Prediction for a score" if service.layer else ""))
            return
        annotation, threshold = editor.annotation, service.threshold
        if (compared := (annotation, threshold)) != self._compared:
            self._compared = compared
            self.job.submit(lambda _: compare(values, threshold, annotation), self._show)

    def _show(self, comparison: tuple[float | None, str]) -> None:
        iou, detail = comparison
        self.figure.setText("IoU –" if iou is None else f"IoU {iou:.3f}")
        self.detail.setText(detail)
