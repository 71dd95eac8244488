"""Checks that a cluster's workers have this version of Skyloupe, and can see the files."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.files import discard
from skyloupe.workers.workload import Workload

_SHARE = "Put it on a file system that every worker has at the same path."


def check_workers(client: Any, names: list[str], workload: Workload) -> list[str]:
    """The names of the workers that answered. Raises if one of them is unfit."""
    ours = version("skyloupe")
    # The standard library's function, since a worker may not have ours.
    versions = _ask(client, names, version, "skyloupe")
    for name, theirs in versions.items():
        if theirs != ours:
            has = "no Skyloupe" if isinstance(theirs, Exception) else f"Skyloupe {theirs}"
            raise SkyloupeError(f"The worker {name} has {has}. Install {ours} there, as here.")
    with _marker(workload.writes) as marker:
        paths = {x: x for x in map(Path.absolute, workload.reads) if x.exists()} | marker
        answers = _ask(client, list(versions), _first_unseen, list(map(str, paths)))
    for name, unseen in answers.items():
        if isinstance(unseen, Exception):
            raise SkyloupeError(
                f"The worker {name} cannot load Skyloupe ({cause_of(unseen)}). Install it again."
            )
        if unseen:
            raise SkyloupeError(f"{paths[Path(unseen)]}: the worker {name} cannot see it. {_SHARE}")
    return list(answers)


def _ask(client: Any, names: list[str], question: Any, about: object) -> dict[str, Any]:
    answers = client.run(question, about, workers=names, on_error="return") if names else {}
    return {name: x for name, x in answers.items() if not isinstance(x, OSError)}


def _first_unseen(paths: list[str]) -> str | None:
    return next((path for path in paths if not os.access(path, os.R_OK)), None)


@contextmanager
def _marker(output: Path | None) -> Iterator[dict[Path, Path]]:
    """A temporary file in the output folder, which a worker's own folder of that name lacks."""
    if output is None:
        yield {}
        return
    output = output.absolute()
    folder = next(each for each in (output, *output.parents) if each.is_dir())
    marker = folder / f".{secrets.token_hex(6)}.tmp"
    with suppress(OSError):  # reported if a result has to be written
        marker.touch()
    try:
        yield {marker: output} if marker.exists() else {}
    finally:
        discard(marker)
