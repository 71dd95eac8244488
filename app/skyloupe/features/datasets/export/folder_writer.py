"""One folder of an export: it is written image by image, and then read back."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path, PurePosixPath

from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.core.progress import OnProgress, with_progress
from skyloupe.features.datasets.export import pictures
from skyloupe.features.datasets.export.layout import Layout
from skyloupe.formats.annotations import attributes
from skyloupe.formats.annotations.catalogue import FORMATS
from skyloupe.formats.annotations.labels import ImageLabels
from skyloupe.project.records import MaskRecord


@dataclass(frozen=True, slots=True)
class _Written:
    item: str
    file: Path
    picture: Path | Box  # or its size, if it is missing
    masks: list[MaskRecord]  # as run lengths, so that a large dataset fits in memory


class OutputFolder:
    def __init__(self, root: Path, layout: Layout, classes: list[str]) -> None:
        self._layout, self._writer = layout, layout.writer(root, classes)
        self._pictures = root / self._writer.PICTURES
        self._pictures.mkdir(parents=True)
        self._written: list[_Written] = []
        self._attributes: dict[str, dict[str, str]] = {}

    def __len__(self) -> int:
        return len(self._written)

    def add(self, item: str, name: PurePosixPath, source: Path | None, labels: ImageLabels) -> None:
        for picture, part in self._write_pictures(name, source, labels):
            file = self._writer.add(picture, part)
            masks = [MaskRecord.of(mask) for mask in self._compared(part)]
            place = self._pictures / picture if source else part.frame
            self._written.append(_Written(item, file, place, masks))
            self._attributes[str(picture)] = dict(part.attributes)

    def finish(self, on_progress: OnProgress | None) -> Counter[str]:
        """Writes the labels and reads them back. Returns each image's changed pixels."""
        self._writer.finish()
        attributes.write(self._writer.root, self._attributes)
        files = list(dict.fromkeys(each.file for each in self._written))
        entries = FORMATS[self._layout.to].read(files).entries if files else []
        changed: Counter[str] = Counter()
        for each, entry in zip(with_progress(self._written, on_progress), entries, strict=True):
            wanted = [mask.to_mask() for mask in each.masks]
            changed[each.item] += changed_pixels(wanted, self._compared(entry.read(each.picture)))
        return changed

    def _write_pictures(
        self, name: PurePosixPath, source: Path | None, labels: ImageLabels
    ) -> Iterable[tuple[PurePosixPath, ImageLabels]]:
        layout, folder, stem = self._layout, self._pictures, name.with_suffix("")
        strip = layout.strips_location
        if layout.tile:
            sizes = layout.tile, layout.overlap
            return pictures.write_tiles(source, folder, stem, labels, *sizes, strip_location=strip)
        if source:
            name = pictures.write_whole(source, folder, stem, strip_location=strip)
        return [(name, labels)]

    def _compared(self, labels: ImageLabels) -> list[Mask]:
        masks = [labels.mask] if self._writer.FLATTENS else [x.mask for x in labels.shapes]
        return [mask for mask in masks if mask]


def changed_pixels(before: Sequence[Mask], after: Sequence[Mask]) -> int:
    return sum((a ^ b).area for a, b in zip_longest(before, after, fillvalue=Mask()))
