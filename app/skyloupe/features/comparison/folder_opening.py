"""Choosing what a folder stands for as a layer: its masks, its maps or another tool's files."""

import os
from enum import Enum, auto
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.places import split_place
from skyloupe.core.translation import join_text, tr
from skyloupe.features.comparison.folder_layer import FolderLayer
from skyloupe.features.comparison.foreign_layers import ForeignLayer
from skyloupe.features.comparison.layers import Layer, LayerMask
from skyloupe.features.comparison.table_layer import TableLayer
from skyloupe.formats.annotations import yolo
from skyloupe.formats.annotations.catalogue import FormatName
from skyloupe.formats.annotations.png import look_like_masks
from skyloupe.formats.layouts.appearance import Look, look_of
from skyloupe.formats.layouts.label_files import MASKS_FIRST
from skyloupe.formats.layouts.neighbours import pictures_near
from skyloupe.formats.layouts.pairing import pair
from skyloupe.formats.layouts.scan import Scan, scan_folder
from skyloupe.formats.layouts.unknown_files import describe_unknown
from skyloupe.formats.layouts.vocabulary import MASK_FOLDERS, PICTURE_FOLDERS, Role, role_of
from skyloupe.media.folders import fold
from skyloupe.project.foreign_dataset import ForeignDataset, find_foreign


class Use(Enum):
    """What a layer is for. An annotator who left no YOLO file may not have seen the image."""

    TRUTH = auto()
    PREDICTION = auto()
    ANNOTATOR = auto()


class _NothingFound(Layer):
    """The empty folder of labels that YOLO leaves if it finds nothing at all."""

    omits_empty = True

    def __init__(self, folder: Path) -> None:
        super().__init__(folder.resolve().name, str(folder), [], None)
        self.warnings.add(self.source, tr("Has no label file, so nothing was found on any image"))

    def read(self, entry: str) -> LayerMask:
        raise KeyError(entry)


def open_folder(folder: Path, use: Use) -> Layer:
    """The folder's mask images or, if it has none, another tool's annotation files in it."""
    scan = scan_folder(folder)
    entries = _named_maps(scan) if use is Use.PREDICTION else []
    if not entries and (found := _label_files(scan, use)):
        return foreign_layer(found, folder, use)
    if not entries and scan.masks:
        scan.check_one_truth()
        entries = scan.masks
    if use is Use.PREDICTION and not (entries := entries or scan.maps) and _is_empty_run(scan):
        return _NothingFound(folder)
    if use is Use.ANNOTATOR and not scan.images:
        entries = entries or scan.maps
    is_table = use is not Use.PREDICTION and not entries and look_of(folder, scan.images).is_photo
    if is_table and (table := TableLayer.in_folder(folder)):
        return table
    return _image_layer(scan, entries or _own_images(scan, use))


def foreign_layer(dataset: ForeignDataset, source: Path, use: Use) -> Layer:
    """In a score, a missing YOLO file means that nothing is there."""
    omits_empty = dataset.formats == [FormatName.YOLO] and use is not Use.ANNOTATOR
    if use is Use.TRUTH and dataset.has_pictures:
        dataset.add_backgrounds()
        omits_empty = False  # a map of a picture that the truth does not have is still an error
    layer = ForeignLayer(dataset, source)
    layer.layout = dataset.layout
    if omits_empty:
        layer.omits_empty = True
        layer.warnings.add(layer.source, tr("An image with no label file counts as empty"))
    return layer


def _image_layer(scan: Scan, entries: list[str]) -> Layer:
    folder = Path(os.path.abspath(scan.root))  # noqa: PTH100 (a link keeps its own name)
    if entries is scan.images:
        places = pictures_near(folder, or_above=role_of(folder.name) is Role.TRUTH)
        pictures = next((place for place, images in places if pair(entries, images)), None)
        layout = tr("masks in {places}").format(places=folder.name)
    else:
        pictures = folder if scan.images else None
        layout = scan.describe(None if entries is scan.masks else tr("a model's maps"))
    layer = FolderLayer(scan.root, entries, pictures)
    layer.layout = layout
    for notice in scan.notices(of_unused=entries is scan.masks):
        layer.warnings.add(*split_place(notice))
    return layer


def _own_images(scan: Scan, use: Use) -> list[str]:
    """The images of a folder that has no layout, unless they are photos."""
    unknown = describe_unknown(scan, [scan.root / name for name in scan.labels])
    if not scan.images:
        first = tr("{path}: no PNG or other image files").format(path=scan.root)
        causes = scan.unreadable_folders[:1] or [first, *scan.notices(), *unknown]
        raise SkyloupeError(join_text("\n", causes))
    look = look_of(scan.root, scan.images)
    folders = scan.root.resolve().name, *scan.images[0].split("/")[:-1]
    are_named_pictures = not PICTURE_FOLDERS.isdisjoint(map(fold, folders))
    if use is Use.PREDICTION:  # a noisy map looks like a grey photo
        are_photos = look is Look.PHOTO or (look.is_photo and are_named_pictures)
    else:
        is_doubtful = look is not Look.MASK or bool(unknown)
        are_photos = look.is_photo or (are_named_pictures and is_doubtful)
    if are_photos:
        raise scan.photos_error(unknown)
    return scan.images


def _label_files(scan: Scan, use: Use) -> ForeignDataset | None:
    """Another tool's files, unless the folder's masks stand for all of them."""
    if not scan.labels or (not scan.masks and _are_masks(scan)):
        return None
    places = scan.recognition.places(Role.TRUTH)
    kinds = MASKS_FIRST if any(fold(Path(x).name) in MASK_FOLDERS for x in places) else ()
    found = find_foreign(scan.root, kinds, scan=scan, masks=False, scored=use is not Use.ANNOTATOR)
    # `yolo val` leaves its labels beside plots, and without the pictures.
    is_run = use is Use.PREDICTION and (scan.root / yolo.LABELS).is_dir()
    if found and (found.has_pictures or len(found.formats) > 1):
        return found
    return found if not scan.masks and (is_run or not scan.images) else None


def _are_masks(scan: Scan) -> bool:
    is_photo = look_of(scan.root, scan.images).is_photo
    return not is_photo and look_like_masks([scan.root / name for name in scan.images])


def _named_maps(scan: Scan) -> list[str]:
    """The maps whose name says so, as when `pred` lies beside `gt`."""
    places = scan.recognition.places(Role.PREDICTION)
    return scan.maps if any(role_of(Path(x).name) is Role.PREDICTION for x in places) else []


def _is_empty_run(scan: Scan) -> bool:
    labels = scan.root if scan.root.resolve().name == yolo.LABELS else scan.root / yolo.LABELS
    is_empty = labels.is_dir() and not any(labels.iterdir())
    return is_empty and look_of(scan.root, scan.images) is not Look.MASK
