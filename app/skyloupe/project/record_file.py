"""One file of the store, which is never overwritten unseen."""

import hashlib
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Generic

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.files import move, read_limited, write_atomically
from skyloupe.project import records
from skyloupe.project.records import AnyRecord

MAX_BYTES = 200_000_000


class ConflictError(SkyloupeError):
    """The file on disk is not the one that we read, so writing would destroy something."""


class UnusableFileError(ConflictError):
    """A stored file is damaged, too new, or made for an image of another size."""


class RecordFile(Generic[AnyRecord]):
    """Remembers the bytes that it last read or wrote, and replaces only those."""

    def __init__(
        self,
        path: Path,
        kind: type[AnyRecord],
        inherited: Callable[[], AnyRecord | None] = lambda: None,
    ) -> None:
        """`inherited` stands in for the file until that is first written."""
        self.path = path
        self._kind, self._inherited = kind, inherited
        self._known_digest: bytes | None = None

    def read(self) -> AnyRecord | None:
        """None if there is no file. One that fails to read stays unknown, and so protected."""
        try:
            data = self._bytes()
        except OSError as error:
            raise SkyloupeError(f"{self.path}: cannot be read ({cause_of(error)})") from error
        if data is None:
            return self._inherited()
        record = records.decode(data, self._kind, self.path)
        self._known_digest = _digest(data)
        return record

    def forget(self) -> None:
        """Protects the file again, when what was read from it turned out to be unusable."""
        self._known_digest = None

    def changed_on_disk(self) -> bool:
        data = self._bytes()
        return data is not None and _digest(data) != self._known_digest

    def holds(self, record: AnyRecord) -> bool:
        return self._bytes() == records.encode(record)

    def write(self, record: AnyRecord) -> None:
        if self.changed_on_disk():
            raise ConflictError(f"{self.path}: changed by someone else since it was opened")
        data = records.encode(record)
        write_atomically(self.path, data)
        self._known_digest = _digest(data)

    def write_aside(self, record: AnyRecord) -> Path:
        spare = self._spare_path()
        write_atomically(spare, records.encode(record))
        return spare

    def set_aside(self) -> Path:
        spare = self._spare_path()
        move(self.path, spare)
        return spare

    def _spare_path(self) -> Path:
        """A free name beside the file, for a version that loses a conflict."""
        names = (self.path.with_name(f"{self.path.name}.kept-{n}") for n in count(1))
        return next(name for name in names if not name.exists())

    def _bytes(self) -> bytes | None:
        try:
            return read_limited(self.path, MAX_BYTES)
        except (FileNotFoundError, NotADirectoryError):
            return None


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
