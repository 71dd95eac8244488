"""The segmenter's process, and how its maps are shown, for every canvas of the window."""

from collections.abc import Hashable
from pathlib import Path

from cachetools import LRUCache
from PySide6.QtCore import QObject, Signal

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Map
from skyloupe.features.detection.own_segmenter import first_useful
from skyloupe.features.mask_eval.images import THRESHOLD
from skyloupe.features.training.segmenter.background import is_trained_model
from skyloupe.gui.common.model_service import ModelService
from skyloupe.inference.segmenters.messages import STARTER
from skyloupe.inference.segmenters.remote import RemotePredictor

_CACHE_BYTES = 200_000_000  # a hundred 1080p maps


class PredictorService(ModelService[Path | None, RemotePredictor]):
    """The segmenter's service. A `model` of None is the built-in one."""

    asked = Signal()  # for a model, so that the last failure is no longer news

    _launch = RemotePredictor

    def __init__(self, parent: QObject, model: Path | None, device: str | None) -> None:
        super().__init__(parent, model, device)
        self.offered: list[Path] = []  # the open project's own models
        self.newest_useful: Path | None = None  # of those
        self.shown, self.threshold = False, THRESHOLD
        self.layer: str | None = None
        self.maps: LRUCache[Hashable, Map] = LRUCache(_CACHE_BYTES, lambda values: values.nbytes)
        self._last_good: Path | None = None

    @property
    def predictor(self) -> RemotePredictor | None:
        return self.ready

    @property
    def name(self) -> str:
        return (self.model or STARTER).stem

    @property
    def choices(self) -> list[Path | None]:
        """The built-in model, the project's own, and the chosen one."""
        return list(dict.fromkeys([None, *self.offered, self.model]))

    def start(self) -> None:
        """Loads the model, even after a failure, since the user has asked again."""
        self.problem = None
        super().start()

    def load(self, model: Path | None) -> None:
        self.layer = None
        self.asked.emit()
        super().load(model)

    def offer(self, own: list[Path]) -> None:
        """Lists the open project's own models, and stops using another project's."""
        self.offered, self.newest_useful = own, first_useful(own)
        if self.model and self.model not in own and is_trained_model(self.model):
            self._stop()
            self.model = self._last_good = None
            self.show(self.shown)
        self.changed.emit()

    def show(self, shown: bool) -> None:
        self.shown = shown
        if shown:
            self.start()
        self.changed.emit()

    def set_threshold(self, threshold: int) -> None:
        self.threshold = threshold
        self.changed.emit()

    def set_layer(self, layer: str | None) -> None:
        self.layer = layer
        self.changed.emit()

    def _loaded(self) -> None:
        self._last_good = self.model
        super()._loaded()

    def _not_loaded(self, problem: SkyloupeError) -> None:
        """Goes back to the last model that worked, so that a wrong file costs nothing."""
        if self.model == self._last_good:
            self._fail(problem)
        else:
            self.load(self._last_good)
            self.failed.emit(str(problem))
