"""Listing a folder: its pictures, their masks and labels, and whatever is left out."""

import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import basename, dirname, splitext

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.grouping import grouped
from skyloupe.core.places import with_place
from skyloupe.core.translation import join_text, tr
from skyloupe.core.wording import first_and_more, joined, joined_by_and
from skyloupe.formats.layouts.known import KnownLayout, known_layout
from skyloupe.formats.layouts.recognition import Recognition, recognise
from skyloupe.formats.layouts.vocabulary import (
    LABEL_SUFFIXES,
    MASK_FOLDERS,
    Role,
    is_clutter,
    is_image_folder,
)
from skyloupe.media.decoding import SUFFIXES
from skyloupe.media.folders import STORE_FOLDER, fold, natural_order

# Kinds of image that users may expect to see. Those that can be decoded are in `SUFFIXES`.
_OTHER_IMAGES = (
    ".3fr .arw .avif .cr2 .cr3 .crw .dng .exr .gif .gpr .heic .heif .hif .iiq .jfif .jp2 .jxl .nef "
    ".nrw .orf .pbm .pef .pgm .ppm .psd .raf .raw .rw2 .srw .tga .x3f"
)
_UNREAD_SUFFIXES = frozenset(_OTHER_IMAGES.split()) - SUFFIXES
_OTHER_SUFFIXES = {".csv", ".tsv", ".xlsx", ".jsonl", ".geojson", ".mat", ".npy", ".npz", ".zip"}
_LISTED = 3


@dataclass(frozen=True, slots=True)
class Scan:
    """The files found in a folder, as relative paths with forward slashes, in natural order."""

    root: Path
    images: list[str]
    masks: list[str]
    maps: list[str]  # a model's, which lie beside the pictures
    labels: list[str]  # files that may be another tool's
    unread: list[str]  # images of a kind that cannot be decoded
    others: list[str]  # tables, arrays and archives, which may hold annotations
    recognition: Recognition
    known: KnownLayout | None
    inner_projects: list[str]
    unreadable_folders: list[str]

    def notices(self, *, of_unused: bool = True) -> list[str]:
        """What was left out that the user may miss. `of_unused` includes masks that were."""
        notices = [tr("Skipped {cause}.").format(cause=cause) for cause in self.unreadable_folders]
        for suffix, names in grouped((_suffix(x), x) for x in self.unread).items():
            text = tr("{files}: left out, since {kind} files cannot be read. Convert them to TIFF.")
            notices.append(text.format(files=first_and_more(names), kind=suffix[1:].upper()))
        found = self.recognition
        unused = found.passed_over + ([] if self.masks else found.places(Role.PREDICTION))
        if unused and of_unused:
            text = tr("{places}: masks that are not taken for the truth. To use them, name them.")
            notices.append(text.format(places=some_of(unused)))
        if photos := _photos_named_as_truth(self.images):
            text = tr("{places}: its images look like photos, so they are not read as masks.")
            notices.append(text.format(places=some_of(photos)))
        return notices

    def check_one_truth(self) -> None:
        """Raises if two sets of masks have an equal claim to be the truth."""
        if rivals := self.recognition.rivals:
            first = self.root / rivals[0]
            text = tr(
                "{folder}: {places} hold different masks of the same pictures. Name the folder "
                "that is meant, as in {example}, and its pictures with --images if they are asked "
                "for. In the window, choose it as the reference masks."
            )
            if not first.is_dir():
                text = tr(
                    "{folder}: {places} are different masks of the same pictures. Move the ones "
                    "that are meant to a folder of their own. Name that, and add --images."
                )
            places = joined_by_and(rivals)
            raise SkyloupeError(text.format(folder=self.root, places=places, example=first))

    def describe(self, truth: str | None = None) -> str:
        """The layout in a few words. `truth` says what is read, if that is not the masks."""
        found, parts = self.recognition, []
        if folders := _picture_folders(self.images):
            parts.append(tr("pictures in {places}").format(places=some_of(folders)))
        if truth:
            parts.append(truth)
        elif self.masks:
            parts.append(tr("masks in {places}").format(places=some_of(found.places(Role.TRUTH))))
        if left_out := found.places(Role.SIDE) + found.places(Role.PREDICTION):
            parts.append(tr("{places} left out").format(places=some_of(left_out)))
        details = join_text(tr("; "), parts)
        if self.known is None:
            return details
        return tr("{details} (as in {name})").format(details=details, name=tr(self.known.title))

    def photos_error(self, notices: Iterable[str] = ()) -> SkyloupeError:
        """The error for a folder that was given as masks, and has only pictures."""
        text = tr("{folder}: its images, such as {example}, are photos and not masks.")
        first = text.format(folder=self.root, example=self.images[0])
        return SkyloupeError(join_text("\n", [first, *self.notices(), *notices]))

    def no_images_error(self) -> SkyloupeError:
        if self.masks:
            text = tr("{folder}: only masks are here. Open the folder that has their pictures.")
        else:
            text = tr("{folder}: no JPEG, PNG, TIFF, WebP, BMP or AVIF images")
        causes = self.unreadable_folders[:1] or [text.format(folder=self.root), *self.notices()]
        return SkyloupeError(join_text("\n", causes))


