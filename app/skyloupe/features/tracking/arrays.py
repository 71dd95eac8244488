"""The measures of one sequence, from arrays or lists of boxes."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from skyloupe.core.choices import choose
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.track import Track
from skyloupe.core.tracking import Estimate
from skyloupe.features.tracking.checks import are_corners
from skyloupe.formats.track_files import track_from_json
from skyloupe.metrics.tracks import KEYS, Comparison, Protocol, score_track
from skyloupe.reports.results import Figures

Boxes = Iterable[Any] | Mapping[str, Any]


def measure_track(
    boxes: Boxes,
    truth: Boxes,
    *,
    protocol: str = "focustrack",
    any_length: bool = False,
    corners: bool = False,
    zeros_absent: bool = False,
    curves: bool = False,
) -> Figures:
    """One sequence's figures, as in an item of `skyloupe score tracks --json`."""
    rule = choose(protocol, Protocol)
    result, true = _read(boxes, "The boxes"), _read(truth, "The truth")
    if not (isinstance(truth, Mapping) and "exist" in truth):
        true = Track(true.boxes * true.has_area[:, None], true.has_area)
    result = result.from_corners() if corners else result
    result = Track(result.boxes, result.has_area) if zeros_absent else result
    if len(result) != len(true) and not any_length:
        raise SkyloupeError(
            f"There are {len(result):,} boxes, but the truth has {len(true):,}. Give one for every "
            "frame, the first included, with None for absent. Or give any_length=True."
        )
    length = min(len(result), len(true))
    compared = Comparison(result.resized(length), true.resized(length))
    if are_corners(compared):
        raise SkyloupeError("The boxes are corners (x1, y1, x2, y2). Give corners=True.")
    score = score_track(compared, rule, true)
    figures: Figures = dict.fromkeys(KEYS) | score.figures
    return figures | {"curves": score.curves} if curves else figures


def _read(boxes: Boxes, name: str) -> Track:
    if isinstance(boxes, str | Path):
        raise SkyloupeError(f"{boxes}: give an array of boxes. For files, use score_tracks.")
    if isinstance(boxes, Mapping):
        return track_from_json({key: _plain(value) for key, value in boxes.items()}, name)
    rows = _plain(boxes)
    rows = list(map(_unwrapped, rows)) if isinstance(rows, list) else []
    if not rows or all(isinstance(row, int | float) for row in rows):
        raise SkyloupeError(f"{name}: give a row of x, y, width and height for each frame.")
    return track_from_json({"res": rows}, name)


def _plain(value: Any) -> Any:
    """Arrays, tensors and tuples as the lists that JSON has."""
    if isinstance(value, Estimate):
        return _plain(value.box)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or isinstance(value, float | int | str | Mapping):
        return value
    return list(map(_plain, value)) if isinstance(value, Iterable) else value


def _unwrapped(row: Any) -> Any:
    """A box from a batch of one. In a file, a row of one value means absent."""
    while isinstance(row, list) and len(row) == 1 and isinstance(row[0], list):
        [row] = row
    return row
