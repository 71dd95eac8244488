"""The links between stored files and renamed images, and moving the files to match them."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, count
from pathlib import Path, PurePosixPath

import msgspec

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import move
from skyloupe.core.grouping import grouped
from skyloupe.core.windows import portable_path
from skyloupe.media.picture import sha256_of
from skyloupe.project.audit_record import AuditRecord
from skyloupe.project.image_hashes import FileState
from skyloupe.project.record_file import RecordFile
from skyloupe.project.records import ItemRecord
from skyloupe.project.stored_files import AUDITS, ITEMS, StoredFile


@dataclass(frozen=True)
class Links:
    """The result of matching files to images. Files stay in place until `move_files` runs."""

    states: Mapping[str, FileState] = field(default_factory=dict)  # of the images, at the search
    copies: Iterable[StoredFile] = ()  # the second versions that stay where they are
    is_checked: bool = True  # by hash; if False, only the names were compared
    changed: frozenset[str] = frozenset()  # images with work that was made for another picture
    moves: Mapping[StoredFile, StoredFile] = field(default_factory=dict)
    renamed: Mapping[str, str] = field(default_factory=dict)  # the images' new names by their old
    hashes: Mapping[str, str] = field(default_factory=dict)  # of the images that files move to

    @cached_property
    def sources(self) -> dict[str, str]:
        """Where to read a file that has yet to move, by the path that it will have."""
        nowhere = {file.path: f".moved/{file.path}" for file in self.moves}
        return nowhere | {target.path: file.path for file, target in self.moves.items()}

    @cached_property
    def copies_by_item(self) -> dict[str, list[StoredFile]]:
        moving = (file for file in self.moves.values() if file.is_copy)
        return grouped((file.item, file) for file in (*self.copies, *moving))

    def rename_sample(self, audit: AuditRecord, media: Path) -> AuditRecord:
        """The audit with its images' present names, in the same order."""
        known, items, hashes = audit.hashes or {}, [], {}
        for item in audit.items:
            # The audit is saved before the files move, and a crash can come between.
            needs_rename = item in self.renamed and not has_hash(media / item, known.get(item, ""))
            items.append(name := self.renamed[item] if needs_rename else item)
            if sha256 := self.hashes[name] if needs_rename else known.get(item):
                hashes[name] = sha256
        return msgspec.structs.replace(audit, items=items, hashes=hashes or msgspec.UNSET)

    def move_files(self, store: Path, media: Path) -> "Links":
        """Moves the files to their images' new names. After a crash, a new search goes on."""
        for path in store.glob(f"{AUDITS}/*/audit.json"):
            with suppress(SkyloupeError, UnicodeError):  # reported where the audit is used
                audit = (record := RecordFile(path, AuditRecord)).read()
                if audit and (renamed := self.rename_sample(audit, media)) != audit:
                    record.write(renamed)
        for file, target in self.moves.items():
            if file.folder == ITEMS:
                _set_hash(store / file.path, self.hashes[target.item])
        for folder in _folders_of(self.moves.values()):
            (store / folder).mkdir(parents=True, exist_ok=True)
        waiting = {}
        for file, target in self.moves.items():
            # The target is still taken where two images have swapped names.
            names = (tagged_name(file.item, f"moving {number}") for number in count(1))
            temporary_files = (StoredFile.record(file.folder, name) for name in names)
            if (moved := _move(store, file, chain([target], temporary_files))) != target:
                waiting[moved] = target
        for file, target in waiting.items():
            _move(store, file, chain([target], target.second_versions()))
        for folder in _folders_of(self.moves):
            with suppress(OSError):  # it is not empty
                os.removedirs(store / folder)
        copies = [x for each in self.copies_by_item.values() for x in each]
        return replace(self, copies=copies, moves={}, renamed={}, hashes={})


def tagged_name(item: str, tag: str) -> str:
    """A name such as `a (replaced).png`, for work that must not match the image `a.png`."""
    path = PurePosixPath(item)
    return str(path.with_name(f"{path.stem} ({tag}){path.suffix}"))


def portable_names(item: str) -> Iterator[str]:
    """The names that an image from another computer may be given, on any system."""
    name = portable_path(item)
    return chain([name], (tagged_name(name, str(number)) for number in count(2)))


def has_hash(picture: Path, sha256: str) -> bool:
    with suppress(SkyloupeError):
        return bool(sha256) and sha256_of(picture) == sha256
    return False


def _set_hash(path: Path, sha256: str) -> None:
    with suppress(SkyloupeError):  # a damaged file moves as it is
        if (record := (file := RecordFile(path, ItemRecord)).read()) and record.sha256 != sha256:
            file.write(msgspec.structs.replace(record, sha256=sha256))


def _move(store: Path, file: StoredFile, choices: Iterable[StoredFile]) -> StoredFile:
    """Moves a file to the first of the `choices` that is free."""
    target = next(each for each in choices if not (store / each.path).exists())
    move(store / file.path, store / target.path)
    return target


def _folders_of(files: Iterable[StoredFile]) -> set[str]:
    return {file.path.rpartition("/")[0] for file in files}
