"""A folder of images, and the `skyloupe/` folder that holds the work done on them."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Protocol

from filelock import FileLock, Timeout

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.files import write_atomically
from skyloupe.media.folders import STORE_FOLDER, natural_order
from skyloupe.project.annotators import annotator_id, same_annotator
from skyloupe.project.audit_record import AuditRecord
from skyloupe.project.record_file import RecordFile
from skyloupe.project.records import FORMAT_VERSION, AnnotationRecord, ItemRecord, ProjectRecord

VERIFIED = "(verified)"  # stands for the verified set wherever an annotator is asked for

_PROJECT_FILE = "project.json"
_LOCK_SECONDS = 2


class SaveError(SkyloupeError):
    """The disk refused a write. Trying again, or elsewhere, may work."""


class Inheritance(Protocol):
    """What a `Link` leads to."""

    @property
    def items(self) -> Collection[str]: ...

    def annotation(self, item: str) -> AnnotationRecord | None: ...

    def facts(self, item: str) -> ItemRecord | None: ...


class Store:
    """Items are named by their path under `media`. Nothing is written before the first edit."""

    def __init__(self, media: Path, folder: Path) -> None:
        self.media, self.folder = media, folder
        record = _project_file(folder).read()
        self.classes = record.classes if record else ["person"]
        self.attributes = record.attributes if record else ["scene"]
        self.link = record.link if record else None
        self.inheritance: Inheritance | None = None

    @classmethod
    def open(cls, path: Path, project: Path | None = None) -> "Store":
        """`path` is an image, a folder of images or a project; `project` puts the store apart."""
        path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        if not path.exists():
            raise SkyloupeError(f"{path}: there is no such file or folder")
        start = path if path.is_dir() else path.parent
        own = _store_in(start)
        if project is None and (media := _recorded_media(own)):
            if not media.is_dir():
                raise SkyloupeError(
                    f"{own}: its images were in {media}, which is gone. "
                    f'Open them with: skyloupe IMAGES --project "{own}"'
                )
            return cls(media, own)
        # A part of a project opens that project, or its work would seem to have vanished.
        stores = (
            [_store_in(project.resolve())]
            if project
            else [parent / STORE_FOLDER for parent in start.parents]
        )
        for folder in stores:
            if (media := _recorded_media(folder)) and start.is_relative_to(media):
                return cls(media, folder)
        return cls(start, stores[0] if project else start / STORE_FOLDER)

    @property
    def exists(self) -> bool:
        return (self.folder / _PROJECT_FILE).exists()

    @property
    def outside(self) -> Path:
        """Where to suggest saving. A store kept apart hints that the images' disk is read-only."""
        return (self.media if self.folder.is_relative_to(self.media) else self.folder).parent

    @property
    def predictions(self) -> Path:
        """Holds a folder of maps for each model that is kept with the project."""
        return self.folder / "predictions"

    @property
    def runs(self) -> Path:
        """Holds a folder of results for each tracker that is kept with the project."""
        return self.folder / "runs"

    @property
    def models(self) -> Path:
        """Holds the segmenters that were trained in the window."""
        return self.folder / "models"

    @property
    def proposals(self) -> Path:
        """Holds a folder of candidates for each model that has searched the images."""
        return self.folder / "proposals"

    def annotation_file(self, annotator: str, item: str) -> RecordFile[AnnotationRecord]:
        path = self._annotations(annotator) / f"{item}.json"
        if inheritance := self.inheritance_of(annotator):
            return RecordFile(path, AnnotationRecord, partial(inheritance.annotation, item))
        return RecordFile(path, AnnotationRecord)

    def item_file(self, item: str) -> RecordFile[ItemRecord]:
        path = self.folder / "items" / f"{item}.json"
        if self.inheritance:
            return RecordFile(path, ItemRecord, partial(self.inheritance.facts, item))
        return RecordFile(path, ItemRecord)

    def audit_file(self, name: str) -> RecordFile[AuditRecord]:
        return RecordFile(self.folder / "audits" / annotator_id(name) / "audit.json", AuditRecord)

    def audits(self) -> tuple[list[AuditRecord], list[SkyloupeError]]:
        """Those that can be read, oldest first, and what is wrong with the others."""
        audits, problems = [], []
        for path in sorted((self.folder / "audits").glob("*/audit.json")):
            try:
                audits.append(RecordFile(path, AuditRecord).read())
            except SkyloupeError as problem:
                problems.append(problem)
        return sorted(filter(None, audits), key=lambda audit: audit.created), problems

    def annotated_items(self, annotator: str) -> list[str]:
        root = self._annotations(annotator)
        files = (file for file in root.rglob("*.json") if not file.name.startswith("."))
        items = (file.relative_to(root).as_posix().removesuffix(".json") for file in files)
        inheritance = self.inheritance_of(annotator)
        return sorted({*items, *(inheritance.items if inheritance else ())}, key=natural_order)

    def annotators(self) -> list[str]:
        """The names of those who have saved something, or whom the link is for."""
        names = []
        for folder in sorted((self.folder / "annotations").glob("*/")):
            for path in folder.rglob("*.json"):
                try:
                    record = RecordFile(path, AnnotationRecord).read()
                except SkyloupeError:
                    continue  # reported where the image is listed
                if record:
                    own = annotator_id(record.annotator) == folder.name
                    names.append(record.annotator if own else folder.name)
                    break
        if self.link and not any(same_annotator(x, self.link.annotator) for x in names):
            names.append(self.link.annotator)
        return names

    def declare(self, *, class_name: str | None = None, attribute: str | None = None) -> None:
        """Adds a class or an attribute, for everyone on the project."""
        if class_name and class_name not in self.classes:
            self.classes.append(class_name)
        if attribute and attribute not in self.attributes:
            self.attributes.append(attribute)
        with self.writing():
            pass

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Creates the store if need be, and keeps other windows from writing meanwhile."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / ".lock", timeout=_LOCK_SECONDS):
                self._merge_project_file()
                yield
        except Timeout as error:
            raise SaveError(f"{self.folder}: another program is holding its lock") from error
        except OSError as error:
            raise SaveError(f"{self.folder}: cannot be written ({cause_of(error)})") from error

    def move_to(self, project: Path) -> None:
        """Continues in a copy of the store, leaving the old one as it is."""
        folder = _store_in(project.resolve())
        if (folder / _PROJECT_FILE).exists() or folder.is_relative_to(self.folder):
            raise SkyloupeError(f"{project}: already part of a project. Choose an empty folder.")

        try:
            # File by file, since a copy of the tree would inherit its read-only permissions.
            for source in self.folder.rglob("[!.]*"):
                if source.is_file() and source != self.folder / _PROJECT_FILE:
                    copy = folder / source.relative_to(self.folder)
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(source, copy)
            _create_ignore_file(folder)
            _project_file(folder).write(self._record(_relative(self.media, folder)))
        except OSError as error:
            raise SaveError(f"{folder}: cannot be written ({cause_of(error)})") from error
        self.folder = folder

    def unlink(self) -> None:
        """For when all that the link leads to has been copied into the store."""
        with self.writing():
            self.link = self.inheritance = None
            if stored := (file := _project_file(self.folder)).read():
                file.write(self._record(stored.media))

    def inheritance_of(self, annotator: str) -> Inheritance | None:
        is_heir = (
            self.link and annotator != VERIFIED and same_annotator(annotator, self.link.annotator)
        )
        return self.inheritance if is_heir else None

    def _annotations(self, annotator: str) -> Path:
        if annotator == VERIFIED:
            return self.folder / "verified"
        return self.folder / "annotations" / annotator_id(annotator)

    def _merge_project_file(self) -> None:
        """Classes and attributes are only ever added, so two windows' lists cannot conflict."""
        file = _project_file(self.folder)
        stored = file.read()
        media = _relative(self.media, self.folder)
        if stored:
            self.classes = list(dict.fromkeys(stored.classes + self.classes))
            self.attributes = list(dict.fromkeys(stored.attributes + self.attributes))
            self.link = stored.link or self.link
            media = stored.media if (self.folder / stored.media).is_dir() else media
        else:
            _create_ignore_file(self.folder)
        if (record := self._record(media)) != stored:
            file.write(record)

    def _record(self, media: str) -> ProjectRecord:
        return ProjectRecord(
            version=FORMAT_VERSION,
            media=media,
            classes=self.classes,
            attributes=self.attributes,
            link=self.link,
        )


