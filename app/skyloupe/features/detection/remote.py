"""A `Finder` in a process of its own, which reads each picture itself."""

from dataclasses import dataclass
from pathlib import Path
from threading import Event

from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr, translatable
from skyloupe.features.detection.finder import Finder, Found
from skyloupe.features.detection.search import SearchJob
from skyloupe.inference.remote import RemoteModel
from skyloupe.workers.child import Child
from skyloupe.workers.server import Server

_FAILURE = translatable("The detector failed")


@dataclass(frozen=True, slots=True)
class FinderInfo:
    name: str
    identity: str


class RemoteFinder(RemoteModel[FinderInfo]):
    """It is ready at once. The first colour photo downloads and loads the detector."""

    def __init__(self, detector: Path | None, device: str | None = None) -> None:
        child = Child("finder", low_priority=True)
        super().__init__(child, child.submit(_load, detector, device, failure=tr(_FAILURE)))

    def find(
        self,
        job: SearchJob,
        stop: Event | None = None,
        on_export: OnProgress | None = None,
        always_detects: bool = False,
    ) -> Found:
        """What `Finder.find_in` gives. `stop` cancels it after the current tile."""
        call = self._child.submit(
            _find, job, always_detects, failure=tr(_FAILURE), priority=self.priority
        )
        for progress in call.stream(stop):
            if on_export:
                on_export(*progress)
        found: Found = call.value
        return found


def _load(server: Server, detector: Path | None, device: str | None) -> FinderInfo:
    finder = server.context = Finder(detector, device)
    return FinderInfo(finder.name, finder.identity)


def _find(server: Server, job: SearchJob, always_detects: bool) -> Found:
    finder: Finder = server.context
    finder.prepare([job.path], on_export=lambda *progress: server.emit(progress))
    details = job.tagged_file, job.item, job.person_size, server.check_cancelled
    return finder.find_in(job.read(), *details, always_detects=always_detects)
