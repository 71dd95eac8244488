"""Runs background work with a progress dialog, and shows its errors as notices."""

import time
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QProgressBar, QProgressDialog, QWidget

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.common.notices import Notices

Result = TypeVar("Result")

_UPDATE_SECONDS = 0.05


class ProgressRunner:
    def __init__(self, parent: QWidget, notices: Notices) -> None:
        self._parent, self._notices = parent, notices
        self.job = LatestJob(parent)

    def run(
        self,
        text: str,
        work: Callable[[OnProgress], Result],
        on_done: Callable[[Result], object] | None = None,
        on_error: Callable[[SkyloupeError], object] | None = None,
        on_end: Callable[[], object] | None = None,
    ) -> None:
        """Runs the work. A dialog that can cancel it appears if it takes a while.

        `on_end` is called however the work ends, even if it is cancelled.
        """
        self._notices.withdraw("outcome")
        dialog = QProgressDialog(text, tr("Cancel"), 0, 0, self._parent, minimumDuration=400)
        dialog.setWindowTitle("Skyloupe")
        dialog.setWindowModality(Qt.WindowModality.WindowModal)
        dialog.setBar(bar := QProgressBar(minimum=0, maximum=0))
        dialog.canceled.connect(self.job.cancel)
        dialog.setValue(0)

        def show(done: int, total: int) -> None:
            # Not the dialog's own `setValue`: that runs the event loop, in which the work may end.
            bar.setMaximum(total)
            bar.setValue(done)

        def start(task: Task) -> Result:
            due = 0.0

            def on_progress(done: int, total: int) -> None:
                nonlocal due
                task.watch(done, total)
                if time.monotonic() >= due:  # or thousands of steps would flood the event loop
                    due = time.monotonic() + _UPDATE_SECONDS
                    task.post(show, done, total)

            return work(on_progress)

        def dismiss() -> None:
            dialog.reset()
            dialog.deleteLater()
            if on_end:
                on_end()

        self.job.submit(start, on_done, on_error or self.report, on_end=dismiss)

    def report(self, outcome: object, *, good: bool = False) -> None:
        self._notices.post("outcome", str(outcome), good=good)
