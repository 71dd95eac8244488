"""The pictures and label files that a YOLO dataset's YAML file lists."""

from pathlib import Path, PurePosixPath
from typing import NamedTuple

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.formats.annotations import class_list, yolo, yolo_settings
from skyloupe.formats.annotations.labels import Listing
from skyloupe.formats.layouts.image_lookup import LocatedImage
from skyloupe.formats.layouts.scan import scan_folder


class ListedDataset(NamedTuple):
    listing: Listing
    located: list[LocatedImage]
    splits: dict[Path, str]  # of every picture, with or without a label file; "" for none


def is_yaml(path: Path) -> bool:
    return path.suffix.lower() in yolo_settings.SUFFIXES and path.is_file()


def read(path: Path) -> ListedDataset:
    """If the file names no folder or list that exists, the pictures are those below it."""
    settings = yolo_settings.read(path)
    splits: dict[Path, str] = {}
    for place, split in (settings.splits or {path.parent: ""}).items():
        for picture in _pictures_in(place, path.parent):
            splits.setdefault(picture, split)
    if len(set(splits.values())) == 1:  # `train` must be given, even where nothing is split
        splits = dict.fromkeys(splits, "")
    files = {x: file for x in splits if (file := yolo_settings.label_file_of(x)).is_file()}
    if not files:
        text = tr("{path}: no images with YOLO labels are where its path, train, val and test lead")
        raise SkyloupeError(text.format(path=path))
    listing = yolo.read(list(files.values()), settings)
    located = [
        LocatedImage(entry, PurePosixPath(picture.name), [picture])
        for picture, entry in zip(files, listing.entries, strict=True)
    ]
    text = tr("{path}: {name} was not found, and is left out.")
    listing.notices.extend(text.format(path=path, name=name) for name in settings.missing)
    return ListedDataset(listing, located, splits)


def _pictures_in(place: Path, root: Path) -> list[Path]:
    if place.is_dir():
        return [place / name for name in scan_folder(place).images]
    found = (yolo_settings.find_place(line, place.parent, root) for line in class_list.read(place))
    return [picture for picture in found if picture and picture.is_file()]
