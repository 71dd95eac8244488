"""Comparing a model's map with the annotation that is being made."""

from skyloupe.core.annotation import Annotation
from skyloupe.core.mask import Map, Mask
from skyloupe.core.pieces import bounds_of
from skyloupe.core.wording import counted
from skyloupe.metrics.detection import find_detections, match_boxes
from skyloupe.metrics.masks import iou


def compare(values: Map, threshold: int, annotation: Annotation) -> tuple[float | None, str]:
    """The IoU, and a line that says who was found, counted as `score masks` does."""
    marked = Mask(values > threshold)
    people = bounds_of([instance.mask.box for instance in annotation.instances])
    detections = find_detections(marked, people)
    if not annotation.has_verdict:
        return None, f"Marks {counted(len(detections), 'place')}"
    found = int((match_boxes(people, detections) >= 0).sum())
    # Until the image is finished, the rest may be people whom nobody has marked yet.
    noun = "false alarm" if annotation.status.finished else "other"
    rest = counted(len(detections) - found, noun)
    return iou(marked, annotation.mask), f"Finds {found} of {len(people)}, {rest}"
