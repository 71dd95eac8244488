"""FiftyOne's `labels.json` of detections: boxes in fractions of the image, by its stem."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from skyloupe.core.translation import translatable
from skyloupe.formats.annotations.drawing import Drawing, naming_file
from skyloupe.formats.annotations.labels import Entry, ImageLabels, ImageOrSize, Listing
from skyloupe.formats.documents import read_json, validated

_LABELS = re.compile(rb'"labels"\s*:\s*\{')


class _Detection(msgspec.Struct):
    bounding_box: tuple[float, float, float, float]
    label: int | str = ""  # a number is a place in the list of classes
    confidence: float | None = None


class _File(msgspec.Struct):
    labels: dict[str, list[Any] | None]  # None if nobody has looked at the image
    classes: list[str] | None = None


def recognises(head: bytes) -> bool:
    return bool(_LABELS.search(head)) and b'"bounding_box"' in head


def read(files: list[Path]) -> Listing:
    listing = Listing([])
    for path in files:
        file = read_json(path, _File)
        classes = dict(enumerate(file.classes or ()))
        listing.classes.extend(classes.values())
        listing.entries.extend(
            Entry(path, stem, partial(_labels, f"{path}, {stem}", classes, records))
            for stem, records in file.labels.items()
            if records is not None
        )
    return listing


def _labels(
    place: str, classes: dict[int, str], records: list[Any], image: ImageOrSize
) -> ImageLabels:
    with naming_file(place):
        drawing = Drawing(image, None, None, as_stored=False)
        across, down = drawing.frame.width, drawing.frame.height
        for each in validated(records, list[_Detection], place):
            (x, y, width, height), label = each.bounding_box, each.label
            name = label if isinstance(label, str) else classes.get(label, f"class {label}")
            drawing.add_box(name, [x * across, y * down, (x + width) * across, (y + height) * down])
            drawing.skipped[translatable("confidence scores")] += each.confidence is not None
        return drawing.labels()
