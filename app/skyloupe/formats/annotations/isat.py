"""ISAT's JSON: a file for each image, whose objects are rings painted over one another."""

import json
import re
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import cv2
import msgspec
import numpy as np
import yaml

from skyloupe.core.colours import series_colour
from skyloupe.core.files import write_text
from skyloupe.core.translation import tr, translatable
from skyloupe.formats.annotations import isat_raster
from skyloupe.formats.annotations.drawing import Drawing, Ring, naming_file
from skyloupe.formats.annotations.labels import Entry, ImageLabels, ImageOrSize, Listing, Writer
from skyloupe.formats.documents import read_json, read_yaml

SIGNATURE = re.compile(rb'"description"\s*:\s*"ISAT"|"objects"\s*:\s*\[\s*\{\s*"category"')
BACKGROUND = "__background__"

_CLASS_FILE = "isat.yaml"
_DEFAULT_LAYER = 2


class _Info(msgspec.Struct):
    name: str = ""
    width: float | None = None
    height: float | None = None
    note: str | None = None


class _Ring(msgspec.Struct):
    category: str = "unknown"
    group: int | float | str | None = None
    segmentation: list[tuple[float, float]] = []
    layer: float | None = None
    iscrowd: bool | None = False
    note: str | None = None


class _File(msgspec.Struct):
    info: _Info
    objects: list[_Ring] = []


class _Class(msgspec.Struct):
    name: str


class _Settings(msgspec.Struct):
    label: list[_Class] = []


def read(files: list[Path]) -> Listing:
    settings = (folder / _CLASS_FILE for folder in dict.fromkeys(file.parent for file in files))
    classes = [
        x.name for path in settings if path.exists() for x in read_yaml(path, _Settings).label
    ]
    entries = [Entry(x, x.name, partial(_labels, x), partial(_image_name, x)) for x in files]
    return Listing(entries, [name for name in classes if name != BACKGROUND])


def _image_name(path: Path) -> str:
    return read_json(path, _File).info.name


def _labels(path: Path, image: ImageOrSize) -> ImageLabels:
    file = read_json(path, _File)
    with naming_file(path):
        drawing = Drawing(image, file.info.width, file.info.height, as_stored=True)
        owners: dict[tuple[str, object], int] = {}
        layers = []
        rings = sorted(file.objects, key=lambda x: _DEFAULT_LAYER if x.layer is None else x.layer)
        for ring in rings:
            owner = 0
            if ring.category != BACKGROUND:
                group = str(ring.group or 0).strip().removesuffix(".0")
                if group == "0":
                    drawing.remarks.append(tr("Rings of group 0 are kept as separate objects"))
                key = ring.category, object() if group == "0" else group
                owner = owners.setdefault(key, len(owners) + 1)
            layers.append((owner, drawing.ring(ring.segmentation)))
            drawing.skipped[translatable("crowd flags")] += bool(ring.iscrowd)
            drawing.skipped[translatable("notes on objects")] += bool(ring.note)
        shown = isat_raster.flatten([(x, isat_raster.fill(y, drawing.frame)) for x, y in layers])
        for (class_name, _), owner in owners.items():
            drawing.add(class_name, shown[owner])
        return drawing.labels(note=file.info.note or "")


class IsatWriter(Writer):
    FLATTENS = True

    def __init__(self, root: Path, classes: list[str]) -> None:
        super().__init__(root, classes)
        self._folders: set[Path] = set()

    def add(self, picture: PurePosixPath, labels: ImageLabels) -> Path:
        names = [BACKGROUND, *(shape.class_name for shape in labels.shapes)]
        self.classes += [name for name in dict.fromkeys(names[1:]) if name not in self.classes]
        rings = isat_raster.trace([shape.mask for shape in labels.shapes], labels.frame)
        size = {"width": labels.frame.width, "height": labels.frame.height, "depth": 3}
        info = {"description": "ISAT", "folder": "", "name": picture.name, **size, "note": ""}
        objects = [
            _object(names[owner], owner, ring, layer)
            for layer, (owner, ring) in enumerate(rings, start=1)
        ]
        path = self.root / self.PICTURES / picture.with_suffix(".json")
        write_text(path, json.dumps({"info": info, "objects": objects}))
        self._folders.add(path.parent)
        return path

    def finish(self) -> None:
        """Writes the class list into every folder, since ISAT opens one at a time."""
        classes = [{"name": x, "color": series_colour(i)} for i, x in enumerate(self.classes)]
        settings = {"label": [{"name": BACKGROUND, "color": "#000000"}, *classes]}
        for folder in self._folders:
            write_text(folder / _CLASS_FILE, yaml.safe_dump(settings))


def _object(class_name: str, group: int, ring: Ring, layer: int) -> dict[str, Any]:
    points = ring.astype(np.int32)
    return {
        "category": class_name,
        "group": group,
        "segmentation": points.tolist(),
        "area": cv2.contourArea(points),
        "layer": float(layer),
        "bbox": [*points.min(axis=0).tolist(), *points.max(axis=0).tolist()],
        "iscrowd": False,
        "note": "",
    }
