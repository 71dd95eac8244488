"""The formats by name, and telling from a file's first bytes which one it is."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from skyloupe.formats.annotations import coco, cvat, isat, labelme, png, voc, yolo
from skyloupe.formats.annotations.labels import Listing, Writer

_HEAD_BYTES = 16_384


class FormatName(StrEnum):
    """The annotation formats. Where a folder holds several, the first here is read."""

    SKYLOUPE = "skyloupe"
    ISAT = "isat"
    LABELME = "labelme"
    CVAT = "cvat"
    COCO = "coco"
    PNG = "png"
    YOLO = "yolo"
    VOC = "voc"


@dataclass(frozen=True, slots=True)
class Format:
    title: str
    read: Callable[[list[Path]], Listing]
    writer: type[Writer] | None
    suffix: str = ""  # the last one only, as `Path.suffix` gives it
    signature: re.Pattern[bytes] | None = None
    per_image: bool = True  # whether each image has a file of its own


# A file is of the first format here whose suffix and signature it has.
FORMATS = {
    FormatName.PNG: Format("PNG", png.read, png.PngWriter),
    FormatName.ISAT: Format("ISAT", isat.read, isat.IsatWriter, ".json", isat.SIGNATURE),
    FormatName.LABELME: Format(
        "LabelMe", labelme.read, labelme.LabelMeWriter, ".json", labelme.SIGNATURE
    ),
    FormatName.COCO: Format(
        "COCO", coco.read, coco.CocoWriter, ".json", coco.SIGNATURE, per_image=False
    ),
    FormatName.CVAT: Format(
        "CVAT", cvat.read, cvat.CvatWriter, ".xml", cvat.SIGNATURE, per_image=False
    ),
    FormatName.YOLO: Format("YOLO", yolo.read, yolo.YoloWriter, ".txt", yolo.SIGNATURE),
    FormatName.VOC: Format("VOC", voc.read, None, ".xml", voc.SIGNATURE),
}


def format_of(file: Path) -> FormatName | None:
    head = b""
    with suppress(OSError), file.open("rb") as opened:  # reported if it turns out to be wanted
        head = opened.read(_HEAD_BYTES).replace(b"\0", b"")  # so UTF-16 gets a clear error
    for kind, each in FORMATS.items():
        if each.signature and each.suffix == file.suffix.lower() and each.signature.search(head):
            return kind
    is_empty_label = not head and file.suffix == ".txt" and yolo.LABELS in file.parts[-3:]
    return FormatName.YOLO if is_empty_label else None
