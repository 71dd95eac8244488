"""COCO's results: a detector's bare list of objects, which name their images by a truth's ids."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from skyloupe.core.box import Box
from skyloupe.core.grouping import grouped
from skyloupe.core.mask import Mask, union
from skyloupe.core.translation import tr
from skyloupe.formats.annotations import coco
from skyloupe.formats.annotations.drawing import Drawing, naming_file
from skyloupe.formats.documents import read_json, validated

_LIST = re.compile(rb"[^\w{]*\[\s*(\{|\]\s*$)")
_KEYS = re.compile(rb'\A[^{]*\Z|"(image_id|counts|segmentation)"\s*:')

Record = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Detection:
    score: float  # from 0 to 1
    mask: Mask
    is_box: bool  # it has no outline, and `mask` fills its box


def recognises(head: bytes) -> bool:
    """Whether a file's first bytes are those of such a list, which may be empty."""
    return bool(_LIST.match(head) and _KEYS.search(head)) and b'"result"' not in head


def read(path: Path) -> list[Record]:
    return read_json(path, list[Record])


def by_image(
    records: Sequence[Record], ids: Mapping[str, str | None]
) -> tuple[dict[str, list[Record]], set[str]]:
    """The records of each image, given each image's id if it has one. Also the ids of no image.

    Ultralytics adds the file's name, and uses its stem in place of an id.
    """
    stems = grouped((_stem_key(PureWindowsPath(image).stem), image) for image in ids)
    numbered = grouped((key, image) for image, key in ids.items() if key is not None)
    found: dict[str, list[Record]] = {}
    unknown = set()
    for record in records:
        key = coco.id_text(record.get("image_id"))
        named = stems.get(_stem_key(PureWindowsPath(str(record.get("file_name", ""))).stem), [])
        images = named if len(named) == 1 else numbered.get(key, [])
        # A number that a truth with ids lacks is another image, even if a file has that name.
        if not images and not (numbered and key.isdigit()):
            images = stems.get(_stem_key(key)) or stems.get(
                _stem_key(PureWindowsPath(key).stem), []
            )
        if len(images) == 1:
            found.setdefault(images[0], []).append(record)
        else:
            unknown.add(key)
    return found, unknown


def draw(records: Sequence[Record], frame: Box, place: str) -> list[Detection]:
    detections = []
    with naming_file(place):
        drawing = Drawing(frame, None, None, as_stored=False)
        for each in validated(records, list[coco.Object], place):
            score = 1 if each.score is None else each.score
            if not 0 <= score <= 1:
                text = tr("a score is {score:g}, but scores run from 0 to 1")
                raise ValueError(text.format(score=score))
            if masks := each.masks(drawing):
                mask = union(x if isinstance(x, Mask) else x() for x in masks)
                detections.append(Detection(score, mask, is_box=False))
            elif box := drawing.box(each.corners):
                drawing.reserve(box.area)
                detections.append(Detection(score, Mask.filling(box), is_box=True))
    return [each for each in detections if each.mask]


def _stem_key(stem: str) -> str:
    return stem.lstrip("0") or "0" if stem.isdigit() else stem.casefold()
