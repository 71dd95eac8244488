"""Pascal VOC's XML: a file of boxes for each image."""

import math
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

from skyloupe.core.translation import tr, translatable
from skyloupe.formats.annotations.drawing import (
    Drawing,
    bounds_of_points,
    naming_file,
    upright_bounds,
)
from skyloupe.formats.annotations.labels import Entry, ImageLabels, ImageOrSize, Listing
from skyloupe.formats.documents import read_xml

SIGNATURE = re.compile(rb"<annotation[\s>/]")

_SIDES = "xmin", "ymin", "xmax", "ymax"
_TURNED = "cx", "cy", "w", "h", "angle"  # roLabelImg's, in radians
_VERTEX = re.compile(r"[xy](\d+|_\w+)")  # x1, or DIOR's x_left_top


def read(files: list[Path]) -> Listing:
    return Listing([Entry(x, x.name, partial(_labels, x), partial(_image_name, x)) for x in files])


def _image_name(path: Path) -> str:
    return read_xml(path).findtext("filename", "").strip()


def _labels(path: Path, image: ImageOrSize) -> ImageLabels:
    root = read_xml(path)
    with naming_file(path):
        if root.tag != "annotation":
            text = tr("starts with <{tag}>, where VOC has <annotation>")
            raise ValueError(text.format(tag=root.tag))
        width, height = (float(_text(root, f"size/{side}") or 0) for side in ("width", "height"))
        drawing = Drawing(image, width, height, as_stored=False)
        for each in root.findall("object"):
            if corners := _corners(each):
                drawing.add_box(_text(each, "name"), corners)
            else:
                drawing.skipped[translatable("objects with no box")] += 1
            drawing.skipped[translatable("parts of objects")] += len(each.findall("part"))
            drawing.skipped[translatable("outlines in VOC files")] += len(each.findall("polygon"))
        return drawing.labels()


def _corners(each: Element) -> list[float]:
    """The upright bounds of an object's box, in any of the ways that it may be turned."""
    if sides := _numbers(each, "bndbox", _SIDES):
        left, top, right, bottom = sides
        attributes = {_text(x, "name"): _text(x, "value") for x in each.findall("attributes/*")}
        if degrees := float(attributes.get("rotation") or 0):  # from CVAT
            centre = (left + right) / 2, (top + bottom) / 2
            return upright_bounds(*centre, right - left, bottom - top, degrees)
        return sides
    if turned := _numbers(each, "robndbox", _TURNED):
        x, y, width, height, angle = turned
        return upright_bounds(x, y, width, height, math.degrees(angle))
    for holder in ("robndbox", "bndbox", "polygon"):
        tags = sorted((x.tag for x in each.findall(f"{holder}/*")), key=lambda x: (x[1:], x))
        if len(points := _numbers(each, holder, list(filter(_VERTEX.fullmatch, tags)))) >= 4:
            return bounds_of_points(points)
    return []


def _numbers(each: Element, holder: str, tags: Sequence[str]) -> list[float]:
    """The numbers in these tags, or none if one is missing."""
    texts = [_text(each, f"{holder}/{tag}") for tag in tags]
    return [float(text) for text in texts] if all(texts) else []


def _text(element: Element, path: str) -> str:
    return element.findtext(path, "").strip()
