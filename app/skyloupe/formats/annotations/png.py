"""Masks as images: binary, palette or instance, alone or in the folders of CPD-UAV or VOC."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path, PurePosixPath

import cv2
import numpy as np
from PIL import Image

from skyloupe.core.box import Box
from skyloupe.core.files import write_output, write_text
from skyloupe.core.mask import Mask
from skyloupe.core.pieces import Objects, masks_by_label, split_objects
from skyloupe.core.translation import tr
from skyloupe.formats import mask_png
from skyloupe.formats.annotations.drawing import Drawing, naming_file
from skyloupe.formats.annotations.labels import (
    Entry,
    ImageLabels,
    ImageOrSize,
    Listing,
    Shape,
    Writer,
    clean_class_name,
)
from skyloupe.formats.masks.legend import CLASS_FOLDER, Label, Legend, find_legend, is_instance_map
from skyloupe.formats.masks.roles import VOID, grey_label
from skyloupe.formats.masks.rule import VOC_PALETTE, MaskValues, interpret
from skyloupe.media.decoding import encode_image
from skyloupe.media.folders import fold

PICTURES, MASKS, EDGES, INSTANCES, CLASSES = "Imgs", "GT", "Edge", "GT_Instance", CLASS_FOLDER

_CLASS_FILE = "classification.txt"  # as ISAT names it
_VOC_CLASSES, _VOC_INSTANCES = "SegmentationClass", "SegmentationObject"
_WITH_COMPANIONS = "gt", "gt_object", "masks", "segmentationclass"
_ONLY_CLASS = "person"
_MOST_OBJECTS = 5000
_SAMPLED = 5
_LEVEL_GAP = 16  # grey levels that are this far apart were chosen to be seen, as classes are


def look_like_masks(files: Sequence[Path]) -> bool:
    sample = files[:: max(1, len(files) // _SAMPLED)]
    return 2 * sum(map(mask_png.is_mask, sample)) > len(sample)


def read(files: list[Path]) -> Listing:
    classes = find_legend(_companion_file(files[0], CLASSES) or files[0]).classes
    return Listing([Entry(file, file.name, partial(_labels, file)) for file in files], classes)


def labelled_objects(path: Path, file: mask_png.MaskFile) -> list[Shape] | None:
    """The objects that the mask's values or the files beside it give. None if neither does.

    Their class is empty unless a legend names it.
    """
    class_file = _companion_file(path, CLASSES)
    if _is_plain(file.values) and not (class_file or _find_instance_map(path)):
        return None
    named = set(map(clean_class_name, find_legend(class_file or path).classes))
    shapes = _draw(path, file, None).shapes
    return [Shape(name if name in named else "", mask) for name, mask in shapes]


def objects_by_value(values: MaskValues) -> list[Mask] | None:
    """The objects that a mask's values give, with no file beside it. None if it has one value."""
    if len(values.labels) < 2:
        return None
    parts = [mask for _, mask in _labelled_parts(values, Mask(values.targets))]
    return (
        [x for part in parts for x in split_objects(part)] if _has_class_levels(values) else parts
    )


def _labels(path: Path, image: ImageOrSize) -> ImageLabels:
    return _draw(path, mask_png.read(path), image)


def _draw(path: Path, file: mask_png.MaskFile, image: ImageOrSize) -> ImageLabels:
    with naming_file(path):
        drawing = Drawing(image, file.frame.width, file.frame.height, as_stored=False)
        drawing.remarks.extend(filter(None, [file.warning, file.note]))
        if file.ignored:
            drawing.ignore(file.ignored)
        own, class_file = file.values, _companion_file(path, CLASSES)
        legend = find_legend(class_file or path)
        classes, instances = (_numbering(x, file) for x in (class_file, _find_instance_map(path)))
        has_names = bool(
            class_file or legend or (_VOC_CLASSES in path.parts and not _is_plain(own))
        )
        if is_instance_map(path) and not _is_plain(own):
            instances = instances or own
        elif has_names or _has_class_levels(own):
            classes = classes or own
        elif len(own.labels) > 1:  # one value is a binary mask, and may stand for several people
            instances = instances or own
        for kind, area in _labelled_parts(classes, file.mask):
            name = _class_name(kind, legend) if has_names else _ONLY_CLASS
            for label, mask in _labelled_parts(instances, area):
                for part in [mask] if label else _separate_objects(mask, drawing):
                    drawing.reserve(part.box.area)
                    drawing.add(name, part, label)
        return drawing.labels()


def _is_plain(values: MaskValues) -> bool:
    """Whether it says only where the targets are."""
    return values.labels in ([], [grey_label(1)], [grey_label(255)], [grey_label(65535)])


