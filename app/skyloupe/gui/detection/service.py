"""The segmenter's process, and how its maps are shown, for every canvas of the window."""

from collections.abc import Hashable
from pathlib import Path

from cachetools import LRUCache
from PySide6.QtCore import QObject, Signal

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Map
from skyloupe.features.mask_eval.images import THRESHOLD
from skyloupe.features.training.segmenter.background import is_trained_model
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.inference.segmenters.messages import STARTER
from skyloupe.inference.segmenters.remote import RemotePredictor

_CACHE_BYTES = 200_000_000  # a hundred 1080p maps


class PredictorService(QObject):
    """`predictor` is None until the model is ready."""

    changed = Signal()
    failed = Signal(str)
    asked = Signal()  # for a model, so that the last failure is no longer news

    def __init__(self, parent: QObject, weights: Path | None, device: str | None) -> None:
        super().__init__(parent)
        self.weights, self.device = weights, device
        self.predictor: RemotePredictor | None = None
        self.problem: SkyloupeError | None = None
        self.offered: list[Path] = []  # the open project's own models
        self.shown, self.threshold = False, THRESHOLD
        self.layer: str | None = None
        self.maps: LRUCache[Hashable, Map] = LRUCache(_CACHE_BYTES, lambda values: values.nbytes)
        self._process: RemotePredictor | None = None
        self._last_good: Path | None = None
        self._may_restart = True
        self._loader = LatestJob(self)

    @property
    def name(self) -> str:
        return (self.weights or STARTER).stem

    def start(self) -> None:
        """Tries again after a failure, since the user has asked again."""
        if self._process is None:
            self.load(self.weights)

    def load(self, weights: Path | None) -> None:
        self.asked.emit()
        self._load(weights)

    def offer(self, own: list[Path]) -> None:
        """The open project's own models. Another project's does not follow the user here."""
        self.offered = own
        if self.weights and self.weights not in own and is_trained_model(self.weights):
            self._stop()
            self.weights = self._last_good = None
            self.show(self.shown)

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

    def fail(self, problem: SkyloupeError) -> None:
        self._stop()
        self.problem = problem
        self.changed.emit()
        self.failed.emit(str(problem))

    def recover(self, problem: SkyloupeError) -> None:
        """From a failed prediction. A second death with no answer between would only repeat."""
        if self._may_restart and self._process and not self._process.process.is_alive():
            self._may_restart = False
            self._load(self.weights)
        else:
            self.fail(problem)

    def note_answer(self) -> None:
        self._may_restart = True

    def close(self) -> None:
        self._stop()
        self._loader.close()

    def _load(self, weights: Path | None) -> None:
        self._stop()
        self.weights, self.problem, self.layer = weights, None, None
        process = self._process = RemotePredictor(weights, self.device)

        def wait(task: Task) -> RemotePredictor:
            process.wait_until_ready(stop=task.stop)
            return process

        self._loader.submit(wait, self._ready, self._refuse)
        self.changed.emit()

    def _stop(self) -> None:
        self._loader.cancel()
        if self._process:
            self._process.close()
        self.predictor = self._process = None

    def _ready(self, predictor: RemotePredictor) -> None:
        self.predictor, self._last_good = predictor, self.weights
        self.changed.emit()

    def _refuse(self, problem: SkyloupeError) -> None:
        """A wrong file does not cost the user the model that worked."""
        if self.weights == self._last_good:
            self.fail(problem)
        else:
            self._load(self._last_good)
            self.failed.emit(str(problem))
