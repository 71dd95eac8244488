"""Writing a dataset so that it appears whole or not at all, and never over its own source."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.media.folders import STORE_FOLDER
from skyloupe.workflows.datasets.dataset import Dataset

KEPT = ".kept-"  # starts the name of a replaced folder in which somebody had worked
_SCRATCH = ".exporting-"


def occupied(destination: Path, parts: Sequence[str]) -> list[str]:
    return [part for part in parts if (destination / part).exists()]


def holds_project(part: Path) -> bool:
    return part.name == STORE_FOLDER or any(part.glob(f"**/{STORE_FOLDER}/"))


def check_destination(dataset: Dataset, destination: Path, parts: Sequence[str]) -> None:
    if destination.is_relative_to(dataset.source):
        raise SkyloupeError(
            f"{destination}: inside the image folder, where its pictures would be listed as "
            "more work. Choose a folder outside it."
        )
    places = dataset.own_places()
    for part in occupied(destination, parts):
        target = (destination / part).resolve()
        if any(place.is_relative_to(target) for place in places):
            raise SkyloupeError(
                f"{destination / part}: holds the source's own files. Choose another folder."
            )


@contextmanager
def staged(destination: Path, parts: Sequence[str], *, force: bool) -> Iterator[Path]:
    """A hidden folder to write in. Its `parts` are then moved into place, in that order."""
    if not force and (taken := occupied(destination, parts)):
        raise SkyloupeError(
            f"{destination}: already has {' and '.join(taken)}. Add --force to replace them."
        )
    try:
        destination.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=destination) as scratch:
            yield (folder := Path(scratch))
            for part in reversed(occupied(destination, parts)):
                spare = destination / f"{KEPT}{folder.name.removeprefix(_SCRATCH)}-{part}"
                has_work = holds_project(destination / part)
                (destination / part).rename(spare if has_work else folder / f"old {part}")
            for part in occupied(folder, parts):
                (folder / part).rename(destination / part)
    except OSError as error:
        raise SkyloupeError(f"{destination}: cannot be written ({cause_of(error)})") from error
