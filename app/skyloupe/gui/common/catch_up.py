"""Keeps a view up to date with changed files, without keeping the processor busy."""

import time
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from PySide6.QtCore import QObject, QTimer

from skyloupe.gui.common.jobs import LatestJob, Task

Result = TypeVar("Result")

_REST = 10  # times as long as the work took


class CatchUp(QObject, Generic[Result]):
    """Collects changed images, and works through them in the background, one batch at a time."""

    def __init__(
        self,
        parent: QObject,
        plan: Callable[[set[str]], Callable[[Task], Result] | None],
        show: Callable[[set[str], Result], object],
    ) -> None:
        """`plan` gives the work for some images, or None to leave them until `resume`."""
        super().__init__(parent)
        self._plan, self._show = plan, show
        self._pending: set[str] = set()
        self._is_working = False
        self._job = LatestJob(self)
        self._rest = QTimer(self, singleShot=True)
        self._rest.timeout.connect(self.resume)

    def add(self, items: Iterable[str]) -> None:
        self._pending.update(items)
        self.resume()

    def clear(self) -> None:
        """For when the view is about to read everything anyway."""
        self._pending = set()
        self._job.cancel()

    def resume(self) -> None:
        items = self._pending
        if self._is_working or self._rest.isActive() or not (items and (work := self._plan(items))):
            return
        self._pending, self._is_working, start = set(), True, time.monotonic()

        def rest() -> None:
            self._is_working = False
            self._rest.start(round((time.monotonic() - start) * _REST * 1000))

        # What cannot be read now is reported when it is opened.
        self._job.submit(work, lambda result: self._show(items, result), lambda _: None, rest)
