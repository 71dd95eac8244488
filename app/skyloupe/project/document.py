"""One annotator's work on one image, saved after every edit."""

from dataclasses import replace
from pathlib import Path

from skyloupe.core.annotation import Annotation, Waiting
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.history import History
from skyloupe.media.picture import Fingerprint
from skyloupe.project.record_file import UnusableFileError
from skyloupe.project.records import FORMAT_VERSION, AnnotationRecord, ItemRecord
from skyloupe.project.saving import SavedDocument
from skyloupe.project.store import SaveError, Store


class Document(SavedDocument):
    def __init__(self, store: Store, annotator: str, item: str, image: Fingerprint) -> None:
        self.annotator, self.item, self.image = annotator, item, image
        self.image_changed = False
        self._store = store
        self._file = store.annotation_file(annotator, item)
        self._item_file = store.item_file(item)
        self._saved = self._read()
        self.history = History(self._saved)

    @property
    def annotation(self) -> Annotation:
        return self.history.current

    @property
    def unsaved(self) -> bool:
        return self.annotation != self._saved

    def apply(self, label: str, annotation: Annotation, *, typing: bool = False) -> None:
        self.history.record(label, annotation, typing=typing)
        self.save()

    def undo(self) -> None:
        self.history.undo()
        self.save()

    def redo(self) -> None:
        self.history.redo()
        self.save()

    def set_inspected(self, tiles: frozenset[Box]) -> None:
        self.history.current = replace(self.annotation, inspected=tiles)
        self.save()

    def set_waiting(self, waiting: tuple[Waiting, ...]) -> None:
        self.history.current = replace(self.annotation, waiting=waiting)
        self.save()

    def refresh(self) -> None:
        """Picks up what others saved while this image was not on screen."""
        if not self.unsaved and (stored := self._read()) != self._saved:
            self._saved = stored
            self.history = History(stored)

    def keep_mine(self) -> list[Path]:
        self._follow_store()
        with self._store.writing():
            theirs = [file for file in (self._file, self._item_file) if file.changed_on_disk()]
            kept = [file.set_aside() for file in theirs]
        self.problem = None
        self._write(everything=True)
        return kept

    def take_theirs(self) -> Path:
        with self._store.writing():
            kept = self._file.write_aside(self._record())
        self._saved = self._read()
        self.history.record("take the other version", self._saved)
        return kept

    def _read(self) -> Annotation:
        self._follow_store()
        self.problem = None
        annotation, attributes = Annotation(), {}
        try:
            if facts := self._item_file.read():
                attributes = facts.attributes
        except SkyloupeError as error:
            self._item_file.forget()
            self.problem = UnusableFileError(str(error))
        try:
            if record := self._file.read():
                self._check_image(record.image)
                annotation = record.to_annotation()
        except SkyloupeError as error:
            self._file.forget()
            self.problem = UnusableFileError(str(error))
        return replace(annotation, attributes=attributes)

    def _check_image(self, annotated: Fingerprint) -> None:
        if annotated.frame != self.image.frame:
            raise SkyloupeError(
                f"{self._file.path}: made for a {annotated.width} × {annotated.height} image, "
                f"but {self.item} is now {self.image.width} × {self.image.height}"
            )
        self.image_changed = not annotated.matches(self.image)

    def _write(self, *, everything: bool = False) -> None:
        self._follow_store()
        current = self.annotation
        with self._store.writing():
            if everything or replace(current, attributes=self._saved.attributes) != self._saved:
                self._file.write(self._record())
                self._saved = replace(current, attributes=self._saved.attributes)
                self.image_changed = False
            if everything or current.attributes != self._saved.attributes:
                facts = ItemRecord(version=FORMAT_VERSION, attributes=dict(current.attributes))
                self._item_file.write(facts)
                self._saved = current

    def _record(self) -> AnnotationRecord:
        try:
            return AnnotationRecord.of(self.annotation, self.image, self.annotator)
        except ValueError as error:
            raise SaveError(f"{self._file.path}: cannot be saved ({error})") from error

    def _follow_store(self) -> None:
        """The store may have been moved to a disk that has room."""
        self._file.path = self._store.annotation_file(self.annotator, self.item).path
        self._item_file.path = self._store.item_file(self.item).path
