"""Another tool's annotations as a layer."""

from pathlib import Path

from skyloupe.core.box import Box
from skyloupe.core.errors import UnfinishedError
from skyloupe.core.mask import Map
from skyloupe.core.pieces import Bounds
from skyloupe.core.places import split_place
from skyloupe.core.translation import tr
from skyloupe.features.comparison.folder_layer import FolderLayer
from skyloupe.features.comparison.layers import Layer, LayerMask
from skyloupe.formats.annotations.catalogue import FormatName
from skyloupe.formats.annotations.labels import IGNORED, Entry
from skyloupe.project.foreign_dataset import ForeignDataset


class ForeignLayer(Layer):
    """Another tool's annotations, drawn by that tool's rule."""

    def __init__(self, dataset: ForeignDataset, source: Path) -> None:
        self._dataset = dataset
        pictures = dataset.media if dataset.has_pictures else None
        super().__init__(dataset.source.name, str(source), list(dataset.entries), pictures)
        for notice in dataset.notices:
            self.warnings.add(*split_place(notice))
        # The masks of a dataset beside the others are read as they would be on their own.
        self._mask_files = {
            item: each.entry.file.relative_to(dataset.source).as_posix()
            for item, each in dataset.entries.items()
            if dataset.kinds[item] is FormatName.PNG
        }
        self._masks = FolderLayer(source, list(self._mask_files.values()), pictures)
        self._masks.warnings = self.warnings

    @property
    def listed(self) -> dict[str, Entry]:
        return {item: each.entry for item, each in self._dataset.entries.items()}

    def read(self, entry: str) -> LayerMask:
        return self.read_within(entry, None)

    def read_map(self, entry: str) -> tuple[Map, Bounds | None] | None:
        return self._masks.read_map(self._mask_files[entry]) if entry in self._mask_files else None

    def read_within(self, entry: str, frame: Box | None) -> LayerMask:
        if entry in self._mask_files:
            return self._masks.read(self._mask_files[entry])
        item, file = self._dataset.read(entry, frame), self._dataset.entries[entry].entry.file
        unread = item.skipped.keys() - {IGNORED}
        if not item.image or (unread and not item.annotation.objects):
            text = tr("{entry}: {file} has objects, but no masks or boxes")
            raise UnfinishedError(text.format(entry=entry, file=file.name))
        for what in item.skipped:
            text = tr("Its {what} do not count")
            self.warnings.add(self.place(entry), text.format(what=tr(what)))
        for remark in item.remarks:
            self.warnings.add(self.place(entry), remark)
        found = LayerMask.of(file, item.image.frame, item.annotation, item.ignored)
        return found if item.outlined else found.as_boxes()
