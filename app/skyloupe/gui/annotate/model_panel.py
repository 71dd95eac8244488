"""How the segmenter's map compares with this image's annotation or reference."""

from skyloupe.core.translation import tr
from skyloupe.features.detection.image_keys import image_keys
from skyloupe.features.mask_eval.overlay_score import OverlayScore, score_overlay
from skyloupe.gui.annotate.iou_panel import IouPanel
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.jobs import LatestJob
from skyloupe.gui.common.widgets import STRETCH, label, row, tool_button
from skyloupe.gui.detection.overlay import LiveOverlay
from skyloupe.gui.editor.image_editor import ImageEditor


class ModelPanel(IouPanel):
    def __init__(self, editor: ImageEditor, overlay: LiveOverlay, actions: Actions) -> None:
        super().__init__(tr("Model"), actions["overlay"], actions["train"])
        self._editor, self._overlay, self.job = editor, overlay, LatestJob(self)
        self._compared: object = None
        self.measures = label(kind="muted", wrap=True)
        self._score_all = tool_button(actions["score_model"])
        self.parts.addWidget(self.measures)
        self.parts.addLayout(row(self._score_all, STRETCH))
        for signal in (editor.changed, overlay.changed):
            signal.connect(self._refresh)

    def _refresh(self) -> None:
        editor, service, values = self._editor, self._overlay.service, self._overlay.prediction
        self.setHidden(bool(editor.project and editor.project.blind_audit))
        for part in (self.figure, self.detail, self.measures, self._score_all):
            part.setVisible(service.shown)
        if values is None or self._overlay.display is not editor.display:
            self._compared = None
            self.job.cancel()
            self._show(
                OverlayScore(None, tr("Choose Prediction for a score") if service.layer else "")
            )
            return
        if (compared := (service.threshold, editor.annotation, editor.reference)) != self._compared:
            self._compared = compared
            self.job.submit(
                lambda _: score_overlay(values, *compared),
                self._show,
                lambda problem: self._show(OverlayScore(None, str(problem))),
            )

    def _show(self, score: OverlayScore) -> None:
        self.show_iou(score.iou, score.found)
        warnings = [tr("⚠ The model was trained on this image")] if self._is_trained_on() else []
        self.measures.setText("\n".join([*score.details, *warnings]))

    def _is_trained_on(self) -> bool:
        display, predictor = self._editor.display, self._overlay.service.predictor
        if not (display and predictor and (known := predictor.info.training_images)):
            return False
        return not known.isdisjoint(image_keys(display.picture.fingerprint, None))