def scan_folder(
    root: Path, *, only: Collection[str] | None = None, keep: Iterable[str] = ()
) -> Scan:
    """Lists and sorts the files below a folder, or below `only` some of its subfolders.

    The files in `keep` count as pictures, wherever they lie.
    """
    if not root.is_dir():
        raise SkyloupeError(tr("{folder}: there is no such folder").format(folder=root))
    walk = _Walk()
    files = list(walk.files(root, only))
    images, labels, unread, others = (
        sorted((x for x in files if _suffix(x) in suffixes), key=natural_order)
        for suffixes in (SUFFIXES, LABEL_SUFFIXES, _UNREAD_SUFFIXES, _OTHER_SUFFIXES)
    )
    found = recognise(root, images)
    pictures = found.pictures
    if kept := _unlisted(root, keep, pictures):
        pictures = sorted([*pictures, *kept], key=natural_order)
    masks, maps = (sorted(found.files(x), key=natural_order) for x in (Role.TRUTH, Role.PREDICTION))
    inner = sorted(walk.inner_projects, key=natural_order)
    lists = pictures, masks, maps, labels, unread, others
    return Scan(root, *lists, found, known_layout(files), inner, walk.failed)


@dataclass
class _Walk:
    inner_projects: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)

    def files(self, root: Path, only: Collection[str] | None) -> Iterator[str]:
        """Every file's relative path, without clutter and stores."""
        starts = [(root, "")] if only is None else [(root / x, f"{x}/") for x in only]
        pending = [(*start, frozenset[Path]()) for start in starts]
        while pending:
            folder, prefix, parents = pending.pop()
            real = folder.resolve()
            if real in parents:  # a link back to a folder above
                continue
            try:
                with os.scandir(folder) as listing:
                    entries = [entry for entry in listing if not is_clutter(entry.name)]
            except OSError as error:
                self.failed.append(with_place(folder, cause_of(error)))
                continue
            for entry in entries:
                if not _is_folder(entry):
                    yield prefix + entry.name
                elif entry.name.casefold() != STORE_FOLDER:
                    pending.append((Path(entry), f"{prefix}{entry.name}/", parents | {real}))
                elif prefix:
                    self.inner_projects.append(prefix.rstrip("/"))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link to itself
        return False


def _unlisted(root: Path, names: Iterable[str], listed: list[str]) -> set[str]:
    """The files that exist and are not listed. A name in another letter case is the same file."""
    if not (others := set(names).difference(listed)):
        return others
    known = {name.casefold() for name in listed}
    return {x for x in others if x.casefold() not in known and os.path.isfile(root / x)}  # noqa: PTH113


def _photos_named_as_truth(images: list[str]) -> list[str]:
    """The folders such as `GT` that lie beside one such as `Imgs`, and yet hold pictures."""
    folders = set(map(dirname, images))
    parents = {dirname(x) for x in folders if is_image_folder(basename(x))}
    return [x for x in folders if dirname(x) in parents and fold(basename(x)) in MASK_FOLDERS]


def _picture_folders(images: list[str]) -> list[str]:
    folders = list(dict.fromkeys(map(dirname, images)))
    common = os.path.commonpath(folders).replace(os.sep, "/") if folders else ""
    return [common] if common else [] if "" in folders else folders


def some_of(places: list[str]) -> str:
    """The first few names, and how many more there are."""
    places = sorted(places, key=natural_order)
    first, others = joined(places[:_LISTED]), len(places) - _LISTED
    return tr("{name} and {count:,} more").format(name=first, count=others) if others > 0 else first


def _suffix(name: str) -> str:
    return splitext(name)[1].lower()