def _has_class_levels(values: MaskValues) -> bool:
    if values.grey is None or values.grey.dtype != np.uint8:
        return False
    levels = [0, *(label.number or 0 for label in values.labels)]
    return bool((np.diff(levels) >= _LEVEL_GAP).all())


def _numbering(path: Path | None, file: mask_png.MaskFile) -> MaskValues | None:
    values = interpret(path, is_numbered=True) if path and file.mask else None
    if values and values.targets.shape != file.values.targets.shape:
        raise ValueError(tr("{path} does not number the objects of this mask").format(path=path))
    return values


def _labelled_parts(values: MaskValues | None, area: Mask) -> Iterator[tuple[Label | None, Mask]]:
    """The parts of `area` by their label in an image. The rest has None."""
    if values and values.labels and area:
        positions = values.targets.view(np.uint8) if values.positions is None else values.positions
        box, inside = area.box, positions[area.box.slices] * area.pixels
        for position, mask in masks_by_label(inside, box).items():
            yield values.labels[position - 1], mask
        area = Mask(area.pixels & (inside == 0), box.left, box.top)
    if area:
        yield None, area


def _separate_objects(mask: Mask, drawing: Drawing) -> list[Mask]:
    if not 1 < len(Objects.of(mask).areas) <= _MOST_OBJECTS:
        return [mask]
    drawing.remarks.append(
        tr("Does not tell objects apart, so pieces that lie close together are one")
    )
    return split_objects(mask)


def _find_instance_map(mask: Path) -> Path | None:
    return _companion_file(mask, INSTANCES) or _companion_file(mask, _VOC_INSTANCES)


def _companion_file(mask: Path, folder: str) -> Path | None:
    """The file of the same name in another folder beside `GT`, if there is one."""
    masks = next((each for each in mask.parents if fold(each.name) in _WITH_COMPANIONS), None)
    companion = masks and masks.with_name(folder) / mask.relative_to(masks).with_suffix(".png")
    return companion if companion and companion.is_file() else None


def _class_name(label: Label | None, legend: Legend) -> str:
    if label and (name := legend.name_of(label)):
        return name
    if label in (None, grey_label(255), grey_label(65535)):  # a binary mask
        return legend.classes[0] if len(legend.classes) == 1 else _ONLY_CLASS
    assert label
    colour = bytes(label.colour or ()).hex()
    return f"class #{colour}" if label.number is None else f"class {label.number}"


class PngWriter(Writer):
    PICTURES = PICTURES
    PARTS = EDGES, INSTANCES, CLASSES, MASKS
    FLATTENS = True

    def __init__(self, root: Path, classes: list[str], extras: Sequence[str] = ()) -> None:
        """Starts a folder. `extras` names the folders to write beside `GT`."""
        super().__init__(root, classes)
        self._extras = extras

    def add(self, picture: PurePosixPath, labels: ImageLabels) -> Path:
        name, frame, mask = picture.with_suffix(".png"), labels.frame, labels.mask
        mask_png.write(self.root / MASKS / name, mask, frame)
        if EDGES in self._extras:
            mask_png.write(self.root / EDGES / name, edge_of(mask, frame), frame)
        numberings = {
            INSTANCES: range(1, len(labels.shapes) + 1),
            CLASSES: [self.number_of(shape.class_name) + 1 for shape in labels.shapes],
        }
        for folder in numberings.keys() & self._extras:
            write_output(self.root / folder / name, _label_image(labels, numberings[folder]))
        return self.root / MASKS / name

    def finish(self) -> None:
        if CLASSES in self._extras:
            names = (" ".join(name.split()) for name in ("__background__", *self.classes))
            write_text(self.root / CLASSES / _CLASS_FILE, "".join(f"{x}\n" for x in names))


def edge_of(mask: Mask, frame: Box) -> Mask:
    """The pixels on both sides of the outline. A thinner line is lost in scaling down."""
    if not mask:
        return mask
    box, cross = mask.box.grown(1, frame), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    outline = cv2.morphologyEx(mask.within(box).view(np.uint8), cv2.MORPH_GRADIENT, cross)
    return Mask(outline, box.left, box.top)


def _label_image(labels: ImageLabels, numbers: Sequence[int]) -> bytes:
    """A PNG of the objects' numbers: with Pascal VOC's palette, or else in 16 bits."""
    fits = max(numbers, default=0) < VOID
    canvas = np.zeros((labels.frame.height, labels.frame.width), np.uint8 if fits else np.uint16)
    layers = zip(numbers, labels.shapes, strict=True)
    # The smaller object is painted on top.
    for number, (_, mask) in sorted(layers, key=lambda layer: -layer[1].mask.area):
        canvas[mask.box.slices][mask.pixels] = number
    image = Image.fromarray(canvas)
    if fits:
        image.putpalette(VOC_PALETTE.tobytes())
    return encode_image(image, "PNG")
