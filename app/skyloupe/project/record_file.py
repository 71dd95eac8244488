"""One file of the store, which is never overwritten unseen."""

import hashlib
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Generic

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.files import move, read_limited, write_atomically
from skyloupe.core.translation import tr
from skyloupe.project import records
from skyloupe.project.records import AnyRecord, Record, TooNewError
from skyloupe.project.stored_files import KEPT

MAX_BYTES = 200_000_000


class ConflictError(SkyloupeError):
    """The file on disk is not the one that we read, so writing would destroy something."""


class UnusableFileError(ConflictError):
    """A stored file is damaged, or made for another picture."""


def unusable(error: SkyloupeError) -> SkyloupeError:
    """The problem of a document whose file could not be read."""
    return error if isinstance(error, TooNewError) else UnusableFileError(str(error))


class RecordFile(Generic[AnyRecord]):
    """A stored file. It replaces only the bytes that it last read or wrote."""

    def __init__(
        self,
        path: Path | Callable[[], Path],
        kind: type[AnyRecord],
        fallback: Callable[[], AnyRecord | None] = lambda: None,
        complete: Callable[[AnyRecord], AnyRecord] = lambda record: record,
        present: Callable[[AnyRecord], AnyRecord] = lambda record: record,
    ) -> None:
        """`path` is a function for a file that may move.

        `fallback` stands in for the file until that is first written. `complete` makes a
        writer's record into the stored one, and `present` makes that into what readers get.
        """
        self._path, self._kind, self._fallback, self._complete = path, kind, fallback, complete
        self._present = present
        self._known_digest: bytes | None = None
        self._known_record: AnyRecord | None = None

    @property
    def path(self) -> Path:
        return self._path if isinstance(self._path, Path) else self._path()

    def read(self) -> AnyRecord | None:
        """The record, or None if there is no file. A file that fails to read stays protected."""
        path = self.path
        try:
            data = _bytes_of(path)
        except OSError as error:
            text = tr("{path}: cannot be read ({cause})")
            raise SkyloupeError(text.format(path=path, cause=cause_of(error))) from error
        if data is None:
            self.forget()  # its disk may only be away
            stand_in = self._fallback()
            return stand_in and self._present(stand_in)
        record = records.decode(data, self._kind, path)
        self._known_digest, self._known_record = _digest(data), record
        return self._present(record)

    def follow(self, other: "RecordFile[AnyRecord]") -> None:
        """Goes on under the name of `other`, to which this file has moved."""
        self._path, self._complete, self._present = other._path, other._complete, other._present

    def forget(self) -> None:
        """Protects the file again, when what was read from it turned out to be unusable."""
        self._known_digest = None

    def changed_on_disk(self) -> bool:
        data = _bytes_of(self.path)
        return data is not None and _digest(data) != self._known_digest

    def check_unchanged(self) -> bytes | None:
        """Returns the file's bytes, or raises `ConflictError` if they are not the known ones."""
        data = _bytes_of(self.path)
        if data is not None and _digest(data) != self._known_digest:
            text = tr("{path}: changed by someone else since it was opened")
            raise ConflictError(text.format(path=self.path))
        return data

    def holds(self, record: AnyRecord) -> bool:
        return _bytes_of(self.path) == records.encode(self._complete(record))

    def write(self, record: AnyRecord) -> None:
        old, record = self.check_unchanged(), self._complete(record)
        # Encoding is far quicker than searching the old file for fields that we do not know.
        is_understood = self._known_record and records.encode(self._known_record) == old
        data = records.encode(record, replacing=None if is_understood else old)
        write_atomically(self.path, data)
        self._known_digest, self._known_record = _digest(data), record

    def write_aside(self, record: AnyRecord) -> Path:
        spare = self._spare_path()
        write_atomically(spare, records.encode(self._complete(record)))
        return spare

    def copy_aside(self) -> Path:
        """Keeps a copy of a file that is about to be replaced."""
        refuse_too_new(self.path)
        spare = self._spare_path()
        write_atomically(spare, _bytes_of(self.path) or b"")
        return spare

    def set_aside(self, copy: Path | None = None) -> Path:
        """Renames the file, or a second version of it, to a name that nothing reads."""
        refuse_too_new(copy or self.path)
        spare = self._spare_path()
        spare.parent.mkdir(parents=True, exist_ok=True)
        move(copy or self.path, spare)
        return spare

    def _spare_path(self) -> Path:
        """A free name beside the file, for a version that loses a conflict."""
        names = (self.path.with_name(f"{self.path.name}.{KEPT}-{n}") for n in count(1))
        return next(name for name in names if not name.exists())


def refuse_too_new(path: Path) -> None:
    try:
        RecordFile(path, Record).read()
    except TooNewError:
        raise
    except SkyloupeError:
        pass  # damage is the usual reason to replace a file


def _bytes_of(path: Path) -> bytes | None:
    try:
        return read_limited(path, MAX_BYTES)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
