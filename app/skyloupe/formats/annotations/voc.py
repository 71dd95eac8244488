"""Pascal VOC's XML: a file of boxes for each image."""

import re
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

from skyloupe.formats.annotations.drawing import Drawing, naming_file
from skyloupe.formats.annotations.labels import Entry, ImageLabels, ImageOrSize, Listing
from skyloupe.formats.documents import read_xml

SIGNATURE = re.compile(rb"<annotation[\s>/]")


def read(files: list[Path]) -> Listing:
    return Listing([Entry(x, x.name, partial(_labels, x), partial(_image_name, x)) for x in files])


def _image_name(path: Path) -> str:
    return read_xml(path).findtext("filename", "").strip()


def _labels(path: Path, image: ImageOrSize) -> ImageLabels:
    root = read_xml(path)
    with naming_file(path):
        if root.tag != "annotation":
            raise ValueError(f"starts with <{root.tag}>, where VOC has <annotation>")
        width, height = (float(_text(root, f"size/{side}") or 0) for side in ("width", "height"))
        drawing = Drawing(image, width, height, as_stored=False)
        for each in root.findall("object"):
            corners = [_text(each, f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax")]
            if all(corners):
                drawing.add_box(_text(each, "name"), [float(corner) for corner in corners])
            else:
                drawing.skipped["objects with no box"] += 1
            drawing.skipped["parts of objects"] += len(each.findall("part"))
            drawing.skipped["outlines in VOC files"] += len(each.findall("polygon"))
        return drawing.labels()


def _text(element: Element, path: str) -> str:
    return element.findtext(path, "").strip()
