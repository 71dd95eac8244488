"""Sources of masks: image files, an annotator, another tool's files, or a table of boxes."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from skyloupe.core.annotation import Instance, Origin, Source, Status
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError, UnfinishedError
from skyloupe.core.grouping import grouped
from skyloupe.core.mask import Map, Mask, union
from skyloupe.core.pieces import Objects, split_objects
from skyloupe.core.wording import Remarks
from skyloupe.formats import mask_png, prompt_csv
from skyloupe.formats.annotations import png
from skyloupe.media.decoding import ImageError
from skyloupe.media.folders import PICTURE_FOLDERS, folder_beside, natural_order, scan_folder
from skyloupe.project.dataset_rule import DatasetRule, changed_image, fits_picture
from skyloupe.project.foreign_dataset import ForeignDataset
from skyloupe.project.project import Project
from skyloupe.project.project_dataset import ProjectDataset
from skyloupe.project.records import AnnotationRecord
from skyloupe.project.store import VERIFIED

MAX_TARGETS = 5000  # in one mask
_SAMPLED_MAPS = 15
_MAX_LABELS = 16
_FAINT = "Read as a very faint map. If its values are labels, save it with 0 and 255"


@dataclass(frozen=True, eq=False)
class LayerMask:
    """One layer's masks of one image."""

    place: Path  # its file, for messages
    frame: Box
    mask: Mask
    drawn: tuple[Instance, ...] | None = None  # None where the file holds only their union

    def check_frame(self, frame: Box, other: object) -> None:
        if self.frame != frame:
            raise SkyloupeError(
                f"{self.place}: {self.frame.width} × {self.frame.height}, "
                f"but {other} is {frame.width} × {frame.height}"
            )

    def check_count(self, targets: int) -> None:
        if targets > MAX_TARGETS:
            raise SkyloupeError(
                f"{self.place}: {targets:,} separate pieces, above the limit of {MAX_TARGETS:,}. "
                "Is it a picture rather than a mask?"
            )

    @cached_property
    def instances(self) -> tuple[Instance, ...]:
        """The drawn instances or, for an image file, its objects, which have no class."""
        if self.drawn is not None:
            return self.drawn
        self.check_count(len(Objects.of(self.mask).areas))
        return _unclassed(split_objects(self.mask))


class Layer(ABC):
    """A source of masks for a set of images. Any thread may read from it."""

    def __init__(self, name: str, source: str, entries: list[str], pictures: Path | None) -> None:
        self.name = name  # made unique within a comparison
        self.author = name
        self.source = source  # as it is written on a command line
        self.entries = entries  # relative paths, one for each image
        self.pictures = pictures  # the folder of the images themselves, if it is known
        self.warnings = Remarks()  # about anything that may make a score wrong

    @abstractmethod
    def read(self, entry: str) -> LayerMask: ...

    def read_map(self, entry: str) -> Map:
        layer_mask = self.read(entry)
        return layer_mask.mask.within(layer_mask.frame).view(np.uint8) * np.uint8(255)

    def place(self, entry: str) -> str:
        return f"{self.source}: {entry}"


