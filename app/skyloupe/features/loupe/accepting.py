"""Verdicts on many candidates at once, as the edits of one change set."""

from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from operator import attrgetter
from pathlib import Path

from skyloupe.core import edits
from skyloupe.core.annotation import Annotation, Instance, Origin, Source
from skyloupe.core.mask import Mask
from skyloupe.core.prompt import Prompt
from skyloupe.features.detection.detections import Detection
from skyloupe.features.loupe.loupe import Loupe
from skyloupe.inference.sam.messages import SamModel
from skyloupe.media.display import Display
from skyloupe.media.picture import read_picture
from skyloupe.project.change_sets import ItemEdit


def as_proposal(detection: Detection, class_name: str) -> Instance:
    """A candidate as an instance, with its own mask or only its box."""
    return Instance(
        class_name=class_name,
        origin=Origin(Source.PROPOSAL, detection.model),
        mask=detection.mask or Mask(),
        rect=None if detection.mask else detection.box.rect,
    )


def edits_to_accept(
    detections: Iterable[Detection],
    class_name: str,
    sam: SamModel | None,
    path_of: Callable[[str], Path],
    *,
    keeps_masks: bool = False,
) -> list[ItemEdit]:
    """SAM outlines each candidate when its edit is worked out. Without SAM, it stays as it is."""

    @lru_cache(1)
    def display_of(item: str) -> Display:
        return Display(read_picture(path_of(item)))

    def accept(detection: Detection, annotation: Annotation) -> Annotation:
        instance = as_proposal(detection, class_name)
        if sam and not (keeps_masks and detection.mask):
            loupe = Loupe(sam, display_of(detection.item))
            if mask := loupe.segment(Prompt(box=detection.box)).best.mask:
                origin = Origin(Source.PROPOSAL, f"{detection.model} and {sam.info.name}")
                instance = Instance(class_name=class_name, origin=origin, mask=mask)
        return edits.put(annotation, instance)

    by_image = sorted(detections, key=attrgetter("item"))
    return [ItemEdit(each.item, partial(accept, each)) for each in by_image]


def edits_to_reject(detections: Iterable[Detection]) -> list[ItemEdit]:
    return [
        ItemEdit(each.item, partial(edits.reject, proposal=as_proposal(each, "")))
        for each in detections
    ]
