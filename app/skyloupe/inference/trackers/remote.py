"""A tracker in a process of its own."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from threading import Event

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.tracking import TrackerConfig
from skyloupe.inference.trackers.worker import TrackingJob, serve
from skyloupe.project.sequences.run_folder import FrameResult
from skyloupe.workers.child import Child


class RemoteTracker:
    """Its calls block, and raise `CancelledError` soon after their `stop` is set."""

    def __init__(self, setup: TrackerConfig, device: str | None = None) -> None:
        self.setup, self._device = setup, device
        self._child: Child | None = None
        self._in_mid_job = False

    def load(self, stop: Event | None = None) -> Child:
        """Starts the process, or a new one if the last has died."""
        if self._child and self._child.process.is_alive():
            return self._child
        self.close()
        self._child = Child("tracker", serve, self.setup, self._device)
        try:
            self._child.receive(f"{self.setup.tracker} could not be loaded", stop)
        except BaseException:
            self.close()
            raise
        return self._child

    def follow(self, job: TrackingJob, stop: Event | None = None) -> Iterator[FrameResult]:
        """One moment for each frame. It may be left early."""
        child = self.load(stop)
        child.send(job)
        with suppress(SkyloupeError):
            while self._in_mid_job and child.receive("", stop):
                pass
        self._in_mid_job = True
        try:
            for number in count(job.frames.start + 1):
                what = f"{job.media}, frame {number:,}: {self.setup.tracker} failed"
                if (frame_result := child.receive(what, stop)) is None:
                    break
                yield frame_result
        except SkyloupeError:
            self._in_mid_job = False
            raise
        self._in_mid_job = False

    def close(self) -> None:
        if self._child:
            self._child.close()  # it holds nothing that needs saving
        self._child, self._in_mid_job = None, False
