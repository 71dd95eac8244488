"""The JSON of labelme and X-AnyLabeling: a file for each image, drawn with Pillow."""

import base64
import json
import math
import re
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
import numpy as np
from PIL import Image, ImageDraw

from skyloupe.core.box import Box
from skyloupe.core.files import write_text
from skyloupe.core.mask import Mask
from skyloupe.core.translation import tr, tr_later, translatable
from skyloupe.formats.annotations.drawing import Drawable, Drawing, Ring, naming_file
from skyloupe.formats.annotations.labels import (
    Entry,
    ImageLabels,
    ImageOrSize,
    Listing,
    Shape,
    Writer,
)
from skyloupe.formats.documents import read_json
from skyloupe.media.decoding import encode_image, open_image
from skyloupe.media.folders import fold

SIGNATURE = re.compile(rb'"shapes"\s*:\s*\[|"image(Path|Data)"\s*:')

_VERSION = "5.4.0"  # the first with mask shapes
_BACKGROUND, _IGNORE = ("_background_", "__background__"), "__ignore__"
_POLYGONS = "polygon", "oriented_rectangle", "rotation", "quadrilateral"
_LEAST_POINTS = dict.fromkeys((*_POLYGONS, "rectangle", "circle", "line", "linestrip", "mask"), 2)
_BOXES = "rectangle", "oriented_rectangle", "rotation"
_LINE_WIDTH, _POINT_RADIUS = 10, 5


class _Shape(msgspec.Struct):
    label: str | int
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: int | float | str | None = None
    mask: str | None = None
    description: str | None = None
    flags: dict[str, Any] | None = None
    attributes: dict[str, Any] | None = None
    score: float | None = None

    @property
    def kind(self) -> str:
        return fold(self.shape_type or "polygon").strip()


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str = ""
    image_data: str | None = None
    image_width: float | None = None
    image_height: float | None = None
    flags: dict[str, Any] | None = None
    description: str | None = None


def read(files: list[Path]) -> Listing:
    return Listing([Entry(x, x.name, partial(_labels, x), partial(_image_path, x)) for x in files])


def _image_path(path: Path) -> str:
    return read_json(path, _File).image_path


def _labels(path: Path, image: ImageOrSize) -> ImageLabels:
    file = read_json(path, _File)
    with naming_file(path):
        size, embedded = (file.image_width, file.image_height), None
        if file.image_data:
            embedded = base64.b64decode(file.image_data)
            with open_image(path, embedded) as picture:
                size = size if all(size) else picture.size
        drawing = Drawing(image, *size, as_stored=False)
        for shape in file.shapes:
            _add(drawing, shape, path)
        flags = {name: "yes" for name, is_set in (file.flags or {}).items() if is_set}
        kinds = {x.kind for x in file.shapes if x.label not in (*_BACKGROUND, _IGNORE)}
        return drawing.labels(
            outlined=not (kinds and kinds.issubset(_BOXES)),
            note=file.description or "",
            attributes=flags,
            embedded=None if image else embedded,
        )


def _add(drawing: Drawing, shape: _Shape, path: Path) -> None:
    kind, ring = shape.kind, drawing.ring(shape.points)
    if len(ring) < (_LEAST_POINTS | {"point": 1}).get(kind, math.inf):
        drawing.skipped[tr_later("{kind} shapes that cannot be drawn").format(kind=kind)] += 1
        return
    mask = (
        _mask_patch(shape, ring, drawing, path)
        if kind == "mask"
        else _geometric_shape(kind, ring, drawing)
    )
    if shape.label in (*_BACKGROUND, _IGNORE):
        drawing.erase(mask)
    else:
        drawing.add(str(shape.label), mask, None if shape.group_id == "" else shape.group_id)
    if shape.label == _IGNORE:
        drawing.ignore(mask)
    attributes = sum(map(bool, (shape.flags or {}).values())) + len(shape.attributes or {})
    drawing.skipped[translatable("notes on objects")] += bool(shape.description)
    drawing.skipped[translatable("attributes of objects")] += attributes
    drawing.skipped[translatable("confidence scores")] += shape.score is not None


def _geometric_shape(kind: str, ring: Ring, drawing: Drawing) -> Drawable:
    if kind in ("circle", "point"):
        radius = math.dist(*ring[:2]) if kind == "circle" else _POINT_RADIUS
        ring = drawing.ring([ring[0] - radius, ring[0] + radius])
    elif kind == "rectangle":
        ring = np.array([ring.min(axis=0), ring.max(axis=0)])
    return partial(_draw, kind, ring, drawing.frame)


def _draw(kind: str, ring: Ring, frame: Box) -> Mask:
    if (box := frame.around(ring.tolist(), _LINE_WIDTH)) is None:
        return Mask()
    # From column 0: Pillow's single-precision edges would round differently on a shifted canvas.
    canvas = Image.new("L", (box.right, box.height))
    pen, points = ImageDraw.Draw(canvas), (ring - (0, box.top)).ravel().tolist()
    if kind in _POLYGONS:
        pen.polygon(points, fill=1, outline=1)
    elif kind in ("line", "linestrip"):
        pen.line(points, fill=1, width=_LINE_WIDTH)
    else:
        (pen.rectangle if kind == "rectangle" else pen.ellipse)(points, fill=1, outline=1)
    return Mask(np.asarray(canvas)[:, box.left :], box.left, box.top)


def _mask_patch(shape: _Shape, ring: Ring, drawing: Drawing, path: Path) -> Drawable:
    if not shape.mask:
        raise ValueError(tr("the mask shape {label!r} has no mask").format(label=shape.label))
    png = base64.b64decode(shape.mask)
    with open_image(path, png) as patch:
        drawing.reserve(patch.width * patch.height)
    return partial(_place, png, ring, drawing.frame, path)


def _place(png: bytes, ring: Ring, frame: Box, path: Path) -> Mask:
    """Places an embedded mask at its own size, even if its corners have fractions."""
    with open_image(path, png) as patch:
        pixels = np.asarray(patch)
    if pixels.ndim != 2:
        raise ValueError(tr("a mask shape is in colour"))
    if (ring == ring.round()).all():
        width, height = (ring[1] - ring[0] + 1).clip(0).astype(int)
        pixels = pixels[:height, :width]
    return Mask.placed(pixels, round(ring[0, 0]), round(ring[0, 1]), frame)


class LabelMeWriter(Writer):
    def add(self, picture: PurePosixPath, labels: ImageLabels) -> Path:
        content: dict[str, Any] = {
            "version": _VERSION,
            "flags": {},
            "shapes": [_mask_shape(shape) for shape in labels.shapes],
            "imagePath": picture.name,
            "imageData": None,
            "imageHeight": labels.frame.height,
            "imageWidth": labels.frame.width,
        }
        path = self.root / self.PICTURES / picture.with_suffix(".json")
        write_text(path, json.dumps(content, indent=1))
        return path


def _mask_shape(shape: Shape) -> dict[str, Any]:
    box = shape.mask.box
    png = encode_image(Image.fromarray(shape.mask.pixels.view(np.uint8)), "PNG")
    return {
        "label": shape.class_name,
        "points": [[box.left, box.top], [box.right - 1, box.bottom - 1]],
        "group_id": None,
        "description": "",
        "shape_type": "mask",
        "flags": {},
        "mask": base64.b64encode(png).decode(),
    }
