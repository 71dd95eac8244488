"""The files of corrections in a store, and the footage that each was made for."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import storable_name
from skyloupe.media.folders import fold
from skyloupe.project.record_file import RecordFile
from skyloupe.project.records import Record
from skyloupe.project.store import Store

TRACKS_FOLDER = "tracks"
LABELS_PREFIX = "labels-"  # starts the digest of a sequence that has labels and no frames

_OWN_NAME = re.compile(rf"(\w+)(\.({LABELS_PREFIX})?[0-9a-f]{{16}})?\.json")


class TrackHeader(Record, kw_only=True, omit_defaults=True):
    """What corrections were made for. Files from before digests were stored have neither field."""

    item: str | None = None  # `<sequence>/<camera>`, when they were last saved
    digest: str | None = None


@dataclass(frozen=True, slots=True)
class TrackFile:
    store: Store
    path: Path
    item: str  # by its own path
    digest: str | None
    is_copy: bool  # such as a sync program makes of a file or of its folder


def track_paths(store: Store, item: str, digest: str | None) -> list[Path]:
    """The usual file, and then the one for when another video's corrections have that."""
    names = [f"{item}.json", *([f"{item}.{digest}.json"] if digest else [])]
    return [store.folder / TRACKS_FOLDER / name for name in names]


def read_header(path: Path) -> TrackHeader | None:
    with suppress(SkyloupeError):  # reported by the document that opens it
        return RecordFile(path, TrackHeader).read()
    return None


def track_files(store: Store) -> Iterator[TrackFile]:
    """Those that can be read."""
    root = store.folder / TRACKS_FOLDER
    for path in sorted(root.rglob("[!.]*.json")):
        if header := read_header(path):
            own = _OWN_NAME.fullmatch(path.name)
            camera = own[1] if own else re.split(r"[^a-z]", path.name)[0]
            item = (path.parent.relative_to(root) / camera).as_posix()
            moved = header.item is not None and fold(header.item) != fold(storable_name(item))
            yield TrackFile(store, path, item, header.digest, is_copy=moved or not own)
