"""A folder of images, and the `skyloupe/` folder that holds the work done on them."""

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Protocol

from filelock import FileLock, Timeout
from msgspec.structs import replace

from skyloupe.core.errors import SkyloupeError, cause_of, describe_system_error
from skyloupe.core.files import write_atomically
from skyloupe.core.places import with_place, without_full_stop
from skyloupe.core.translation import tr
from skyloupe.media.folders import STORE_FOLDER, natural_order
from skyloupe.media.picture import sha256_of
from skyloupe.project.aliases import Aliases, RenameRecord
from skyloupe.project.annotator_files import folders_with, stored_annotators
from skyloupe.project.annotators import annotator_id, distinct
from skyloupe.project.audit_record import AuditRecord, PassesRecord
from skyloupe.project.linker import Linker
from skyloupe.project.location import (
    PROJECT_FILE,
    TrackedFolder,
    UnreachableStoreError,
    copy_store,
    existing_store,
    find_store,
    follow_pointers,
    is_beside,
    media_text,
    project_file,
    set_pointer,
    store_in,
)
from skyloupe.project.record_file import RecordFile
from skyloupe.project.records import (
    FORMAT_VERSION,
    NEWEST_VERSION,
    AnnotationRecord,
    ItemRecord,
    ProjectRecord,
    text_path,
)
from skyloupe.project.stored_files import (
    ANNOTATIONS,
    AUDITS,
    ITEMS,
    PASSES,
    TRACKS,
    VERIFIED_FOLDER,
)

VERIFIED = "(verified)"  # stands for the verified set wherever an annotator is asked for

_LOCK_SECONDS, _LOCK_POLL_SECONDS = 2, 0.005


class SaveError(SkyloupeError):
    """The disk refused a write. Trying again, or elsewhere, may work."""


class FolderGoneError(SaveError):
    """The folder that holds the store was moved or removed while it was open."""


class UpgradeNeededError(SaveError):
    """An edit needs a later format than the project's, and the user has not agreed to that yet."""


class LinkedAnnotations(Protocol):
    """Another tool's annotations, which a `Link` names."""

    @property
    def items(self) -> Collection[str]: ...

    def annotation(self, item: str) -> AnnotationRecord | None: ...

    def item_record(self, item: str) -> ItemRecord | None: ...


