"""Results go to standard output; progress and warnings to standard error."""

import errno
import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any, TextIO, cast

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from typer import Exit, echo

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.events import CpuFallback, Download, ModelEvent, watching
from skyloupe.core.files import storable_name
from skyloupe.core.progress import OnProgress
from skyloupe.core.streams import prepare_streams
from skyloupe.reports.results import Figures

_CLOSED_PIPE = errno.EPIPE, errno.EINVAL  # the second is what Windows gives


class _CheckedOutput:
    """Standard output. A failure to write names it, unless the program behind a pipe has ended."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            if text != "":  # Typer probes a stream with empty text, and ignores the errors
                self._stream.write(text)
                self._stream.flush()
        except OSError as error:
            _discard(self._stream)
            if error.errno in _CLOSED_PIPE:
                sys.exit(1)
            message = f"Standard output cannot be written ({cause_of(error)})"
            raise SkyloupeError(message) from error
        return len(text)


@contextmanager
def checked_output() -> Iterator[None]:
    """Lets standard output take any text, and end the command cleanly if it fails."""
    prepare_streams()
    with redirect_stdout(cast(TextIO, _CheckedOutput(sys.stdout))):
        yield


def _discard(stream: TextIO) -> None:
    """Sends a failed stream nowhere. Python would try it again on exit, and report that."""
    with suppress(OSError), Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def warn(message: str) -> None:
    try:
        echo(storable_name(message), err=True)
    except OSError:  # the program behind a pipe has ended, which must not stop the work
        _discard(sys.stderr)


def print_json(summary: Mapping[str, object], items: Sequence[Mapping[str, object]]) -> None:
    echo(json.dumps({"summary": summary, "items": items}, indent=1, default=str))


def report_batch(things: str, output: Path, batch: Figures, *, json: bool) -> None:
    """Prints each item's `problem`, and then the summary."""
    for problem in filter(None, (item["problem"] for item in batch["items"])):
        warn(problem)
    summarise_batch(things, output, batch, json=json)


def summarise_batch(
    things: str, output: Path, batch: Figures, *, json: bool, remark: str = ""
) -> None:
    """Prints a batch's JSON, or its counts and the `remark`. Exits with 1 on a failure."""
    if json:
        print_json(**batch)
    else:
        text = "{} in {}: {written} written, {kept} already there, {failed} failed."
        echo(text.format(things, output, **batch["summary"]) + remark)
    if batch["summary"]["failed"]:
        raise Exit(1)


class ProgressBars:
    def __init__(self, progress: Progress, title: str | None) -> None:
        self._progress = progress
        self._work = progress.add_task(title or "", total=None, visible=bool(title))
        self._downloads: dict[str, OnProgress] = {}
        self.export = self.another("Making SAM faster on this CPU (once)")

    def advance(self, done: int, total: int) -> None:
        self._progress.update(self._work, completed=done, total=total)

    def another(self, title: str) -> OnProgress:
        """Adds a bar that is visible only while its work runs, and returns its callback."""
        task = self._progress.add_task(title, visible=False)
        return lambda done, total: self._progress.update(
            task, completed=done, total=total, visible=done < total
        )

    def show_event(self, event: ModelEvent) -> None:
        if isinstance(event, Download):
            self._show_download(event)
        elif isinstance(event, CpuFallback):
            self.warn(str(event))

    def warn(self, message: str) -> None:
        """Prints a warning above the bars."""
        console = self._progress.console
        if console.is_terminal:
            console.out(message, highlight=False)
        elif not console.quiet:
            warn(message)

    def _show_download(self, download: Download) -> None:
        """Gives each download a bar or, in a log, a line with its size."""
        if download.title not in self._downloads:
            self._downloads[download.title] = self.another(f"Downloading {download.title} (MB)")
            if not self._progress.console.is_terminal:
                size = f" ({download.total:,} MB)" if download.total > 1 else ""
                self.warn(f"Downloading {download.title}{size}.")
        self._downloads[download.title](download.done, download.total)


@contextmanager
def progress_bars(title: str | None, *, quiet: bool = False) -> Iterator[ProgressBars]:
    """Shows a bar for the work, if that has a title, and one for each download."""
    console = Console(stderr=True, quiet=quiet)
    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as progress:
        bars = ProgressBars(progress, title)
        with watching(bars.show_event):
            yield bars


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        warn("Stopped. Run the same command, without --force, to go on from here.")
        raise Exit(130) from None
