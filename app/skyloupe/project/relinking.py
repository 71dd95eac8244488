"""Finds, by their hashes, the images that stored work belongs to now. It writes nothing there."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path, PurePosixPath

import msgspec

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.progress import OnProgress, with_progress
from skyloupe.media.picture import Fingerprint
from skyloupe.project.image_hashes import FileState, ImageHashes, pixel_key
from skyloupe.project.links import Links, marked
from skyloupe.project.record_file import RecordFile
from skyloupe.project.records import Record
from skyloupe.project.stored_files import AUDITS, ITEMS, StoredFile

_DECODED_FOR_EACH = 4  # lost image, in the search for one that was also saved again
_UNKNOWN = Fingerprint(0, 0, "")


class _Pass(msgspec.Struct):
    image: Fingerprint


class _Header(Record, kw_only=True):
    """What an annotation, an audit's frozen passes or a file of attributes says of its image."""

    image: Fingerprint | None = None
    passes: list[_Pass | None] = msgspec.field(default_factory=list)
    sha256: str = ""


class LinkSearch:
    """A file belongs to the image that it was made for. Failing that, it goes with its namesakes.

    One that is still left stays, unless other work shows that its name has gone to another image.
    """

    def __init__(
        self,
        store: Path,
        files: Sequence[StoredFile],
        images: Mapping[str, FileState],
        hashes: ImageHashes,
        on_progress: OnProgress | None = None,
    ) -> None:
        self._store, self._files, self._images = store, files, images
        self._hashes, self._on_progress = hashes, on_progress
        self._made_for: dict[StoredFile, Fingerprint] = {}
        self._file_hashes: dict[str, str] = {}
        self._homes: dict[StoredFile, str] = {}  # the image that each file was made for

    def run(self) -> Links:
        for file in with_progress(self._files, self._on_progress):
            if (image := self._read_fingerprint(file)).sha256:
                self._made_for[file] = image
        self._find_in_place()
        if strays := self._strays():
            self._find_by_bytes(strays)
        if strays := [x for x in self._strays() if self._made_for[x].pixels_sha256]:
            self._find_by_pixels(strays)
        renamed, names = self._name_files()
        moves = self._moves(names)
        unfound = (x for x in self._made_for if x not in self._homes and _is_annotation(x))
        lost = {names[x]: y.sha256 for x, y in reversed(self._made_for.items())}
        targets = {target.item for target in moves.values()}
        return Links(
            self._images,
            [file for file in self._files if file.is_copy and file not in moves],
            changed=frozenset(names[file] for file in unfound if names[file] in self._images),
            moves=moves,
            renamed=renamed,
            hashes={name: self._hash_of(name) or lost.get(name, "") for name in targets},
        )

    def _find_in_place(self) -> None:
        pixels = {y.sha256: pixel_key(y) for y in self._made_for.values() if y.pixels_sha256}
        for file, image in with_progress(self._made_for.items(), self._on_progress):
            sha256 = self._hash_of(file.item)
            if sha256 == image.sha256:
                self._homes[file] = file.item
            elif sha256 and image.pixels_sha256:  # it may only have been saved again
                now = pixels.get(sha256) or self._hashes.of_pixels(file.item, sha256)
                if now == pixel_key(image):
                    self._homes[file] = file.item

    def _strays(self) -> list[StoredFile]:
        """Attributes have no hash of the pixels, so they rely on any annotation that is found."""
        found = {file.item for file in self._homes}
        unfound = (file for file in self._made_for if file not in self._homes)
        return [file for file in unfound if not (file.folder == ITEMS and file.item in found)]

    def _find_by_bytes(self, strays: list[StoredFile]) -> None:
        wanted = {file: self._made_for[file].sha256 for file in strays}
        sizes = set(map(self._hashes.size_of, wanted.values()))
        pool = [x for x, state in self._images.items() if None in sizes or state.size in sizes]
        self._assign(wanted, pool, self._hash_of)

    def _find_by_pixels(self, strays: list[StoredFile]) -> None:
        """For images that were renamed and also saved again, as by a change of format."""
        wanted = {file: pixel_key(self._made_for[file]) for file in strays}
        taken = set(self._homes.values())
        pool = [name for name in self._images if name not in taken]
        if len(pool) > _DECODED_FOR_EACH * len(set(wanted.values())):
            stems = {PurePosixPath(file.item).stem for file in strays}
            pool = [name for name in pool if PurePosixPath(name).stem in stems]
        self._assign(wanted, pool, lambda name: self._hashes.of_pixels(name, self._hash_of(name)))

    def _assign(
        self, wanted: Mapping[StoredFile, str], pool: list[str], hash_of: Callable[[str], str]
    ) -> None:
        """Of identical images, a file takes one that has no work yet, and the likest name."""
        images = grouped((hash_of(name), name) for name in with_progress(pool, self._on_progress))
        groups = grouped(((file.item, digest), file) for file, digest in wanted.items())
        taken = {name for file, name in self._homes.items() if file.folder != ITEMS}
        for (old, digest), files in groups.items():
            ranks = {x: (x not in taken, _likeness(x, old)) for x in images.get(digest, ())}
            if ranks:
                taken.add(name := max(ranks, key=ranks.__getitem__))
                self._homes |= dict.fromkeys(files, name)

    def _name_files(self) -> tuple[dict[str, str], dict[StoredFile, str]]:
        """The new names of the images that have one, and the image of every file."""
        arrivals = {name for file, name in self._homes.items() if name != file.item}
        groups = grouped((file.item, file) for file in self._files)
        renamed, names = {}, {}
        for old, files in groups.items():
            found = [x for x in files if x in self._homes]
            homes = [self._homes[x] for x in [x for x in found if x.folder != ITEMS] or found]
            spare = self._spare_name(old, groups) if old in arrivals else old
            new = old if old in homes else next(iter(homes), spare)
            if new != old:
                renamed[old] = new
            for file in files:
                home = self._homes.get(file)
                if file.folder == ITEMS:
                    names[file] = old if home == old else new
                else:
                    names[file] = home or (spare if new == old and file in self._made_for else new)
        return renamed, names

    def _spare_name(self, item: str, stored: Mapping[str, object]) -> str:
        names = (marked(item, f"replaced {n}" if n > 1 else "replaced") for n in count(1))
        return next(name for name in names if name not in self._images and name not in stored)

    def _moves(self, names: Mapping[StoredFile, str]) -> dict[StoredFile, StoredFile]:
        """Where two files would get one path, the one that arrives becomes a second version."""
        taken = {file.path for file, name in names.items() if name == file.item or file.is_copy}
        moves = {}
        for file, name in names.items():
            if name != file.item:
                usual = StoredFile.record(file.folder, name)
                choices = chain(() if file.is_copy else [usual], usual.second_versions())
                moves[file] = next(each for each in choices if each.path not in taken)
                taken.add(moves[file].path)
        return moves

    def _read_fingerprint(self, file: StoredFile) -> Fingerprint:
        with suppress(SkyloupeError):  # reported where the image is listed
            if header := RecordFile(self._store / file.path, _Header).read():
                images = [header.image, *(each.image for each in header.passes if each)]
                return next(filter(None, images), Fingerprint(0, 0, header.sha256))
        return _UNKNOWN

    def _hash_of(self, name: str) -> str:
        if name not in self._file_hashes:
            state = self._images.get(name)
            self._file_hashes[name] = self._hashes.of_file(name, state) if state else ""
        return self._file_hashes[name]


def _is_annotation(file: StoredFile) -> bool:
    return not (file.is_copy or file.folder == ITEMS or file.folder.startswith(f"{AUDITS}/"))


def _likeness(first: str, second: str) -> int:
    """How many parts of their paths they share, from the file's name up."""
    pairs = zip(reversed(first.split("/")), reversed(second.split("/")), strict=False)
    return sum(ours == theirs for ours, theirs in pairs)
