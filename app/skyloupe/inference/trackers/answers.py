"""What a tracker returned, checked and made small enough to keep for every frame."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.track import Rect
from skyloupe.core.tracking import Estimate
from skyloupe.core.translation import tr
from skyloupe.core.wording import shortened
from skyloupe.formats.track_files import MAX_COORDINATE
from skyloupe.project.sequences.run_folder import FrameResult, pack_map

MAX_MAP_SIDE = 64


def as_frame_result(answer: object, seconds: float) -> FrameResult:
    estimate = answer if isinstance(answer, Estimate) else Estimate(answer)  # type: ignore[arg-type]
    region, mask_region = (_rect(x, "region") for x in (estimate.region, estimate.mask_region))
    if region is None and (
        estimate.score_map is not None or (estimate.mask is not None and mask_region is None)
    ):
        raise SkyloupeError(tr("it returned a map, but no region for it to cover"))
    return FrameResult(
        _rect(estimate.box, "box"),
        round(seconds, 8),
        _share(estimate.presence, "presence"),
        _share(estimate.score, "score"),
        region,
        _map(estimate.score_map, "score map"),
        _map(estimate.mask, "mask"),
        None if mask_region == region else mask_region,
    )


def _rect(value: object, name: str) -> Rect | None:
    """A checked box, or None for an empty list or a box with no area, as in result files."""
    if value is None or (numbers := _numbers(value, name)).size == 0:
        return None
    if numbers.size != 4 or numbers.ravel()[2:].min() < 0:
        raise _wrong(value, name, tr("x, y, width and height"))
    x, y, width, height = numbers.ravel().round(3).tolist()
    return (x, y, width, height) if width and height else None


def _share(value: object, name: str) -> float | None:
    if value is None:
        return None
    if (numbers := _numbers(value, name)).size != 1:
        raise _wrong(value, name, tr("one number"))
    return round(float(numbers.clip(0, 1).item()), 4)


def _map(value: object, name: str) -> bytes | None:
    if value is None:
        return None
    values = np.atleast_2d(_numbers(value, name).squeeze())
    if values.ndim != 2 or not values.size:
        raise _wrong(value, name, tr("rows and columns"))
    levels = (values.clip(0, 1) * 255).round().astype(np.uint8)
    size = min(levels.shape[1], MAX_MAP_SIDE), min(levels.shape[0], MAX_MAP_SIDE)
    return pack_map(np.asarray(cv2.resize(levels, size, interpolation=cv2.INTER_AREA), np.uint8))


def _numbers(value: Any, name: str) -> NDArray[np.float64]:
    try:
        numbers = np.asarray(value, np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise _wrong(value, name, tr("numbers")) from error
    if not (np.abs(numbers) < MAX_COORDINATE).all():
        raise _wrong(value, name, tr("finite numbers"))
    return numbers


def _wrong(value: object, name: str, expected: str) -> SkyloupeError:
    shown = shortened(" ".join(repr(value).split()), 60)
    text = tr("it returned {value} as its {field}, in place of {expected}")
    return SkyloupeError(text.format(value=shown, field=name, expected=expected))
