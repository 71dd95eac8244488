"""The layouts that have a name. The general rules read them, and this table recognises them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from skyloupe.core.places import as_sentence
from skyloupe.core.translation import join_text, tr, translatable


@dataclass(frozen=True, slots=True)
class KnownLayout:
    title: str
    marks: tuple[str, ...]  # each must match in some lower-case path, at the start of a name
    masks_first: bool = False  # its other annotation files cover only some of the pictures


# The first that fits is taken, so the more special ones come first.
KNOWN_LAYOUTS = (
    KnownLayout("COD10K", (r"gt_object/cod10k-",), masks_first=True),
    KnownLayout("COD10K", (r"gt_object/", r"cam_instance_\w+\.json$"), masks_first=True),
    KnownLayout("CAMO", (r"images/(train|test)/camourflage_", r"gt/")),
    KnownLayout("NC4K", (r"imgs/\d+\.jpg$", r"gt/", r"instance/")),
    KnownLayout("IRSTD-1k", (r"irstd1k_img/", r"irstd1k_label/")),
    KnownLayout("SIRST v2", (r"images/targets/", r"annotations/masks/")),
    KnownLayout("SIRST", (r"masks/.*_pixels0\.png$",)),
    KnownLayout("NUDT-SIRST", (r"(train|test)_nudt-sirst\.txt$", r"masks/")),
    KnownLayout("MDvsFA", (r"test_org/", r"test_gt/")),
    KnownLayout("DUTS", (r"duts-t[re]-mask/",)),
    KnownLayout("Cityscapes", (r"[^/\n]*_gtfine_labelids\.png$",)),
    KnownLayout("VisDrone", (r"images/\d{7}_\d{5}_d_\d{7}\.jpg$", r"annotations/")),
    KnownLayout("Roboflow", (r"[^/\n]*\.rf\.[0-9a-f]{32}",)),
    KnownLayout("Roboflow", (r"(readme\.roboflow\.txt|_annotations\.coco\.json|_classes\.csv)$",)),
    KnownLayout("Label Studio", (r"notes\.json$", r"classes\.txt$")),
    KnownLayout("Label Studio", (r"result\.json$", r"images/")),
    KnownLayout(translatable("labelme's VOC export"), (r"jpegimages/", r"class_names\.txt$")),
    KnownLayout("CVAT", (r"(labelmap\.txt$|obj_\w+_data/|annotations\.xml$)",)),
    KnownLayout("Pascal VOC", (r"jpegimages/", r"(annotations|segmentationclass)/")),
    KnownLayout("FiftyOne", (r"data/[^/\n]*$", r"labels(/|\.json$|\.xml$)")),
    KnownLayout("MMSegmentation", (r"img_dir/", r"ann_dir/")),
    KnownLayout("CPD-UAV", (r"imgs/", r"gt/")),
)

# Parts of a benchmark that published scores leave out, by how their files' names start.
_OPTIONAL_PARTS = {"cod10k-noncam-": "NonCAM"}
_BRUSH_FILE = re.compile(r"task-\d+-annotation-\d+-by-")


def explain_name(path: str) -> str:
    """A sentence to follow the error that this file matches no other, if the cause is known."""
    if not _BRUSH_FILE.search(path):
        return ""
    advice = tr(
        "Label Studio's PNG export does not name the pictures. Export as JSON instead, which has "
        "the same masks."
    )
    return join_text(" ", [as_sentence(""), advice])  # the error has no full stop of its own


def optional_part(path: str) -> str | None:
    name = path.rpartition("/")[2].casefold()
    return next((part for start, part in _OPTIONAL_PARTS.items() if name.startswith(start)), None)


def known_layout(paths: Iterable[str]) -> KnownLayout | None:
    """The layout whose marks these relative paths have, if any."""
    listing = "".join(f"/{path}\n" for path in paths).casefold()

    def fits(layout: KnownLayout) -> bool:
        return all(re.search(f"/{mark}", listing, re.MULTILINE) for mark in layout.marks)

    return next(filter(fits, KNOWN_LAYOUTS), None)
