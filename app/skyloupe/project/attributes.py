"""One image's attributes, which everybody shares, and which merge by key."""

from collections.abc import Mapping
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.project.record_file import ConflictError, RecordFile, UnusableFileError, unusable
from skyloupe.project.records import FORMAT_VERSION, ItemRecord

Attributes = Mapping[str, str]


class SharedAttributes:
    """Merges our changes with the file's. Hold the store's lock, except for `read`."""

    def __init__(self, file: RecordFile[ItemRecord]) -> None:
        self.file = file
        self.saved: Attributes = {}  # as last seen on disk; our changes are relative to it

    def read(self) -> Attributes:
        try:
            return read_attributes(self.file)
        except SkyloupeError as error:
            self.file.forget()
            raise unusable(error) from error

    def clashes(self, mine: Attributes, theirs: Attributes) -> list[str]:
        """The keys that both have changed, to different values."""
        ours, others = changes(self.saved, mine), changes(self.saved, theirs)
        return [key for key, value in ours.items() if others.get(key, value) != value]

    def merge(self, mine: Attributes) -> Attributes:
        """Saves our changes, except those that clash. Returns the changes made by others."""
        theirs = self.read()
        clashes = self.clashes(mine, theirs)
        ours = {x: y for x, y in changes(self.saved, mine).items() if x not in clashes}
        merged = _applied(theirs, ours)
        if merged != theirs:
            self.file.write(attribute_record(merged))
        others = {x: y for x, y in changes(self.saved, theirs).items() if x not in clashes}
        self.saved = _applied(merged, {key: self.saved.get(key, "") for key in clashes})
        return others

    def check(self, mine: Attributes) -> None:
        theirs = self.read()
        if clashes := self.clashes(mine, theirs):
            message = tr("{path}: someone else has set {name} to “{value}”")
            name, path = clashes[0], self.file.path
            raise ConflictError(message.format(path=path, name=name, value=theirs.get(name, "")))

    def keep_mine(self, mine: Attributes) -> list[Path]:
        """Lets our values win the next `merge`. Returns the backups of the others' values."""
        try:
            theirs = self.read()
        except UnusableFileError:
            self.saved = {}
            return [self.file.set_aside()]
        clashes = self.clashes(mine, theirs)
        kept = [self.file.copy_aside()] if clashes else []
        self.saved = _applied(self.saved, {key: theirs.get(key, "") for key in clashes})
        return kept

    def write_aside(self, mine: Attributes) -> Path:
        return self.file.write_aside(attribute_record(mine))


def changes(before: Attributes, after: Attributes) -> dict[str, str]:
    """The new value of each key that differs. That of a removed one is empty."""
    values = {key: after.get(key, "") for key in (*after, *before)}
    return {key: value for key, value in values.items() if value != before.get(key, "")}


def _applied(attributes: Attributes, values: Attributes) -> dict[str, str]:
    return {key: value for key, value in {**attributes, **values}.items() if value}


def read_attributes(file: RecordFile[ItemRecord]) -> Attributes:
    record = file.read()
    return record.attributes if record else {}


def attribute_record(attributes: Attributes) -> ItemRecord:
    return ItemRecord(version=FORMAT_VERSION, attributes=dict(attributes))
