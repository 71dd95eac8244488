"""Lets the window or a command watch every download.

Any model may need its weights at any depth of a job, even in a child process. So a download
reports to whoever watches in this process, and no callback is passed down to it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from skyloupe.core.errors import SkyloupeError


class DownloadError(SkyloupeError):
    """A model was not downloaded. Its notes give the choices, as commands."""

    def __init__(self, message: str, repository: str) -> None:
        super().__init__(message)
        self.repository = repository


@dataclass(frozen=True, slots=True)
class Download:
    """The state of a download. It is reported several times a second, even if no data comes."""

    title: str
    repository: str
    done: int  # in megabytes, and equal to the total only at the end
    total: int


Watcher = Callable[[Download | DownloadError], None]
"""Is called on the thread that waits for the download. It can cancel that by raising."""

_watchers: list[Watcher] = []


@contextmanager
def watching_downloads(watcher: Watcher) -> Iterator[None]:
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)


def report_download(state: Download | DownloadError) -> None:
    for watcher in tuple(_watchers):
        watcher(state)
