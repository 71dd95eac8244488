"""Notices when another program changes the truth's files."""

from collections.abc import Hashable

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QWidget

from skyloupe.features.comparison.layers import Layer
from skyloupe.gui.common.jobs import LatestJob

_PAUSE_MS = 3000


def versions_of(truth: Layer) -> list[Hashable]:
    return list(map(truth.version, truth.entries))


class TruthPoller(QTimer):
    """It polls, since network drives send no notifications, and only while its tab is in view."""

    changed = Signal()

    def __init__(self, tab: QWidget) -> None:
        super().__init__(tab, singleShot=True, interval=_PAUSE_MS)
        self._tab, self._job = tab, LatestJob(self)
        self._watched: tuple[Layer, list[Hashable]] | None = None
        self.timeout.connect(self._look)

    def watch(self, truth: Layer, versions: list[Hashable]) -> None:
        """`versions` are those from before the truth was read."""
        self._watched = truth, versions
        self.start()

    def forget(self) -> None:
        self._watched = None
        self._job.cancel()

    def _look(self) -> None:
        if not self._watched:
            return
        truth, versions = self._watched
        if self._tab.isVisible():
            self._job.submit(
                lambda _: versions_of(truth) == versions,
                lambda is_same: self.start() if is_same else self.changed.emit(),
            )
        else:
            self.start()
