"""A predictor in this process. Importing this module loads torch."""

from functools import partial
from pathlib import Path
from threading import Event

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Map
from skyloupe.core.translation import tr
from skyloupe.inference.devices import FallbackModel
from skyloupe.inference.model_errors import translate_model_errors
from skyloupe.inference.segmenters.backbone_weights import find_backbone
from skyloupe.inference.segmenters.messages import (
    EXPORTED_SUFFIXES,
    STARTER,
    PredictorInfo,
    TilePredictor,
    Viewing,
)
from skyloupe.inference.segmenters.training_record import read_training_images
from skyloupe.media.picture import Rgb, sha256_of
from skyloupe_models.device import choose_device
from skyloupe_models.segmenters.exported import ExportedPredictor
from skyloupe_models.segmenters.networks import load_network
from skyloupe_models.segmenters.predictor import NetworkPredictor

_EXPORTED_SIDE = 352


class PredictorEngine:
    def __init__(self, model: NetworkPredictor | ExportedPredictor, info: PredictorInfo) -> None:
        self._model, self.info = model, info

    def predict(self, rgb: Rgb, layer: str | None = None, stop: Event | None = None) -> Map:
        with translate_model_errors():
            return self._model.predict(rgb, layer)


class _FallbackPredictor:
    def __init__(self, path: Path, device: str | None) -> None:
        self._engine = FallbackModel(path.stem, partial(_load, path), device)
        self.info = self._engine.run(lambda engine: engine.info)

    def predict(self, rgb: Rgb, layer: str | None = None, stop: Event | None = None) -> Map:
        return self._engine.run(lambda engine: engine.predict(rgb, layer))


def load_predictor(weights: Path | None = None, device: str | None = None) -> TilePredictor:
    path = (weights or STARTER).expanduser()
    if not path.is_file():
        raise SkyloupeError(tr("{path}: there is no such file").format(path=path))
    return _FallbackPredictor(path, device)


def _load(path: Path, device: str | None) -> PredictorEngine:
    identity = path.stem, sha256_of(path)
    with translate_model_errors():
        chosen = choose_device(device)
        if path.suffix.lower() in EXPORTED_SUFFIXES:
            exported = ExportedPredictor(path, chosen)
            # A model of one input size was most likely trained on whole images.
            viewing = Viewing(None if exported.fixed else 1, _EXPORTED_SIDE)
            info = PredictorInfo(*identity, exported.device.type.upper(), viewing, exported.fixed)
            return PredictorEngine(exported, info)
        net = load_network(path, find_backbone).to(chosen).eval()
    own, place = NetworkPredictor(net), chosen.type.upper()
    layers, images = tuple(own.layers), read_training_images(path)
    info = PredictorInfo(*identity, place, net.config.viewing, None, layers, images)
    return PredictorEngine(own, info)
