"""Finding the images in a folder, and naming what is made from them."""

import os
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath, PurePosixPath

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.grouping import grouped
from skyloupe.media.decoding import SUFFIXES

STORE_FOLDER = "skyloupe"
PICTURE_FOLDERS = frozenset({"imgs", "image", "images", "jpegimages"})
MASK_FOLDERS = frozenset({"gt", "gt_object", "masks", "segmentationclass"})
_DERIVED_FOLDERS = frozenset({"edge", "gt_edge", "gt_instance", "gt_class", "segmentationobject"})
LABEL_SUFFIXES = frozenset({".json", ".xml", ".txt"})


@dataclass(frozen=True, slots=True)
class Scan:
    """The files found in a folder, as relative paths with forward slashes, in natural order."""

    images: list[str] = field(default_factory=list)
    masks: list[str] = field(default_factory=list)  # in a `GT` folder beside an `Imgs` folder
    labels: list[str] = field(default_factory=list)  # files that may be another tool's
    inner_projects: list[str] = field(default_factory=list)
    unreadable_folders: list[str] = field(default_factory=list)


def scan_folder(root: Path) -> Scan:
    """Lists the images, masks and labels below a folder. Skips hidden files and stores."""
    if not root.is_dir():
        raise SkyloupeError(f"{root}: there is no such folder")
    scan = Scan()
    pending = [(root, "", scan.images, frozenset[Path]())]
    while pending:
        folder, prefix, found, parents = pending.pop()
        real = folder.resolve()
        if real in parents:  # a link back to a folder above
            continue
        try:
            with os.scandir(folder) as listing:
                entries = [entry for entry in listing if not entry.name.startswith(".")]
        except OSError as error:
            scan.unreadable_folders.append(f"{folder}: {cause_of(error)}")
            continue
        subfolders = {entry.name for entry in entries if entry.is_dir()}
        files = [prefix + entry.name for entry in entries if entry.name not in subfolders]
        found += (name for name in files if _suffix(name) in SUFFIXES)
        scan.labels.extend(name for name in files if _suffix(name) in LABEL_SUFFIXES)
        is_dataset = any(name.casefold() in PICTURE_FOLDERS for name in subfolders)
        for name in subfolders:
            kind = name.casefold()
            if kind == STORE_FOLDER:
                if prefix:
                    scan.inner_projects.append(prefix.rstrip("/"))
            elif not (is_dataset and kind in _DERIVED_FOLDERS):
                into = scan.masks if is_dataset and kind in MASK_FOLDERS else found
                pending.append((folder / name, f"{prefix}{name}/", into, parents | {real}))
    for names in (scan.images, scan.masks, scan.labels, scan.inner_projects):
        names.sort(key=natural_order)
    return scan


def folder_beside(folder: Path, names: Collection[str]) -> Path | None:
    """A sibling with one of these names, in any letter case."""
    siblings = sorted(set(folder.parent.glob("*/")) - {folder})
    return next((each for each in siblings if fold(each.name) in names), None)


def content_folders(name: str) -> list[str]:
    """The folders in a file's relative path, without those of a layout such as `Imgs` and `GT`."""
    parts = PurePosixPath(name).parent.parts
    return [part for part in parts if fold(part) not in PICTURE_FOLDERS | MASK_FOLDERS]


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts frame 9 before frame 10."""
    parts = re.split(r"(\d{1,300})", name.casefold())  # `int` refuses thousands of digits
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def fold(name: str) -> str:
    """A name in the form that Windows and macOS compare: normalised, and in lower case."""
    return unicodedata.normalize("NFC", name).casefold()


def folded(path: Path) -> PurePath:
    """The resolved path with `fold` applied. On macOS, `resolve` keeps the typed case."""
    return PurePath(fold(str(path.resolve())))


def output_stems(images: Sequence[PurePath]) -> list[PurePosixPath]:
    """Each path without its suffix, relative to the folder that they share."""
    try:
        common = os.path.commonpath([image.parent for image in images])
    except ValueError as error:
        raise SkyloupeError("The images must all be on one drive.") from error
    stems = [PurePosixPath(*image.relative_to(common).with_suffix("").parts) for image in images]
    sharing = grouped((fold(str(stem)), str(x)) for x, stem in zip(images, stems, strict=True))
    if clashes := [" and ".join(names) for names in sharing.values() if len(names) > 1]:
        raise SkyloupeError(
            f"{'; '.join(clashes[:5])} would get masks of the same name. Rename one of each."
        )
    return stems


def _suffix(name: str) -> str:
    return name[name.rfind(".") :].lower()
