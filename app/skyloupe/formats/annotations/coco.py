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
from skyloupe.core.translation import tr, translatable
from skyloupe.core.wording import first_and_more
from skyloupe.formats.annotations import coco_raster, isat, isat_raster
from skyloupe.formats.annotations.drawing import Drawable, Drawing, naming_file, upright_bounds
from skyloupe.formats.annotations.labels import Entry, ImageLabels, ImageOrSize, Listing, Writer
from skyloupe.formats.documents import read_json, validated

SIGNATURE = re.compile(rb'"(images|annotations|categories|licenses)"\s*:\s*\[\s*[{\]]')

_FILE = "annotations.json"
_MOST_NOTICES = 5  # about one file's damaged records

_Id = int | float | str


class _Runs(msgspec.Struct):
    size: tuple[int, int]
    counts: str | list[int]


class Object(msgspec.Struct):
    category_id: _Id | None = None
    segmentation: _Runs | list[list[float] | float] | float | None = None  # pandas writes NaN
    bbox: list[float] | None = None
    iscrowd: bool | float | None = False
    ignore: Any = False
    uncertain: Any = False  # TinyPerson leaves these out of its scores too
    keypoints: list[float] | None = None
    attributes: Any = None
    score: float | None = None

    def masks(self, drawing: Drawing, *, by_isat: bool = False) -> list[Drawable]:
        shape, frame = self.segmentation, drawing.frame
        if isinstance(shape, _Runs):
            if shape.size != (frame.height, frame.width):
                text = tr("a mask claims {claimed}, but the image is {width} × {height}")
                claimed = f"{shape.size[1]} × {shape.size[0]}"
                raise ValueError(
                    text.format(claimed=claimed, width=frame.width, height=frame.height)
                )
            return [coco_raster.decode(shape.counts, drawing)]
        parts = shape if isinstance(shape, list) else []
        rings = [each for each in parts if isinstance(each, list)]
        rings.append([each for each in parts if not isinstance(each, list)])  # with no outer list
        fill = isat_raster.fill if by_isat else coco_raster.fill
        return [partial(fill, drawing.ring(ring), frame) for ring in rings if ring]

    @property
    def named_attributes(self) -> dict[str, Any]:
        return self.attributes if isinstance(self.attributes, dict) else {}

    @property
    def corners(self) -> list[float]:
        """The upright bounds of its box. Five numbers are Detectron2's centre, size and angle."""
        numbers = self.bbox or []
        if len(numbers) == 5:
            return upright_bounds(*numbers)
        if len(numbers) != 4:
            raise ValueError(tr("a box is not four numbers"))
        x, y, width, height = numbers
        if degrees := float(str(self.named_attributes.get("rotation") or 0)):  # from CVAT
            return upright_bounds(x + width / 2, y + height / 2, width, height, degrees)
        return [x, y, x + width, y + height]


class _Image(msgspec.Struct):
    id: _Id
    file_name: str
    width: float | None = None
    height: float | None = None


class _Category(msgspec.Struct):
    id: _Id
    name: str | int | None = None


class _File(msgspec.Struct):
    """Its images and objects are checked one by one, so that a bad one spoils only its image."""

    images: list[Any]
    annotations: list[dict[str, Any] | None] | msgspec.UnsetType | None = msgspec.UNSET
    categories: list[_Category] | None = None
    info: Any = None

    @property
    def objects(self) -> list[dict[str, Any]]:
        return [each for each in self.annotations or () if each]


@dataclass(frozen=True, slots=True)
class _Source:
    path: Path
    classes: dict[str, str]
    by_isat: bool  # ISAT's converter copies its vertices unchanged, so its own rule draws them
    shared_ids: set[str]  # that several images have


def id_text(value: object) -> str:
    """An id as text, so that 7, 7.0 and "7" are one id."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def read(files: list[Path]) -> Listing:
    """Lists the images. Files with masks come first, so they win over files of boxes."""
    listing, contents = Listing([]), {path: read_json(path, _File) for path in files}
    has_masks = {path: any(x.get("segmentation") for x in contents[path].objects) for path in files}
    for path in sorted(files, key=lambda path: not has_masks[path]):
        if contents[path].annotations is msgspec.UNSET:  # as for a test set whose truth is secret
            text = tr('{path}: It has no "annotations", so it labels no image.')
            listing.notices.append(text.format(path=path))
        else:
            _add_file(listing, path, contents[path])
    return listing


def _add_file(listing: Listing, path: Path, file: _File) -> None:
    images, problems = {}, []
    for number, record in enumerate(file.images, start=1):
        try:
            place = tr("{path}: image {number} of its list").format(path=path, number=number)
            image = validated(record, _Image, place)
            images[id_text(image.id), image.file_name] = image
        except SkyloupeError as problem:
            problems.append(problem)
    if problems and not images:
        raise problems[0]
    text = tr("{problem}. It is left out.")
    listing.notices.extend(text.format(problem=problem) for problem in problems[:_MOST_NOTICES])
    uses = Counter(key for key, _ in images)
    objects = grouped((id_text(each.get("image_id")), each) for each in file.objects)
    if unknown := objects.keys() - uses.keys():
        text = tr(
            "{path}: The objects of image {image} are left out, since the file does not list that "
            "image."
        )
        listing.notices.append(text.format(path=path, image=first_and_more(unknown)))
    by_isat = isinstance(file.info, dict) and file.info.get("description") == "coco from ISAT"
    classes = {id_text(x.id): str(x.name) for x in file.categories or () if x.name is not None}
    source = _Source(path, classes, by_isat, {key for key in uses if uses[key] > 1})
    listing.entries.extend(
        Entry(path, name, partial(_labels, source, image, objects.get(key, [])), id=key)
        for (key, name), image in images.items()
    )
    listing.classes.extend(x for x in classes.values() if x.strip("_") != "background")


def _labels(
    source: _Source, listed: _Image, records: list[dict[str, Any]], image: ImageOrSize
) -> ImageLabels:
    with naming_file(place := f"{source.path}, {listed.file_name}"):
        if records and id_text(listed.id) in source.shared_ids:
            raise ValueError(tr("two images have one id, so their objects cannot be told apart"))
        drawing = Drawing(image, listed.width, listed.height, as_stored=source.by_isat)
        holes = []
        for group, each in enumerate(validated(records, list[Object], place)):
            number = id_text(each.category_id)
            name = source.classes.get(number, f"class {number}")
            masks = each.masks(drawing, by_isat=source.by_isat)
            if name == isat.BACKGROUND:
                holes += masks
            elif each.ignore == 1 or each.uncertain == 1:
                for mask in masks:
                    drawing.ignore(mask)
                if each.bbox and not masks:
                    drawing.ignore_box(each.corners)
            elif masks or not each.bbox:
                for mask in masks or [Mask()]:
                    drawing.add(name, mask, group)
            else:
                drawing.add_box(name, each.corners)
            _count_skipped(each, drawing.skipped)
        for hole in holes:
            drawing.erase(hole, enclosing_only=True)
        if source.by_isat:
            drawing.remarks.append(tr("Converted by ISAT, and so drawn by ISAT's rule"))
        return drawing.labels()


def _count_skipped(each: Object, skipped: Counter[str]) -> None:
    attributes = (value for name, value in each.named_attributes.items() if name != "rotation")
    skipped[translatable("crowd flags")] += each.iscrowd == 1
    skipped[translatable("keypoints")] += sum(map(bool, (each.keypoints or [])[2::3]))
    skipped[translatable("attributes of objects")] += sum(map(bool, attributes))
    skipped[translatable("confidence scores")] += each.score is not None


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
