"""Reference masks, paired with a project's images."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from skyloupe.core.annotation import Annotation
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask
from skyloupe.core.translation import tr
from skyloupe.core.wording import joined_by_and
from skyloupe.formats import mask_png
from skyloupe.formats.layouts.appearance import look_of
from skyloupe.formats.layouts.neighbours import masks_near
from skyloupe.formats.layouts.pairing import pair
from skyloupe.formats.layouts.scan import Scan, scan_folder
from skyloupe.metrics.masks import iou


class Reference(NamedTuple):
    mask: Mask
    ignored: Mask


class References:
    def __init__(self, folder: Path, masks: Sequence[str], items: Sequence[str]) -> None:
        self.folder = folder
        self._matches = pair(items, masks)

    @classmethod
    def from_folder(cls, folder: Path, items: Sequence[str]) -> "References":
        """The references in a folder of masks, or in a dataset's `GT` folder."""
        scan = scan_folder(folder)
        scan.check_one_truth()
        if not scan.masks and look_of(folder, scan.images).is_photo:
            raise scan.photos_error()
        references = cls(folder, scan.masks or scan.images, items)
        if not references:
            text = tr("{folder}: no mask here is named like an image of this project")
            raise SkyloupeError(text.format(folder=folder))
        return references

    @classmethod
    def beside(cls, media: Path, scan: Scan, items: Sequence[str]) -> "References":
        """The masks in `media`, or beside it if it is a folder such as `Imgs`.

        Raises if there are two sets of them.
        """
        scan.check_one_truth()
        if not scan.masks and (near := masks_near(media)):
            return cls(*near, items)
        return cls(media, scan.masks, items)

    @property
    def root(self) -> Path:
        """The deepest folder that holds all the paired masks."""
        folders = [Path(name).parent for names in self._matches.values() for name in names]
        return self.folder / os.path.commonpath(folders) if folders else self.folder

    def __len__(self) -> int:
        return len(self._matches)

    def __iter__(self) -> Iterator[str]:
        """The images that have a reference."""
        return iter(self._matches)

    def read(self, item: str, frame: Box) -> Reference | None:
        """The reference mask of an image, or None if it has none."""
        matches = self._matches.get(item)
        if not matches:
            return None
        if len(matches) > 1:
            text, names = tr("{folder}: {names} both match {item}"), joined_by_and(matches)
            raise SkyloupeError(text.format(folder=self.folder, names=names, item=item))
        path = self.folder / matches[0]
        reference = mask_png.read(path)
        if reference.frame != frame:
            size, expected = (f"{x.width} × {x.height}" for x in (reference.frame, frame))
            text = tr("{path}: {size}, but the image is {expected}")
            raise SkyloupeError(text.format(path=path, size=size, expected=expected))
        return Reference(reference.mask, reference.ignored)


def score(annotation: Annotation, reference: Reference | None) -> float | None:
    """The IoU of all masks with the reference. None if nobody has looked at the image."""
    if reference is None or not annotation.has_verdict:
        return None
    return iou(annotation.mask - reference.ignored, reference.mask)
