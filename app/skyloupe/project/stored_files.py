"""The files that hold the work on images, and what their names say of them."""

import os
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from skyloupe.media.decoding import SUFFIXES

ANNOTATIONS, VERIFIED_FOLDER, ITEMS, AUDITS = "annotations", "verified", "items", "audits"
TRACKS, VIDEOS, PASSES, KEPT = "tracks", "videos", "passes", "kept"

_SUFFIX = "|".join(map(re.escape, sorted(SUFFIXES)))
# A record is `<image>.json`. Every sync program marks its copy with words beside the `.json`.
_NAME = re.compile(rf"(.+(?:{_SUFFIX}))((?:[\W_].*)?)\.json(.*)", re.IGNORECASE | re.DOTALL)
_SET_ASIDE = re.compile(rf"\.json\.{KEPT}-\d+")
_ITEM_PATH = re.compile(rf"({ANNOTATIONS}/[^/]+|{VERIFIED_FOLDER}|{ITEMS})/(.*/)?(.+)", re.DOTALL)
_ANNOTATOR_ID = re.compile(r"[a-z0-9-]+")


class StoredFile(NamedTuple):
    folder: str  # whose work it is, such as `annotations/kim`
    item: str
    path: str  # relative to the store
    is_copy: bool = False  # a second version of a record, which is never counted

    @classmethod
    def record(cls, folder: str, item: str) -> "StoredFile":
        return cls(folder, item, f"{folder}/{item}.json")

    def second_versions(self) -> Iterator["StoredFile"]:
        """The names that a copy of this file may be given."""
        paths = (f"{self.folder}/{self.item} (copy {number}).json" for number in count(1))
        return (self._replace(path=path, is_copy=True) for path in paths)


def all_files(store: Path) -> list[StoredFile]:
    """All of a store's files about images, with annotations first and attributes last."""
    files: list[StoredFile] = []
    for name, original in annotator_folders(store).items():
        own = files_in(store, f"{ANNOTATIONS}/{name}")
        if name != original:
            own = (x._replace(folder=f"{ANNOTATIONS}/{original}", is_copy=True) for x in own)
        files += own
    frozen = sorted(x.relative_to(store).as_posix() for x in store.glob(f"{AUDITS}/*/{PASSES}"))
    return files + [x for each in (VERIFIED_FOLDER, *frozen, ITEMS) for x in files_in(store, each)]


def annotator_folders(store: Path) -> dict[str, str]:
    """Each folder's name, with that of the folder which it is a copy of, or else its own."""
    names = sorted(folder.name for folder in (store / ANNOTATIONS).glob("*/"))
    ids = [name for name in names if _ANNOTATOR_ID.fullmatch(name)]
    return {
        name: max((x for x in ids if re.match(rf"{x}(?![^\W_])", name)), key=len, default=name)
        for name in names
    }


def files_in(store: Path, folder: str) -> Iterator[StoredFile]:
    root = store / folder
    for place, subfolders, names in os.walk(root):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        prefix = "".join(f"{part}/" for part in Path(place).relative_to(root).parts)
        for name in sorted(names):
            if file := _stored_file(folder, prefix, name):
                yield file


def stored_file_at(path: str) -> StoredFile | None:
    """The annotation, verified masks or attributes at a path in the store, if it has any."""
    match = _ITEM_PATH.fullmatch(path)
    return _stored_file(*match.groups("")) if match else None


def _stored_file(folder: str, prefix: str, name: str) -> StoredFile | None:
    path = f"{folder}/{prefix}{name}"
    if name.startswith(".") or _SET_ASIDE.search(name):
        return None
    if match := _NAME.fullmatch(name):
        return StoredFile(folder, prefix + match[1], path, bool(match[2] or match[3]))
    item = prefix + name.removesuffix(".json")
    return StoredFile(folder, item, path) if name.endswith(".json") else None
