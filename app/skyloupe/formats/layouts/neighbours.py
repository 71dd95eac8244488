"""Finding the other half of a dataset when only its pictures, or only its labels, are named."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath

from skyloupe.formats import mask_png
from skyloupe.formats.layouts.pairing import pair
from skyloupe.formats.layouts.scan import scan_folder
from skyloupe.formats.layouts.vocabulary import (
    MASK_FOLDERS,
    PICTURE_FOLDERS,
    Role,
    is_clutter,
    is_image_folder,
    other_words,
    role_of,
)
from skyloupe.formats.splits import split_named
from skyloupe.media.decoding import SUFFIXES
from skyloupe.media.folders import fold, folded

_LEVELS = 2  # of folders above, as in `Annotations/480p/bear`


def pictures_near(labels: Path, *, or_above: bool) -> Iterator[tuple[Path, list[str]]]:
    """The likely places of the pictures for a folder of labels or masks, each with its images."""
    for level in (labels, *labels.parents[:_LEVELS]):
        inner = [x for x in labels.relative_to(level).parts if other_words(x)]
        places = [_matching_part(x, inner) for x in _picture_folders_beside(level)]
        if names := [x.relative_to(level.parent).as_posix() for x in places if x]:
            folder = level.parent / names[0] if len(names) == 1 else level.parent
            yield folder, scan_folder(folder, only=names if len(names) > 1 else None).images
    if or_above:
        names = [x.name for x in labels.parent.glob("*") if x.suffix.lower() in SUFFIXES]
        yield labels.parent, [name for name in names if not is_clutter(name)]


def picture_level(folder: Path) -> Path | None:
    """The folder such as `Imgs` that `folder` is, or lies in."""
    above = (x for x in folder.parents[:_LEVELS] if is_image_folder(x.name))
    return folder if role_of(folder.name) is Role.PICTURE else next(above, None)


def truths_beside(pictures: Path) -> list[Path]:
    """The files and folders beside a folder of pictures whose names suggest their truth."""
    truths = []
    # A listing knows its folders, which saves asking the disk about each of thousands.
    with suppress(OSError), os.scandir(pictures.parent) as listing:
        for entry in (x for x in listing if not is_clutter(x.name)):
            name = PurePath(entry.name).stem
            with suppress(OSError):  # a link that cannot be followed
                name = entry.name if entry.is_dir() else name
            if role_of(name) in (Role.TRUTH, Role.SIDE) and _go_together(name, pictures.name):
                truths.append(pictures.parent / entry.name)
    return sorted(truths)


def masks_near(pictures: Path) -> tuple[Path, list[str]] | None:
    """The folder of masks beside a folder of pictures, and those in it that are theirs."""
    levels = filter(None, (picture_level(pictures), picture_level(pictures.parent)))
    found = ((level, [x.name for x in truths_beside(level) if x.is_dir()]) for level in levels)
    level, truths = next((each for each in found if each[1]), (pictures, []))
    if not any(_first_image(level.parent / name) for name in truths):
        return None
    scan = scan_folder(level.parent, only=[level.name, *truths])
    scan.check_one_truth()
    prefix = f"{pictures.relative_to(scan.root).as_posix()}/"
    pairs = pair(scan.images, scan.masks).items()
    masks = [Path(x) for image, found in pairs if image.startswith(prefix) for x in found]
    if not masks:
        return None
    common = os.path.commonpath([mask.parent for mask in masks])
    return scan.root / common, list(dict.fromkeys(x.relative_to(common).as_posix() for x in masks))


def truth_folders(images: Iterable[Path]) -> set[PurePath]:
    """The folders such as `GT` beside these images' `Imgs`, as `folded` gives them."""
    parents = {image.parent for image in images}
    spellings = {spelling for each in parents for spelling in (each.absolute(), each.resolve())}
    above = {folder for spelling in spellings for folder in (spelling, *spelling.parents)}
    beside = (
        x for folder in above if role_of(folder.name) is Role.PICTURE for x in _siblings(folder)
    )
    return {folded(x) for x in beside if x not in above and _holds_truth(x)}


def _holds_truth(folder: Path) -> bool:
    """A folder such as `sam_masks` may instead hold the maps of a run that is to go on."""
    if fold(folder.name) in MASK_FOLDERS:
        return True
    first = _first_image(folder) if role_of(folder.name) is Role.TRUTH else None
    return first is not None and not mask_png.has_provenance(first)


def _first_image(folder: Path) -> Path | None:
    images = (x for x in folder.rglob("*.*") if x.suffix.lower() in SUFFIXES)
    return next((x for x in images if not is_clutter(x.name)), None)


def _picture_folders_beside(labels: Path) -> list[Path]:
    """The siblings that fit best: `train_images` for `train_masks`, or else a plain `images`."""
    siblings = _siblings(labels)
    if role_of(labels.name) is not Role.TRUTH:
        return [x for x in siblings if fold(x.name) in {*PICTURE_FOLDERS, "img"}][:1]
    fitting = [x for x in siblings if _is_for_pictures(x.name, labels.name)]
    alike = [x for x in fitting if other_words(x.name) == other_words(labels.name)]
    usual = [x for x in alike if fold(x.name) in PICTURE_FOLDERS]
    return usual or alike or fitting


def _is_for_pictures(name: str, labels: str) -> bool:
    """A folder with no word for pictures fits as in `train` with `train_labels`, or `val2017`."""
    if (role := role_of(name)) is None:
        is_split = split_named(name) is not None and not other_words(labels)
        return is_split or other_words(name) == other_words(labels)
    return role is Role.PICTURE and _go_together(name, labels)


def _go_together(first: str, second: str) -> bool:
    """Whether no word tells them apart, as in `train_images` and `test_masks`."""
    words = other_words(first), other_words(second)
    return words[0] == words[1] or not all(words)


def _matching_part(pictures: Path, inner: list[str]) -> Path | None:
    """`images/train` for `labels/train`, or all of `images` if that has no subfolders."""
    if not inner:
        return pictures
    parts = _subfolders(pictures)
    same = (x for x in parts if other_words(x.name) == other_words(inner[0]))
    return next((_matching_part(x, inner[1:]) for x in same), None) if parts else pictures


def _siblings(folder: Path) -> list[Path]:
    return [each for each in _subfolders(folder.parent) if each != folder]


def _subfolders(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(x for x in folder.glob("*/") if not is_clutter(x.name))
    return []
