"""How the segmenter's map compares with this image's annotation, as that is edited."""

from skyloupe.features.detection.review import compare
from skyloupe.gui.annotate.iou_panel import IouPanel
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.jobs import LatestJob
from skyloupe.gui.detection.overlay import LiveOverlay
from skyloupe.gui.editor.image_editor import ImageEditor


class ModelPanel(IouPanel):
    def __init__(self, editor: ImageEditor, overlay: LiveOverlay, actions: Actions) -> None:
        super().__init__("Model", actions["overlay"], actions["train"])
        self._editor, self._overlay, self.job = editor, overlay, LatestJob(self)
        self._compared: object = None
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
            self.show_iou(None, "Choose Prediction for a score" if service.layer else "")
            return
        annotation, threshold = editor.annotation, service.threshold
        if (compared := (annotation, threshold)) != self._compared:
            self._compared = compared
            self.job.submit(
                lambda _: compare(values, threshold, annotation),
                lambda found: self.show_iou(*found),
            )
