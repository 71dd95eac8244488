"""A tracker in a process of its own."""

from collections.abc import Iterator
from dataclasses import replace
from threading import Event

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.tracking import LoadedFiles, TrackerConfig
from skyloupe.core.translation import tr
from skyloupe.inference.trackers import worker
from skyloupe.project.sequences.run_folder import FrameResult
from skyloupe.workers.child import Call, Child


class RemoteTracker:
    """A tracker whose calls block, and raise `CancelledError` soon after their `stop` is set."""

    def __init__(self, setup: TrackerConfig, device: str | None = None) -> None:
        self.setup, self._device = setup, device
        self.files: LoadedFiles = {}  # of the user's, that it has loaded so far
        self._child: Child | None = None
        self._call: Call | None = None

    def load(self, stop: Event | None = None) -> Child:
        """Starts the process, or a new one if the last has died."""
        if self._child and self._child.process.is_alive():
            return self._child
        self.close()
        child = self._child = Child("tracker")
        failure = tr("{tracker} could not be loaded").format(tracker=self.setup.tracker)
        try:
            call = child.submit(worker.load, self.setup, self._device, failure=failure)
            self.add_files(call.result(stop))
        except BaseException:
            self.close()
            raise
        return child

    def follow(self, job: worker.TrackingJob, stop: Event | None = None) -> Iterator[FrameResult]:
        """Yields a result for each frame. A job that was left early is cancelled by the next."""
        child, name = self.load(stop), self.setup.tracker
        if self._call:
            self._call.cancel()
        failure = job.failure(name, job.frames.start)
        # A user's tracker may change the working folder.
        sent = replace(job, media=job.media.absolute()) if self.files else job
        call = self._call = child.submit(worker.follow, name, sent, failure=failure)
        for next_frame, result in enumerate(call.stream(stop), job.frames.start + 1):
            call.failure = job.failure(name, next_frame)
            yield result
        self.add_files(call.value)

    def add_files(self, files: LoadedFiles) -> None:
        """Refuses another version of a file, which a new process loads if it has been edited."""
        for name, file in files.items():
            if self.files.setdefault(name, file).sha256 != file.sha256:
                text = tr("{path}: edited during the run. Run the tracker again.")
                raise SkyloupeError(text.format(path=file.path))

    def close(self) -> None:
        if self._child:
            self._child.close()  # it holds nothing that needs saving
        self._child = self._call = None
