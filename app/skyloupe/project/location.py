"""Finding a store: beside its images, after its folder was renamed, or where it was saved."""

import hashlib
import os
import shutil
from contextlib import suppress
from itertools import islice
from pathlib import Path

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.files import file_errors, remove
from skyloupe.core.translation import tr
from skyloupe.core.user_folders import user_data_folder, user_state_folder
from skyloupe.media.folders import STORE_FOLDER
from skyloupe.project.record_file import RecordFile
from skyloupe.project.records import FORMAT_VERSION, ProjectRecord, Record, path_text, text_path
from skyloupe.project.stored_files import ANNOTATIONS, ITEMS, TRACKS, VERIFIED_FOLDER, VIDEOS

PROJECT_FILE, POINTER_FILE = "project.json", "moved.json"
_WORK_FOLDERS = ANNOTATIONS, VERIFIED_FOLDER, ITEMS, TRACKS, VIDEOS
_NAMES_REMEMBERED = 20


class UnreachableStoreError(SkyloupeError):
    """Work is kept in a store that is not there, perhaps on a disk that is unplugged."""

    def __init__(self, message: str, store: Path, pointed_from: Path | None = None) -> None:
        super().__init__(message)
        self.store, self.pointed_from = store, pointed_from


class _Pointer(Record, kw_only=True, omit_defaults=True):
    to: str
    project_saved: int | None = None  # in the user's own pointer: the time of the `project.json`


class TrackedFolder:
    """A folder that can be found again after it, or a folder above it, has been renamed."""

    def __init__(self, path: Path) -> None:
        self.path, self.existed = path, os.path.isdir(path)  # noqa: PTH112
        self._ids = [_id_of(folder) for folder in (*reversed(path.parents), path)]
        self._names: list[str] = []
        with suppress(OSError), os.scandir(path) as listing:
            self._names = [entry.name for entry in islice(listing, _NAMES_REMEMBERED)]

    def find(self) -> Path | None:
        """The folder's present path, or None if it is gone. A new folder keeps its path."""
        is_same = _id_of(self.path) == self._ids[-1]
        if not self.existed or (is_same and self.is_like(self.path)):
            return self.path
        place = Path()
        for name, wanted in zip(self.path.parts, self._ids, strict=True):
            parent, place = place, place / name
            if wanted and _id_of(place) != wanted:
                with suppress(OSError):
                    renamed = (x for x in parent.iterdir() if not x.is_symlink())
                    place = next((x for x in renamed if _id_of(x) == wanted), place)
        # A disk that is plugged in again may give its folders new ids.
        if self.is_like(place):
            return place
        return self.path if is_same and self.path.is_dir() else None

    def is_like(self, folder: Path) -> bool:
        """Whether `folder` holds some of the names that the tracked folder held."""
        names = (os.path.lexists(folder / name) for name in self._names)
        return os.path.isdir(folder) and (not self._names or any(names))  # noqa: PTH112


def follow_pointers(folder: Path) -> Path:
    """The store that this one was last saved to with Save elsewhere, or else itself."""
    seen = {folder}
    while found := _find_pointer(folder):
        (file, to), old = found, folder
        folder = recorded_place(old, to, file)
        if folder in seen or not (folder / PROJECT_FILE).is_file():
            message = tr(
                "This project was saved elsewhere. Its newest work is in {store}, which cannot "
                "be reached. Connect that disk, or delete {pointer} to use the older copy."
            )
            raise UnreachableStoreError(message.format(store=folder, pointer=file), folder, old)
        seen.add(folder)
    return folder


def set_pointer(old: Path, new: Path | None) -> None:
    """Makes the `old` store point to the `new` one. With None, it removes the pointer.

    If it cannot be written, the pointer is kept in the user's own folder.
    """
    shared, own = old / POINTER_FILE, _own_pointer(old)
    with file_errors(shared, "written"):
        for file in filter(Path.exists, (shared, own)):
            remove(file)
        if new:
            pointer = _Pointer(version=FORMAT_VERSION, to=path_text(new.as_posix()))
            try:
                RecordFile(shared, _Pointer).write(pointer)
            except OSError:
                pointer.project_saved = _time_of(old / PROJECT_FILE)
                RecordFile(own, _Pointer).write(pointer)


def save_times(store: Path) -> dict[Path, int]:
    """When each file of work was saved, in nanoseconds, by its path in the store."""
    files = (file for name in _WORK_FOLDERS for file in (store / name).rglob("[!.]*.json"))
    return {x.relative_to(store): time for x in files if (time := _time_of(x)) is not None}


def is_used_despite_pointer(store: Path) -> bool:
    """Whether work was saved there after Save elsewhere, as by a version that ignores pointers."""
    found = _find_pointer(store)
    moved = _time_of(found[0]) if found else None
    return moved is not None and any(time > moved for time in save_times(store).values())


