"""The header files that tie the work on a video to its footage."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Annotated

import msgspec

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import move, storable_name
from skyloupe.core.translation import tr
from skyloupe.media.folders import fold
from skyloupe.project.record_file import RecordFile, refuse_too_new
from skyloupe.project.records import NEWEST_VERSION, Record
from skyloupe.project.store import Store
from skyloupe.project.stored_files import TRACKS, VIDEOS

LABELS_PREFIX = "labels-"  # starts the digest of a sequence that has labels and no frames
FrameNumber = Annotated[int, msgspec.Meta(ge=1, le=10**8)]  # in files, frames count from 1

_UNKNOWN_DIGEST = "0" * 16
_OWN_NAME = re.compile(rf"(\w+)(\.({LABELS_PREFIX})?[0-9a-f]{{16}})?\.json")


class TrackHeader(Record, kw_only=True, omit_defaults=True):
    """Names a video, and the folder of the work on it. The first release wrote none of these."""

    item: str | None = None  # `<sequence>/<camera>`, when it was last saved
    digest: str | None = None
    id: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{16}\Z")] | None = None


@dataclass(frozen=True, slots=True)
class TrackFile:
    store: Store
    path: Path
    item: str  # by its own path
    digest: str | None
    is_copy: bool  # such as a sync program makes of a file or of its folder
    id: str | None


def track_paths(store: Store, item: str, digest: str | None) -> list[Path]:
    """The usual file, and then the one for when another video's corrections have that."""
    names = [f"{item}.json", *([f"{item}.{digest}.json"] if digest else [])]
    return [store.folder / TRACKS / name for name in names]


def read_header(path: Path) -> TrackHeader | None:
    with suppress(SkyloupeError):  # reported by the document that opens it
        return RecordFile(path, TrackHeader).read()
    return None


def track_files(store: Store) -> Iterator[TrackFile]:
    """Those that can be read."""
    root = store.folder / TRACKS
    for path in sorted(root.rglob("[!.]*.json")):
        if header := read_header(path):
            own = _OWN_NAME.fullmatch(path.name)
            camera = own[1] if own else re.split(r"[^a-z]", path.name)[0]
            item = (path.parent.relative_to(root) / camera).as_posix()
            moved = header.item is not None and fold(header.item) != fold(storable_name(item))
            yield TrackFile(store, path, item, header.digest, moved or not own, header.id)


def describe_second_version(path: Path) -> str:
    return tr(
        "{file}: a second version of a video's corrections, which is not used. "
        "Delete it, or put it in the place of the first."
    ).format(file=path)


class VideoLink:
    """One sequence's header. The header follows the video's name, and the work never moves."""

    def __init__(
        self, store: Store, item: str, digest_of: Callable[[], str | None], path: Path | None
    ) -> None:
        """`path` is its header, if it has one. That may be under an old name."""
        self.store, self.item, self._digest_of = store, item, digest_of
        self._relative = path and path.relative_to(store.folder)  # since the store may move
        header = path and read_header(path)
        self.id, self._stored_digest = (header.id, header.digest) if header else (None, None)
        self._is_saved = False

    @property
    def path(self) -> Path | None:
        return self._relative and self.store.folder / self._relative

    @property
    def folder(self) -> Path:
        """Holds a folder for each annotator. It does not exist while there is no id."""
        return self.store.folder / VIDEOS / (self.id or _UNKNOWN_DIGEST)

    def refresh(self, changed: Collection[str]) -> None:
        """Takes the id that a colleague has given the video, by being the first to save."""
        if self.id or not any(path.startswith(f"{TRACKS}/{self.item}.") for path in changed):
            return
        for path in track_paths(self.store, self.item, self._digest):
            if (header := read_header(path)) and header.id and not self._is_anothers(path):
                self.id, self._relative = header.id, path.relative_to(self.store.folder)

    def save(self) -> None:
        """Gives the video an id, and brings its header under its present name."""
        if self._is_saved and self.path and self.path.exists():
            return
        with self.store.writing():
            path, digest = self.path, self._digest
            if path and (not path.exists() or self._is_anothers(path)):
                path = None
            if not path and self.id:
                moved = (x.path for x in track_files(self.store) if x.id == self.id)
                if path := next(moved, None):  # by another window, which knows the newer name
                    self._relative, self._is_saved = path.relative_to(self.store.folder), True
                    return
            usual, spare = track_paths(self.store, self.item, digest or _UNKNOWN_DIGEST)
            path = path or (spare if spare.exists() or self._is_anothers(usual) else usual)
            target = next((x for x in (usual, spare) if x == path or not x.exists()), path)
            if path.exists() and target != path:
                refuse_too_new(path)
                target.parent.mkdir(parents=True, exist_ok=True)
                move(path, target)
                with suppress(OSError):  # it holds more
                    path.parent.rmdir()
            self._write(target, digest)
        self._is_saved = True

    @property
    def _digest(self) -> str | None:
        """A video that is away, or cannot be read, is still the one that the work was made for."""
        now, stored = self._digest_of(), self._stored_digest
        had_frames = stored and not stored.startswith(LABELS_PREFIX)
        return stored if not now or (had_frames and now.startswith(LABELS_PREFIX)) else now

    def _write(self, path: Path, digest: str | None) -> None:
        file, item = RecordFile(path, TrackHeader), storable_name(self.item)
        old = file.read()  # any corrections of format 1 in it are kept, as unknown fields
        own = (old and old.id) or self.id or self._new_id(f"{item} {digest}")
        if (new := TrackHeader(version=NEWEST_VERSION, item=item, digest=digest, id=own)) != old:
            file.write(new)
        self.id, self._relative = own, path.relative_to(self.store.folder)

    def _new_id(self, name: str) -> str:
        """Not random, so that colleagues who start at once on synced folders get the same."""
        taken = {file.id for file in track_files(self.store)}
        ids = (hashlib.sha256(f"{name} {x}".encode()).hexdigest()[:16] for x in count())
        return next(each for each in ids if each not in taken)

    def _is_anothers(self, path: Path) -> bool:
        header = read_header(path)
        return bool(header and header.digest not in (None, self._digest, self._stored_digest))
