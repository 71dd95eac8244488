"""Opening a folder that another tool has annotated, without writing to it.

Its files stand for one annotator's work, image by image, until that image is edited.
"""

import os
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.formats.annotations.catalogue import FormatName, format_of
from skyloupe.formats.annotations.drawing import naming_file
from skyloupe.formats.layouts.scan import Scan
from skyloupe.project.aliases import Aliases
from skyloupe.project.attributes import attribute_record
from skyloupe.project.dataset import DatasetItem
from skyloupe.project.foreign_dataset import ForeignDataset, find_foreign
from skyloupe.project.location import recorded_place
from skyloupe.project.records import AnnotationRecord, ItemRecord, Link, path_text
from skyloupe.project.store import Store

_SAMPLED = 10


class LinkedDataset:
    def __init__(self, dataset: ForeignDataset, store: Store, annotator: str) -> None:
        """Links the store to the dataset. That is recorded with the first edit."""
        self.dataset, self._store, self._annotator = dataset, store, annotator
        paths = {dataset.path_of(item): item for item in dataset.entries}
        self.items = {
            path.relative_to(store.media).as_posix(): item
            for path, item in paths.items()
            if path.is_relative_to(store.media)
        }
        self.read = lru_cache(4)(self._read)  # its masks and its attributes are asked for in turn
        source = dataset.source
        with suppress(ValueError):  # on another drive
            source = Path(os.path.relpath(source, store.media))
        first, *others = dataset.formats
        store.link = store.link or Link(annotator, path_text(source.as_posix()), first, (*others,))
        store.linked = self
        if not store.exists:  # so that new masks use the other tool's class names
            classes = dataset.classes or self._first_classes() or store.classes
            store.classes = list(dict.fromkeys(classes))

    @property
    def aliases(self) -> Aliases:
        return self._store.aliases

    def annotation(self, item: str) -> AnnotationRecord | None:
        loaded = self.read(item)
        if loaded.image is None:
            return None
        for name in map(self._store.aliases.class_name, loaded.annotation.class_names):
            if name not in self._store.classes:  # LabelMe and VOC list none
                self._store.classes.append(name)
        with naming_file(self.dataset.source):
            return AnnotationRecord.of(loaded.annotation, loaded.image, self._annotator)

    def item_record(self, item: str) -> ItemRecord | None:
        with suppress(SkyloupeError):  # reported with its masks
            if attributes := self.read(item).annotation.attributes:
                return attribute_record(attributes)
        return None

    def _first_classes(self) -> list[str]:
        with suppress(SkyloupeError):  # reported with its masks
            return self.read(next(iter(self.items), "")).annotation.class_names
        return []

    def _read(self, item: str) -> DatasetItem:
        return self.dataset.read(self.items[item]) if item in self.items else DatasetItem()


def follow_link(store: Store, scan: Scan) -> LinkedDataset | None:
    if (link := store.link) is None:
        return None
    source = recorded_place(store.media, link.source, store.folder)
    names = link.format, *link.other_formats
    if not (source.exists() and set(names) <= set(FormatName)):
        raise SkyloupeError(tr("{path}: there is no such file or folder").format(path=source))
    known_scan = scan if source == store.media else None
    if names == (FormatName.PNG,):
        dataset = find_masks(source, store, known_scan)
    else:
        dataset = find_foreign(source, [*map(FormatName, names)], scan=known_scan)
    return LinkedDataset(dataset, store, link.annotator) if dataset else None


def find_masks(folder: Path, store: Store, scan: Scan | None = None) -> ForeignDataset | None:
    """The mask files of a store's images, which lie among them or in a folder of their own."""
    images = None if folder == store.media else store.media
    return find_foreign(folder, [FormatName.PNG], images=images, scan=scan)


def find_linkable(source: Path, scan: Scan) -> ForeignDataset | None:
    """Another tool's annotations of these images, if any. Masks in `GT` alone do not count."""
    dataset = find_foreign(source, scan=scan if source.is_dir() else None, masks=False)
    # Stray files that describe other images are not work on these.
    is_wanted = dataset and (dataset.has_pictures or source.is_file() or not scan.images)
    return dataset if is_wanted else None


def is_yolo_folder(path: Path) -> bool:
    """Whether the folder's text files are YOLO labels, and not a tracking benchmark's."""
    return any(format_of(file) is FormatName.YOLO for file in islice(path.rglob("*.txt"), _SAMPLED))