class Store:
    """A project's files. Items are paths under `media`. Nothing is written before an edit."""

    def __init__(self, media: Path, folder: Path) -> None:
        self.linker = Linker(media, folder)
        self._tracked_media, self._tracked_folder = TrackedFolder(media), TrackedFolder(folder)
        record = project_file(folder).read()
        self.aliases = Aliases.read(folder)
        self.classes = self._present_classes(record.classes if record else ["person"])
        self.attributes = record.attributes if record else ["scene"]
        self.link = record.link if record else None
        self.version = record.version if record else FORMAT_VERSION
        self.linked: LinkedAnnotations | None = None

    @classmethod
    def open(cls, path: Path, project: Path | None = None) -> "Store":
        """`path` is an image, a folder of images or a project; `project` puts the store apart."""
        return cls(*find_store(path, project))

    @property
    def media(self) -> Path:
        return self.linker.media

    @property
    def folder(self) -> Path:
        return self.linker.store

    @property
    def exists(self) -> bool:
        return (self.folder / PROJECT_FILE).exists()

    @property
    def roots(self) -> tuple[Path, Path, Path]:
        """The folders by which a user may name the project."""
        return self.media, self.folder, self.folder.parent

    @property
    def is_apart(self) -> bool:
        """Whether the images' folder alone does not lead to it."""
        return self.folder != self.media / STORE_FOLDER

    @property
    def outside(self) -> Path:
        """Where to suggest saving. A store kept apart hints that the images' disk is read-only."""
        if is_beside(self.media, self.folder):
            return self.folder.parent.parent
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

    def trained_models(self) -> list[Path]:
        """The project's segmenters, the newest first."""
        return sorted(self.models.glob("*.safetensors"), key=lambda x: -x.stat().st_mtime)

    @property
    def stored_classes(self) -> list[str]:
        return list(map(self.aliases.stored_class, self.classes))

    def folders_of(self, annotator: str) -> list[str]:
        """Where an annotator's files are. A renamed or merged one has several folders."""
        if annotator == VERIFIED:
            return [VERIFIED_FOLDER]
        return [f"{ANNOTATIONS}/{each}" for each in self.aliases.ids_of(annotator)]

    def annotation_file(
        self, annotator: str, item: str, *, as_stored: bool = False
    ) -> RecordFile[AnnotationRecord]:
        """Its records have the present names or, with `as_stored`, those that are in the file."""
        folders, linked = self.folders_of(annotator), self.linked_of(annotator)
        if len(folders) > 1:
            folders = folders_with(self.linker, folders, item) or folders
        path = partial(self.linker.path_of, folders[0], item)
        aliases = Aliases() if as_stored else self.aliases
        fallback = partial(linked.annotation, item) if linked else lambda: None
        return RecordFile(path, AnnotationRecord, fallback, aliases.stored, aliases.present)

    def item_file(self, item: str) -> RecordFile[ItemRecord]:
        path, complete = partial(self.linker.path_of, ITEMS, item), partial(self._with_hash, item)
        if self.linked:
            return RecordFile(path, ItemRecord, partial(self.linked.item_record, item), complete)
        return RecordFile(path, ItemRecord, complete=complete)

    def audit_file(self, name: str) -> RecordFile[AuditRecord]:
        """For writing. Until then, only `audit` and `audits` have renamed images' new names."""
        path = partial(self.linker.locate, f"{AUDITS}/{annotator_id(name)}/audit.json")
        return RecordFile(path, AuditRecord)

    def passes_file(self, audit: str, item: str) -> RecordFile[PassesRecord]:
        folder = f"{AUDITS}/{annotator_id(audit)}/{PASSES}"
        path, aliases = partial(self.linker.path_of, folder, item), self.aliases
        return RecordFile(
            path, PassesRecord, complete=aliases.stored_passes, present=aliases.present_passes
        )

    def audit(self, name: str) -> AuditRecord | None:
        return self._read_audit(self.audit_file(name).path)

    def audits(self) -> tuple[list[AuditRecord], list[SkyloupeError]]:
        """Those that can be read, oldest first, and what is wrong with the others."""
        audits, problems = [], []
        for path in sorted((self.folder / AUDITS).glob("*/audit.json")):
            try:
                audits.append(self._read_audit(path))
            except SkyloupeError as problem:
                problems.append(problem)
        return sorted(filter(None, audits), key=lambda audit: audit.created), problems

    def annotated_items(self, annotator: str) -> list[str]:
        items = {x for folder in self.folders_of(annotator) for x in self.linker.items_in(folder)}
        linked = self.linked_of(annotator)
        return sorted(items.union(linked.items if linked else ()), key=natural_order)

    def annotators(self) -> list[str]:
        """The names of those who have saved something, or whom the link is for."""
        names = [*stored_annotators(self.folder), *([self.link.annotator] if self.link else [])]
        return list(distinct(map(self.aliases.annotator, names)))

    def declare(self, *, class_name: str | None = None, attribute: str | None = None) -> None:
        """Adds a class or an attribute, for everyone on the project."""
        if class_name and class_name not in self.classes:
            if self.aliases.class_name(class_name) != class_name:  # files use it for another class
                self.rename(RenameRecord.adding(class_name))
            self.classes.append(class_name)
        if attribute and attribute not in self.attributes:
            self.attributes.append(attribute)
        with self.writing():
            pass

    def refresh(self) -> None:
        """Picks up the classes and attributes that others have added, and their renamings."""
        if (aliases := Aliases.read(self.folder)).renames != self.aliases.renames:
            classes, self.aliases = self.stored_classes, aliases
            self.classes = self._present_classes(classes)
        if stored := project_file(self.folder).read():
            self._adopt(stored)

    def rename(self, rename: RenameRecord) -> None:
        """Adds to the alias table. `project/renaming.py` checks and makes the entries."""
        self.upgrade(agreed=False)
        with self.writing():
            Aliases.read(self.folder).add(self.folder, rename)
            self.refresh()

    def upgrade(self, *, agreed: bool = True) -> None:
        """Raises the project's format, which stops older releases from opening it.

        That needs the user's agreement, unless the project holds nobody's work yet.
        """
        if self.version < NEWEST_VERSION:
            stored = project_file(self.folder).read()
            has_work = any((self.folder / x).is_dir() for x in (ANNOTATIONS, ITEMS, TRACKS))
            if not agreed and has_work and stored and stored.version < NEWEST_VERSION:
                text = tr("This edit needs format 2, and the project has format 1")
                raise UpgradeNeededError(text)
            self.version = NEWEST_VERSION
            with self.writing():
                pass

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Creates the store if need be, and keeps other windows from writing meanwhile."""
        self.follow_folder()
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with ExitStack() as held:
                if not self.linker.is_writing:
                    # Whoever waits holds the first lock. A change set, which takes the second
                    # again at once, would otherwise keep everybody else waiting until its end.
                    with self._locked(".queue.lock"):
                        held.enter_context(self._locked(".lock"))
                    held.enter_context(self.linker.writing())
                self._merge_project_file()
                if not self._tracked_folder.existed:
                    self._tracked_folder = TrackedFolder(self.folder)
                yield
        except Timeout as error:
            text = tr("{folder}: another program is holding its lock")
            raise SaveError(text.format(folder=self.folder)) from error
        except UnicodeEncodeError as error:
            raise SaveError(with_place(self.folder, describe_system_error(error))) from error
        except OSError as error:
            text = tr("{path}: cannot be written ({cause})")
            raise SaveError(text.format(path=self.folder, cause=cause_of(error))) from error

    def follow_folder(self) -> None:
        """Goes where the folders are now, after a renaming or another window's Save elsewhere."""
        if media := self._tracked_media.find():
            self._set_media(media)
        if not self.folder.is_relative_to(self.media):
            folder = self._tracked_folder.find()
        elif media and (self.folder.is_dir() or not self._tracked_folder.existed):
            folder = self.folder
        else:
            folder = None
        if folder is None:
            gone = self.media if self._is_gone_with_media else self.folder
            message = tr("{folder} has been moved, renamed or disconnected")
            raise FolderGoneError(message.format(folder=gone))
        try:
            self._set_folder(follow_pointers(folder))
        except UnreachableStoreError as error:
            raise SaveError(without_full_stop(error)) from error

    def is_reachable(self) -> bool:
        """Follows the folders first."""
        try:
            self.follow_folder()
        except SkyloupeError:
            return False
        return True

    def relocate(self, chosen: Path) -> None:
        """Continues in the folder that the user has found, after a `FolderGoneError`."""
        if not self._is_gone_with_media:
            self._set_folder(existing_store(chosen))
        elif self._tracked_media.is_like(chosen):
            self._set_media(chosen.resolve())
        else:
            message = tr("{chosen} does not hold what {folder} held. Choose that folder itself.")
            raise SkyloupeError(message.format(chosen=chosen, folder=self.media))

    def move_to(self, project: Path) -> None:
        """Continues in a copy of the store. The old one stays, and points to the new one."""
        with suppress(SaveError):  # then only what is in memory can be saved
            self.follow_folder()
        folder, old = store_in(project.resolve()), self.folder
        if (folder / PROJECT_FILE).exists() or folder.is_relative_to(old):
            text = tr("{folder}: already part of a project. Choose an empty folder.")
            raise SkyloupeError(text.format(folder=project))
        try:
            copy_store(old, folder)
            _create_ignore_file(folder)
            project_file(folder).write(self._record(media_text(self.media, folder)))
        except OSError as error:
            text = tr("{path}: cannot be written ({cause})")
            raise SaveError(text.format(path=folder, cause=cause_of(error))) from error
        self._set_folder(folder)
        with suppress(OSError, SkyloupeError):  # the window remembers the new store as well
            if (old / PROJECT_FILE).exists():
                set_pointer(old, folder)

    def unlink(self) -> None:
        """For when all that the link leads to has been copied into the store."""
        with self.writing():
            self.link = self.linked = None
            if stored := (file := project_file(self.folder)).read():
                file.write(self._record(stored.media))

    def linked_of(self, annotator: str) -> LinkedAnnotations | None:
        is_linked = self.link and self.folders_of(annotator) == self.folders_of(self.link.annotator)
        return self.linked if is_linked else None

    @property
    def _is_gone_with_media(self) -> bool:
        return self.folder.is_relative_to(self.media) and not self._tracked_media.find()

    def _set_media(self, media: Path) -> None:
        if media != self.media:
            if self.folder.is_relative_to(self.media):
                self.linker.store = media / self.folder.relative_to(self.media)
            self.linker.media, self._tracked_media = media, TrackedFolder(media)

    def _set_folder(self, folder: Path) -> None:
        if folder != self.folder:
            self.linker.store, self._tracked_folder = folder, TrackedFolder(folder)

    def _read_audit(self, path: Path) -> AuditRecord | None:
        audit = RecordFile(path, AuditRecord).read()
        audit = audit and self.linker.links.rename_sample(audit, self.media)
        return audit and self.aliases.present_audit(audit)

    def _locked(self, name: str) -> AbstractContextManager[object]:
        return FileLock(self.folder / name).acquire(_LOCK_SECONDS, _LOCK_POLL_SECONDS)

    def _with_hash(self, item: str, record: ItemRecord) -> ItemRecord:
        with suppress(SkyloupeError):  # the image is missing
            return replace(record, sha256=sha256_of(self.media / item))
        return record

    def _merge_project_file(self) -> None:
        """Classes and attributes are only ever added, so two windows' lists cannot conflict."""
        file = project_file(self.folder)
        stored = file.read()
        media = media_text(self.media, self.folder)
        if stored:
            self._adopt(stored)
            media = stored.media if (self.folder / text_path(stored.media)).is_dir() else media
        else:
            _create_ignore_file(self.folder)
        if (record := self._record(media)) != stored:
            file.write(record)

    def _present_classes(self, stored: list[str]) -> list[str]:
        return list(dict.fromkeys(map(self.aliases.class_name, stored)))

    def _adopt(self, stored: ProjectRecord) -> None:
        self.classes = self._present_classes(stored.classes + self.stored_classes)
        self.attributes = list(dict.fromkeys(stored.attributes + self.attributes))
        self.link, self.version = stored.link or self.link, max(stored.version, self.version)

    def _record(self, media: str) -> ProjectRecord:
        return ProjectRecord(
            version=self.version,
            media=media,
            classes=self.stored_classes,
            attributes=self.attributes,
            link=self.link,
        )


def folder_of(annotator: str) -> str:
    """Where in a store the annotator's files are."""
    return VERIFIED_FOLDER if annotator == VERIFIED else f"{ANNOTATIONS}/{annotator_id(annotator)}"


def _create_ignore_file(folder: Path) -> None:
    write_atomically(folder / ".gitignore", b"*.lock\n.*.tmp\n")
