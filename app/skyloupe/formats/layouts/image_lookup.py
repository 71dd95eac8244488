"""Finding the image that belongs to each entry in another tool's files."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path, PurePosixPath, PureWindowsPath
from urllib.parse import unquote

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.translation import join_text, tr
from skyloupe.formats.annotations.labels import Entry
from skyloupe.formats.layouts.known import explain_name
from skyloupe.formats.layouts.neighbours import pictures_near
from skyloupe.formats.layouts.pairing import pair
from skyloupe.formats.layouts.scan import Scan, scan_folder
from skyloupe.formats.layouts.split_lists import split_in
from skyloupe.formats.layouts.vocabulary import PICTURE_FOLDERS, Role, other_words, role_of
from skyloupe.media.decoding import SUFFIXES
from skyloupe.media.folders import fold

_LOCAL_FILE = "/?d="  # before the path, in Label Studio's address of a file on its own disk


@dataclass(eq=False)
class LocatedImage:
    entry: Entry
    name: PurePosixPath  # where its image would be below the dataset's folder
    pictures: list[Path] = field(default_factory=list)  # more than one is a clash


def find_pictures(
    entries: Sequence[Entry], scan: Scan, images: Path | None, *, only_masks: bool
) -> tuple[list[LocatedImage], list[Path]]:
    """Finds the entries' pictures in `images`, or else in the scanned folder or near it.

    Also returns the pictures there that have no entry.
    """
    root = scan.root
    first = (
        (images.resolve(), scan_folder(images).images)
        if images
        else (root, [] if only_masks else scan.images)
    )
    or_above = not only_masks or role_of(root.name) is Role.TRUTH
    attempts = []
    for folder, names in chain([first], () if images else pictures_near(root, or_above=or_above)):
        located = _locate(entries, root, folder, names)
        taken = {picture for each in located for picture in each.pictures}
        attempts.append((located, [x for name in names if (x := folder / name) not in taken]))
        if taken:
            return attempts[-1]
    return attempts[0]


def _locate(
    entries: Sequence[Entry], root: Path, folder: Path, images: list[str]
) -> list[LocatedImage]:
    """Finds each entry's image among `images`, which are paths under `folder`."""
    parents = {PurePosixPath(image).parent.as_posix() for image in images}
    subsets = {fold(PurePosixPath(parent).name) for parent in parents} - PICTURE_FOLDERS
    located = [LocatedImage(entry, _expected_name(entry, root, subsets)) for entry in entries]
    matches = pair(list(dict.fromkeys(str(each.name) for each in located)), images)
    for each in located:
        found = [folder / image for image in matches.get(str(each.name), [])]
        each.pictures = found if each.entry.has_own_file else _named(found, each.name)
    links = {each: _link(each.entry) for each in located if len(each.pictures) != 1}
    for each, link in links.items():
        _follow_link(each, link)
    # Match the rest by name, unless the file lies among images: cameras reuse file names.
    image_folders = {folder / x for x in parents}
    taken = {x for each in located for x in each.pictures}
    unmatched = {
        each: _with_image_suffix(link.name)
        for each, link in links.items()
        if link.name and not each.pictures
        if not (each.entry.has_own_file and each.entry.file.parent in image_folders)
    }
    free = [image for image in images if folder / image not in taken]
    same_stem_names = pair(list(unmatched.values()), free)
    for each, name in unmatched.items():
        each.pictures = [folder / image for image in same_stem_names.get(name, [])]
    return located


def check_one_place(located: Sequence[LocatedImage], free: Sequence[Path], source: Path) -> None:
    """Raises if most entries fit pictures in several folders, such as `rgb` and `thermal`."""
    namesakes = grouped(((x.parent.parent, fold(x.stem)), x) for x in free)

    def folders_of(each: LocatedImage) -> list[Path]:
        fitting = list(each.pictures)
        for picture in each.pictures[:1] if len(each.name.parts) == 1 else []:
            # A name such as `rgb` is no better a reason than `thermal`, but `images` is.
            if role_of(picture.parent.name) and fold(picture.parent.name) not in PICTURE_FOLDERS:
                beside = namesakes.get((picture.parent.parent, fold(picture.stem)), [])
                fitting += (x for x in beside if not split_in(x.parent.name))
        return sorted({picture.parent for picture in fitting})

    folders = [folders_of(each) for each in located if each.pictures]
    torn = [each for each in folders if len(each) > 1]
    if 2 * len(torn) > len(folders):
        text = tr(
            "{source}: its labels fit the pictures in both {first} and {second}. "
            "Choose one with --images."
        )
        raise SkyloupeError(text.format(source=source, first=torn[0][0], second=torn[0][1]))


def check_masks_pair(located: Sequence[LocatedImage], free: Sequence[Path], source: Path) -> None:
    """Raises if the masks would count as images of their own, or if most share their picture."""
    masks = grouped((each.pictures[0], each.entry.file) for each in located if each.pictures)
    shared = [(picture, files) for picture, files in masks.items() if len(files) > 1]
    if 2 * len(shared) > len(masks):
        picture, (first, second, *_) = shared[0]
        text = tr("{first} and {second} are both masks of {picture}. Keep one for each picture.")
        raise SkyloupeError(text.format(first=first, second=second.name, picture=picture.name))
    if free and not masks:
        text = tr("{source}: no mask is named like a picture (compare {mask} with {picture})")
        names = {"mask": located[0].entry.file.name, "picture": free[0].name}
        parts = text.format(source=source, **names), explain_name(names["mask"])
        raise SkyloupeError(join_text("", parts))


def _expected_name(entry: Entry, root: Path, subsets: set[str]) -> PurePosixPath:
    """The path that an entry's image should have. It never leaves the dataset's folder."""
    _, query, local = entry.name.partition(_LOCAL_FILE)
    listed = PureWindowsPath((unquote(local) if query else entry.name).replace("\0", ""))
    *inner, last = [x for x in listed.parts if x.strip(". ") and x != listed.anchor] or ["unnamed"]
    if entry.has_own_file:
        last = f"{entry.file.stem}.jpg"
    elif not inner:  # instances_train.json lists the images of the folder train
        inner = [x for x in re.split(r"[^\w]|_", fold(entry.file.stem)) if x in subsets - {""}][:1]
    above = (x for x in entry.file.parent.relative_to(root).parts if not _holds_labels(x))
    return PurePosixPath(*above, *(x.replace(":", "_") for x in inner), _with_image_suffix(last))


def _holds_labels(folder: str) -> bool:
    return role_of(folder) is Role.TRUTH and not other_words(folder)


def _with_image_suffix(name: str) -> str:
    return name if PurePosixPath(name).suffix.lower() in SUFFIXES else f"{name}.jpg"


def _link(entry: Entry) -> PureWindowsPath:
    with suppress(SkyloupeError):  # reported when the entry is read
        return PureWindowsPath(entry.link().replace("\0", ""))
    return PureWindowsPath()


def _follow_link(located: LocatedImage, link: PureWindowsPath) -> None:
    """Uses the image path in an entry's file. Of an absolute path, only the name counts."""
    if link.suffix.lower() in SUFFIXES:
        located.name = located.name.with_suffix(link.suffix)
        path = Path(os.path.normpath(located.entry.file.parent / link.as_posix()))
        if not link.anchor and os.path.isfile(path):  # noqa: PTH113 (a name may be too long)
            located.pictures = [path]
        located.pictures = _named(located.pictures, link)


def _named(pictures: list[Path], wanted: PurePosixPath | PureWindowsPath) -> list[Path]:
    return [each for each in pictures if fold(each.name) == fold(wanted.name)] or pictures
