"""Work that a results workspace does in the background: computing, and saving."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import write_text
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import in_english, localised, tr
from skyloupe.core.wording import listed
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common.dialogs import ask_where_to_save, confirm
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.common.progress_runner import ProgressRunner
from skyloupe.gui.common.widgets import button, row
from skyloupe.media.output_guard import OutputGuard, is_report
from skyloupe.reports.chart import Chart
from skyloupe.reports.figure_files import FigureFiles, plot_paths
from skyloupe.reports.paths import ShortPaths

Result = TypeVar("Result")

TABLE_KINDS = "CSV (*.csv)", "Markdown (*.md)", "LaTeX (*.tex)"
FIGURE_KINDS = "PDF (*.pdf)", "SVG (*.svg)", "PNG (*.png)"


class ProgressRow(QWidget):
    """A progress bar that shows while its work runs. Unlike a dialog, it blocks nothing."""

    resumed = Signal()

    def __init__(self, cancelled: str = "") -> None:
        """`cancelled` says that the work was cancelled, and how to start it again."""
        super().__init__()
        self._cancelled = cancelled or tr("Cancelled. Press {refresh} to start again.")
        self.job = LatestJob(self)
        self._bar = QProgressBar(textVisible=False)
        self._on_failure: Callable[[str], object] = str
        self._on_cancel: Callable[[str], object] = str
        self._buttons = button(tr("Cancel"), self._cancel), button(tr("Go on"), self.resumed.emit)
        self.is_paused = False
        self.setLayout(row(self._bar, *self._buttons))
        self.hide()

    def run(
        self,
        work: Callable[[OnProgress], Result],
        on_done: Callable[[Result], object],
        on_failure: Callable[[str], object],
    ) -> None:
        self.run_task(lambda on_progress, _: work(on_progress), on_done, on_failure)

    def run_task(
        self,
        work: Callable[[OnProgress, Task], Result],
        on_done: Callable[[Result], object],
        on_failure: Callable[[str], object],
        on_cancel: Callable[[str], object] | None = None,
    ) -> None:
        """As `run`, for work that posts results of its own."""

        def start(task: Task) -> Result:
            return work(partial(task.post, self._advance), task)

        def finish(result: Result) -> None:
            self.hide()
            on_done(result)

        self._on_failure, self._on_cancel = on_failure, on_cancel or on_failure
        self._advance(0, 0)
        self._show(paused=False)
        self.job.submit(start, finish, lambda problem: self._fail(str(problem)))

    def stop(self) -> None:
        self.job.cancel()
        self.is_paused = False
        self.hide()

    def offer_to_go_on(self) -> None:
        """Shows the bar again after a cancellation, with a button that emits `resumed`."""
        self._bar.setMaximum(max(1, self._bar.maximum()))  # or it would look busy
        self._show(paused=True)

    def _show(self, *, paused: bool) -> None:
        self.is_paused = paused
        for each, is_shown in zip(self._buttons, (not paused, paused), strict=True):
            each.setVisible(is_shown)
        self.show()

    def _advance(self, done: int, total: int) -> None:
        self._bar.setRange(0, total)
        self._bar.setValue(done)

    def _cancel(self) -> None:
        self.stop()
        self._on_cancel(with_keys(self._cancelled))

    def _fail(self, message: str) -> None:
        self.stop()
        self._on_failure(message)


class FileSaver(ProgressRunner):
    """Asks for a name, writes the file, and says how it went."""

    def save(
        self,
        suggestion: Path,
        kinds: Sequence[str],
        write: Callable[[Path, OnProgress], list[str] | None],
    ) -> None:
        """Asks for a name. `write` may return remarks, which are shown."""
        if path := ask_where_to_save(self._parent, tr("Save"), suggestion, *kinds):
            self.run(
                tr("Saving…"),
                partial(write, path),
                lambda remarks: self.report(
                    " ".join([tr("Saved {path}.").format(path=path), *(remarks or ())]), good=True
                ),
            )

    def save_text(
        self,
        suggestion: Path,
        kinds: Sequence[str],
        text_for: Callable[[Path, OnProgress], str],
        inputs: Sequence[str | Path | None] = (),
    ) -> None:
        """The text is made in English, whatever the window's language."""

        def write(path: Path, on_progress: OnProgress) -> None:
            OutputGuard(inputs).check(path, is_report)
            try:
                with in_english():
                    text = text_for(path, on_progress)
            except SkyloupeError as error:
                raise SkyloupeError(localised(str(error))) from error
            is_csv = path.suffix.lower() == ".csv"  # a report shortens its own paths
            write_text(path, ShortPaths.among(inputs).shorten(text) if is_csv else text)

        self.save(suggestion, kinds, write)

    def save_plots(
        self, suggestion: Path, charts: Sequence[Chart], inputs: Sequence[str | Path | None]
    ) -> None:
        """Asks for the name that each plot's file starts with."""
        path = ask_where_to_save(self._parent, tr("Save the plots"), suggestion, *FIGURE_KINDS)
        if not path:
            return
        # The file dialog has asked only about the name that was typed.
        taken = [x.name for x in plot_paths(path, charts) if x != path and x.exists()]
        question = listed(tr("These files already exist:"), taken)
        if not taken or confirm(
            self._parent, tr("Save the plots"), question, no=tr("Cancel"), yes=tr("Replace")
        ):
            self.run(
                tr("Saving…"),
                lambda progress: FigureFiles(path, inputs, force=True).save_plots(charts, progress),
                lambda lines: self.report(" ".join(lines), good=True),
            )
