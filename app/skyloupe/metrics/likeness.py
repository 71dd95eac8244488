"""Whether two images show the same view, and how sharp one is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.media.picture import Rgb, shrunk
from skyloupe.metrics.imagery import Grey, as_grey

Signature = NDArray[np.float32]

ALIKE = 0.75  # the least correlation of two signatures
_SIDE, _CELLS = 128, 20
_FINE, _COARSE = 4, 10  # finer detail moves with a slight shift, and coarser is only the lighting
_FAINT = 0.3  # in grey levels: a pattern this weak is noise
_BLOCK = 256  # signatures that are compared with all the others at once
_DETAIL_SIDE = 960
_REACH = 4  # pixels, against which the step to the next pixel is measured
_RIM = 3  # pixels at the edge, which lack neighbours to be smoothed with
_CHANGED = 20  # grey levels


def signature(rgb: Rgb) -> Signature:
    """The pattern of light and dark. Its length is near 1, or near 0 for a featureless image."""
    grey = cv2.resize(as_grey(rgb), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    band = cv2.GaussianBlur(grey, (0, 0), _FINE) - cv2.GaussianBlur(grey, (0, 0), _COARSE)
    cells = np.asarray(cv2.resize(band, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA), np.float32)
    for axis in (0, 1):  # black bars and level horizons are shared by unrelated images
        cells -= cells.mean(axis, keepdims=True)
    strength = np.abs(cells).mean()
    cells = np.tanh(cells / (2 * strength + _FAINT))  # so that a logo or a lamp cannot decide alone
    length = np.linalg.norm(cells) / strength * np.hypot(strength, _FAINT) if strength else 1
    return np.asarray(cells.ravel() / length, np.float32)


def group_alike(signatures: Sequence[Signature]) -> list[int]:
    """A group for each, numbered from 0 as they first occur. A chain of likenesses is one group."""
    stacked, groups = np.asarray(signatures, np.float32), np.arange(len(signatures))
    for start in range(0, len(stacked), _BLOCK):
        alike = stacked[start : start + _BLOCK] @ stacked[: start + _BLOCK].T >= ALIKE
        for index, row in enumerate(alike, start):
            if (met := groups[:index][row[:index]]).size:
                groups[index] = first = met.min()
                if (others := met[met != first]).size:
                    groups[np.isin(groups, others)] = first
    return list(np.unique(groups, return_inverse=True)[1].tolist())


@dataclass(frozen=True, slots=True, eq=False)
class Appearance:
    """As much of a frame as screening needs."""

    grey: Grey
    signature: Signature

    @classmethod
    def of(cls, rgb: Rgb) -> "Appearance":
        small = shrunk(rgb, _DETAIL_SIDE)
        return cls(as_grey(small), signature(small))

    def sharpness(self) -> float | None:
        """Near 0 if blurred in any direction and 1 for noise, at any contrast. None if flat."""
        height, width = (side - 2 * _REACH for side in self.grey.shape)
        if min(height, width) < 1:
            return None

        def change(down: int, right: int) -> float:
            here = self.grey[_REACH:, _REACH:][:height, :width]
            return cv2.norm(here, self.grey[_REACH + down :, _REACH + right :][:height, :width])

        # Across a smooth ramp, the change over one pixel is exactly its share of the whole.
        shares = [
            change(down, right) / far
            for down, right in ((0, 1), (1, 0), (1, 1), (1, -1))
            if (far := change(down * _REACH, right * _REACH))
        ]
        return max(0, (_REACH * min(shares) - 1) / (_REACH - 1)) if shares else None

    def repeats(self, other: "Appearance") -> bool:
        """The same view, with nothing moved in it: a tiny target is all that a hover adds."""
        if self.grey.shape != other.grey.shape:
            return False
        ours, theirs = (cv2.GaussianBlur(look.grey, (0, 0), 1.2) for look in (self, other))
        if self.signature @ other.signature >= ALIKE:
            ours, theirs = _overlap(ours, theirs)
        elif max(look.signature @ look.signature for look in (self, other)) >= ALIKE:
            return False
        ours = ours - np.mean(ours - theirs).clip(-_CHANGED, _CHANGED)  # the exposure may drift
        near = np.ones((3, 3), np.uint8)  # forgives what is left of the shift
        beyond = np.maximum(ours - cv2.dilate(theirs, near), cv2.erode(theirs, near) - ours)
        inner = beyond[_RIM:-_RIM, _RIM:-_RIM]
        return bool(inner.max(initial=0) < _CHANGED)


def _overlap(a: NDArray[Any], b: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """What both show, lined up, if the camera has moved by a few percent at most."""
    y, x = (side // 20 for side in a.shape)
    middle = a[y : a.shape[0] - y, x : a.shape[1] - x]
    left, top = cv2.minMaxLoc(cv2.matchTemplate(b, middle, cv2.TM_CCOEFF_NORMED))[3]
    down, right = top - y, left - x
    height, width = a.shape[0] - abs(down), a.shape[1] - abs(right)
    return (
        a[max(0, -down) :, max(0, -right) :][:height, :width],
        b[max(0, down) :, max(0, right) :][:height, :width],
    )
