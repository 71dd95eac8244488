"""The alias table, which gives renamed and merged classes and annotators their present names.

It is applied on reading, so a renaming rewrites nobody's files. A stored name keeps its meaning
for ever, and so a window that has not heard of a renaming cannot save anything wrong.
"""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, TypeVar

from msgspec.structs import replace

from skyloupe.core.annotation import new_id
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.core.verdict import Verdict
from skyloupe.project.annotators import annotator_id
from skyloupe.project.audit_record import AuditRecord, Name, PassesRecord
from skyloupe.project.record_file import RecordFile
from skyloupe.project.records import NEWEST_VERSION, AnnotationRecord, FrameRecord, Record

ALIASES = "aliases"
MAX_RENAMES = 1000
FILE_NAME = f"{'[0-9]' * 4}-{'[0-9a-f]' * 12}.json"  # and no copy that a sync program has made

Kind = Literal["class", "annotator"]
Work = TypeVar("Work", bound=FrameRecord)


class RenameRecord(Record, kw_only=True, omit_defaults=True):
    kind: Kind
    old: Name
    new: Name
    merges: bool = False  # the new name was in use
    adds: bool = False  # the old name is a random one, for a new class whose name files use

    @classmethod
    def of(cls, kind: Kind, old: str, new: str, *, merges: bool = False) -> "RenameRecord":
        return cls(version=NEWEST_VERSION, kind=kind, old=old, new=new, merges=merges)

    @classmethod
    def adding(cls, class_name: str) -> "RenameRecord":
        return replace(cls.of("class", new_id(), class_name), adds=True)


class Aliases:
    """The outcome of some renamings, in their order. It never changes."""

    def __init__(self, renames: Sequence[RenameRecord] = ()) -> None:
        self.renames = tuple(renames)
        self._classes: dict[str, str] = {}  # the present name of each stored one
        self._people: dict[str, tuple[str, tuple[str, ...]]] = {}  # name and ids, by each id
        for rename in renames:
            if rename.kind == "class":
                self._rename_class(rename.old, rename.new)
            else:
                self._rename_annotator(rename)

    @classmethod
    def read(cls, store: Path) -> "Aliases":
        """A damaged file is an error, since masks would get wrong names without it."""
        return cls(list(read_renames(store).values()))

    def __len__(self) -> int:
        return len(self.renames)

    def add(self, store: Path, rename: RenameRecord) -> None:
        """Writes a file for the renaming, so that two people never write the same one."""
        if len(self) >= MAX_RENAMES:
            text = tr("{store}: a project may have up to {count:,} renamings")
            raise SkyloupeError(text.format(store=store, count=MAX_RENAMES))
        path = store / ALIASES / f"{len(self) + 1:04}-{new_id()}.json"
        RecordFile(path, RenameRecord).write(rename)

    def since(self, count: int) -> "Aliases":
        """For work that has the names as they were after `count` renamings, as a package does."""
        return Aliases(self.renames[count:])

    def class_name(self, stored: str) -> str:
        return self._classes.get(stored, stored)

    def stored_class(self, name: str) -> str:
        """What to write for a class. That is its name, unless files use that for another."""
        if self.class_name(name) == name:
            return name
        return next((key for key, value in self._classes.items() if value == name), name)

    def class_from(self, earlier: "Aliases") -> Callable[[str], str]:
        """What turns the names of an earlier table's classes into the present ones."""
        return lambda name: self.class_name(earlier.stored_class(name))

    def former_classes(self, name: str) -> list[str]:
        """Every name that a class has had, starting with the present one."""
        names = [name]
        for rename in reversed(self.renames):
            if rename.kind == "class" and rename.new in names and rename.old not in names:
                names.append(rename.old)
        return names

    def annotator(self, name: str) -> str:
        """The present name for any name or id that an annotator has had."""
        person = self._people and name.strip() and self._people.get(annotator_id(name))
        return person[0] if person else name

    def ids_of(self, annotator: str) -> tuple[str, ...]:
        """The folders that may hold an annotator's work. New work goes to the first."""
        own = annotator_id(annotator)
        return self._people[own][1] if own in self._people else (own,)

    def present(self, record: AnnotationRecord) -> AnnotationRecord:
        """A stored record with the present names."""
        if not self.renames:
            return record
        record = with_classes(record, self.class_name)
        record = replace(record, annotator=self.annotator(record.annotator))
        if record.verdicts:
            return replace(record, verdicts=[self._verdict(each) for each in record.verdicts])
        return record

    def stored(self, record: AnnotationRecord) -> AnnotationRecord:
        return with_classes(record, self.stored_class) if self._classes else record

    def present_passes(self, record: PassesRecord) -> PassesRecord:
        return replace(record, passes=tuple(x and self.present(x) for x in record.passes))

    def stored_passes(self, record: PassesRecord) -> PassesRecord:
        return replace(record, passes=tuple(x and self.stored(x) for x in record.passes))

    def present_audit(self, audit: AuditRecord) -> AuditRecord:
        annotator, auditor = map(self.annotator, (audit.annotator, audit.auditor))
        return replace(audit, annotator=annotator, auditor=auditor)

    def _verdict(self, verdict: Verdict) -> Verdict:
        seen = verdict.passes
        if seen:  # of two passes by people who were merged, the one in the first folder counts
            keys = sorted(filter(str.strip, seen), key=self._rank, reverse=True)
            seen = {annotator_id(self.annotator(key)): seen[key] for key in keys}
        names = tuple(dict.fromkeys(map(self.annotator, verdict.annotators)))
        verifier = self.annotator(verdict.verifier)
        return dataclasses.replace(verdict, annotators=names, verifier=verifier, passes=seen)

    def _rank(self, name: str) -> int:
        return self.ids_of(name).index(annotator_id(name))

    def _rename_class(self, old: str, new: str) -> None:
        self._classes.setdefault(old, old)
        self._classes = {key: new if name == old else name for key, name in self._classes.items()}

    def _rename_annotator(self, rename: RenameRecord) -> None:
        old, new = self.ids_of(rename.old), self.ids_of(rename.new)
        name = rename.new if old == new else self.annotator(rename.new)
        ids = tuple(dict.fromkeys(new + old if rename.merges else old + new))
        self._people |= dict.fromkeys(ids, (name, ids))


def read_renames(store: Path) -> dict[str, RenameRecord]:
    """The renamings in their order, by the names of their files."""
    paths = sorted((store / ALIASES).glob(FILE_NAME))
    return {x.name: record for x in paths if (record := RecordFile(x, RenameRecord).read())}


def with_classes(record: Work, name_of: Callable[[str], str]) -> Work:
    """The work on a picture, with each class name replaced."""
    groups = {name: getattr(record, name) for name in ("instances", "boxes", "proposals")}
    fields = {
        name: [replace(each, class_name=name_of(each.class_name)) for each in group]
        for name, group in groups.items()
        if group
    }
    if record.waiting:
        fields["waiting"] = [
            dataclasses.replace(x, class_name=name_of(x.class_name)) for x in record.waiting
        ]
    return replace(record, **fields)
