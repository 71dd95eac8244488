"""What frames say about a failure: how far the camera moved, and how well the target stood out."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.box import Box
from skyloupe.core.track import Rect

Grey = NDArray[np.float32]
Shift = tuple[int, int]

_CLEARLY_LESS = 0.75
_LEAST_OVERLAP = 0.08  # of the frame
_NOISE_FLOOR = 0.05  # grey levels, so that two flat frames decide nothing


def as_grey(frame: NDArray[Any]) -> Grey:
    grey = frame.astype(np.float32)
    return grey if grey.ndim < 3 else np.asarray(cv2.cvtColor(grey, cv2.COLOR_RGB2GRAY), np.float32)


def pixels_of(rect: Rect, frame: Box, margin: float = 0) -> Box | None:
    """The pixels under a rectangle that is wider by `margin` on each side, if any are in view."""
    x, y, width, height = rect
    return frame.around([(x, y), (x + width, y + height)], margin)


def camera_shift(before: Grey, after: Grey, targets: Sequence[Rect | None]) -> Shift | None:
    """How far the background moved, or None where it is too bare to tell.

    Phase correlation proposes one shift. It fails on a large jerk, so the target's own jump
    proposes another. A shift wins if it leaves clearly less difference than standing still does.
    """
    frame = Box.of_size(*before.shape[::-1])
    if min(before.shape) < 32:
        return None
    # Against a clear sky, the target is all there would be to match.
    scenery = np.ones(before.shape, bool)
    for rect in filter(None, targets):
        if box := pixels_of(rect, frame, margin=8):
            scenery[box.slices] = False
    smooth = [np.asarray(cv2.GaussianBlur(grey, (0, 0), 1), np.float32) for grey in (before, after)]
    proposals = [_correlation_peak(smooth, scenery)]
    first, second = targets
    if first and second:
        dx, dy = (second[i] - first[i] + (second[i + 2] - first[i + 2]) / 2 for i in (0, 1))
        proposals += [(round(dx) + x, round(dy) + y) for x in (-1, 0, 1) for y in (-1, 0, 1)]
    tried = {x: misfits for x in proposals if (misfits := _misfits(smooth, scenery, x))}
    best = min(tried, key=lambda shift: tried[shift][0] / tried[shift][1], default=None)
    if best is not None and tried[best][0] < _CLEARLY_LESS * tried[best][1]:
        return best
    # Still, if every shift that would have mattered fits clearly worse.
    moves = [misfits for shift, misfits in tried.items() if max(map(abs, shift)) > 2]
    is_still = moves and all(still < _CLEARLY_LESS * moved for moved, still in moves)
    return (0, 0) if is_still else None


def _correlation_peak(greys: Sequence[Grey], scenery: NDArray[np.bool_]) -> Shift:
    details = []
    for grey in greys:
        detail = (grey - cv2.blur(grey, (15, 15))) * scenery
        limit = 2 * detail.std()  # or burnt-in text, which never moves, would outweigh the scene
        details.append(detail.clip(-limit, limit))
    window = cv2.createHanningWindow(scenery.shape[::-1], cv2.CV_32F)
    dx, dy = np.nan_to_num(cv2.phaseCorrelate(details[0], details[1], window)[0]).tolist()
    return round(dx), round(dy)


def _misfits(
    greys: Sequence[Grey], scenery: NDArray[np.bool_], shift: Shift
) -> tuple[float, float] | None:
    """How much the two frames differ after the shift, and with none. None if little overlaps."""
    frame, (dx, dy) = Box.of_size(*scenery.shape[::-1]), shift
    source, moved = (
        frame.clip(x, y, x + frame.width, y + frame.height) for x, y in ((-dx, -dy), shift)
    )
    if not (source and moved):
        return None
    usable = scenery[source.slices] & scenery[moved.slices]
    if usable.sum() < _LEAST_OVERLAP * scenery.size:
        return None

    def misfit(place: Box) -> float:
        difference = (greys[1][moved.slices] - greys[0][place.slices])[usable]
        return float(np.abs(difference - difference.mean()).mean()) + _NOISE_FLOOR

    return misfit(source), misfit(moved)


def contrast(grey: Grey, rect: Rect) -> float | None:
    """How far the target's strongest part is from its surroundings, in their deviations."""
    frame = Box.of_size(*grey.shape[::-1])
    inner, outer = pixels_of(rect, frame), pixels_of(rect, frame, margin=max(8, *rect[2:]))
    if inner is None or outer is None or inner == outer:
        return None
    patch = grey[outer.slices]
    around = np.ones(patch.shape, bool)
    around[inner.slices_in(outer)] = False
    # The peak, not the mean: labels are loose, and a drone fills little of its box.
    target = cv2.blur(patch, (3, 3))[inner.slices_in(outer)]
    peak = np.abs(target - np.median(patch[around])).max()
    return float(peak / max(patch[around].std(), 1))
