"""A segmenter in a process of its own, which is sent one tile at a time."""

from pathlib import Path
from threading import Event

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.mask import Map
from skyloupe.core.translation import tr
from skyloupe.inference.remote import RemoteModel
from skyloupe.inference.segmenters.messages import PredictorInfo
from skyloupe.media.picture import Rgb
from skyloupe.workers.child import Child, ChildError
from skyloupe.workers.server import Server
from skyloupe.workers.workload import Workload


class RemotePredictor(RemoteModel[PredictorInfo]):
    def __init__(
        self, weights: Path | None, device: str | None = None, workload: Workload | None = None
    ) -> None:
        """With a batch's `workload`, it has that batch's threads, and so its rounding."""
        child, failure = Child("predictor", low_priority=True), tr("The model could not be loaded")
        super().__init__(child, child.submit(_load, weights, device, workload, failure=failure))

    def predict(self, rgb: Rgb, layer: str | None = None, stop: Event | None = None) -> Map:
        failure = tr("{model} failed").format(model=self.info.name)
        values: Map = self._call(_predict, rgb, layer, failure=failure, stop=stop)
        return values


def _load(
    server: Server, weights: Path | None, device: str | None, workload: Workload | None
) -> PredictorInfo:
    if workload:
        workload.fix_threads()
    from skyloupe.inference.segmenters.engine import load_predictor  # it loads torch

    engine = server.context = load_predictor(weights, device)
    return engine.info


def _predict(server: Server, rgb: Rgb, layer: str | None) -> object:
    try:
        return server.context.predict(rgb, layer)
    except (SkyloupeError, RuntimeError) as error:  # the latter is out of memory
        raise ChildError(cause_of(error)) from error