def recorded_place(base: Path, name: str, record: Path) -> Path:
    """Resolves a path that `record` holds. It need not exist, but it must be valid."""
    try:
        (place := (base / text_path(name)).resolve()).exists()
    except (OSError, ValueError, RuntimeError) as error:  # the last is a loop of links
        text = tr("{path}: {name!r} cannot be opened ({cause})")
        raise SkyloupeError(
            text.format(path=record, name=name[:80], cause=cause_of(error))
        ) from error
    return place


def _find_pointer(store: Path) -> tuple[Path, str] | None:
    """A store's pointer file and its target. One made for an older project is ignored."""
    for file in (store / POINTER_FILE, _own_pointer(store)):
        pointer = RecordFile(file, _Pointer).read() if _time_of(file) is not None else None
        if pointer and pointer.project_saved in (None, _time_of(store / PROJECT_FILE)):
            return file, pointer.to
    return None


def _own_pointer(store: Path) -> Path:
    name = hashlib.sha256(os.fsencode(store)).hexdigest()[:24]
    return user_state_folder() / "moved" / f"{name}.json"


def _time_of(file: Path) -> int | None:
    with suppress(OSError):
        return file.stat().st_mtime_ns
    return None


def _id_of(folder: Path) -> tuple[int, int] | None:
    """A folder's device and inode. None if it is missing, or the file system has no ids."""
    with suppress(OSError):
        stat = folder.stat()
        return (stat.st_dev, stat.st_ino) if stat.st_ino else None
    return None


def existing_store(folder: Path) -> Path:
    """The store that the user means by a folder: that folder, or the one inside it."""
    if not ((store := store_in(folder.resolve())) / PROJECT_FILE).is_file():
        raise SkyloupeError(tr("{folder}: there is no Skyloupe project here").format(folder=folder))
    return store


def project_file(folder: Path) -> RecordFile[ProjectRecord]:
    return RecordFile(folder / PROJECT_FILE, ProjectRecord)


def store_in(folder: Path) -> Path:
    is_store = folder.name == STORE_FOLDER or (
        (folder / PROJECT_FILE).is_file() and (folder / "annotations").is_dir()
    )
    return folder if is_store and not (folder / STORE_FOLDER).is_dir() else folder / STORE_FOLDER


def recorded_media(folder: Path) -> Path | None:
    record = project_file(folder).read()
    return recorded_place(folder, record.media, folder / PROJECT_FILE) if record else None


def correction_stores(dataset: Path) -> tuple[Path, Path]:
    """Where a dataset's correction is kept: beside it, or else in the user's own folder."""
    name, code = f"{dataset.name}-fixes", hashlib.sha256(os.fsencode(dataset)).hexdigest()[:8]
    own = user_data_folder() / "corrections"
    return dataset.parent / name / STORE_FOLDER, own / f"{name[-60:]}-{code}" / STORE_FOLDER


def is_beside(media: Path, folder: Path) -> bool:
    """Whether a store is a correction's, beside the dataset that these images are in."""
    return any(folder == correction_stores(x)[0] for x in (media, media.parent))


def media_text(media: Path, folder: Path) -> str:
    """Relative for a store inside its media or beside them, so that the two can move together."""
    if folder.is_relative_to(media) or is_beside(media, folder):
        return Path(os.path.relpath(media, folder)).as_posix()
    return path_text(media.as_posix())


def find_store(path: Path, project: Path | None) -> tuple[Path, Path]:
    """The folders of the images and of the store, for what `Store.open` is given."""
    path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
    if not path.exists():
        raise SkyloupeError(tr("{path}: there is no such file or folder").format(path=path))
    start = path if path.is_dir() else path.parent
    own = store_in(start)
    if project is None and (media := recorded_media(own)):
        own = follow_pointers(own)
        if not media.is_dir():
            text = tr(
                "{store}: its images were in {media}, which is gone. "
                'Open them with: skyloupe IMAGES --project "{store}"'
            )
            raise SkyloupeError(text.format(store=own, media=media))
        return media, own
    # A part of a project opens that project, or its work would seem to have vanished.
    stores = (
        [store_in(project.resolve())]
        if project
        else [
            *(parent / STORE_FOLDER for parent in start.parents),
            *(store for x in (start, *start.parents) for store in correction_stores(x)),
        ]
    )
    for folder in stores:
        if (media := recorded_media(folder)) and start.is_relative_to(media):
            return media, follow_pointers(folder)
    return start, follow_pointers(stores[0]) if project else start / STORE_FOLDER


def copy_store(old: Path, folder: Path) -> None:
    """Copies all but the project's file and any pointer."""
    # File by file, since a copy of the tree would inherit its read-only permissions.
    for source in old.rglob("[!.]*"):
        if source.is_file() and source not in (old / PROJECT_FILE, old / POINTER_FILE):
            copy = folder / source.relative_to(old)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
