"""Packages: zip files that take an audit or a share of the work to another machine, and back.

A package is a small project with a manifest. Only files with expected names are read from it, and
we choose the paths that they are written to, so a name in a zip file never decides a destination.
"""

import hashlib
import shutil
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.files import file_errors, staging, write_atomically
from skyloupe.core.translation import tr
from skyloupe.core.windows import with_retries
from skyloupe.media.folders import STORE_FOLDER, fold
from skyloupe.media.location import describe_location, has_position, without_location
from skyloupe.media.output_guard import OutputGuard
from skyloupe.project import records
from skyloupe.project.aliases import ALIASES, FILE_NAME, MAX_RENAMES, RenameRecord, read_renames
from skyloupe.project.exchanges import COPY_FILE
from skyloupe.project.guideline import GUIDELINE_FILE, Guideline, GuidelineRecord
from skyloupe.project.location import PROJECT_FILE
from skyloupe.project.record_file import MAX_BYTES
from skyloupe.project.records import AnnotationRecord, AnyRecord, ProjectRecord, Record
from skyloupe.project.store import Store, folder_of
from skyloupe.project.stored_files import ITEMS

MAX_IMAGE_BYTES = MAX_BYTES_OF_ALL_RECORDS = 2 * 10**9
PROJECT = f"{STORE_FOLDER}/{PROJECT_FILE}"

_ALIASES = f"{STORE_FOLDER}/{ALIASES}"
_GUIDELINE = f"{STORE_FOLDER}/{GUIDELINE_FILE}"
ZIP_ERRORS = EOFError, OverflowError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error
ZIP_METHODS = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED  # zipfile unpacks the others with no limit


class PackageKind(StrEnum):
    """Each value is the place of that kind's manifest."""

    WORK = f"{STORE_FOLDER}/{COPY_FILE}"
    AUDIT = f"{STORE_FOLDER}/audits/*/audit.json"


@dataclass(kw_only=True)
class PackageImport:
    """What became of the images in a package."""

    imported: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


