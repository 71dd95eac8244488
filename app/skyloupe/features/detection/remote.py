"""A `Finder` in a process of its own, which reads each picture itself."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Literal

from skyloupe.features.detection.finder import Finder, Found
from skyloupe.inference.remote import RemoteModel
from skyloupe.workers.child import Child
from skyloupe.workers.server import Server

Stage = Literal["download", "export"]

_FAILURE = "The detector failed"


@dataclass(frozen=True, slots=True)
class FinderInfo:
    name: str
    identity: str


class RemoteFinder(RemoteModel[FinderInfo]):
    """It is ready at once. The first colour photo downloads and loads the detector."""

    def __init__(self, detector: Path | None, device: str | None = None) -> None:
        child = Child("finder", low_priority=True)
        super().__init__(child, child.submit(_load, detector, device, failure=_FAILURE))

    def find(
        self,
        path: Path,
        item: str = "",
        person_size: float | None = None,
        stop: Event | None = None,
        on_progress: Callable[[Stage, int, int], object] | None = None,
    ) -> Found:
        """What `Finder.find` gives. `stop` cancels it after the current tile."""
        call = self._child.submit(
            _find, path, item, person_size, failure=_FAILURE, priority=self.priority
        )
        for progress in call.stream(stop):
            if on_progress:
                on_progress(*progress)
        found: Found = call.value
        return found


def _load(server: Server, detector: Path | None, device: str | None) -> FinderInfo:
    finder = server.context = Finder(detector, device)
    return FinderInfo(finder.name, finder.identity)


def _find(server: Server, path: Path, item: str, person_size: float | None) -> Found:
    finder: Finder = server.context
    finder.prepare(
        [path],
        lambda *progress: server.emit(("download", *progress)),
        lambda *progress: server.emit(("export", *progress)),
    )
    return finder.find(path, item, person_size, server.check_cancelled)
