"""Short paths for files that are shared. An absolute path would reveal the user's name."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Self

from skyloupe.media.folders import fold
from skyloupe.project.annotators import login_name


class ShortPaths:
    """Paths relative to the inputs' common folder or, if they have none, only their names."""

    def __init__(self, inputs: Iterable[Path]) -> None:
        typed = {_absolute(path): path.resolve() for path in inputs}
        base = _shared_folder(list(typed.values()))
        self._short: dict[Path, str] = {}
        for path, real in typed.items():
            short = real.relative_to(base).as_posix() if base else real.name
            self._short |= dict.fromkeys((path, real), short)
        above = {folder for path in (*self._short, Path.home() / "_") for folder in path.parents}
        folders = dict.fromkeys(above, ".") | self._short
        self._by_text = {
            text: short
            for folder, short in folders.items()
            if folder.name
            for text in (str(folder), folder.as_posix())
        }
        longest_first = sorted(self._by_text, key=len, reverse=True)
        names = "|".join(map(re.escape, longest_first)) or "(?!)"
        self._pattern = re.compile(rf"(?<![\w./\\+-])({names})(?:([/\\])|(?![\w-]|\.\w))")

    @classmethod
    def among(cls, sources: Iterable[str | Path | None]) -> Self:
        """The short paths of those sources that exist on disk, and are not annotators' names."""
        return cls(Path(each) for each in sources if each and os.path.exists(each))  # noqa: PTH110

    def of(self, path: Path) -> str:
        """The short path of one of the inputs."""
        return self._short[_absolute(path)]

    def shorten(self, text: str) -> str:
        """The text with each path shortened that starts in or above an input, or in the home."""

        def short(found: re.Match[str]) -> str:
            name, separator = self._by_text[found[1]], found[2] or ""
            return "" if name == "." and separator else name + separator

        return self._pattern.sub(short, text)


def public_parts(path: Path) -> list[str]:
    """The end of an absolute path, below any folder that is named after the user."""
    private = _private_names()
    above = takewhile(lambda part: fold(part) not in private, reversed(path.parts[1:-1]))
    return [*reversed(list(above)), path.name]


def _private_names() -> set[str]:
    return {fold(login_name()), fold(Path.home().name)}


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)


def _shared_folder(paths: list[Path]) -> Path | None:
    """The folder that holds all the paths. None if paths relative to it would name the user."""
    private = _private_names()
    with suppress(ValueError):  # there are none, or they lie on two drives
        base = Path(os.path.commonpath([path.parent for path in paths]))
        between = {fold(part) for path in paths for part in path.relative_to(base).parts[:-1]}
        if len(base.parts) > 2 and private.isdisjoint(between):  # not `/` or `/home`
            return base
    return None
