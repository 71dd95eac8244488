"""Finds the files of a store that have changed, by polling.

Network drives and synced folders send no notifications. A save renames a file into place, which
changes the time of its folder, so a poll looks only at the folders.
"""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from skyloupe.project.journal import JOURNALS
from skyloupe.project.store import Store
from skyloupe.project.stored_files import StoredFile, stored_file_at

_UNWATCHED = {"runs", "models", "proposals", "predictions", JOURNALS}
_LEAST_SWEEP_SECONDS = 30
_SWEEP_SHARE = 0.01  # of the time, at most


@dataclass(frozen=True, slots=True)
class StoreChanges:
    """Files that were written or deleted, by anybody. Paths are relative to the store."""

    files: frozenset[StoredFile] = frozenset()  # annotations, verified masks and attributes
    others: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.files or self.others)

    @property
    def items(self) -> set[str]:
        return {file.item for file in self.files}

    def includes(self, name: str) -> bool:
        """Whether a file or folder at the top of the store is among the `others`."""
        return any(path.partition("/")[0] == name for path in self.others)


@dataclass(slots=True)
class _Listing:
    time: int = 0
    is_settled: bool = False  # a coarse clock can hide a second change, so one look is not enough
    files: dict[str, tuple[int, int, int]] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)


class StoreWatcher:
    """One thread at a time may poll."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._started: int | None = time.time_ns()
        self._listings: dict[str, _Listing] = {}
        self._sweep_due = 0.0

    def poll(self, *, sweep: bool = False) -> StoreChanges:
        """What has changed since the last call, or since the watcher was made.

        Now and then it sweeps all files, since some drives keep no times for their folders, and
        some programs write in place.
        """
        start = time.monotonic()
        sweep = sweep or start >= self._sweep_due
        paths = list(self._changes_in("", sweep))
        self._started = None
        if sweep:
            seconds = time.monotonic() - start
            self._sweep_due = start + max(_LEAST_SWEEP_SECONDS, seconds / _SWEEP_SHARE)
        files = {path: file for path in paths if (file := stored_file_at(path))}
        return StoreChanges(frozenset(files.values()), frozenset(paths).difference(files))

    def _changes_in(self, folder: str, sweep: bool) -> Iterator[str]:
        old = new = self._listings.get(folder, _Listing())
        with suppress(OSError):  # a folder that is away has not changed
            stamp = (self.store.folder / folder).stat().st_mtime_ns
            if sweep or stamp != old.time or not old.is_settled:
                new = self._listings[folder] = self._list(folder, stamp, stamp == old.time)
        if new is not old:
            for name in {name for name, _ in new.files.items() ^ old.files.items()}:
                if not self._started or max(new.files[name][1:]) >= self._started:
                    yield folder + name
            for name in set(old.folders).difference(new.folders):
                yield from self._forget(f"{folder}{name}/")
        for name in new.folders:
            yield from self._changes_in(f"{folder}{name}/", sweep)

    def _list(self, folder: str, stamp: int, is_settled: bool) -> _Listing:
        listing = _Listing(stamp, is_settled)
        with os.scandir(self.store.folder / folder) as entries:
            for entry in (each for each in entries if not each.name.startswith(".")):
                if entry.is_dir(follow_symlinks=False):
                    if folder or entry.name not in _UNWATCHED:
                        listing.folders.append(entry.name)
                elif ".json" in entry.name:
                    stat = entry.stat(follow_symlinks=False)
                    listing.files[entry.name] = stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
        return listing

    def _forget(self, folder: str) -> Iterator[str]:
        for gone in [path for path in self._listings if path.startswith(folder)]:
            yield from (gone + name for name in self._listings.pop(gone).files)
