"""SAM's masks in the image's own pixels, and how to choose among them."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.core.prompt import Click
from skyloupe.inference.sam.messages import Floats
from skyloupe.metrics.masks import iou

_GRID = 128  # cells a side, for logits that we make ourselves
_CERTAIN = 8.0  # the logit of a pixel that is known
_SAME_MASK = 0.95
_MAX_SHOWN = 5
_STRIP_PIXELS = 2**22


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    """One possible mask. SAM's `logits` cover `window`; a mask from elsewhere has neither."""

    mask: Mask
    score: float = 1
    window: Box | None = None
    logits: Floats | None = None

    @classmethod
    def of_logits(cls, logits: Floats, score: float, window: Box) -> "Candidate":
        return cls(_upsampled(logits, window), score, window, logits)

    def logits_over(self, window: Box) -> Floats:
        """This mask as logits over any window, to give SAM with the next click."""
        if self.logits is not None and window == self.window:
            return self.logits
        pixels = self.mask.within(window).view(np.uint8) * 255
        cover = cv2.resize(pixels, (_GRID, _GRID), interpolation=cv2.INTER_AREA)
        return np.asarray((cover / 127.5 - 1) * _CERTAIN, np.float32)

    def reaches_edge(self, frame: Box) -> bool:
        """Whether the window, rather than the image's own border, cuts the mask off."""
        if self.window is None or self.logits is None:
            return False
        window, inside = self.window, self.logits > 0
        edges = (
            (inside[0], window.top > 0),
            (inside[-1], window.bottom < frame.bottom),
            (inside[:, 0], window.left > 0),
            (inside[:, -1], window.right < frame.right),
        )
        return bool(sum(cells.mean() for cells, is_cut in edges if is_cut) > 0.02)

    @property
    def fill(self) -> float:
        """The share of its window that the mask takes."""
        return 0 if self.logits is None else float((self.logits > 0).mean())

    @property
    def stability(self) -> float:
        """A score that is near 1 if the outline hardly moves when the threshold changes."""
        if self.logits is None:
            return 1
        return int((self.logits > 1).sum()) / max(1, int((self.logits > -1).sum()))

    def centredness(self, click: Click) -> float:
        """1 if the click is at the thickest part of the mask, 0 if it is outside."""
        if self.window is None or self.logits is None:
            return 1
        inside = np.pad(self.logits > 0, 1).view(np.uint8)
        depth = cv2.distanceTransform(inside, cv2.DIST_L2, cv2.DIST_MASK_5)[1:-1, 1:-1]
        row = (click.y + 0.5 - self.window.top) / self.window.height * depth.shape[0]
        column = (click.x + 0.5 - self.window.left) / self.window.width * depth.shape[1]
        return float(depth[int(row), int(column)] / max(float(depth.max()), 1))


def distinct(candidates: Sequence[Candidate]) -> tuple[Candidate, ...]:
    """The candidates without empty masks and near copies, which would waste presses of Tab."""
    kept: list[Candidate] = []
    for candidate in candidates:
        is_new = all((iou(candidate.mask, other.mask) or 0) < _SAME_MASK for other in kept)
        if candidate.mask and is_new and len(kept) < _MAX_SHOWN:
            kept.append(candidate)
    return tuple(kept or candidates[:1])


def _upsampled(logits: Floats, window: Box) -> Mask:
    """The mask at full resolution. It interpolates the logits, and only near the mask."""
    cells = Mask(logits > 0)
    if not cells:
        return Mask()
    step_y, step_x = logits.shape[0] / window.height, logits.shape[1] / window.width
    left = max(0, int((cells.box.left - 1) / step_x))
    top = max(0, int((cells.box.top - 1) / step_y))
    right = min(window.width, int((cells.box.right + 1) / step_x) + 1)
    bottom = min(window.height, int((cells.box.bottom + 1) / step_y) + 1)
    inside = np.empty((bottom - top, right - left), bool)
    rows = max(1, _STRIP_PIXELS // (right - left))
    for start in range(top, bottom, rows):  # as floats, a whole 48 MP mask takes 200 MB
        strip = inside[start - top : start - top + rows]
        origin = (left + 0.5) * step_x - 0.5, (start + 0.5) * step_y - 0.5
        matrix = np.array([[step_x, 0, origin[0]], [0, step_y, origin[1]]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        size = strip.shape[1], strip.shape[0]
        values = cv2.warpAffine(logits, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        strip[:] = values > 0
    return Mask(inside, window.left + left, window.top + top)