class FolderLayer(Layer):
    """A folder of masks or probability maps. For a dataset with `Imgs` and `GT`, it is `GT`."""

    def __init__(self, folder: Path) -> None:
        scan = scan_folder(folder)
        if not (entries := scan.masks or scan.images):
            causes = scan.unreadable_folders or [f"{folder}: no PNG or other image files"]
            raise SkyloupeError(causes[0])
        self.folder = folder
        whole = Path(os.path.abspath(folder))  # noqa: PTH100 (a link keeps its own name)
        pictures = whole if scan.masks else folder_beside(whole, PICTURE_FOLDERS)
        super().__init__(whole.name, str(folder), entries, pictures)
        for cause in scan.unreadable_folders:
            self.warnings.add(cause, "Skipped")

    def leave_out(self, other: "FolderLayer") -> None:
        """Drops the entries that belong to another layer whose folder lies inside this one."""
        outer, inner = self.folder.resolve(), other.folder.resolve()
        if inner != outer and inner.is_relative_to(outer):
            prefix = f"{inner.relative_to(outer).as_posix()}/"
            self.entries = [x for x in self.entries if not x.startswith(prefix)] or self.entries

    def read(self, entry: str) -> LayerMask:
        file = mask_png.read(self.folder / entry)
        if file.warning:
            self.warnings.add(self.place(entry), file.warning)
        labelled = png.labelled_objects(self.folder / entry, file)
        drawn = None if labelled is None else _unclassed(labelled)
        return LayerMask(self.folder / entry, file.frame, file.mask, drawn)

    def read_map(self, entry: str) -> Map:
        values = mask_png.read_map(self.folder / entry)
        top = values.max()
        if top == 1 and not self._holds_soft_maps:
            return values * np.uint8(255)
        if 0 < top <= _MAX_LABELS:
            self.warnings.add(self.place(entry), _FAINT)
        return values

    def place(self, entry: str) -> str:
        return str(self.folder / entry)

    @cached_property
    def _holds_soft_maps(self) -> bool:
        """Whether most files have grey levels. If so, a 0/1 file is a faint map, not a mask."""
        votes = 0
        for entry in self.entries[:: max(1, len(self.entries) // _SAMPLED_MAPS)]:
            try:
                values = mask_png.read_map(self.folder / entry)
            except ImageError:
                continue  # reported when it is scored
            if top := values.max():
                votes += 1 if ((values > 0) & (values < top)).any() else -1
        return votes > 0


class ProjectLayer(Layer):
    """Masks that a project holds."""

    def __init__(self, project: Project, name: str, source: str, entries: list[str]) -> None:
        super().__init__(name, source, entries, project.store.media)
        self.project = project

    def _layer_mask(self, entry: str, annotator: str, record: AnnotationRecord) -> LayerMask:
        annotation = record.to_annotation()
        path = self.project.store.annotation_file(annotator, entry).path
        return LayerMask(path, record.image.frame, annotation.mask, annotation.instances)


class AnnotatorLayer(ProjectLayer):
    """One annotator's finished images, or the verifier's."""

    def __init__(self, project: Project) -> None:
        name = "verified" if project.annotator == VERIFIED else project.annotator
        super().__init__(project, name, name, project.items)

    def read(self, entry: str) -> LayerMask:
        record = self._record(entry)
        status = record.status if record else Status.TODO
        # An image that was sent back still counts. Leaving it out would raise the scores.
        is_finished = status.finished if self.project.annotator == VERIFIED else status.was_finished
        if not (record and is_finished):
            raise UnfinishedError(f"{entry}: not finished by {self.name} ({status})")
        return self._layer_mask(entry, self.project.annotator, record)

    def _record(self, entry: str) -> AnnotationRecord | None:
        store, annotator = self.project.store, self.project.annotator
        record = store.annotation_file(annotator, entry).read()
        if record and not fits_picture(store, entry, record):
            raise changed_image(entry)
        if record and annotator == VERIFIED and record.status.finished:
            return self._verified.select(entry).record  # which refuses outdated verdicts
        return record

    @cached_property
    def _verified(self) -> DatasetRule:
        return DatasetRule(self.project.store, VERIFIED)


class DatasetLayer(ProjectLayer):
    """A project's dataset, as an export would hold it."""

    def __init__(self, dataset: ProjectDataset) -> None:
        self.rule = dataset.rule
        name = dataset.sole_annotator or dataset.media.name
        super().__init__(dataset.project, name, str(dataset.media), dataset.items)

    def read(self, entry: str) -> LayerMask:
        chosen = self.rule.select(entry)
        status = chosen.record.status if chosen.record else Status.TODO
        if not (chosen.record and chosen.annotator and status.finished):
            raise UnfinishedError(f"{entry}: not finished in {self.name} ({status})")
        for remark in chosen.remarks:
            self.warnings.add(entry, remark)
        return self._layer_mask(entry, chosen.annotator, chosen.record)


class ForeignLayer(Layer):
    """Another tool's annotations, drawn by that tool's rule."""

    def __init__(self, dataset: ForeignDataset, source: Path) -> None:
        self._dataset = dataset
        pictures = dataset.media if dataset.has_pictures else None
        super().__init__(dataset.source.name, str(source), list(dataset.entries), pictures)
        for notice in dataset.notices:
            self.warnings.add(*notice.rstrip(".").split(": ", 1))

    def read(self, entry: str) -> LayerMask:
        item, file = self._dataset.read(entry), self._dataset.entries[entry].entry.file
        annotation = item.annotation
        if not (item.image and annotation.status.finished):
            raise UnfinishedError(f"{entry}: {file.name} has objects, but no masks")
        for what in (*item.skipped, *["boxes with no mask"] * bool(annotation.boxes)):
            self.warnings.add(self.place(entry), f"Its {what} do not count")
        return LayerMask(file, item.image.frame, annotation.mask, annotation.instances)


class BoxLayer(Layer):
    """A CSV of boxes. It can show who was found, but not how well they were outlined."""

    def __init__(self, path: Path) -> None:
        rows = prompt_csv.read(path)
        if click := next((row for row in rows if row.size is None), None):
            raise SkyloupeError(f"{click.place}: a truth needs boxes, with the columns w and h")
        try:
            common = Path(os.path.commonpath([row.image.parent for row in rows]))
        except ValueError as error:
            raise SkyloupeError(f"{path}: the images must all be on one drive") from error
        self._rows = grouped((row.image.relative_to(common).as_posix(), row) for row in rows)
        entries = sorted(self._rows, key=natural_order)
        super().__init__(path.name, str(path), entries, common if common.is_dir() else None)

    def read(self, entry: str) -> LayerMask:
        raise SkyloupeError(f"{self.source}: a table of boxes can only be the truth of a score")

    def read_within(self, entry: str | None, frame: Box) -> LayerMask:
        """The boxes as filled masks. `entry` is None for an image that has no row."""
        boxes = [row.prompt(frame).box for row in self._rows[entry]] if entry else []
        masks = [Mask(np.ones((x.height, x.width), bool), x.left, x.top) for x in boxes if x]
        return LayerMask(Path(self.source), frame, union(masks), _unclassed(masks))


def _unclassed(masks: list[Mask]) -> tuple[Instance, ...]:
    return tuple(Instance(mask=x, class_name="", origin=Origin(Source.IMPORT)) for x in masks)