class Package:
    """An open package. File names are relative to its project, even if that is in a subfolder."""

    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        self.path, self._archive = path, archive
        # Windows' own zip tools have written backslashes, and macOS decomposes accents.
        files = [x for x in archive.infolist() if x.filename and not x.is_dir()]
        members = {fold(x.filename.replace("\\", "/")): x for x in files}
        if any(x.compress_type not in ZIP_METHODS for x in files):
            text = tr("{path}: has an unusual compression. Zip it again with Deflate.")
            raise SkyloupeError(text.format(path=path))
        described = {name: x.file_size for name, x in members.items() if name.endswith(".json")}
        if sum(described.values()) > (limit := MAX_BYTES_OF_ALL_RECORDS):
            text = tr("{path}: its masks are above the limit of {size:,} MB")
            raise SkyloupeError(text.format(path=path, size=limit // 10**6))
        self.kind, manifest = _find_manifest(path, described)
        root = manifest.rpartition(self.kind.partition("*")[0])[0]
        self._members = {name.removeprefix(root): member for name, member in members.items()}
        self._manifest = manifest.removeprefix(root)
        self._exact = {x.filename: x for x in files}  # on Linux, names may differ only in case

    def manifest(self, kind: type[AnyRecord]) -> AnyRecord:
        return self.record(self._manifest, kind)

    def has(self, name: str) -> bool:
        return fold(name) in self._members

    def others(self, expected: Collection[str]) -> list[str]:
        """The files that were not expected, except hidden ones."""
        rest = self._members.keys() - map(fold, (*expected, PROJECT, _GUIDELINE, self._manifest))
        return sorted(
            self._members[x].filename for x in rest if not PurePosixPath(x).name.startswith(".")
        )

    def record(self, name: str, kind: type[AnyRecord]) -> AnyRecord:
        size, place = self._size(name, MAX_BYTES), f"{self.path}: {name}"
        try:
            with self._archive.open(self._member(name)) as source:
                return records.decode(source.read(size + 1), kind, place)
        except ZIP_ERRORS as error:
            text = tr("{path}: cannot be unpacked ({cause})")
            raise SkyloupeError(text.format(path=place, cause=cause_of(error))) from error

    def check_room(self, pictures: Collection[str], folder: Path) -> None:
        needed = sum(self._size(name, MAX_IMAGE_BYTES) for name in pictures)
        if needed > shutil.disk_usage(folder).free:
            text = tr("{folder}: the disk has no room for {size:,.0f} MB")
            raise SkyloupeError(text.format(folder=folder, size=needed / 10**6))

    def copy(self, name: str, destination: Path) -> None:
        with (
            self._archive.open(self._member(name)) as source,
            file_errors(destination, "written"),
            staging(destination) as staged,
            staged.open("xb") as file,
        ):
            shutil.copyfileobj(source, file)

    def guideline(self) -> str:
        return self.record(_GUIDELINE, GuidelineRecord).text if self.has(_GUIDELINE) else ""

    def renames(self) -> dict[str, RenameRecord]:
        """The entries of its alias table, by the names of their files."""
        names = sorted(x for x in self._members if fnmatchcase(x, f"{_ALIASES}/{FILE_NAME}"))
        if len(names) > MAX_RENAMES:
            text = tr("{path}: has more than {count:,} renamings")
            raise SkyloupeError(text.format(path=self.path, count=MAX_RENAMES))
        return {PurePosixPath(name).name: self.record(name, RenameRecord) for name in names}

    @contextmanager
    def new_project(self, folder: Path) -> Iterator[Path]:
        """Yields a hidden project to fill, which becomes `folder` once it is complete."""
        with file_errors(folder, "written"):
            if not is_free(folder):
                text = tr("{folder}: already exists. Move it, or unpack elsewhere.")
                raise SkyloupeError(text.format(folder=folder))
            project = replace(self.record(PROJECT, ProjectRecord), media="..", link=None)
            with staging(folder) as staged:
                write_atomically(staged / PROJECT, records.encode(project))
                if text := self.guideline():
                    write_atomically(staged / _GUIDELINE, records.encode(GuidelineRecord.of(text)))
                yield staged
                if folder.exists():
                    with_retries(folder.rmdir, patient=True)

    def _member(self, name: str) -> zipfile.ZipInfo:
        alike = self._members[fold(name)]
        return self._exact.get(alike.filename[: -len(name)] + name, alike)

    def _size(self, name: str, limit: int) -> int:
        """A file's declared size. The zipfile module never reads more than that."""
        if not self.has(name):
            text = tr("{path}: {name} is missing from it")
            raise SkyloupeError(text.format(path=self.path, name=name))
        if (size := self._member(name).file_size) > limit:
            text = tr("{path}: {name} is above the limit of {size:,} MB")
            raise SkyloupeError(text.format(path=self.path, name=name, size=limit // 10**6))
        return size


class PackageWriter:
    def __init__(self, archive: zipfile.ZipFile, strip_location: bool) -> None:
        self._archive, self._strip_location, self.located = archive, strip_location, 0

    def add_record(self, name: str, record: Record | AnnotationRecord) -> None:
        self._archive.writestr(name, records.encode(record), zipfile.ZIP_DEFLATED)

    def add_guideline(self, store: Store) -> None:
        if text := Guideline(store).read():
            self.add_record(_GUIDELINE, GuidelineRecord.of(text))

    def add_aliases(self, store: Store) -> None:
        for name, rename in read_renames(store.folder).items():
            self.add_record(f"{_ALIASES}/{name}", rename)

    def add_picture(self, name: str, picture: Path) -> str:
        """Returns the SHA-256 of the copy."""
        with file_errors(picture, "read"):
            data = without_location(picture) if self._strip_location else picture.read_bytes()
        self._archive.writestr(name, data)
        self.located += has_position(picture)
        return hashlib.sha256(data).hexdigest()

    def describe_location(self) -> str:
        return describe_location(self.located, stripped=self._strip_location)


def annotation_name(annotator: str, item: str) -> str:
    """Where in a package an annotator's work on an image is."""
    return f"{STORE_FOLDER}/{folder_of(annotator)}/{item}.json"


def attributes_name(item: str) -> str:
    return f"{STORE_FOLDER}/{ITEMS}/{item}.json"


def is_free(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


@contextmanager
def read_package(path: Path, kind: PackageKind | None = None) -> Iterator[Package]:
    try:
        with zipfile.ZipFile(path) as archive:
            package = Package(path, archive)
            if kind and package.kind is not kind:
                raise SkyloupeError(_describe_kind(path, package.kind))
            yield package
    except (OSError, *ZIP_ERRORS) as error:
        if Path(getattr(error, "filename", None) or path) != path:
            raise  # about the place that it is unpacked to, which the error names
        text = tr("{path}: cannot be unpacked ({cause})")
        raise SkyloupeError(text.format(path=path, cause=cause_of(error))) from error


@contextmanager
def write_package(path: Path, *, strip_location: bool = True) -> Iterator[PackageWriter]:
    """Opens a new zip file, which appears at `path` only once it is complete."""
    if path.suffix.lower() != ".zip":
        raise SkyloupeError(tr("{path}: a package's name must end in .zip").format(path=path))
    OutputGuard().check(path, _is_package)
    with (
        file_errors(path, "written"),
        staging(path) as staged,
        zipfile.ZipFile(staged, "w", strict_timestamps=False) as archive,
    ):
        yield PackageWriter(archive, strip_location)


def _describe_kind(path: Path, kind: PackageKind) -> str:
    if kind is PackageKind.AUDIT:
        text = tr("{path}: holds an audit. Open it in the window, or see `skyloupe audit`.")
    else:
        text = tr("{path}: holds a team's work. Open it in the window, or see `skyloupe team`.")
    return text.format(path=path)


def _find_manifest(path: Path, names: Collection[str]) -> tuple[PackageKind, str]:
    for kind in PackageKind:
        paths = (x for x in map(PurePosixPath, names) if not x.name.startswith("."))
        if len(found := [str(x) for x in paths if x.match(kind)]) == 1 and found[0] in names:
            return kind, found[0]
    raise SkyloupeError(tr("{path}: not a package made by Skyloupe").format(path=path))


def _is_package(path: Path) -> bool:
    try:
        with read_package(path):
            return True
    except SkyloupeError:
        return False
