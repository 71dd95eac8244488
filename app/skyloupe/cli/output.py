"""Results go to standard output; progress and warnings to standard error."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from typer import echo

from skyloupe.inference.messages import Download
from skyloupe.workflows.progress import OnProgress


def warn(message: str) -> None:
    echo(message, err=True)


def print_json(summary: Mapping[str, object], items: Sequence[Mapping[str, object]]) -> None:
    echo(json.dumps({"summary": summary, "items": items}, indent=1, default=str))


class Bars:
    def __init__(self, progress: Progress, title: str) -> None:
        self._progress = progress
        self._work = progress.add_task(title, total=None)
        self._download = progress.add_task("Downloading SAM (MB)", visible=False)

    def advance(self, done: int, total: int) -> None:
        self._progress.update(self._work, completed=done, total=total)

    def another(self, title: str) -> OnProgress:
        """A second bar, which shows only while it is under way."""
        task = self._progress.add_task(title, visible=False)
        return lambda done, total: self._progress.update(
            task, completed=done, total=total, visible=done < total
        )

    def warn(self, message: str) -> None:
        """Above the bars."""
        self._progress.console.out(message, highlight=False)

    def download(self, state: Download) -> None:
        done, total = state.done_bytes // 10**6, state.total_bytes // 10**6
        self._progress.update(self._download, completed=done, total=total, visible=done < total)


@contextmanager
def progress_bars(title: str) -> Iterator[Bars]:
    console = Console(stderr=True)
    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bars:
        yield Bars(bars, title)
