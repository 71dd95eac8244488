"""Finds the images that stored work belongs to now, by their hashes. It moves no file."""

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
from skyloupe.project.links import Links, tagged_name
from skyloupe.project.record_file import RecordFile
from skyloupe.project.records import Record
from skyloupe.project.stored_files import AUDITS, ITEMS, StoredFile

_DECODED_FOR_EACH = 4  # at most this many candidates are decoded for each missing image
_UNKNOWN = Fingerprint(0, 0, "")


class _Pass(msgspec.Struct):
    image: Fingerprint


class _Header(Record, kw_only=True):
    """What an annotation, an audit's frozen passes or a file of attributes says of its image."""

    image: Fingerprint | None = None
    passes: list[_Pass | None] = msgspec.field(default_factory=list)
    sha256: str = ""


class LinkSearch:
    """Matches each stored file to the image that it was made for.

    A file with no match follows the other files of the same image name. If they do not move, it
    stays, unless other work shows that the name now belongs to another image.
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
        self._fingerprints: dict[StoredFile, Fingerprint] = {}
        self._file_hashes: dict[str, str] = {}
        self._matches: dict[StoredFile, str] = {}  # the image that each file was made for

    def run(self) -> Links:
        for file in with_progress(self._files, self._on_progress):
            if (image := self._read_fingerprint(file)).sha256:
                self._fingerprints[file] = image
        self._find_in_place()
        if unmatched := self._unmatched():
            self._find_by_bytes(unmatched)
        if unmatched := [x for x in self._unmatched() if self._fingerprints[x].pixels_sha256]:
            self._find_by_pixels(unmatched)
        renamed, names = self._name_files()
        moves = self._moves(names)
        unfound = (x for x in self._fingerprints if x not in self._matches and _is_annotation(x))
        lost = {names[x]: y.sha256 for x, y in reversed(self._fingerprints.items())}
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
        pixels = {y.sha256: pixel_key(y) for y in self._fingerprints.values() if y.pixels_sha256}
        for file, image in with_progress(self._fingerprints.items(), self._on_progress):
            sha256 = self._hash_of(file.item)
            if sha256 == image.sha256:
                self._matches[file] = file.item
            elif sha256 and image.pixels_sha256:  # it may only have been saved again
                now = pixels.get(sha256) or self._hashes.of_pixels(file.item, sha256)
                if now == pixel_key(image):
                    self._matches[file] = file.item

    def _unmatched(self) -> list[StoredFile]:
        """The files with no image yet. Attributes are left out if an annotation has matched."""
        found = {file.item for file in self._matches}
        unfound = (file for file in self._fingerprints if file not in self._matches)
        return [file for file in unfound if not (file.folder == ITEMS and file.item in found)]

    def _find_by_bytes(self, unmatched: list[StoredFile]) -> None:
        wanted = {file: self._fingerprints[file].sha256 for file in unmatched}
        sizes = set(map(self._hashes.size_of, wanted.values()))
        candidates = [
            x for x, state in self._images.items() if None in sizes or state.size in sizes
        ]
        self._assign(wanted, candidates, self._hash_of)

    def _find_by_pixels(self, unmatched: list[StoredFile]) -> None:
        """Matches images that were renamed and also saved again, as in another format."""
        wanted = {file: pixel_key(self._fingerprints[file]) for file in unmatched}
        taken = set(self._matches.values())
        candidates = [name for name in self._images if name not in taken]
        if len(candidates) > _DECODED_FOR_EACH * len(set(wanted.values())):
            stems = {PurePosixPath(file.item).stem for file in unmatched}
            candidates = [name for name in candidates if PurePosixPath(name).stem in stems]
        self._assign(
            wanted, candidates, lambda name: self._hashes.of_pixels(name, self._hash_of(name))
        )

    def _assign(
        self, wanted: Mapping[StoredFile, str], candidates: list[str], hash_of: Callable[[str], str]
    ) -> None:
        """Matches files by hash. Of identical images, it prefers a free one of a like name."""
        images = grouped(
            (hash_of(name), name) for name in with_progress(candidates, self._on_progress)
        )
        groups = grouped(((file.item, digest), file) for file, digest in wanted.items())
        taken = {name for file, name in self._matches.items() if file.folder != ITEMS}
        for (old, digest), files in groups.items():
            ranks = {x: (x not in taken, _shared_parts(x, old)) for x in images.get(digest, ())}
            if ranks:
                taken.add(name := max(ranks, key=ranks.__getitem__))
                self._matches |= dict.fromkeys(files, name)

    def _name_files(self) -> tuple[dict[str, str], dict[StoredFile, str]]:
        """The new names of the images that have one, and the image of every file."""
        reassigned = {name for file, name in self._matches.items() if name != file.item}
        groups = grouped((file.item, file) for file in self._files)
        renamed, names = {}, {}
        for old, files in groups.items():
            found = [x for x in files if x in self._matches]
            matches = [self._matches[x] for x in [x for x in found if x.folder != ITEMS] or found]
            spare = self._spare_name(old, groups) if old in reassigned else old
            new = old if old in matches else next(iter(matches), spare)
            if new != old:
                renamed[old] = new
            for file in files:
                match = self._matches.get(file)
                if file.folder == ITEMS:
                    names[file] = old if match == old else new
                else:
                    names[file] = match or (
                        spare if new == old and file in self._fingerprints else new
                    )
        return renamed, names

    def _spare_name(self, item: str, stored: Mapping[str, object]) -> str:
        names = (tagged_name(item, f"replaced {n}" if n > 1 else "replaced") for n in count(1))
        return next(name for name in names if name not in self._images and name not in stored)

    def _moves(self, names: Mapping[StoredFile, str]) -> dict[StoredFile, StoredFile]:
        """The new path of each file that moves. If that is taken, it becomes a second version."""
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


def _shared_parts(first: str, second: str) -> int:
    """How many parts of their paths they share, from the file's name up."""
    pairs = zip(reversed(first.split("/")), reversed(second.split("/")), strict=False)
    return sum(ours == theirs for ours, theirs in pairs)
