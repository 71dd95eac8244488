"""The formats by name, and telling from a file's first bytes which one it is."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from skyloupe.core.translation import tr, translatable
from skyloupe.formats.annotations import (
    box_table,
    coco,
    coco_results,
    cvat,
    dota,
    fiftyone,
    isat,
    label_studio,
    labelme,
    png,
    visdrone,
    voc,
    yolo,
    yolo_settings,
)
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
    LABEL_STUDIO = "label-studio"
    FIFTYONE = "fiftyone"
    VISDRONE = "visdrone"
    DOTA = "dota"
    MOT = "mot"  # for video only
    CSV = "csv"


@dataclass(frozen=True, slots=True)
class Format:
    title: str
    read: Callable[[list[Path]], Listing]
    writer: type[Writer] | None
    suffix: str = ""  # the last one only, as `Path.suffix` gives it
    recognises: Callable[[bytes], object] | None = None  # a file, by its first bytes
    per_image: bool = True  # whether each image has a file of its own


# A file is of the first format here that has its suffix and recognises it.
FORMATS = {
    FormatName.PNG: Format("PNG", png.read, png.PngWriter),
    FormatName.ISAT: Format("ISAT", isat.read, isat.IsatWriter, ".json", isat.SIGNATURE.search),
    FormatName.LABELME: Format(
        "LabelMe", labelme.read, labelme.LabelMeWriter, ".json", labelme.SIGNATURE.search
    ),
    FormatName.LABEL_STUDIO: Format(
        "Label Studio", label_studio.read, None, ".json", label_studio.recognises, per_image=False
    ),
    FormatName.COCO: Format(
        "COCO", coco.read, coco.CocoWriter, ".json", coco.SIGNATURE.search, per_image=False
    ),
    FormatName.FIFTYONE: Format(
        "FiftyOne", fiftyone.read, None, ".json", fiftyone.recognises, per_image=False
    ),
    FormatName.CVAT: Format(
        "CVAT", cvat.read, cvat.CvatWriter, ".xml", cvat.SIGNATURE.search, per_image=False
    ),
    FormatName.YOLO: Format("YOLO", yolo.read, yolo.YoloWriter, ".txt", yolo.is_yolo),
    FormatName.VOC: Format("VOC", voc.read, None, ".xml", voc.SIGNATURE.search),
    FormatName.VISDRONE: Format("VisDrone", visdrone.read, None, ".txt", visdrone.recognises),
    FormatName.DOTA: Format("DOTA", dota.read, None, ".txt", dota.SIGNATURE.search),
    FormatName.CSV: Format(
        "CSV", box_table.read, None, ".csv", box_table.SIGNATURE.search, per_image=False
    ),
}

# JSON files that are not read, by keys that they all have.
_UNREAD = {
    translatable("FiftyOne's own dataset"): (b'"samples"', b'"filepath"'),
    translatable("Label Studio's JSON-MIN"): (b'"annotation_id"', b'"lead_time"', b'"annotator"'),
    translatable("Datumaro's own JSON"): (b'"categories"', b'"items"', b'"label_id"'),
    translatable("VGG Image Annotator's JSON"): (b'"regions"', b'"shape_attributes"'),
    translatable("Supervisely's JSON"): (b'"classTitle"', b'"geometryType"'),
    translatable("Create ML's JSON"): (b'"annotations"', b'"coordinates"', b'"label"'),
    translatable("HIT-UAV's own JSON or the like"): (
        b'"images"',
        b'"filename"',
        b'"height"',
        b'"id"',
    ),
}


def format_of(file: Path) -> FormatName | None:
    head, suffix = _head(file), file.suffix.lower()
    for kind, each in FORMATS.items():
        if each.recognises and each.suffix == suffix and each.recognises(head):
            return None if kind is FormatName.COCO and _is_not_coco(head) else kind
    is_empty_label = not head and suffix == ".txt" and yolo_settings.LABELS in file.parts[-3:]
    return FormatName.YOLO if is_empty_label else None


def is_label_file(path: Path) -> bool:
    """Whether a path is a file whose suffix is that of a format, or of YOLO's settings."""
    suffixes = {*(each.suffix for each in FORMATS.values() if each.suffix), *yolo_settings.SUFFIXES}
    return path.suffix.lower() in suffixes and path.is_file()


def is_coco_results(file: Path) -> bool:
    return file.suffix.lower() == ".json" and coco_results.recognises(_head(file))


def describe_unread(file: Path) -> str | None:
    """A message that names a file's kind, if it is of a known kind that is no dataset of ours."""
    if is_coco_results(file) and b"{" in _head(file):
        text = tr(
            "{file}: a list of COCO results, which names no files. Score it against its truth."
        )
        return text.format(file=file)
    if file.suffix.lower() == ".json" and (kind := _unread_kind(_head(file))):
        text = tr("{file}: {kind}, which Skyloupe does not read. Export it as COCO instead.")
        return text.format(file=file, kind=tr(kind))
    return None


def _is_not_coco(head: bytes) -> bool:
    """Whether a file only shares a key with COCO's."""
    has_own_keys = b'"file_name"' in head or (b'"image_id"' in head and b'"filename"' not in head)
    return not has_own_keys and bool(_unread_kind(head))


def _unread_kind(head: bytes) -> str | None:
    return next((kind for kind, keys in _UNREAD.items() if all(x in head for x in keys)), None)


def _head(file: Path) -> bytes:
    with suppress(OSError), file.open("rb") as opened:  # reported if it turns out to be wanted
        return opened.read(_HEAD_BYTES).replace(b"\0", b"")  # so UTF-16 gets a clear error
    return b""
