"""The check that every command makes before it replaces a file, with or without `--force`."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.media.folders import folded

_REPORT_SUFFIXES = frozenset({".csv", ".tsv", ".md", ".tex", ".html", ".htm", ".svg", ".pdf"})


class OutputGuard:
    """Lets a command replace only results, and never one that it also reads.

    Paths are compared with their links resolved, and whatever their letter case.
    """

    def __init__(self, inputs: Iterable[str | Path | None] = ()) -> None:
        self._inputs = {folded(Path(each)) for each in inputs if each}
        self._folders = {folder for each in self._inputs for folder in each.parents}

    def check(self, target: Path, is_result: Callable[[Path], bool]) -> None:
        """Raises if `target` is an input, or exists and `is_result` is false for it."""
        self.check_not_input(target)
        if os.path.lexists(target) and not is_result(target):
            text = tr(
                "{path}: already there, and not a result of this command, so it is never replaced. "
                "Move it, or choose another folder."
            )
            raise SkyloupeError(text.format(path=target))

    def check_not_input(self, target: Path) -> None:
        """Raises if `target` is an input, or a folder that holds one."""
        real = folded(target)
        if real in self._inputs:
            text = tr("{path}: an input, so it is never replaced. Choose another folder.")
            raise SkyloupeError(text.format(path=target))
        if real in self._folders:
            text = tr("{path}: holds the source's own files. Choose another folder.")
            raise SkyloupeError(text.format(path=target))


def check_free(path: Path | None, force: bool) -> None:
    if path and path.exists() and not force:
        text = tr("{path}: already exists. Add --force to replace it.")
        raise SkyloupeError(text.format(path=path))


def check_reports(
    reports: Iterable[str | Path | None], inputs: Iterable[str | Path | None], force: bool
) -> None:
    """Refuses the names of tables, reports and plots that must not be written."""
    paths, guard = [Path(each) for each in reports if each], OutputGuard(inputs)
    if len(set(map(folded, paths))) < len(paths):
        raise SkyloupeError("Two outputs have one name. Give each its own.")
    for path in paths:
        guard.check(path, is_report)
        check_free(path, force)


def is_report(path: Path) -> bool:
    """Whether the path names a table, a report or a plot. No label file has these suffixes."""
    return path.suffix.lower() in _REPORT_SUFFIXES and not path.is_dir()
