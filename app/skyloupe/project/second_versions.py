"""The copies that a sync program leaves, and the other passes of merged annotators."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import move, read_bytes
from skyloupe.core.translation import tr, tr_n
from skyloupe.project.annotator_files import folders_with
from skyloupe.project.attributes import attribute_record, read_attributes
from skyloupe.project.record_file import MAX_BYTES, RecordFile
from skyloupe.project.records import AnnotationRecord, ItemRecord
from skyloupe.project.store import Store
from skyloupe.project.stored_files import AUDITS, ITEMS, StoredFile


@dataclass(frozen=True)
class SecondVersion:
    """A conflicted copy of a stored file. The version that is not chosen is kept aside."""

    store: Store
    copy: StoredFile

    @property
    def path(self) -> Path:
        return self.store.linker.locate(self.copy.path)

    @property
    def original(self) -> Path:
        return self.store.linker.path_of(self.copy.folder, self.copy.item)

    def keep_mine(self) -> Path:
        """Sets the copy aside, and returns its path. Its extra attributes are merged in."""
        with self.store.writing():
            if self.copy.folder == ITEMS:
                self._merge_attributes(self.path, self.original)
            return RecordFile(self.original, AnnotationRecord).set_aside(self.path)

    def take_theirs(self) -> Path | None:
        """Uses the copy. Returns where the replaced version is kept, if there was one."""
        with self.store.writing():
            copy, file = self.path, RecordFile(self.original, AnnotationRecord)
            RecordFile(copy, ItemRecord if self.copy.folder == ITEMS else AnnotationRecord).read()
            kept = file.copy_aside() if file.path.exists() else None
            if self.copy.folder == ITEMS:
                self._merge_attributes(file.path, copy)
                file.set_aside(copy)
            else:
                file.path.parent.mkdir(parents=True, exist_ok=True)
                move(copy, file.path)
        return kept

    @property
    def name(self) -> str:
        """Of its file. A merged annotator's differs only in its folder, and so it has that too."""
        return self.copy.path if self.path.name == self.original.name else self.path.name

    def describe(self) -> tuple[str, str]:
        """Short descriptions of the version in use and of the copy."""
        return self._describe(self.original), self._describe(self.path)

    def _describe(self, path: Path) -> str:
        try:
            if self.copy.folder == ITEMS:
                attributes = read_attributes(RecordFile(path, ItemRecord))
                return ", ".join(f"{x} = {y}" for x, y in attributes.items()) or tr("nothing")
            record = RecordFile(path, AnnotationRecord).read()
        except SkyloupeError:
            return tr("a damaged file")
        if record is None:
            return tr("nothing")
        count = len(record.instances)
        text = tr_n("{count} instance, {status}", "{count} instances, {status}", count)
        return text.format(status=record.status.describe(), count=count)

    def _merge_attributes(self, other: Path, chosen: Path) -> None:
        with suppress(SkyloupeError):  # a damaged file is only set aside
            extra, preferred = (read_attributes(RecordFile(x, ItemRecord)) for x in (other, chosen))
            (file := self.store.item_file(self.copy.item)).read()
            file.write(attribute_record({**extra, **preferred}))


def second_versions(store: Store, item: str | None = None) -> list[SecondVersion]:
    """The conflicted copies for one image, or for all. Identical copies are left out."""
    copies = store.linker.links.copies_by_item
    files = copies.get(item, []) if item else [x for each in copies.values() for x in each]
    files = [*files, *_merged_passes(store, item)]
    versions = (SecondVersion(store, x) for x in files if not x.folder.startswith(f"{AUDITS}/"))
    return [each for each in versions if each.path.exists() and not _is_identical(each)]


def _merged_passes(store: Store, item: str | None) -> Iterator[StoredFile]:
    """The passes that are not in use, where annotators who were merged both did an image."""
    merged = (x.new for x in store.aliases.renames if x.merges and x.kind == "annotator")
    for folders in {tuple(store.folders_of(name)) for name in merged}:
        listed = (x for folder in folders for x in store.linker.items_in(folder))
        for name in [item] if item else [x for x, count in Counter(listed).items() if count > 1]:
            found = folders_with(store.linker, folders, name)
            for other in found[1:]:
                yield StoredFile(found[0], name, StoredFile.record(other, name).path, True)


def _is_identical(version: SecondVersion) -> bool:
    with suppress(SkyloupeError):
        return read_bytes(version.path, MAX_BYTES) == read_bytes(version.original, MAX_BYTES)
    return False
