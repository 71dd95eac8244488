"""Models for a machine that is never online: packs, and folders of files that the user brought.

A pack is a zip file with a manifest. Only the files that Skyloupe expects of a model are read
from it, and we choose where they go, so a name in a pack never decides a destination.
"""

import hashlib
import shutil
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated

import msgspec

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.files import file_errors, move, scratch_folder, staging
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr
from skyloupe.inference.hub import IMPORTED, HubModel, is_well_formed
from skyloupe.media.picture import sha256_of
from skyloupe.project.packages import ZIP_ERRORS, ZIP_METHODS

MANIFEST = "skyloupe-models.json"
VERSION = 1

_MAX_MANIFEST_BYTES, _MAX_MODELS, _MAX_MODEL_BYTES = 10**6, 100, 10**10
_SIZE_TOLERANCE = 0.03  # the list's sizes are rounded, and the hub may add to a file's header

_Checksums = dict[str, str]  # the SHA-256 of each file, by its name


class _Version(msgspec.Struct):
    version: int


class _Manifest(_Version):
    models: Annotated[dict[str, _Checksums], msgspec.Meta(min_length=1, max_length=_MAX_MODELS)]


class ModelSource:
    """A pack, a pack that was unzipped, or a folder with one model's own files."""

    def __init__(self, path: Path, archive: zipfile.ZipFile | None = None) -> None:
        self.path, self._archive = path, archive
        self._members = _members(archive) if archive else {}
        self.packed = self._read_manifest() if archive or is_pack(path) else None  # by repository

    def install(self, model: HubModel, on_progress: OnProgress | None = None) -> None:
        """Checks a model's files and copies them into the cache. It takes all of them or none."""
        if self.packed is not None and model.repository not in self.packed:
            raise self._error(tr("{path}: this pack does not have {model}."), model=model.title)
        prefix = f"{model.repository}/" if self.packed else ""
        total = sum(self._size(prefix + name) for name in model.files)
        self._check_size(model, total)
        with model.storage_errors():
            model.storage.mkdir(parents=True, exist_ok=True)
            if total > shutil.disk_usage(model.storage).free:
                text = tr("{path}: the disk has no room for {count:,.0f} MB.")
                raise SkyloupeError(text.format(path=model.storage, count=total / 1e6))
            with scratch_folder(model.storage) as scratch:
                copier, checksums = _Copier(total, on_progress), {}
                for name in model.files:
                    with (scratch / name).open("wb") as target:
                        checksums[name] = copier.copy(self._pieces(prefix + name), target)
                self._check_contents(model, scratch, checksums)
                _keep(model, scratch, checksums)

    def _check_size(self, model: HubModel, size: int) -> None:
        listed = model.megabytes
        is_other = listed and abs(size / 1e6 - listed) > max(1, _SIZE_TOLERANCE * listed)
        if is_other or size > _MAX_MODEL_BYTES:
            text = tr("{path}: {count:,.0f} MB is not the size of {model}. Copy its files again.")
            raise self._error(text, count=size / 1e6, model=model.title)

    def _check_contents(self, model: HubModel, folder: Path, checksums: _Checksums) -> None:
        stated = self.packed[model.repository] if self.packed else checksums
        for name, checksum in checksums.items():
            if stated.get(name) != checksum or not is_well_formed(folder / name, Path(name).suffix):
                text = tr("{path}: {name} of {model} is damaged. Copy it again.")
                raise self._error(text, name=name, model=model.title)

    def _read_manifest(self) -> dict[str, _Checksums]:
        if self._size(MANIFEST) > _MAX_MANIFEST_BYTES:
            raise self._error(tr("{path}: its list of models is above the limit of 1 MB."))
        data = b"".join(self._pieces(MANIFEST))
        try:
            if msgspec.json.decode(data, type=_Version).version > VERSION:
                raise self._error(tr("{path}: a newer Skyloupe made this pack. Update Skyloupe."))
            return msgspec.json.decode(data, type=_Manifest).models
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            text = tr("{path}: its list of models is damaged ({cause}). Make the pack again.")
            raise self._error(text, cause=cause_of(error)) from error

    def _size(self, name: str) -> int:
        if member := self._members.get(name):
            return member.file_size
        if not self._archive and (self.path / name).is_file():
            return (self.path / name).stat().st_size
        raise self._error(tr("{path}: {name} is missing from it."), name=name)

    def _pieces(self, name: str) -> Iterator[bytes]:
        try:
            with self._open(name) as file:
                yield from _pieces(file)
        except (OSError, *ZIP_ERRORS) as error:
            text = tr("{path}: {name} cannot be read ({cause}). Copy it again.")
            raise self._error(text, name=name, cause=cause_of(error)) from error

    def _open(self, name: str) -> IO[bytes]:
        if not self._archive:
            return (self.path / name).open("rb")
        if self._members[name].compress_type not in ZIP_METHODS:
            text = tr("{path}: has an unusual compression. Zip it again with Deflate.")
            raise self._error(text)
        return self._archive.open(self._members[name])

    def _error(self, text: str, **values: object) -> SkyloupeError:
        return SkyloupeError(text.format(path=self.path, **values))