def recorded_place(base: Path, name: str, record: Path) -> Path:
    """Where a name in a `record` leads. There need be nothing there, but it can be looked for."""
    try:
        (place := (base / name).resolve()).exists()
    except (OSError, ValueError, RuntimeError) as error:  # the last is a loop of links
        raise SkyloupeError(
            f"{record}: {name[:80]!r} cannot be opened ({cause_of(error)})"
        ) from error
    return place


def _create_ignore_file(folder: Path) -> None:
    write_atomically(folder / ".gitignore", b".lock\n.*.tmp\n")


def _project_file(folder: Path) -> RecordFile[ProjectRecord]:
    return RecordFile(folder / _PROJECT_FILE, ProjectRecord)


def _store_in(folder: Path) -> Path:
    is_store = folder.name == STORE_FOLDER or (
        (folder / _PROJECT_FILE).is_file() and (folder / "annotations").is_dir()
    )
    return folder if is_store and not (folder / STORE_FOLDER).is_dir() else folder / STORE_FOLDER


def _recorded_media(folder: Path) -> Path | None:
    record = _project_file(folder).read()
    return recorded_place(folder, record.media, folder / _PROJECT_FILE) if record else None


def _relative(media: Path, folder: Path) -> str:
    """Relative for a store inside its media, so that the two can move together."""
    if folder.is_relative_to(media):
        return Path(os.path.relpath(media, folder)).as_posix()
    return media.as_posix()
