"""The bar under a canvas with an overlay, which chooses the model, layer and threshold."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QMenu, QWidget

from skyloupe.core.translation import tr
from skyloupe.core.wording import shortened
from skyloupe.features.detection.detections import FAINTEST
from skyloupe.gui.common.dialogs import ask_for_file
from skyloupe.gui.common.widgets import (
    ElidedLabel,
    as_menu_text,
    choice_box,
    label,
    menu_button,
    row,
    slider,
)
from skyloupe.gui.detection.overlay import LiveOverlay
from skyloupe.gui.detection.service import PredictorService


class ModelBar(QWidget):
    def __init__(self, overlay: LiveOverlay) -> None:
        super().__init__()
        self._overlay, self._service = overlay, overlay.service
        self.models = menu_button("", partial(offer_models, self._service))
        self.layers, self.threshold = choice_box(), slider(FAINTEST, 252, tr("Threshold"))
        self.layers.setMinimumContentsLength(18)
        self._level, self.state = label(kind="muted"), ElidedLabel()
        layout = row(self.models, self.layers, self._level, self.threshold, self.state, spacing=8)
        layout.setContentsMargins(2, 6, 6, 0)
        layout.setStretch(3, 1)
        layout.setStretch(4, 1)
        self.setLayout(layout)
        self.threshold.valueChanged.connect(self._service.set_threshold)
        self.layers.activated.connect(lambda: self._service.set_layer(self.layers.currentData()))
        self._service.changed.connect(self._show_choices)
        overlay.changed.connect(self._show_state)
        self._show_choices()

    def _show_choices(self) -> None:
        service = self._service
        self.setVisible(service.shown)
        self.models.setText(as_menu_text(f"{shortened(service.name, 24)} ▾"))
        self.layers.clear()
        self.layers.addItem(tr("Prediction"))
        for layer in service.predictor.info.layers if service.predictor else ():
            self.layers.addItem(_layer_title(layer), layer)
        self.layers.setCurrentIndex(max(0, self.layers.findData(service.layer)))
        self.layers.setEnabled(self.layers.count() > 1)
        self._level.setText(tr("Threshold {level:.2f}").format(level=service.threshold / 255))
        with QSignalBlocker(self.threshold):
            self.threshold.setValue(service.threshold)

    def _show_state(self) -> None:
        overlay, predictor = self._overlay, self._service.predictor
        if predictor is None:
            text = tr("Unavailable") if self._service.problem else tr("Loading…")
        elif overlay.done < 1:
            text = tr("Computing the map: {done:.0%}").format(done=overlay.done)
        elif overlay.gains:
            low, high = overlay.gains
            text = tr("Gain {low:.2f} (dark) to {high:.2f} (bright)").format(low=low, high=high)
        else:
            viewing = predictor.info.viewing
            if overlay.display:
                viewing = viewing.for_image(*overlay.display.picture.frame.rect[2:])
            tiles, whole = tr("Tiles at scale {scale:g} ({device})"), tr("Whole image ({device})")
            text = tiles if viewing.scale else whole
            text = text.format(scale=viewing.scale, device=predictor.info.device)
        self.state.setText(text)


def _layer_title(layer: str) -> str:
    module, _, output = layer.partition(": ")
    titles = {"gate": tr("{module}: gate"), "side prediction": tr("{module}: side prediction")}
    return titles[output].format(module=module) if output in titles else layer


def model_title(path: Path | None) -> str:
    return as_menu_text(path.stem) if path else tr("rgam-starter (built in)")


def ask_for_model(parent: QWidget) -> Path | None:
    kinds = tr("Models (*.safetensors *.pt2 *.onnx);;All files (*)")
    return ask_for_file(parent, tr("Choose a model"), "", kinds)


def offer_models(service: PredictorService, menu: QMenu) -> None:
    def browse() -> None:
        if path := ask_for_model(menu.window()):
            service.load(path)

    for path in service.choices:
        action = menu.addAction(model_title(path), partial(service.load, path))
        action.setCheckable(True)
        action.setChecked(path == service.model)
    menu.addSeparator()
    menu.addAction(tr("From a file…"), browse)
