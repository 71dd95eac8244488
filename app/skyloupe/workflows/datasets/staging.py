"""Writing a dataset so that it appears whole or not at all, and never over its own source."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.files import move
from skyloupe.media.folders import STORE_FOLDER, folded
from skyloupe.workflows.datasets.dataset import Dataset

KEPT = ".kept-"  # starts the name of a replaced folder in which somebody had worked
_SCRATCH = ".exporting-"


def occupied(destination: Path, parts: Sequence[str]) -> list[str]:
    return [part for part in parts if (destination / part).exists()]


def holds_project(part: Path) -> bool:
    return part.name == STORE_FOLDER or any(part.glob(f"**/{STORE_FOLDER}/"))


def check_destination(dataset: Dataset, destination: Path, parts: Sequence[str]) -> None:
    if folded(destination).is_relative_to(folded(dataset.source)):
        raise SkyloupeError(
            f"{destination}: inside the image folder, where its pictures would be listed as "
            "more work. Choose a folder outside it."
        )
    places = dataset.own_places()
    for part in occupied(destination, parts):
        target = folded(destination / part)
        if any(folded(place).is_relative_to(target) for place in places):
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
            moves = []
            for part in reversed(occupied(destination, parts)):
                spare = destination / f"{KEPT}{folder.name.removeprefix(_SCRATCH)}-{part}"
                has_work = holds_project(destination / part)
                moves.append((destination / part, spare if has_work else folder / f"old {part}"))
            _move_all(moves + [(folder / x, destination / x) for x in occupied(folder, parts)])
    except OSError as error:
        raise SkyloupeError(f"{destination}: cannot be written ({cause_of(error)})") from error


def _move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """Or none, as when Windows holds one of the folders open."""
    with ExitStack() as undo:
        for source, target in moves:
            move(source, target)
            undo.callback(move, target, source)
        undo.pop_all()
