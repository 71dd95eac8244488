"""Merging a package of work into its project, or into an annotator's copy.

Both directions go by the versions of each image's work, so packages may come twice or out of order.
"""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import remove
from skyloupe.core.progress import OnProgress, with_progress
from skyloupe.core.translation import tr, tr_n
from skyloupe.core.versions import Arrival, Versions
from skyloupe.core.wording import Remarks, first_and_more
from skyloupe.features.team.exchanged import ImageWork, has_same_work, open_notes, with_send_back
from skyloupe.media.folders import fold
from skyloupe.media.picture import sha256_of
from skyloupe.project.aliases import ALIASES, RenameRecord, read_renames
from skyloupe.project.assignments import Assignments
from skyloupe.project.attributes import attribute_record, read_attributes
from skyloupe.project.exchanges import ExchangedImage, ExchangeRecord, copy_file, exchange_file
from skyloupe.project.flights import Flights
from skyloupe.project.guideline import Guideline
from skyloupe.project.links import has_hash, portable_names
from skyloupe.project.packages import (
    PROJECT,
    Package,
    PackageImport,
    annotation_name,
    attributes_name,
)
from skyloupe.project.record_file import RecordFile
from skyloupe.project.records import AnnotationRecord, ItemRecord, ProjectRecord
from skyloupe.project.signatures import signature_of
from skyloupe.project.store import VERIFIED, SaveError, Store
from skyloupe.project.stored_files import StoredFile


@dataclass
class WorkImport(PackageImport):
    media: Path
    annotator: str
    is_copy: bool
    added: list[str] = field(default_factory=list)  # pictures
    sent_back: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    conflicting: list[str] = field(default_factory=list)

    @property
    def outcomes(self) -> dict[str, list[str]]:
        lists = self.added, self.imported, self.sent_back, self.unchanged, self.conflicting
        names = "added", "imported", "sent_back", "unchanged", "conflicting"
        return {**dict(zip(names, lists, strict=True)), "failed": list(self.failed)}

    def add(self, part: "WorkImport") -> None:
        """Counts another part of the same package."""
        for name, items in part.outcomes.items():
            self.outcomes[name].extend(items)
        self.failed |= part.failed
        self.warnings += part.warnings

    def as_json(self) -> dict[str, Any]:
        about = {
            "project": str(self.media),
            "annotator": self.annotator,
            "message": self.describe(),
            "notices": [*self.failed.values(), *self.warnings],
        }
        items = [
            {"image": item, "outcome": outcome, "problem": self.failed.get(item)}
            for outcome, items in self.outcomes.items()
            for item in items
        ]
        return {"summary": about | {x: len(y) for x, y in self.outcomes.items()}, "items": items}

    def describe(self) -> str:
        counts = {name: len(items) for name, items in self.outcomes.items()}
        if not any(number for name, number in counts.items() if name != "unchanged"):
            return tr("The package has no work that is not here already.")
        if self.is_copy:
            text = tr(
                "Unpacked in {folder}. New images: {added:,}. Sent back: {sent_back:,}. "
                "Updated: {imported:,}."
            )
        else:
            text = tr_n(
                "Imported the work of {name} on {imported:,} image.",
                "Imported the work of {name} on {imported:,} images.",
                counts["imported"],
            )
        return text.format(folder=self.media, name=self.annotator, **counts)


