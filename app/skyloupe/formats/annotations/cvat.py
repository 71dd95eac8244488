"""CVAT's XML 1.1, for images or for video. A mask's runs go along the rows of its own box."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from pathlib import Path, PurePosixPath, PureWindowsPath
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from skyloupe.core.colours import series_colour
from skyloupe.core.files import write_output
from skyloupe.core.mask import Mask
from skyloupe.core.runs import check_runs, from_runs, runs_in
from skyloupe.core.translation import tr, tr_later, translatable
from skyloupe.formats.annotations import coco_raster
from skyloupe.formats.annotations.drawing import Drawing, Ring, naming_file
from skyloupe.formats.annotations.labels import Entry, ImageLabels, ImageOrSize, Listing, Writer
from skyloupe.formats.documents import read_xml

SIGNATURE = re.compile(rb"<annotations[\s>/]")
CORNERS = "xtl", "ytl", "xbr", "ybr"

_FILE = "annotations.xml"
_ELLIPSE_STEPS = 360
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True, slots=True)
class _Frame:
    name: str
    size: Sequence[str | None]
    shapes: list[Element] = field(default_factory=list)
    subset: str = ""


def read(files: list[Path]) -> Listing:
    listing = Listing([])
    for path in files:
        root = read_xml(path)
        in_folders = _has_subset_folders(path, images := root.findall("image"))
        for image in images:
            size = image.get("width"), image.get("height")
            frame = _Frame(image.get("name", ""), size, list(image), image.get("subset", ""))
            name = f"{frame.subset}/{frame.name}" if in_folders else frame.name
            listing.entries.append(Entry(path, name, partial(_labels, path, frame)))
        with naming_file(path):
            _add_tracks(listing, path, root)
        labels = root.findall("meta/*/labels/label")
        listing.classes.extend(
            x.findtext("name", "") for x in labels if x.findtext("type") != "tag"
        )
    return listing


def numbers(element: Element, *names: str) -> list[float]:
    if missing := [name for name in names if name not in element.attrib]:
        raise ValueError(tr("a {shape} has no {field}").format(shape=element.tag, field=missing[0]))
    return [float(element.attrib[name]) for name in names]


def _has_subset_folders(path: Path, images: list[Element]) -> bool:
    """Whether the images lie in a folder for each subset, as a project's export has them."""
    listed = {(x.attrib["subset"], x.get("name", "")) for x in images if x.get("subset")}
    if len({name for _, name in listed}) < len(listed):
        return True
    places = (
        x / subset / name for subset, name in listed for x in (path.parent / "images", path.parent)
    )
    return any(map(os.path.isfile, places))


def _add_tracks(listing: Listing, path: Path, root: Element) -> None:
    """Adds the frames of tracks, named as CVAT names them or else as `skyloupe frames` does."""
    tasks = {task.findtext("id"): task for task in root.findall("meta/project/tasks/task")}
    lengths = [int(task.findtext("size") or 0) for task in tasks.values()]
    starts = dict(zip(tasks, accumulate(lengths, initial=0), strict=False))  # frames count on
    shapes = defaultdict(list)
    notice = tr("{path}: Shapes with no frame are left out.").format(path=path)
    for track in root.findall("track"):
        for shape in (x for x in track if x.tag != "attribute" and x.get("outside") != "1"):
            shape.set("label", track.get("label", ""))
            if "frame" in shape.attrib:
                shapes[int(numbers(shape, "frame")[0]), track.get("task_id", "")].append(shape)
            elif notice not in listing.notices:
                listing.notices.append(notice)
    for index, task_id in sorted(shapes):
        task = tasks.get(task_id, root)
        size = [task.findtext(f".//original_size/{side}") for side in ("width", "height")]
        video = PureWindowsPath(task.findtext(".//source") or path.name).stem
        frame = _Frame(
            f"frame_{index:06}", size, shapes[index, task_id], task.findtext("subset", "")
        )
        own_name = partial(str, f"{video}_{index - starts.get(task_id, 0):06}")
        listing.entries.append(Entry(path, frame.name, partial(_labels, path, frame), own_name))


