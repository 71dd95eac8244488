"""Converting between ISAT's outlines and masks, with no pixel lost."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.box import Box
from skyloupe.core.cleanup import fill_holes
from skyloupe.core.mask import Mask
from skyloupe.formats.annotations.drawing import Ring

NumberedRing = tuple[int, Ring]
"""A ring and the number of its object, from 1. A hole has 0."""


def fill(ring: Ring, frame: Box) -> Mask:
    """Fills a polygon by the rule of `skimage.draw.polygon`, but row by row, for speed."""
    corners = ring.astype(np.int64)
    box = frame.around((corners + 0.5).tolist()) if len(corners) else None
    if box is None:
        return Mask()
    corners -= (box.left, box.top)
    (x0, y0), (x1, y1) = corners.T, np.roll(corners, -1, axis=0).T
    toggles = np.zeros((box.height, box.width + 1), np.uint8)
    # Crossings to the right count an edge's upper end, and those to the left its lower end.
    for leftwards in (0, 1):
        first = (np.minimum(y0, y1) + leftwards).clip(0, box.height)
        counts = (np.maximum(y0, y1) + leftwards).clip(0, box.height) - first
        edge = np.repeat(np.arange(len(corners)), counts)
        rows = np.arange(counts.sum()) - (counts.cumsum() - counts - first)[edge]
        run, rise = (rows - y0[edge]) * (x1 - x0)[edge], (y1 - y0)[edge]
        columns = x0[edge] + (run // rise + 1 if leftwards else -(-run // rise))
        np.bitwise_xor.at(toggles, (rows, columns.clip(0, box.width)), 1 + leftwards)
    pixels = np.bitwise_xor.accumulate(toggles, axis=1)[:, :-1] > 0
    inside = ((corners >= 0) & (corners < (box.width, box.height))).all(axis=1)
    pixels[y0[inside], x0[inside]] = True
    return Mask(pixels, box.left, box.top)


def flatten(layers: Sequence[tuple[int, Mask]]) -> dict[int, Mask]:
    """The visible part of each object after the masks are painted in order."""
    boxes: dict[int, list[Box]] = {}
    for owner, mask in layers:
        boxes.setdefault(owner, []).extend([mask.box] if mask else [])
    if not any(boxes.values()):
        return dict.fromkeys(boxes.keys() - {0}, Mask())
    hull = Box.hull_of(box for each in boxes.values() for box in each)
    canvas = np.zeros((hull.height, hull.width), np.min_scalar_type(max(boxes)))
    for owner, mask in layers:
        if mask:
            canvas[mask.box.slices_in(hull)][mask.pixels] = owner

    def shown(owner: int) -> Mask:
        box = Box.hull_of(boxes[owner] or [hull])
        return Mask(canvas[box.slices_in(hull)] == owner, box.left, box.top)

    return {owner: shown(owner) for owner in boxes if owner}


def trace(masks: Sequence[Mask], frame: Box) -> list[NumberedRing]:
    """The outlines of masks in painting order. Where two overlap, the smaller is on top."""
    wanted = flatten(sorted(enumerate(masks, start=1), key=lambda each: -each[1].area))
    rings = [ring for owner, mask in wanted.items() for ring in _outlines(owner, mask)]
    layers = sorted(((ring, fill(ring[1], frame)) for ring in rings), key=lambda x: -x[1].area)
    painted = flatten([(owner, mask) for (owner, _), mask in layers])
    # Outlines alone fail on very ragged masks. A ring for each run of pixels never does.
    extra = [(0, painted[owner] - mask) for owner, mask in wanted.items() if mask]
    lacking = [(owner, mask - painted[owner]) for owner, mask in wanted.items() if mask]
    repairs = [(owner, run) for owner, mask in extra + lacking for run in _runs(mask)]
    return [ring for ring, _ in layers] + repairs


def _outlines(owner: int, mask: Mask) -> Iterator[NumberedRing]:
    """The outlines of a mask and of its holes. A hole's outline runs inside the hole."""
    # A ring on the hole's neighbours would erase them, since a ring's own pixels are filled.
    for paint, part in ((owner, mask), (0, fill_holes(mask) - mask)):
        if part:
            offset = part.box.left, part.box.top
            contours, links = cv2.findContours(
                part.pixels.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE, offset=offset
            )
            outer = (x for x, (*_, parent) in zip(contours, links[0], strict=True) if parent < 0)
            yield from ((paint, _closed(contour.reshape(-1, 2))) for contour in outer)


def _runs(mask: Mask) -> Iterator[Ring]:
    rows, columns = np.nonzero(np.diff(mask.pixels, axis=1, prepend=False, append=False))
    for row, start, stop in zip(rows[::2], columns[::2], columns[1::2], strict=True):
        run = [(mask.box.left + x, mask.box.top + row) for x in range(start, stop)]
        yield _closed(np.array(run))


def _closed(points: NDArray[np.generic]) -> Ring:
    """The points, repeated up to three, since ISAT discards a ring with fewer."""
    return np.resize(points, (max(3, len(points)), 2)).astype(np.float64)
