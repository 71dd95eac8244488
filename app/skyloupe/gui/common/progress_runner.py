"""Runs background work with a progress dialog, and shows its errors as notices."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtWidgets import QWidget

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress
from skyloupe.gui.common.dialogs import run_with_progress
from skyloupe.gui.common.jobs import LatestJob
from skyloupe.gui.common.notices import Notices

Result = TypeVar("Result")


class ProgressRunner:
    def __init__(self, parent: QWidget, notices: Notices) -> None:
        self._parent, self._notices = parent, notices
        self.job = LatestJob(parent)

    def run(
        self,
        text: str,
        work: Callable[[OnProgress], Result],
        on_done: Callable[[Result], object],
        on_error: Callable[[SkyloupeError], object] | None = None,
    ) -> None:
        self._notices.withdraw("outcome")
        run_with_progress(self._parent, self.job, text, work, on_done, on_error or self.report)

    def report(self, outcome: object, *, good: bool = False) -> None:
        self._notices.post("outcome", str(outcome), good=good)