def _labels(path: Path, frame: _Frame, image: ImageOrSize) -> ImageLabels:
    with naming_file(f"{path}, {frame.name}"):
        width, height = (float(side or 0) for side in frame.size)
        drawing = Drawing(image, width, height, as_stored=False)
        attributes = {} if frame.subset in ("", "default") else {"split": frame.subset}
        for shape in sorted(frame.shapes, key=lambda shape: float(shape.get("z_order") or 0)):
            if shape.tag == "tag":
                attributes[shape.get("label", "tag")] = shape.findtext("attribute") or "yes"
            else:
                _add(drawing, shape)
        return drawing.labels(attributes=attributes)


def _add(drawing: Drawing, shape: Element) -> None:
    name, group = shape.get("label", ""), float(shape.get("group_id") or 0) or None
    if shape.tag == "mask":
        drawing.add(name, mask_of(shape, drawing), group)
    elif shape.tag in ("polygon", "ellipse"):
        ring = drawing.ring(outline_of(shape).tolist())
        drawing.add(name, partial(coco_raster.fill, ring, drawing.frame), group)
    elif shape.tag == "box":
        corners = outline_of(shape)
        drawing.add_box(name, [*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist()])
    else:
        drawing.skipped[tr_later("{kind} shapes").format(kind=shape.tag)] += 1
    drawing.skipped[translatable("attributes of objects")] += len(shape.findall("attribute"))


def mask_of(shape: Element, drawing: Drawing) -> Callable[[], Mask]:
    left, top, width, height = map(int, numbers(shape, "left", "top", "width", "height"))
    runs = [int(run) for run in shape.get("rle", "").replace(",", " ").split()]
    drawing.reserve(abs(width * height))
    check_runs(runs, width * height)
    return lambda: Mask.placed(from_runs(runs, width), left, top, drawing.frame)


@np.errstate(all="ignore")  # what is not finite is refused with the outline
def outline_of(shape: Element) -> Ring:
    if shape.tag == "polygon":
        return np.array([float(x) for x in re.findall(r"[^\s,;]+", shape.get("points", ""))])
    if shape.tag == "box":
        left, top, right, bottom = numbers(shape, *CORNERS)
        points = np.array([left, right, right, left]) + 1j * np.array([top, top, bottom, bottom])
    else:
        x, y, across, down = numbers(shape, "cx", "cy", "rx", "ry")
        angles = np.linspace(0, 2 * np.pi, _ELLIPSE_STEPS, endpoint=False)
        points = x + across * np.cos(angles) + 1j * (y + down * np.sin(angles))
    if turn := np.radians(float(shape.get("rotation", 0))):
        points = points.mean() + (points - points.mean()) * np.exp(1j * turn)
    return np.column_stack([points.real, points.imag])


def document(classes: Sequence[str]) -> tuple[Element, Element]:
    """The root of a file that declares these labels, and its task."""
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    task = SubElement(SubElement(root, "meta"), "task")
    labels = SubElement(task, "labels")
    for number, name in enumerate(classes):
        label = SubElement(labels, "label")
        for tag, text in (("name", name), ("color", series_colour(number)), ("type", "any")):
            SubElement(label, tag).text = text
        SubElement(label, "attributes")
    return root, task


def mask_fields(mask: Mask) -> dict[str, str]:
    place = zip(("left", "top", "width", "height"), map(str, mask.box.rect), strict=True)
    return dict(place, rle=", ".join(map(str, runs_in(mask.pixels))))


def save(path: Path, root: Element) -> None:
    indent(root)
    text = _NOT_IN_XML.sub("\ufffd", tostring(root, "unicode"))
    write_output(path, f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'.encode())


class CvatWriter(Writer):
    PARTS = (_FILE,)

    def __init__(self, root: Path, classes: list[str]) -> None:
        super().__init__(root, classes)
        self._images: list[Element] = []

    def add(self, picture: PurePosixPath, labels: ImageLabels) -> Path:
        size = {"width": str(labels.frame.width), "height": str(labels.frame.height)}
        image = Element("image", {"id": str(len(self._images)), "name": str(picture), **size})
        for class_name, mask in labels.shapes:
            self.number_of(class_name)
            state = {"label": class_name, "source": "manual", "occluded": "0", "z_order": "0"}
            SubElement(image, "mask", state | mask_fields(mask))
        self._images.append(image)
        return self.root / _FILE

    def finish(self) -> None:
        root, _ = document(self.classes)
        root.extend(self._images)
        save(self.root / _FILE, root)
