"""COCO's JSON: one file for many images, with polygons, run lengths or bare boxes."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import write_text
from skyloupe.core.grouping import grouped
from skyloupe.core.mask import Mask
from skyloupe.formats.annotations import coco_raster, isat, isat_raster
from skyloupe.formats.annotations.drawing import Drawable, Drawing, naming_file
from skyloupe.formats.annotations.labels import Entry, ImageLabels, ImageOrSize, Listing, Writer
from skyloupe.formats.documents import read_json

SIGNATURE = re.compile(rb'"(images|annotations|categories|licenses)"\s*:\s*\[\s*[{\]]')

_FILE = "annotations.json"

_Id = int | str


class _Runs(msgspec.Struct):
    size: tuple[int, int]
    counts: str | list[int]


class _Object(msgspec.Struct):
    image_id: _Id
    category_id: _Id | None = None
    segmentation: _Runs | list[list[float] | float] | None = None
    bbox: list[float] | None = None
    iscrowd: bool | None = False
    keypoints: list[float] | None = None
    attributes: dict[str, Any] | None = None
    score: float | None = None


class _Image(msgspec.Struct):
    id: _Id
    file_name: str
    width: float | None = None
    height: float | None = None


class _Category(msgspec.Struct):
    id: _Id
    name: str


class _File(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Object] = []
    categories: list[_Category] = []
    info: Any = None


@dataclass(frozen=True, slots=True)
class _Source:
    path: Path
    classes: dict[str, str]
    by_isat: bool  # ISAT's converter copies its vertices unchanged, so its own rule draws them


def read(files: list[Path]) -> Listing:
    """Lists the images. Files with masks come first, so they win over files of boxes."""
    listing, contents = Listing([]), {path: read_json(path, _File) for path in files}
    has_masks = {path: any(x.segmentation for x in contents[path].annotations) for path in files}
    for path in sorted(files, key=lambda path: not has_masks[path]):
        file = contents[path]
        by_isat = isinstance(file.info, dict) and file.info.get("description") == "coco from ISAT"
        source = _Source(path, {str(x.id): x.name for x in file.categories}, by_isat)
        objects = _by_image(path, file)
        listing.entries.extend(
            Entry(path, x.file_name, partial(_labels, source, x, objects.get(str(x.id), [])))
            for x in file.images
        )
        listing.classes.extend(x for x in source.classes.values() if x.strip("_") != "background")
    return listing


def _by_image(path: Path, file: _File) -> dict[str, list[_Object]]:
    objects = grouped((str(each.image_id), each) for each in file.annotations)
    ids = {str(image.id) for image in file.images}
    if len(ids) < len(file.images):
        raise SkyloupeError(
            f"{path}: two images have one id, so their objects cannot be told apart"
        )
    if unknown := objects.keys() - ids:
        raise SkyloupeError(f"{path}: objects belong to image {min(unknown)}, which is not listed")
    return objects


def _labels(
    source: _Source, listed: _Image, objects: list[_Object], image: ImageOrSize
) -> ImageLabels:
    with naming_file(f"{source.path}, {listed.file_name}"):
        drawing = Drawing(image, listed.width, listed.height, as_stored=source.by_isat)
        holes = []
        for group, each in enumerate(objects):
            name = source.classes.get(str(each.category_id), f"class {each.category_id}")
            masks = _masks(each, drawing, by_isat=source.by_isat)
            if name == isat.BACKGROUND:
                holes += masks
            elif masks or not each.bbox:
                for mask in masks or [Mask()]:
                    drawing.add(name, mask, group)
            else:
                sides = each.bbox
                drawing.add_box(name, [*sides[:2], *map(sum, zip(sides, sides[2:], strict=False))])
            _count_skipped(each, drawing.skipped)
        for hole in holes:
            drawing.erase(hole, enclosing_only=True)
        if source.by_isat:
            drawing.remarks.append("Converted by ISAT, and so drawn by ISAT's rule")
        return drawing.labels()


def _masks(each: _Object, drawing: Drawing, *, by_isat: bool) -> list[Drawable]:
    shape, frame = each.segmentation, drawing.frame
    if isinstance(shape, _Runs):
        if shape.size != (frame.height, frame.width):
            raise ValueError(
                f"a mask claims {shape.size[1]} × {shape.size[0]}, "
                f"but the image is {frame.width} × {frame.height}"
            )
        return [coco_raster.decode(shape.counts, drawing)]
    rings = [each for each in shape or () if isinstance(each, list)]
    rings.append([each for each in shape or () if not isinstance(each, list)])  # with no outer list
    fill = isat_raster.fill if by_isat else coco_raster.fill
    return [partial(fill, drawing.ring(ring), frame) for ring in rings if ring]


def _count_skipped(each: _Object, skipped: Counter[str]) -> None:
    skipped["crowd flags"] += bool(each.iscrowd)
    skipped["keypoints"] += sum(map(bool, (each.keypoints or [])[2::3]))
    skipped["attributes of objects"] += sum(map(bool, (each.attributes or {}).values()))
    skipped["confidence scores"] += each.score is not None


class CocoWriter(Writer):
    """Writes COCO's JSON. Ids start at 1, since COCO's evaluator reads 0 as "no match"."""

    PARTS = (_FILE,)

    def __init__(self, root: Path, classes: list[str]) -> None:
        super().__init__(root, classes)
        self._images: list[dict[str, Any]] = []
        self._objects: list[dict[str, Any]] = []

    def add(self, picture: PurePosixPath, labels: ImageLabels) -> Path:
        frame, image_id = labels.frame, len(self._images) + 1
        size = {"width": frame.width, "height": frame.height}
        self._images.append({"id": image_id, "file_name": str(picture), **size})
        for class_name, mask in labels.shapes:
            runs = {"size": [frame.height, frame.width], "counts": coco_raster.encode(mask, frame)}
            self._objects.append(
                {
                    "id": len(self._objects) + 1,
                    "image_id": image_id,
                    "category_id": self.number_of(class_name) + 1,
                    "segmentation": runs,
                    "area": mask.area,
                    "bbox": mask.box.rect,
                    "iscrowd": 0,
                }
            )
        return self.root / _FILE

    def finish(self) -> None:
        content = {
            "info": {"description": "Exported by Skyloupe"},
            "licenses": [],
            "categories": [{"id": i, "name": x} for i, x in enumerate(self.classes, start=1)],
            "images": self._images,
            "annotations": self._objects,
        }
        write_text(self.root / _FILE, json.dumps(content))