class Merge:
    """Merges one package into one store. If it is stopped, a second run completes it."""

    def __init__(self, package: Package, store: Store, *, is_copy: bool) -> None:
        self._package, self._store, self._is_copy = package, store, is_copy
        self._theirs = theirs = package.manifest(ExchangeRecord)
        self._file = copy_file(store.folder) if is_copy else exchange_file(store, theirs.annotator)
        self._ours = self._file.read() or replace(
            theirs, images={}, is_returned=False, elsewhere=[]
        )
        self._is_latest = theirs.number >= self._ours.number
        self._annotator, self._items = self._ours.annotator, self._ours.follow_renamings(store)
        self._keys = {fold(each.name): key for key, each in self._ours.images.items()}
        self._remarks = Remarks()
        self._result = WorkImport(store.media, self._annotator, is_copy)

    def run(self, on_progress: OnProgress | None, *, may_upgrade: bool) -> WorkImport:
        """Raises `UpgradeNeededError`, before any change, if the work needs a later format."""
        store, package, images = self._store, self._package, self._theirs.images
        project = package.record(PROJECT, ProjectRecord)
        if self._is_copy:
            package.check_room(
                [x.name for x in images.values() if package.has(x.name)], store.media
            )
        elif not any(self._find(*each) for each in images.items()):
            text = tr("{path}: none of its images is in {folder}")
            raise SkyloupeError(text.format(path=package.path, folder=store.media))
        if project.version > store.version:
            store.upgrade(agreed=may_upgrade)
        self._merge_settings(project)
        if self._theirs.is_returned:  # it lists every picture that the copy has
            for entry in self._ours.images.values():
                entry.is_received = False
        try:
            for key, theirs in with_progress(images.items(), on_progress):
                self._merge_or_report(key, theirs)
        finally:
            self._save()
        self._result.warnings += self._remarks.lines()
        return self._result

    def _merge_settings(self, project: ProjectRecord) -> None:
        """Both sides have one alias table, so a stored name means the same on both."""
        store, known = self._store, read_renames(self._store.folder)
        with store.writing():
            for name, rename in self._package.renames().items():
                if name not in known and (self._is_copy or _adds_class(store, rename)):
                    RecordFile(store.folder / ALIASES / name, RenameRecord).write(rename)
            store.refresh()
        self._annotator = self._result.annotator = store.aliases.annotator(self._annotator)
        for name in map(store.aliases.class_name, project.classes):
            if name not in store.classes:
                store.declare(class_name=name)
        for name in (x for x in project.attributes if x not in store.attributes):
            store.declare(attribute=name)
        if self._is_copy and self._is_latest:
            guideline, text = Guideline(store), self._package.guideline()
            if text != guideline.read():
                guideline.write(text)

    def _merge_or_report(self, key: str, theirs: ExchangedImage) -> None:
        try:
            work = self._read_packed(theirs)
            is_new = self._is_copy and self._unpack_picture(key, theirs)
            if own_key := self._find(key, theirs):
                entry = self._ours.images[own_key]
                with self._store.writing():
                    self._ours.images[own_key] = self._merge(replace(entry), theirs, work, is_new)
            elif self._is_copy:
                remark = tr("The picture is not here. Ask your lead for a package with all images")
                self._remarks.add(theirs.name, remark)
            elif work.record:
                text = tr("{item}: not among the images in {folder}")
                raise SkyloupeError(text.format(item=theirs.name, folder=self._store.media))
        except SaveError:
            raise
        except SkyloupeError as problem:
            self._result.failed[theirs.name] = str(problem)

    def _read_packed(self, theirs: ExchangedImage) -> ImageWork:
        package, aliases = self._package, self._store.aliases

        def record_of(annotator: str) -> AnnotationRecord | None:
            folders = [annotator] if annotator == VERIFIED else aliases.ids_of(annotator)
            names = (annotation_name(each, theirs.name) for each in (annotator, *folders))
            name = next(filter(package.has, names), None)
            return package.record(name, AnnotationRecord) if name else None

        name = attributes_name(theirs.name)
        attributes = package.record(name, ItemRecord).attributes if package.has(name) else {}
        work = ImageWork(record_of(self._theirs.annotator), attributes, record_of(VERIFIED))
        work.update_versions(theirs)  # a folder that was zipped by hand has later edits
        return work

    def _find(self, key: str, theirs: ExchangedImage) -> str | None:
        """Our id of the image. A project that has lost its record knows it by name and hash."""
        if key in self._items:
            return key
        if self._is_copy or not has_hash(self._store.media / theirs.name, theirs.sha256):
            return None
        return self._keys.get(fold(theirs.name)) or self._enter(key, theirs.name, theirs.sha256)

    def _enter(self, key: str, item: str, sha256: str) -> str:
        facts = {"name": item, "signature": signature_of(self._store.media / item)}
        old = self._ours.images.get(key) or ExchangedImage(name=item, signature="", sha256="")
        self._ours.images[key] = replace(old, sha256=sha256, **facts)
        self._items[key], self._keys[fold(item)] = item, key
        return key

    def _unpack_picture(self, key: str, theirs: ExchangedImage) -> bool:
        """Adds a picture that the copy lacks, or that has changed in the project."""
        media, item = self._store.media, self._items.get(key)
        is_outdated = item and self._is_latest and self._ours.images[key].sha256 != theirs.sha256
        if not self._package.has(theirs.name) or (item and not is_outdated):
            return False
        item = item or next(
            name
            for name in portable_names(theirs.name)
            if self._keys.get(fold(name), key) == key
            and (not (media / name).exists() or has_hash(media / name, theirs.packed_sha256))
        )
        self._package.copy(theirs.name, media / item)
        self._enter(key, item, theirs.sha256)
        self._ours.images[key].packed_sha256 = sha256_of(media / item)
        self._result.added.append(item)
        return True

    def _merge(
        self, entry: ExchangedImage, theirs: ExchangedImage, work: ImageWork, is_new: bool
    ) -> ExchangedImage:
        item, result = entry.name, self._result
        file = self._store.annotation_file(self._annotator, item, as_stored=True)
        old = file.read()
        ImageWork(old, read_attributes(self._store.item_file(item))).update_versions(entry)
        arrival, new = self._compare(entry, theirs, old, work.record), old
        packed = work.record and self._for_our_picture(work.record, entry, theirs)
        if packed and arrival is Arrival.NEWER:
            new = packed
        elif packed and arrival is Arrival.CONFLICTING:
            self._keep_as_second_version(item, packed)
        if self._is_copy:
            had_notes, waiting = bool(entry.send_backs), self._take_notes(entry, theirs, work)
        else:
            entry.is_received = theirs.is_received and theirs.sha256 == entry.sha256
            waiting = set(open_notes(self._store, self._annotator, item)[0])
            had_notes = bool(waiting)
            if new and packed and has_same_work(new, packed):
                waiting -= set(theirs.answered)
        if new and (had_notes or waiting or new is not old):
            new = with_send_back(new, bool(waiting))
        is_changed = self._write(file, old, new) | self._merge_attributes(entry, theirs, work)
        if arrival is Arrival.CONFLICTING:
            result.conflicting.append(item)
        elif self._is_copy and waiting and (is_changed or not had_notes):
            result.sent_back.append(item)
        elif not is_new:
            (result.imported if is_changed else result.unchanged).append(item)
        return entry

    def _compare(
        self,
        entry: ExchangedImage,
        theirs: ExchangedImage,
        old: AnnotationRecord | None,
        packed: AnnotationRecord | None,
    ) -> Arrival:
        """A record in which nothing is marked gives way to the other side's, and never clashes."""
        before = entry.work
        arrival, entry.work = before.receive(theirs.work, decides=self._is_copy)
        if arrival is Arrival.CONFLICTING and old and packed:
            if not (packed.has_marks or packed.note):
                arrival, entry.work = Arrival.KNOWN, before.after(theirs.work)
            elif not (old.has_marks or old.note):
                arrival, entry.work = Arrival.NEWER, theirs.work.after(before)
        return arrival

    def _for_our_picture(
        self, record: AnnotationRecord, entry: ExchangedImage, theirs: ExchangedImage
    ) -> AnnotationRecord:
        """The two files have the same pixels and other hashes. This spares decoding to see that."""
        if self._is_copy:
            hashes = {entry.sha256: entry.packed_sha256}
        else:
            hashes = {theirs.packed_sha256: theirs.sha256}
        sha256 = record.image.sha256 and hashes.get(record.image.sha256, record.image.sha256)
        image = dataclasses.replace(record.image, sha256=sha256)
        return replace(record, annotator=self._annotator, image=image)

    def _keep_as_second_version(self, item: str, record: AnnotationRecord) -> None:
        names = StoredFile.record(
            self._store.folders_of(self._annotator)[0], item
        ).second_versions()
        path = next(x for each in names if not (x := self._store.folder / each.path).exists())
        RecordFile(path, AnnotationRecord).write(record)
        remark = tr(
            "Changed both here and in the package. Both versions are kept: open the image as "
            "{name} to choose one"
        )
        self._remarks.add(item, remark.format(name=self._annotator))

    def _take_notes(
        self, entry: ExchangedImage, theirs: ExchangedImage, work: ImageWork
    ) -> set[str]:
        """Takes the latest package's send-backs. Returns those that are not answered yet."""
        if self._is_latest and entry.send_backs != theirs.send_backs:
            file = self._store.annotation_file(VERIFIED, entry.name)
            if (old := file.read()) and old.instances:  # somebody has verified in the copy
                file.set_aside()
            if work.notes:
                notes = self._for_our_picture(work.notes, entry, theirs)
                file.write(replace(notes, annotator=VERIFIED))
            else:
                remove(file.path)
            entry.send_backs = theirs.send_backs
        return set(entry.send_backs) - set(entry.answered)

    def _write(
        self,
        file: RecordFile[AnnotationRecord],
        old: AnnotationRecord | None,
        new: AnnotationRecord | None,
    ) -> bool:
        is_same = bool(old and new and has_same_work(old, new))
        if new is None or (old and is_same and old.status is new.status):
            return False
        if old and old.has_marks and not is_same and file.path.exists():
            file.copy_aside()
        file.write(new)
        return True

    def _merge_attributes(
        self, entry: ExchangedImage, theirs: ExchangedImage, work: ImageWork
    ) -> bool:
        file = self._store.item_file(entry.name)
        values = dict(old := read_attributes(file))
        for key, versions in theirs.attributes.items():
            ours, value = entry.attributes.get(key, Versions()), work.attributes.get(key, "")
            arrival, entry.attributes[key] = ours.receive(versions, decides=not self._is_copy)
            if arrival is Arrival.NEWER:
                values[key] = value
            elif arrival is Arrival.CONFLICTING:
                remark = tr("The package has “{value}” for {name}, and the value here stays")
                self._remarks.add(entry.name, remark.format(name=key, value=value))
        values = {key: value for key, value in values.items() if value}
        if values != old:
            file.write(attribute_record(values))
        return values != old

    def _save(self) -> None:
        ours, theirs, store = self._ours, self._theirs, self._store
        if self._is_copy and self._is_latest:
            awaited = ours.other_parts if theirs.number == ours.number else theirs.other_parts
            ours.other_parts = sorted(set(awaited).intersection(theirs.other_parts))
            assigned = {*theirs.images, *theirs.elsewhere}
            if gone := [
                y.name for x, y in ours.images.items() if y.is_assigned and x not in assigned
            ]:
                text = tr("No longer in your queue: {images}.")
                self._result.warnings.append(text.format(images=first_and_more(gone)))
            for key, entry in ours.images.items():
                entry.is_assigned = key in assigned
        ours.number = max(ours.number, theirs.number)
        with store.writing():
            self._file.write(ours)
        store.linker.relink(quick=True)
        if self._is_copy:
            assignments = Assignments(store, Flights())
            people = {
                item: (self._annotator,) * ours.images[key].is_assigned
                for key, item in self._items.items()
            }
            if changed := {x: y for x, y in people.items() if assignments.named.get(x) != y}:
                assignments.change(changed, None)


def _adds_class(store: Store, rename: RenameRecord) -> bool:
    """Whether it only names a class that is new here. A copy cannot rename the project's own."""
    is_known = rename.old in store.classes or store.aliases.class_name(rename.old) != rename.old
    return rename.adds and rename.kind == "class" and not is_known
