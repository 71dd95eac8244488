"""Looks for colleagues' saves in the background."""

import time
from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer

from skyloupe.gui.common.jobs import LatestJob
from skyloupe.project.store import Store
from skyloupe.project.store_watcher import StoreChanges, StoreWatcher

_LEAST_PAUSE_SECONDS, _MOST_PAUSE_SECONDS = 2.0, 30.0
_BUSY_SHARE = 0.05  # of the time, so a slow drive is polled less often


class StorePoller(QObject):
    def __init__(self, parent: QObject, on_change: Callable[[StoreChanges], object]) -> None:
        super().__init__(parent)
        self._on_change = on_change
        self._watcher: StoreWatcher | None = None
        self._job = LatestJob(self)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._poll)

    def watch(self, store: Store) -> None:
        if not (self._watcher and self._watcher.store is store):
            self._watcher = StoreWatcher(store)
            self._job.cancel()
            self._timer.start(round(_LEAST_PAUSE_SECONDS * 1000))

    def stop(self) -> None:
        self._job.cancel()
        self._timer.stop()

    def _poll(self) -> None:
        assert self._watcher
        watcher, start = self._watcher, time.monotonic()

        def look(_: object) -> StoreChanges:
            changes = watcher.poll()
            if any(file.is_copy for file in changes.files):  # a second version has come or gone
                watcher.store.linker.relink()
            return changes

        def report(changes: StoreChanges) -> None:
            pause = max(_LEAST_PAUSE_SECONDS, (time.monotonic() - start) / _BUSY_SHARE)
            self._timer.start(round(min(pause, _MOST_PAUSE_SECONDS) * 1000))
            if changes:
                self._on_change(changes)

        self._job.submit(look, report, lambda _: report(StoreChanges()))
