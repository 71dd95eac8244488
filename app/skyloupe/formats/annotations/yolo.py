"""YOLO's text: a line for each object, as a box or one ring, in fractions of the image."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

import cv2
import msgspec
import numpy as np
import scipy
import yaml

from skyloupe.core.box import Box
from skyloupe.core.files import read_text, write_text
from skyloupe.core.mask import Mask
from skyloupe.formats.annotations import class_list
from skyloupe.formats.annotations.drawing import Drawing, Ring, naming_file
from skyloupe.formats.annotations.labels import Entry, ImageLabels, ImageOrSize, Listing, Writer
from skyloupe.formats.documents import read_yaml

# A class and four fractions, which a tracker's file of pixel boxes never has.
SIGNATURE = re.compile(rb'(?m)^\W{0,9}\d+(\.0*)?([ \t,;|"]+-?[01]?[.,]\d+(e-?\d+)?){4}')
SETTINGS = "data.yaml"

LABELS = "labels"
_MAX_BYTES = 100_000_000
_CLASS_FILES = SETTINGS, "dataset.yaml", "data.yml", "classes.txt", "obj.names"
_EPSILON = 0.01  # px, or rounding in the text could turn 900 into 899
_OVERHANG = 0.5


class _Settings(msgspec.Struct):
    names: list[str] | dict[int, str] = []
    kpt_shape: list[int] = []


@dataclass(frozen=True, slots=True)
class _Classes:
    names: dict[int, str]
    keypoints: int = 0  # that follow each box


def read(files: list[Path]) -> Listing:
    found = {file.parent: file for file in files}
    classes = {folder: _classes_of(file) for folder, file in found.items()}
    entries = [Entry(x, x.name, partial(_labels, x, classes[x.parent])) for x in files]
    return Listing(entries, [name for each in classes.values() for name in each.names.values()])


def _classes_of(file: Path) -> _Classes:
    path = class_list.find(file, _CLASS_FILES)
    if path is None or path.suffix not in (".yaml", ".yml"):
        return _Classes(dict(enumerate(class_list.read(path) if path else [])))
    settings = read_yaml(path, _Settings)
    names = settings.names if isinstance(settings.names, dict) else dict(enumerate(settings.names))
    return _Classes(dict(sorted(names.items())), next(iter(settings.kpt_shape), 0))


def _labels(path: Path, classes: _Classes, image: ImageOrSize) -> ImageLabels:
    with naming_file(path):
        drawing = Drawing(image, None, None, as_stored=False)
    for number, line in enumerate(read_text(path, _MAX_BYTES).splitlines(), start=1):
        with naming_file(f"{path}, line {number}"):
            if values := _numbers(line):
                _add(drawing, classes, values)
    with naming_file(path):
        return drawing.labels()


def _numbers(line: str) -> list[float]:
    """The numbers on a line. A comma is a decimal mark if something else separates them."""
    cells = re.findall(r'[^\s;|"]+', line.partition("#")[0])
    if len(cells) < 5:
        cells = re.findall(r'[^\s,"]+', " ".join(cells))
    return [float(cell.strip(",").replace(",", ".")) for cell in cells if cell.strip(",")]


def _add(drawing: Drawing, classes: _Classes, values: list[float]) -> None:
    number, *fractions = values
    if len(fractions) < 4 or not (number >= 0 and number.is_integer()):
        raise ValueError("expected the number of a class, and then a box or at least three points")
    if classes.keypoints:
        drawing.skipped["keypoints"] += classes.keypoints
        del fractions[4:]
    if len(fractions) % 2:
        drawing.skipped["confidence scores"] += 1
        fractions.pop()
    if not all(-_OVERHANG <= value <= 1 + _OVERHANG for value in fractions):
        raise ValueError("its numbers are not fractions of the image")
    name = classes.names.get(int(number), f"class {number:.0f}")
    points = np.reshape(fractions, (-1, 2)) * (drawing.frame.width, drawing.frame.height)
    if len(points) == 2:
        centre, size = points
        drawing.add_box(name, [*(centre - size / 2).tolist(), *(centre + size / 2).tolist()])
    else:
        drawing.add(name, partial(fill, drawing.ring(points.tolist()), drawing.frame))


def fill(ring: Ring, frame: Box) -> Mask:
    """Fills a polygon as YOLO's loaders do: with OpenCV, from truncated corners."""
    if (box := frame.around(ring.tolist(), 2)) is None:
        return Mask()
    canvas = np.zeros((box.height, box.width), np.uint8)
    corners = (ring + _EPSILON).astype(np.int32)
    cv2.fillPoly(canvas, [corners], (1,), offset=(-box.left, -box.top))
    return Mask(canvas, box.left, box.top)


class YoloWriter(Writer):
    PARTS = SETTINGS, LABELS
    LOSSY = True

    def add(self, picture: PurePosixPath, labels: ImageLabels) -> Path:
        size, lines = (labels.frame.width, labels.frame.height), []
        digits = max(6, math.ceil(math.log10(max(size))) + 2)
        for class_name, mask in labels.shapes:
            fractions = (f"{x:.{digits}f}" for x in ((_one_ring(mask) + 0.5) / size).ravel())
            lines.append(f"{self.number_of(class_name)} {' '.join(fractions)}\n")
        write_text(path := self.root / LABELS / picture.with_suffix(".txt"), "".join(lines))
        return path

    def finish(self) -> None:
        describe(self.root, self.classes, {"train": self.PICTURES})


def describe(root: Path, classes: Sequence[str], folders: dict[str, str]) -> None:
    """Writes `data.yaml`. It has no `path`, so the folders are relative to the file."""
    settings = yaml.safe_dump({**folders, "names": dict(enumerate(classes))}, sort_keys=False)
    warning = "# Lossy: an object is one ring, so its pieces are joined by lines of pixels.\n"
    if "val" not in folders:
        warning += "# There is no val. To get one, run `skyloupe split`, and export again.\n"
    write_text(root / SETTINGS, warning + settings)


def _one_ring(mask: Mask) -> Ring:
    """A mask as one outline, with lines that join each piece and hole at the nearest point."""
    offset = mask.box.left, mask.box.top
    contours, _ = cv2.findContours(
        mask.pixels.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=offset
    )
    ring, *others = sorted((x.reshape(-1, 2) for x in contours), key=len, reverse=True)
    for other in others:
        distances, nearest = scipy.spatial.KDTree(other).query(ring)
        at = int(distances.argmin())
        loop = np.roll(other, -nearest[at], axis=0)
        ring = np.concatenate([ring[: at + 1], loop, loop[:1], ring[at:]])
    return np.resize(ring, (max(3, len(ring)), 2)).astype(np.float64)
