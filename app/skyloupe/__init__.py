"""Skyloupe's public API: the names below, and no submodule. See `docs/python.md`."""

from skyloupe.api import (
    Predictor,
    Sam,
    agree,
    convert,
    export,
    read_annotations,
    read_mask,
    score_masks,
    score_tracks,
    split,
    stats,
)
from skyloupe.core.annotation import Annotation, Instance, Status
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask
from skyloupe.core.tracking import Estimate, Tracker
from skyloupe.metrics.masks import iou

__all__ = [
    "Annotation",
    "Box",
    "Estimate",
    "Instance",
    "Mask",
    "Predictor",
    "Sam",
    "SkyloupeError",
    "Status",
    "Tracker",
    "agree",
    "convert",
    "export",
    "iou",
    "read_annotations",
    "read_mask",
    "score_masks",
    "score_tracks",
    "split",
    "stats",
]