@contextmanager
def open_source(path: Path) -> Iterator[ModelSource]:
    if path.is_dir():
        yield ModelSource(path)
        return
    not_a_pack = tr("{path}: not a pack of models, or an incomplete copy of one.").format(path=path)
    try:
        with file_errors(path, "read"):
            archive = zipfile.ZipFile(path)
    except ZIP_ERRORS as error:
        raise SkyloupeError(not_a_pack) from error
    with archive:
        if not _members(archive):
            raise SkyloupeError(not_a_pack)
        yield ModelSource(path, archive)


def is_pack(path: Path) -> bool:
    """Whether this is a pack, or a folder into which one was unzipped."""
    if path.is_dir():
        return (path / MANIFEST).is_file()
    try:
        with zipfile.ZipFile(path) as archive:
            return bool(_members(archive))
    except (OSError, *ZIP_ERRORS):
        return False


def write_pack(models: Sequence[HubModel], path: Path, on_progress: OnProgress | None) -> None:
    """Writes a pack of models, after downloading those that are missing."""
    files = {model.fetch(on_progress) / name: model for model in models for name in model.files}
    copier = _Copier(sum(file.stat().st_size for file in files), on_progress)
    manifest = _Manifest(VERSION, {model.repository: {} for model in models})
    with (
        file_errors(path, "written"),
        staging(path) as staged,
        zipfile.ZipFile(staged, "w") as archive,  # not compressed, since weights hardly shrink
    ):
        for file, model in files.items():
            if not is_well_formed(file, file.suffix):
                text = tr("{path}: is damaged. Delete {folder}, and download the model again.")
                raise SkyloupeError(text.format(path=file, folder=model.storage))
            member = zipfile.ZipInfo.from_file(
                file, f"{model.repository}/{file.name}", strict_timestamps=False
            )
            with file.open("rb") as source, archive.open(member, "w") as target:
                manifest.models[model.repository][file.name] = copier.copy(_pieces(source), target)
        archive.writestr(MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))


class _Copier:
    """Copies files, and reports how many of their megabytes are done."""

    def __init__(self, total: int, on_progress: OnProgress | None) -> None:
        self._done, self._total, self._on_progress = 0, total, on_progress

    def copy(self, pieces: Iterator[bytes], target: IO[bytes]) -> str:
        """Returns the file's SHA-256."""
        digest = hashlib.sha256()
        for data in pieces:
            target.write(data)
            digest.update(data)
            self._done += len(data)
            if self._on_progress:
                self._on_progress(round(self._done / 1e6), round(self._total / 1e6))
        return digest.hexdigest()


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    while data := file.read(2**20):
        yield data


def _members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """The files beside the manifest, which is in a subfolder if the pack was zipped again."""
    members = {x.filename.replace("\\", "/"): x for x in archive.infolist()}
    manifests = [name for name in members if name.rpartition("/")[2] == MANIFEST]
    if not manifests:
        return {}
    root = min(manifests, key=len).removesuffix(MANIFEST)
    return {name.removeprefix(root): x for name, x in members.items() if name.startswith(root)}


def _keep(model: HubModel, staged: Path, checksums: Mapping[str, str]) -> None:
    """Moves checked files into a snapshot, unless the cache already has the same."""
    if (here := model.cached()) and all(sha256_of(here / x) == y for x, y in checksums.items()):
        return
    commit = hashlib.sha256("".join(checksums.values()).encode()).hexdigest()[:40]
    (snapshot := model.storage / "snapshots" / commit).mkdir(parents=True, exist_ok=True)
    for name in checksums:
        move(staged / name, snapshot / name, patient=True)
    model.publish(IMPORTED, snapshot)
