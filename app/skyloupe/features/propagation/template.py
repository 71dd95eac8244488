"""Finding a target's own pixels again by correlation. It costs little beside SAM."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.box import Box
from skyloupe.core.drawing import Point
from skyloupe.core.mask import Mask
from skyloupe.media.display import Display, Enhancement
from skyloupe.metrics.camera import Motion

_SEARCH_AREA, _FIT_AREA = 300, 900  # the target is shrunk to at most this many pixels
_LARGEST_REGION = 1000  # pixels a side, after shrinking
_LEAST_CORRELATION = 0.4
_FEWEST_PIXELS = 150  # fewer still fit well when they are bent out of shape
_STEPS = 2, 1, 0.5, 0.25  # how far each change moves the target's ends, in pixels
_ROUNDS = 4  # for each step, which also limits the bending
_FINE, _COARSE = 0.7, 2.5  # the blurs between which its pattern lies
# Small changes of an affine map: two shifts, a turn, a zoom and two bends.
_CHANGES = np.array(
    [
        [[0, 0, 1], [0, 0, 0]],
        [[0, 0, 0], [0, 0, 1]],
        [[0, -1, 0], [1, 0, 0]],
        [[1, 0, 0], [0, 1, 0]],
        [[1, 0, 0], [0, -1, 0]],
        [[0, 1, 0], [1, 0, 0]],
    ]
)

Matrix = NDArray[np.float64]
Pixels = NDArray[np.float32]


@dataclass(frozen=True, slots=True, eq=False)
class Fit:
    mask: Mask
    pose: Matrix  # 2 x 2: how the target has turned, grown and bent
    correlation: float  # of the pattern inside the mask, from -1 to 1


class Template:
    """A target's pixels on one frame."""

    def __init__(self, display: Display, mask: Mask) -> None:
        self._mask, self._shrink = mask, min(1, math.sqrt(_FIT_AREA / mask.area))
        self._rgb = _shrunk(display, mask.box, self._shrink)
        cover = mask.pixels.view(np.uint8) * np.uint8(255)
        self._cover = cv2.resize(cover, self._rgb.shape[1::-1], interpolation=cv2.INTER_AREA)
        self._inside = self._cover > 200

    def lookalikes(self, display: Display, region: Box, pose: Matrix, count: int) -> list[Point]:
        """The places in `region` that are most like the target in this pose, best first."""
        shrink = math.sqrt(_SEARCH_AREA / self._mask.area) / _zoom(pose)
        shrink = min(1, shrink, _LARGEST_REGION / region.longer_side)
        ground, (template, weights) = _shrunk(display, region, shrink), self._posed(pose * shrink)
        if not weights.any():
            return []
        half = len(template) // 2  # so that a target at the frame's edge is found too
        ground = np.pad(ground, ((half, half), (half, half), (0, 0)), "edge")
        scores = cv2.matchTemplate(ground, template, cv2.TM_CCOEFF_NORMED, mask=weights)
        scores[~(np.abs(scores) <= 1.01)] = 0  # flat ground divides by zero
        places = []
        for _ in range(count):
            _, best, _, (x, y) = cv2.minMaxLoc(scores)
            if best < _LEAST_CORRELATION:
                break
            places.append((region.left + (x + 0.5) / shrink, region.top + (y + 0.5) / shrink))
            cv2.circle(scores, (x, y), half, (0,), cv2.FILLED)
        return places

    def fit(self, display: Display, place: Point, pose: Matrix) -> Fit | None:
        """Moves, turns and bends the target from this place and pose, until it fits best."""
        frame, own = display.picture.frame, self._mask.box
        box = frame.around([place], own.longer_side * _zoom(pose))
        if box is None or self._inside.sum() < _FEWEST_PIXELS:
            return None
        ground = _shrunk(display, box, min(1, self._shrink / _zoom(pose)))
        from_ground, from_own = _from_pixels(ground, box), _from_pixels(self._rgb, own)
        start = np.linalg.inv(from_ground) @ _affine(pose, own.centre, place) @ from_own
        best = self._aligned(ground, start)
        patterns = (self._pattern(each) for each in (self._rgb, self._sampled(ground, best)))
        matrix = from_ground @ best @ np.linalg.inv(from_own)
        mask = Motion(matrix, frame).move_mask(self._mask)
        return Fit(mask, matrix[:2, :2], float(np.dot(*patterns))) if mask else None

    def _aligned(self, ground: Pixels, matrix: Matrix) -> Matrix:
        """A pattern search. OpenCV's ECC, which follows gradients, runs away on a small mask."""
        wanted, (rows, columns) = self._normalised(self._rgb), self._inside.shape
        radius = max(rows, columns) / 2
        from_middle = _affine(np.eye(2) * radius, (0, 0), (columns / 2, rows / 2))
        changes = from_middle[:, :2] @ _CHANGES @ np.linalg.inv(from_middle) / radius

        def likeness(tried: Matrix) -> float:
            return float(wanted @ self._normalised(self._sampled(ground, tried)))

        best = likeness(matrix)
        for step in _STEPS:
            for _ in range(_ROUNDS):
                before = best
                for change in (*(changes * step), *(changes * -step)):
                    if (score := likeness(tried := matrix + matrix @ change)) > best:
                        matrix, best = tried, score
                if best == before:
                    break
        return matrix

    def _sampled(self, ground: Pixels, matrix: Matrix) -> Pixels:
        flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, self._inside.shape[::-1]
        return np.asarray(cv2.warpAffine(ground, matrix[:2], size, flags=flags), np.float32)

    def _pattern(self, rgb: Pixels) -> Pixels:
        """The detail inside the mask. Without it, any two smooth blobs would be alike."""
        weights = np.dstack([self._inside] * 3).astype(np.float32)
        fine, coarse = (
            cv2.GaussianBlur(rgb * weights, (0, 0), x)
            / (cv2.GaussianBlur(weights, (0, 0), x) + 1e-6)
            for x in (_FINE, _COARSE)
        )
        return self._normalised(np.asarray(fine - coarse, np.float32))

    def _normalised(self, rgb: Pixels) -> Pixels:
        values = rgb[self._inside]
        values -= values.mean(axis=0)
        return np.asarray(values.ravel() / (np.linalg.norm(values) + 1), np.float32)

    def _posed(self, pose: Matrix) -> tuple[Pixels, NDArray[np.uint8]]:
        """The target in a pose, in the middle of a square, and its mask there."""
        box, zoom = self._mask.box, _zoom(pose)
        size = max(1, round(box.width * zoom)), max(1, round(box.height * zoom))
        small = cv2.resize(np.dstack([self._rgb, self._cover]), size, interpolation=cv2.INTER_AREA)
        half = math.ceil(zoom * math.hypot(box.width, box.height) / 2)
        matrix = _affine(pose, box.centre, (half, half)) @ _from_pixels(small, box)
        posed = cv2.warpAffine(small, matrix[:2], (2 * half + 1,) * 2)
        return np.ascontiguousarray(posed[..., :3], np.float32), np.uint8(1) * (posed[..., 3] > 200)


def _zoom(pose: Matrix) -> float:
    return math.sqrt(abs(np.linalg.det(pose)))


def _affine(linear: Matrix, origin: Point, to: Point) -> Matrix:
    return np.vstack([np.column_stack([linear, to - linear @ origin]), [0, 0, 1]])


def _shrunk(display: Display, box: Box, shrink: float) -> Pixels:
    size = max(1, round(box.width * shrink)), max(1, round(box.height * shrink))
    rgb = display.crop(box, Enhancement(), 2 * max(size))
    return np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), np.float32)


def _from_pixels(pixels: NDArray[np.generic], box: Box) -> Matrix:
    """From the indices of an array that covers `box` to the frame's coordinates."""
    steps = np.diag([box.width / pixels.shape[1], box.height / pixels.shape[0]])
    return _affine(steps, (-0.5, -0.5), (box.left, box.top))
