"""COCO's polygons and run lengths, which go down each column of the whole image."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pycocotools.mask

from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.core.runs import check_runs, from_runs, runs_in
from skyloupe.core.translation import tr
from skyloupe.formats.annotations.drawing import Drawable, Drawing, Ring

_FIRST_CHARACTER, _MORE, _SIGN, _BITS = 48, 32, 16, 5
_MOST_BITS = 40


def fill(ring: Ring, frame: Box) -> Mask:
    """Fills a polygon with pycocotools, so that slanted edges get COCO's exact pixels."""
    if len(ring) < 3:
        return Mask()
    # Whole columns are decoded, so the part of the frame below the polygon is left out.
    frame = Box.of_size(frame.width, int(np.clip(ring[:, 1].max() + 2, 1, frame.height)))
    encoded = pycocotools.mask.frPyObjects([ring.ravel().tolist()], frame.height, frame.width)
    return _columns(_expand(encoded[0]["counts"].decode()), frame)


def decode(counts: str | Sequence[int], drawing: Drawing) -> Drawable:
    runs, frame = _expand(counts) if isinstance(counts, str) else counts, drawing.frame
    check_runs(runs, frame.area)
    edges = np.cumsum(runs[: len(runs) // 2 * 2]) - np.arange(len(runs) // 2 * 2) % 2
    columns, rows = np.divmod(edges, frame.height)
    if edges.size:
        wraps = (columns[::2] != columns[1::2]).any()
        drawing.reserve(int((np.ptp(columns) + 1) * (frame.height if wraps else np.ptp(rows) + 1)))
    return partial(_columns, runs, frame)


def encode(mask: Mask, frame: Box) -> str:
    box = mask.box
    runs = runs_in(mask.within(Box(box.left, 0, box.right, frame.height)).T)
    runs[0] += box.left * frame.height
    if after := (frame.width - box.right) * frame.height:
        runs.append(after + (runs.pop() if len(runs) % 2 else 0))
    size = [frame.height, frame.width]
    counts = pycocotools.mask.frPyObjects({"size": size, "counts": runs}, *size)["counts"]
    return str(counts.decode())


def _columns(runs: Sequence[int], frame: Box) -> Mask:
    """Decodes run lengths, but only the columns that the object touches, to save memory."""
    if len(runs) < 2:
        return Mask()
    left, lead = divmod(runs[0], frame.height)
    inner = [lead, *runs[1 : len(runs) // 2 * 2]]
    return Mask(from_runs([*inner, -sum(inner) % frame.height], frame.height).T.copy(), left)


def _expand(text: str) -> list[int]:
    """Decodes compressed run lengths to check them first. pycocotools can only draw them."""
    runs: list[int] = []
    value = shift = 0
    for character in text:
        group = ord(character) - _FIRST_CHARACTER
        if not 0 <= group < 2 * _MORE or shift > _MOST_BITS:
            raise ValueError(tr("a mask's compressed runs are damaged"))
        value |= group % _MORE << shift
        shift += _BITS
        if not group & _MORE:
            value -= (1 << shift) if group & _SIGN else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
