"""Writing an export atomically. It replaces nothing but an earlier export."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import file_errors, move, scratch_folder, write_text
from skyloupe.core.translation import tr
from skyloupe.core.wording import joined_by_and
from skyloupe.formats.documents import read_json
from skyloupe.formats.layouts.sequences.recording import MANIFEST
from skyloupe.media.folders import folded
from skyloupe.media.output_guard import OutputGuard
from skyloupe.media.picture import sha256_of
from skyloupe.project.dataset import Dataset

# File managers and YOLO trainers leave these in a folder, and make them again.
_CACHES = frozenset({".DS_Store", "Thumbs.db", "desktop.ini", "labels.cache"})


class _Part(msgspec.Struct):
    """A file or folder that an export wrote."""

    format: str | None
    files: dict[str, str]  # the SHA-256 of each, by its path in the destination


def occupied(destination: Path, parts: Sequence[str], kind: str | None = None) -> list[str]:
    """What an export would replace: its own `parts`, and the rest of an earlier one of its kind."""
    earlier = (x for x, part in _read_manifest(destination).items() if kind and part.format == kind)
    return [x for x in dict.fromkeys([*parts, *earlier]) if os.path.lexists(destination / x)]


def is_free_for(destination: Path, part: str, kind: str) -> bool:
    """Whether nothing has this name, or only what an earlier export of this kind wrote."""
    return part in occupied(destination, [], kind) or not os.path.lexists(destination / part)


def check_destination(dataset: Dataset, destination: Path, replaced: Sequence[str]) -> None:
    if folded(destination).is_relative_to(folded(dataset.source)):
        text = tr(
            "{destination}: inside the image folder, where its pictures would be listed as more "
            "work. Choose a folder outside it."
        )
        raise SkyloupeError(text.format(destination=destination))
    if replaced:
        guard = OutputGuard([*dataset.own_places(), *map(dataset.path_of, dataset.items)])
        for part in replaced:
            guard.check_not_input(destination / part)


@contextmanager
def staged(
    destination: Path, parts: Sequence[str], *, force: bool, kind: str | None = None
) -> Iterator[Path]:
    """Yields a hidden folder to write in, and then moves its `parts` into place in order."""
    with file_errors(destination, "written"):
        _replaceable(destination, parts, kind, force)
        destination.mkdir(parents=True, exist_ok=True)
        with scratch_folder(destination) as folder:
            yield folder
            old = _replaceable(destination, parts, kind, force)  # again, since time has passed
            new = occupied(folder, parts)
            manifest = {x: y for x, y in _read_manifest(destination).items() if x not in old}
            for part in new:
                hashes = {x: sha256_of(folder / x) for x in _files_in(folder, part)}
                manifest[part] = _Part(kind, hashes)
            write_text(folder / MANIFEST, json.dumps(msgspec.to_builtins(manifest), indent=1))
            away = [(destination / x, folder / f"old {x}") for x in reversed(old)]
            _move_all(away + [(folder / x, destination / x) for x in (*new, MANIFEST)])


def _replaceable(
    destination: Path, parts: Sequence[str], kind: str | None, force: bool
) -> list[str]:
    """The `occupied` parts. Raises unless each file is exactly as an export left it."""
    taken, manifest = occupied(destination, parts, kind), _read_manifest(destination)
    for part in taken:
        hashes = manifest[part].files if part in manifest else {}
        for name in _files_in(destination, part):
            _check_written(destination / name, hashes.get(name))
    if taken and not force:
        text = tr("{destination}: already has {parts}. Add --force to replace them.")
        raise SkyloupeError(text.format(destination=destination, parts=joined_by_and(taken)))
    return taken


def _check_written(path: Path, sha256: str | None) -> None:
    if sha256 is None or path.is_symlink():
        text = tr(
            "{path}: in the way, and not written by an export, so not even --force replaces it. "
            "Move it, or choose another folder."
        )
    elif sha256_of(path) != sha256:
        text = tr(
            "{path}: changed since it was exported, so not even --force replaces it. "
            "Move it, or choose another folder."
        )
    else:
        return
    raise SkyloupeError(text.format(path=path))


def _files_in(root: Path, part: str) -> list[str]:
    """The files of a part, as paths below `root`. A link to a folder counts as a file."""
    path = root / part
    if path.is_symlink() or not path.is_dir():
        return [part]
    names = sorted(each.name for each in path.iterdir() if each.name not in _CACHES)
    return [file for name in names for file in _files_in(root, f"{part}/{name}")]


def _read_manifest(destination: Path) -> Mapping[str, _Part]:
    """The parts that earlier exports wrote. Empty if the manifest cannot be read."""
    try:
        manifest = read_json(destination / MANIFEST, dict[str, _Part])
    except SkyloupeError:
        return {}
    return {x: part for x, part in manifest.items() if x == Path(x).name and x not in ("", "..")}


def _move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """Makes all the moves, or undoes them if one fails, as when Windows locks a folder."""
    with ExitStack() as undo:
        for source, target in moves:
            move(source, target, patient=True)
            undo.callback(move, target, source, patient=True)
        undo.pop_all()
