"""Label Studio's JSON: a list of tasks, whose shapes are in percent of the image."""

import cmath
import math
import re
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import parse_qs, unquote

import msgspec
import numpy as np

from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.core.translation import tr, tr_later, translatable
from skyloupe.formats.annotations import coco_raster
from skyloupe.formats.annotations.drawing import Drawing, bounds_of_points, naming_file
from skyloupe.formats.annotations.labels import Entry, ImageLabels, ImageOrSize, Listing
from skyloupe.formats.documents import read_json, validated
from skyloupe.media.decoding import SUFFIXES

_LIST = re.compile(rb"[^\w{]*\[\s*\{")
_ELLIPSE_STEPS = 360
_CHANNELS = 4  # a brush's pixels are RGBA


class _Value(msgspec.Struct, rename="camel"):
    x: float = 0
    y: float = 0
    width: float = 0
    height: float = 0
    radius_x: float = 0
    radius_y: float = 0
    rotation: float = 0
    points: list[tuple[float, float]] = []
    rle: list[int] = []


class _Region(msgspec.Struct):
    type: str
    id: str | None = None
    from_name: str = ""
    value: dict[str, Any] = {}
    original_width: float | None = None
    original_height: float | None = None


class _Pass(msgspec.Struct):
    result: list[Any] = []
    was_cancelled: bool = False
    ground_truth: bool = False


class _Task(msgspec.Struct):
    data: dict[str, Any] = {}
    annotations: list[_Pass] = []


def recognises(head: bytes) -> bool:
    return bool(_LIST.match(head)) and b'"annotations"' in head and b'"result"' in head


def read(files: list[Path]) -> Listing:
    """Lists the tasks that somebody has annotated. Skipped tasks count as not looked at."""
    listing = Listing([])
    for path in files:
        for number, task in enumerate(read_json(path, list[_Task]), start=1):
            passes = [each for each in task.annotations if not each.was_cancelled]
            if not (name := next(filter(None, map(_image_name, task.data.values())), None)):
                text = tr("{path}: Task {number} names no image, and is left out.")
                listing.notices.append(text.format(path=path, number=number))
            elif passes:
                listing.entries.append(Entry(path, name, partial(_labels, path, name, passes)))
    return listing


def _image_name(link: object) -> str | None:
    """The path in a link such as `/data/upload/1/a.jpg` or `/data/local-files/?d=flight/a.jpg`."""
    path, _, query = re.sub(r"^\w+://[^/]*", "", str(link)).partition("?")
    name = parse_qs(query).get("d", [unquote(path)])[0]
    name = re.sub(r"^/?data/upload/(\d+/)?", "", name)
    return name if PurePosixPath(name).suffix.lower() in SUFFIXES else None


def _labels(path: Path, name: str, passes: list[_Pass], image: ImageOrSize) -> ImageLabels:
    with naming_file(place := f"{path}, {name}"):
        regions = validated(max(passes, key=lambda x: x.ground_truth).result, list[_Region], place)
        sizes = ((x.original_width, x.original_height) for x in regions if x.original_width)
        drawing = Drawing(image, *next(sizes, (None, None)), as_stored=False)
        drawing.skipped[translatable("further annotations of an image")] += len(passes) - 1
        classes = {x.id: x.value.get("labels") for x in regions if x.type == "labels"}
        attributes = {}
        for region in regions:
            given = region.value.get(region.type) or classes.get(region.id) or [""]
            names = ", ".join(validated(given, list[str], place))
            if region.type == "choices" and not region.original_width:
                attributes[region.from_name] = names
            elif region.type != "labels":
                value = validated(region.value, _Value, place)
                _add(drawing, region.type.removesuffix("labels"), names, value)
        return drawing.labels(attributes=attributes)


def _add(drawing: Drawing, kind: str, name: str, value: _Value) -> None:
    frame = drawing.frame
    across, down = frame.width / 100, frame.height / 100
    origin = complex(value.x * across, value.y * down)  # a corner, or an ellipse's centre
    turn = cmath.rect(1, math.radians(value.rotation))
    if kind == "rectangle":
        corners = (
            complex(x * across, y * down) for x in (0, value.width) for y in (0, value.height)
        )
        points = [origin + corner * turn for corner in corners]
        drawing.add_box(name, bounds_of_points([x for at in points for x in (at.real, at.imag)]))
    elif kind == "polygon":
        ring = drawing.ring([(x * across, y * down) for x, y in value.points])
        drawing.add(name, partial(coco_raster.fill, ring, frame))
    elif kind == "ellipse":
        radii = value.radius_x * across, value.radius_y * down
        circle = (cmath.rect(1, math.tau * i / _ELLIPSE_STEPS) for i in range(_ELLIPSE_STEPS))
        points = [origin + complex(at.real * radii[0], at.imag * radii[1]) * turn for at in circle]
        ring = drawing.ring([(at.real, at.imag) for at in points])
        drawing.add(name, partial(coco_raster.fill, ring, frame))
    elif kind == "brush" and value.rle:
        drawing.reserve(frame.area)
        drawing.add(name, partial(_brush, bytes(value.rle), frame))
    else:
        drawing.skipped[tr_later("{kind} shapes").format(kind=kind)] += 1


def _brush(data: bytes, frame: Box) -> Mask:
    """Decodes a brush's stream of bits: a header, and then runs of one value or of several."""
    position = 0

    def take(count: int) -> int:
        nonlocal position
        first, position = position // 8, position + count
        if (last := -(-position // 8)) > len(data):
            raise ValueError(tr("a brush's runs end too early"))
        return int.from_bytes(data[first:last]) >> (-position % 8) & ((1 << count) - 1)

    if (total := take(32)) != _CHANNELS * frame.area:
        text = tr("a brush does not cover its image of {width} × {height}")
        raise ValueError(text.format(width=frame.width, height=frame.height))
    value_bits, length_bits = take(5) + 1, [take(4) + 1 for _ in range(4)]
    painted, done = np.zeros(frame.area, bool), 0
    while done < total:
        repeats, length = take(1), take(length_bits[take(2)]) + 1
        for run in [length] if repeats else [1] * length:
            # Only the last channel counts, which is the opacity.
            painted[done // _CHANNELS : (done + run) // _CHANNELS] = take(value_bits) > 127
            done += run
    return Mask(painted.reshape(frame.height, frame.width))
