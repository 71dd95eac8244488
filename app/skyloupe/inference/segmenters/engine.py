"""A predictor in this process. Importing this module loads torch."""

from pathlib import Path
from threading import Event

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Map
from skyloupe.inference.model_errors import for_user
from skyloupe.inference.sam.weights import DEFAULT_MODEL, find_weights
from skyloupe.inference.segmenters.messages import FOREIGN_SUFFIXES, STARTER, PredictorInfo, Viewing
from skyloupe.media.picture import Rgb, sha256_of
from skyloupe_models.device import choose_device
from skyloupe_models.segmenters.foreign import ForeignPredictor
from skyloupe_models.segmenters.networks import load_network
from skyloupe_models.segmenters.predictor import NetworkPredictor

_FOREIGN_SIDE = 352


class PredictorEngine:
    def __init__(self, model: NetworkPredictor | ForeignPredictor, info: PredictorInfo) -> None:
        self._model, self.info = model, info

    def predict(self, rgb: Rgb, layer: str | None = None, stop: Event | None = None) -> Map:
        with for_user():
            return self._model.predict(rgb, layer)


def load_predictor(weights: Path | None = None, device: str | None = None) -> PredictorEngine:
    path = (weights or STARTER).expanduser()
    if not path.is_file():
        raise SkyloupeError(f"{path}: there is no such file")
    identity = path.stem, sha256_of(path)
    with for_user():
        chosen = choose_device(device)
        if path.suffix.lower() in FOREIGN_SUFFIXES:
            foreign = ForeignPredictor(path, chosen)
            # A model of one input size was most likely trained on whole images.
            viewing = Viewing(None if foreign.fixed else 1, _FOREIGN_SIDE)
            info = PredictorInfo(*identity, foreign.device.type.upper(), viewing, foreign.fixed)
            return PredictorEngine(foreign, info)
        net = load_network(path, find_sam).to(chosen).eval()
    own, place = NetworkPredictor(net), chosen.type.upper()
    info = PredictorInfo(*identity, place, net.design.viewing, layers=tuple(own.layers))
    return PredictorEngine(own, info)


def find_sam() -> Path:
    return find_weights(DEFAULT_MODEL)
