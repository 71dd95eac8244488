"""The journal of a change to many stills, from which it is finished after a crash."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from skyloupe.core import edits
from skyloupe.core.annotation import Annotation, new_id
from skyloupe.core.difference import Difference
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import remove
from skyloupe.core.translation import tr
from skyloupe.media.picture import Fingerprint
from skyloupe.project.changed_images import fits_file
from skyloupe.project.document import Document
from skyloupe.project.record_file import RecordFile
from skyloupe.project.records import (
    FORMAT_VERSION,
    FrameRecord,
    Record,
    frame_record,
    path_text,
    text_path,
)
from skyloupe.project.store import Store

JOURNALS = "journals"


@dataclass(frozen=True, slots=True)
class ItemChange:
    """One annotator's work on one still, before and after a change."""

    annotator: str
    item: str
    image: Fingerprint
    before: Annotation
    after: Annotation

    @property
    def inverse(self) -> "ItemChange":
        return replace(self, before=self.after, after=self.before)

    def with_classes(self, name_of: Callable[[str], str]) -> "ItemChange":
        before, after = (edits.rename_classes(x, name_of) for x in (self.before, self.after))
        return replace(self, before=before, after=after)

    def make_in(self, document: Document) -> bool:
        """Saves the change. Returns False if the image had to stay as it is."""
        old = document.annotation
        new = Difference.between(self.before, self.after).apply(old)
        if new == old or not document.can_save(new):
            return new == old == self.after
        document.update(new)
        return True


class _Version(msgspec.Struct):
    work: FrameRecord
    attributes: dict[str, str]

    @classmethod
    def of(cls, annotation: Annotation) -> "_Version":
        return cls(frame_record(annotation), dict(annotation.attributes))

    def to_annotation(self) -> Annotation:
        return replace(self.work.to_annotation(), attributes=self.attributes)


class _Entry(msgspec.Struct):
    annotator: str
    item: str
    image: Fingerprint
    before: _Version
    after: _Version


class JournalRecord(Record, kw_only=True):
    changes: list[_Entry]


class Journal:
    """A file that exists for as long as a change is only partly made."""

    def __init__(self, store: Store, author: str, name: str | None = None) -> None:
        self._store = store
        name = name or f"{time.time_ns()}-{new_id()}.json"
        self._file = RecordFile(lambda: _folder(store, author) / name, JournalRecord)

    def write(self, changes: Iterable[ItemChange]) -> None:
        """The changes have their classes' stored names, which no renaming outdates."""
        entries = [
            _Entry(x.annotator, path_text(x.item), x.image, *map(_Version.of, (x.before, x.after)))
            for x in changes
        ]
        with self._store.writing():
            self._file.write(JournalRecord(version=FORMAT_VERSION, changes=entries))

    def delete(self) -> None:
        with self._store.writing():
            remove(self._file.path)

    def finish(self) -> None:
        """Makes the changes that are not made yet. Those to pictures that are gone are dropped."""
        store, record = self._store, self._file.read()
        for entry in record.changes if record else ():
            name = text_path(entry.item)
            names = name, store.linker.links.renamed.get(name, name)
            if item := next((x for x in names if fits_file(entry.image, store.media / x)), None):
                versions = entry.before.to_annotation(), entry.after.to_annotation()
                with store.writing():
                    if not self._file.path.exists():  # its window was still at work on it
                        return
                    document = Document(store, entry.annotator, item, entry.image)
                    change = ItemChange(entry.annotator, item, entry.image, *versions)
                    change.with_classes(store.aliases.class_name).make_in(document)
                if document.unsaved and document.problem:
                    raise document.problem
        self.delete()


def finish_interrupted(store: Store, author: str) -> list[str]:
    """Finishes the author's changes that a crash cut short. Returns what could not be done."""
    problems = []
    for path in sorted(_folder(store, author).glob("[!.]*.json")):
        try:
            Journal(store, author, path.name).finish()
        except SkyloupeError as problem:
            text = tr("A change to many images was cut short, and cannot be finished. {problem}.")
            problems.append(text.format(problem=problem))
    return problems


def _folder(store: Store, author: str) -> Path:
    return store.folder / JOURNALS / store.aliases.ids_of(author)[0]
