"""Reading and writing the zip file of an audit package, with limits on its size."""

import shutil
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.files import check_name, file_errors, staging
from skyloupe.media.folders import STORE_FOLDER, fold
from skyloupe.media.output_guard import OutputGuard
from skyloupe.project import records
from skyloupe.project.audit_record import AuditRecord
from skyloupe.project.record_file import MAX_BYTES
from skyloupe.project.records import AnyRecord

MAX_IMAGE_BYTES = 2 * 10**9

_ZIP_ERRORS = EOFError, OverflowError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error
_METHODS = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED  # zipfile unpacks the others with no limit


class Package:
    """An open package. File names are relative to its project, even if that is in a subfolder."""

    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        self._path, self._archive = path, archive
        # Windows' own zip tools have written backslashes, and macOS decomposes accents.
        files = [x for x in archive.infolist() if x.filename and not x.is_dir()]
        members = {fold(x.filename.replace("\\", "/")): x for x in files}
        if any(x.compress_type not in _METHODS for x in files):
            raise SkyloupeError(f"{path}: has an unusual compression. Zip it again with Deflate.")
        pattern = f"{STORE_FOLDER}/audits/*/audit.json"
        manifests = [name for name in members if PurePosixPath(name).match(pattern)]
        if len(manifests) != 1:
            raise SkyloupeError(f"{path}: not an audit package made by Skyloupe")
        root = manifests[0].rpartition(f"{STORE_FOLDER}/audits/")[0]
        self._members = {name.removeprefix(root): member for name, member in members.items()}
        self.audit = self.record(manifests[0].removeprefix(root), AuditRecord)

    def has(self, name: str) -> bool:
        return fold(name) in self._members

    def others(self, expected: Collection[str]) -> list[str]:
        """The files that were not expected, except hidden ones."""
        rest = self._members.keys() - map(fold, expected)
        return sorted(
            self._members[x].filename for x in rest if not PurePosixPath(x).name.startswith(".")
        )

    def size(self, name: str, limit: int = MAX_IMAGE_BYTES) -> int:
        """A file's declared size. The zipfile module never reads more than that."""
        if not self.has(name):
            raise SkyloupeError(f"{self._path}: {name} is missing from it")
        if (size := self._members[fold(name)].file_size) > limit:
            raise SkyloupeError(f"{self._path}: {name} is above the limit of {limit // 10**6:,} MB")
        return size

    def record(self, name: str, kind: type[AnyRecord]) -> AnyRecord:
        size, place = self.size(name, MAX_BYTES), f"{self._path}: {name}"
        try:
            with self._archive.open(self._members[fold(name)]) as source:
                return records.decode(source.read(size + 1), kind, place)
        except _ZIP_ERRORS as error:
            raise SkyloupeError(f"{place}: cannot be unpacked ({cause_of(error)})") from error

    def copy(self, name: str, destination: Path) -> None:
        check_name(destination)
        destination.parent.mkdir(parents=True, exist_ok=True)
        with (
            self._archive.open(self._members[fold(name)]) as source,
            destination.open("xb") as file,
        ):
            shutil.copyfileobj(source, file)


@contextmanager
def read_package(path: Path) -> Iterator[Package]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield Package(path, archive)
    except (OSError, *_ZIP_ERRORS) as error:
        raise SkyloupeError(f"{path}: cannot be unpacked ({cause_of(error)})") from error


def _is_package(path: Path) -> bool:
    try:
        with read_package(path):
            return True
    except SkyloupeError:
        return False


@contextmanager
def write_package(path: Path) -> Iterator[zipfile.ZipFile]:
    """Opens a new zip file, which appears at `path` only once it is complete."""
    if path.suffix.lower() != ".zip":
        raise SkyloupeError(f"{path}: a package's name must end in .zip")
    OutputGuard().check(path, _is_package)
    with (
        file_errors(path, "written"),
        staging(path) as staged,
        zipfile.ZipFile(staged, "w", strict_timestamps=False) as archive,
    ):
        yield archive
