"""Lets the window or a command watch what happens to models: downloads, and moves to the CPU.

These can happen at any depth of a job, even in a child process. So they are reported to whoever
watches in this process, and no callback is passed down to them.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr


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


@dataclass(frozen=True, slots=True)
class CpuFallback:
    """A model ran out of GPU memory, and goes on with the CPU."""

    model: str

    def __str__(self) -> str:
        return tr(
            "The GPU ran out of memory, so {model} goes on with the CPU, which is slower. "
            "No work was lost."
        ).format(model=self.model)


ModelEvent = Download | DownloadError | CpuFallback

Watcher = Callable[[ModelEvent], None]
"""Is called on the thread that waits for the model. It can cancel a download by raising."""

_watchers: list[Watcher] = []


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)


def report(event: ModelEvent) -> None:
    for watcher in (watchers := tuple(_watchers)):
        watcher(event)
    if isinstance(event, CpuFallback) and not watchers:  # in a script
        warnings.warn(str(event), stacklevel=2)
