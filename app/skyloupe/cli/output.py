"""Results go to standard output; progress and warnings to standard error."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from typer import Exit, echo

from skyloupe.core.progress import OnProgress


def warn(message: str) -> None:
    with suppress(OSError):  # the program behind a pipe has ended, which must not stop the work
        echo(message, err=True)


def print_json(summary: Mapping[str, object], items: Sequence[Mapping[str, object]]) -> None:
    echo(json.dumps({"summary": summary, "items": items}, indent=1, default=str))


def report_batch(things: str, output: Path, results: Sequence[Any], *, json: bool) -> None:
    """Prints each result's `problem`, and then the summary. Results are dataclasses."""
    for problem in filter(None, (result.problem for result in results)):
        warn(problem)
    summarise_batch(things, output, results, json=json)


def summarise_batch(
    things: str,
    output: Path,
    results: Sequence[Any],
    *,
    json: bool,
    remark: str = "",
    about: Mapping[str, object] | None = None,
) -> None:
    """Prints the counts, with `remark` as text or `about` as JSON. Exits with 1 on a failure."""
    counts = Counter(result.outcome for result in results)
    summary = {outcome: counts[outcome] for outcome in ("written", "kept", "failed")}
    if json:
        print_json({**summary, **(about or {})}, [asdict(result) for result in results])
    else:
        text = "{} in {}: {written} written, {kept} already there, {failed} failed."
        echo(text.format(things, output, **summary) + remark)
    if counts["failed"]:
        raise Exit(1)


class ProgressBars:
    def __init__(self, progress: Progress, title: str) -> None:
        self._progress = progress
        self._work = progress.add_task(title, total=None)
        self.download = self.another("Downloading SAM (MB)")

    def advance(self, done: int, total: int) -> None:
        self._progress.update(self._work, completed=done, total=total)

    def another(self, title: str) -> OnProgress:
        """Adds a bar that is visible only while its work runs, and returns its callback."""
        task = self._progress.add_task(title, visible=False)
        return lambda done, total: self._progress.update(
            task, completed=done, total=total, visible=done < total
        )

    def warn(self, message: str) -> None:
        """Prints a warning above the bars."""
        console = self._progress.console
        if console.is_terminal:
            console.out(message, highlight=False)
        elif not console.quiet:
            warn(message)


@contextmanager
def progress_bars(title: str, *, quiet: bool = False) -> Iterator[ProgressBars]:
    console = Console(stderr=True, quiet=quiet)
    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bars:
        yield ProgressBars(bars, title)


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        warn("Stopped. Run the same command, without --force, to go on from here.")
        raise Exit(130) from None
