"""An image as the check reads it: its masks, and which of them lie near each other."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from skyloupe.core.annotation import Annotation
from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.core.pieces import bounds_of
from skyloupe.core.verdict import case_key
from skyloupe.features.check.doubts import doubt_key
from skyloupe.features.check.evidence import surroundings
from skyloupe.media.picture import Picture, read_picture, sha256_of
from skyloupe.metrics.detection import box_ious
from skyloupe.project.dataset import DatasetItem


@dataclass(frozen=True, slots=True)
class PictureFile:
    path: Path
    embedded: bytes | None
    sha256: str

    def read(self) -> Picture:
        return read_picture(self.path, self.embedded)


@dataclass(frozen=True, eq=False)
class Frame:
    item: str
    number: int  # its place in its flight
    file: PictureFile
    size: Box
    annotation: Annotation
    ignored: Mask

    @classmethod
    def of(cls, item: str, number: int, path: Path, loaded: DatasetItem) -> "Frame | None":
        """None if there is nothing to check: it has no mask, and nobody says that it is empty."""
        annotation, embedded = loaded.annotation, loaded.embedded
        if not (loaded.image and loaded.outlined and annotation.has_verdict):
            return None
        file = PictureFile(path, embedded, sha256_of(path, embedded))
        return cls(item, number, file, loaded.image.frame, annotation, loaded.ignored)

    @cached_property
    def masks(self) -> list[Mask]:
        return [each.mask for each in self.annotation.instances]

    @cached_property
    def neighbours(self) -> list[list[int]]:
        """For each mask, the others that are in its surroundings, or have it in theirs."""
        boxes = bounds_of([mask.box for mask in self.masks])
        windows = bounds_of([surroundings(mask.box, self.size) for mask in self.masks])
        found = (
            np.flatnonzero(box_ious(window, boxes) + box_ious(box, windows)).tolist()
            for box, window in zip(boxes, windows, strict=True)
        )
        return [[x for x in near if x != index] for index, near in enumerate(found)]

    @cached_property
    def keys(self) -> list[str]:
        """The key of each mask's doubt."""
        return [doubt_key(self.file.sha256, mask) for mask in self.masks]

    @cached_property
    def cache_keys(self) -> list[str]:
        """The key of what is measured of each mask, which also depends on its neighbours."""
        return [
            key + case_key(self.masks[x] for x in near)
            for key, near in zip(self.keys, self.neighbours, strict=True)
        ]
