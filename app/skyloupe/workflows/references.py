"""Reference masks, paired with a project's images."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from skyloupe.core.annotation import Annotation
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask
from skyloupe.formats import mask_png
from skyloupe.media.folders import MASK_FOLDERS, PICTURE_FOLDERS, Scan, fold, scan_folder
from skyloupe.metrics.masks import iou

_Key = tuple[str, ...]


class References:
    """Pairs by subfolder and stem, or by the stem alone where that is unique on both sides."""

    def __init__(self, folder: Path, masks: Sequence[str], items: Sequence[str]) -> None:
        self.folder = folder
        by_key: dict[_Key, list[str]] = defaultdict(list)
        by_stem: dict[str, list[str]] = defaultdict(list)
        for name in masks:
            by_key[key := _key(name)].append(name)
            by_stem[key[-1]].append(name)
        keys = {item: _key(item) for item in items} if masks else {}
        uses = Counter(key[-1] for key in keys.values())
        self._partners = {
            item: partners
            for item, key in keys.items()
            if (partners := by_key.get(key) or (uses[key[-1]] == 1 and by_stem.get(key[-1])))
        }

    @classmethod
    def from_folder(cls, folder: Path, items: Sequence[str]) -> "References":
        """A folder of masks, or a dataset whose `GT` folder holds them."""
        scan = scan_folder(folder)
        references = cls(folder, scan.masks or scan.images, items)
        if not references:
            raise SkyloupeError(f"{folder}: no mask here is named like an image of this project")
        return references

    @classmethod
    def beside(cls, media: Path, scan: Scan, items: Sequence[str]) -> "References":
        """The masks in a `GT` folder beside an `Imgs` folder, which may be `media` itself."""
        if not scan.masks and fold(media.name) in PICTURE_FOLDERS:
            for sibling in sorted(media.parent.glob("*/")):
                if fold(sibling.name) in MASK_FOLDERS:
                    return cls(sibling, scan_folder(sibling).images, items)
        return cls(media, scan.masks, items)

    def __len__(self) -> int:
        return len(self._partners)

    def read(self, item: str, frame: Box) -> Mask | None:
        """None if the image has no reference."""
        partners = self._partners.get(item)
        if not partners:
            return None
        if len(partners) > 1:
            raise SkyloupeError(f"{self.folder}: {' and '.join(partners)} both match {item}")
        path = self.folder / partners[0]
        reference = mask_png.read(path)
        if reference.frame != frame:
            raise SkyloupeError(
                f"{path}: {reference.frame.width} × {reference.frame.height}, "
                f"but the image is {frame.width} × {frame.height}"
            )
        return reference.mask


def score(annotation: Annotation, reference: Mask | None) -> float | None:
    """The IoU of the union. An image that nobody has looked at has none, rather than zero."""
    if reference is None or not annotation.has_verdict:
        return None
    return iou(annotation.mask, reference)


def _key(name: str) -> _Key:
    path = PurePosixPath(fold(name))
    folders = (part for part in path.parts[:-1] if part not in PICTURE_FOLDERS | MASK_FOLDERS)
    return *folders, path.stem
