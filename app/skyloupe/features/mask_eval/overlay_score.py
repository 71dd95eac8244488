"""Scoring the map on screen against the annotation that is being made, or the reference."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skyloupe.core.annotation import Annotation
from skyloupe.core.box import Box
from skyloupe.core.mask import Map, Mask
from skyloupe.core.translation import tr, tr_n
from skyloupe.features.comparison.layers import LayerMask
from skyloupe.features.mask_eval.image_list import describe_map_scores
from skyloupe.features.mask_eval.images import Prediction, Truth
from skyloupe.metrics.maps import score_map
from skyloupe.metrics.masks import iou
from skyloupe.project.references import Reference


@dataclass(frozen=True, slots=True)
class OverlayScore:
    iou: float | None
    found: str  # who was found, counted as `score masks` does
    details: tuple[str, ...] = ()


def score_overlay(
    values: Map, threshold: int, annotation: Annotation, reference: Reference | None = None
) -> OverlayScore:
    """The truth is the annotation once that says anything, and until then the reference."""
    frame, above = Box.of_size(*values.shape[::-1]), values > threshold
    marked, details = Mask(above), []
    if reference and not annotation.has_verdict:
        source = LayerMask(Path(), frame, reference.mask, ignored=reference.ignored)
        title, is_complete = tr("Against the reference"), True
    else:
        source = LayerMask(Path(), frame, annotation.mask, annotation.instances)
        title, is_complete = tr("Against your masks"), annotation.status.finished
        if reference and (other := iou(marked - reference.ignored, reference.mask)) is not None:
            details.append(tr("Against the reference: IoU {iou:.3f}").format(iou=other))
    truth = Truth.of(source)
    partners, detections = Prediction(above * np.uint8(255)).match(truth)
    if not (reference or annotation.has_verdict):
        text = tr_n("Marks {count:,} place", "Marks {count:,} places", len(detections))
        return OverlayScore(None, text.format(count=len(detections)))
    found = int(np.count_nonzero(partners >= 0))
    # Until the image is finished, the rest may be people whom nobody has marked yet.
    rest = len(detections) - found
    if is_complete:
        text = tr_n(
            "Finds {found} of {people}, {count:,} false alarm",
            "Finds {found} of {people}, {count:,} false alarms",
            rest,
        )
    else:
        text = tr_n(
            "Finds {found} of {people}, {count:,} other",
            "Finds {found} of {people}, {count:,} others",
            rest,
        )
    if truth.mask:
        details.insert(0, describe_map_scores(score_map(values, truth.mask, truth.unknown).figures))
    return OverlayScore(
        iou(marked - truth.unknown, truth.mask),
        text.format(found=found, people=len(truth.people), count=rest),
        (title, *details),
    )
