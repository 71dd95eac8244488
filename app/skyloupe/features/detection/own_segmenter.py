"""Which of a project's trained segmenters joins a search without being asked."""

from collections.abc import Iterable
from pathlib import Path

from skyloupe.inference.segmenters.training_record import is_unfinished, read_held_out_score

_LEAST_IOU = 0.05


def has_learned(held_out_iou: float | None) -> bool:
    """One that had no image to hold out, and so has no score, is given the benefit of the doubt."""
    return held_out_iou is None or held_out_iou >= _LEAST_IOU


def first_useful(segmenters: Iterable[Path]) -> Path | None:
    """The first whose training has ended, and has taught it something."""
    ended = (each for each in segmenters if not is_unfinished(each))
    return next((each for each in ended if has_learned(read_held_out_score(each))), None)
