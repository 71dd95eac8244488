"""A predictor in a process of its own, which is sent one tile at a time."""

from multiprocessing.connection import Connection
from pathlib import Path
from threading import Event, Lock

from skyloupe.core.errors import CancelledError, SkyloupeError, cause_of
from skyloupe.core.mask import Map
from skyloupe.inference.segmenters.messages import PredictorInfo
from skyloupe.media.picture import Rgb
from skyloupe.workers.child import Child, lower_priority


class RemotePredictor:
    """Its calls block, so make them in the background. Threads take turns, tile by tile."""

    info: PredictorInfo

    def __init__(self, weights: Path | None, device: str | None = None) -> None:
        self.child = Child("predictor", _serve, weights, device)
        self._turn = Lock()

    def wait_until_ready(self, stop: Event | None = None) -> None:
        self.info = self.child.receive("The model could not be loaded", stop)

    def predict(self, rgb: Rgb, layer: str | None = None, stop: Event | None = None) -> Map:
        with self._turn:
            if stop and stop.is_set():
                raise CancelledError
            self.child.send((rgb, layer))
            # Always awaited: a tile is quick, and its answer must not pass for the next one's.
            values: Map = self.child.receive(f"{self.info.name} failed")
        return values

    def close(self) -> None:
        self.child.close()


def _serve(pipe: Connection, weights: Path | None, device: str | None) -> None:
    lower_priority()
    from skyloupe.inference.segmenters.engine import load_predictor

    try:
        engine = load_predictor(weights, device)
    except SkyloupeError as problem:
        pipe.send(SkyloupeError(str(problem)))
        return
    pipe.send(engine.info)
    while True:
        rgb, layer = pipe.recv()
        try:
            pipe.send(engine.predict(rgb, layer))
        except (SkyloupeError, RuntimeError) as error:  # the latter is out of memory
            pipe.send(SkyloupeError(cause_of(error)))
