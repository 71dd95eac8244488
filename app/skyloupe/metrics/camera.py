"""How the camera moved between two frames of a flight."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.box import Box
from skyloupe.core.drawing import Point
from skyloupe.core.mask import Mask
from skyloupe.media.picture import Rgb
from skyloupe.metrics.registration import Features, find_features, matches

_SIDE = 560  # of the picture that features are found in
_MAX_FEATURES = 900
_TOLERANCE = 2.0  # pixels of that picture
_STILL = 0.7
_MIN_MATCHES = 10
_MIN_SPREAD = 0.03  # the share of the frame that the matches must span
_MAX_ZOOM = 3
_PERSPECTIVE_GAIN = 1.15  # a homography must explain this many times more matches

Points = NDArray[np.float32]


@dataclass(frozen=True, slots=True, eq=False)
class Landmarks:
    """A frame's features. They are small, so keep them in place of its pixels."""

    frame: Box
    features: Features


@dataclass(frozen=True, slots=True, eq=False)
class Motion:
    """Where the ground of one frame lies in another."""

    matrix: NDArray[np.float64]  # a homography between the frames' pixel coordinates
    frame: Box  # the second one

    @classmethod
    def none(cls, frame: Box) -> "Motion":
        return cls(np.eye(3), frame)

    def scale_at(self, point: Point) -> float:
        """How many times larger the ground round a point has become."""
        return float(np.sqrt(abs(np.linalg.det(self.linear_at(point)))))

    def linear_at(self, point: Point) -> NDArray[np.float64]:
        """The 2 x 2 matrix that turns and scales the ground round a point."""
        bend = np.outer(self.move_point(point), self.matrix[2, :2])
        return np.asarray((self.matrix[:2, :2] - bend) / (self.matrix[2] @ (*point, 1)))

    def then(self, later: "Motion") -> "Motion":
        return Motion(later.matrix @ self.matrix, later.frame)

    def reversed(self) -> "Motion":
        """The way back, between frames of one size."""
        return Motion(np.linalg.inv(self.matrix).astype(np.float64), self.frame)

    def move_point(self, point: Point) -> Point:
        x, y, depth = self.matrix @ (*point, 1)
        return float(x / depth), float(y / depth)

    def move_mask(self, mask: Mask) -> Mask:
        """The mask in the second frame. It is empty if it has left the view."""
        if not mask:
            return mask
        old = mask.box
        corners = ((x, y) for x in (old.left, old.right) for y in (old.top, old.bottom))
        if (new := self.frame.around(map(self.move_point, corners))) is None:
            return Mask()
        # OpenCV counts from the middle of the first pixel.
        matrix = _shift(-new.left - 0.5, -new.top - 0.5) @ self.matrix
        matrix = matrix @ _shift(old.left + 0.5, old.top + 0.5)
        cover = mask.pixels.view(np.uint8) * np.uint8(255)
        moved = cv2.warpPerspective(cover, matrix, (new.width, new.height))
        return Mask(moved > 127, new.left, new.top)


def landmarks_of(rgb: Rgb) -> Landmarks:
    frame = Box.of_size(rgb.shape[1], rgb.shape[0])
    step = max(1, frame.longer_side / _SIDE)
    size = max(1, round(frame.width / step)), max(1, round(frame.height / step))
    small = np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), np.uint8)
    return Landmarks(frame, find_features(small, _MAX_FEATURES))


def motion_between(first: Landmarks, second: Landmarks) -> Motion | None:
    """The camera's motion, or None if the frames show no common ground."""
    ours, theirs = matches(first.features, second.features)
    # Burnt-in text and reticles stay in place, so the matches that have moved are tried first.
    moved = np.linalg.norm(ours - theirs, axis=1) > _STILL
    still = _fit(ours[~moved], theirs[~moved], second.features)
    moving = _fit(ours[moved], theirs[moved], second.features)
    if not (fits := [each for each in (moving, still) if each]):
        return None
    matrix, _ = max(fits, key=lambda fit: fit[1])
    return Motion(_to_pixels(second) @ matrix @ np.linalg.inv(_to_pixels(first)), second.frame)


def _fit(ours: Points, theirs: Points, second: Features) -> tuple[NDArray[np.float64], int] | None:
    """A similarity or, where the view is oblique, a homography, and how much ground it explains.

    That is counted in cells of a grid, since a line of text has more features than a meadow.
    """
    if len(ours) < _MIN_MATCHES:
        return None
    affine, inliers = cv2.estimateAffinePartial2D(ours, theirs, ransacReprojThreshold=_TOLERANCE)
    if affine is None or inliers.sum() < _MIN_MATCHES:
        return None
    if not 1 / _MAX_ZOOM < np.hypot(*affine[0, :2]) < _MAX_ZOOM:
        return None
    matrix = np.vstack([affine, [0, 0, 1]])
    oblique, more = cv2.findHomography(ours, theirs, cv2.RANSAC, _TOLERANCE)
    is_better = oblique is not None and more.sum() > _PERSPECTIVE_GAIN * inliers.sum() + 8
    if is_better and _keeps_the_horizon_out(oblique, second.size):
        matrix, inliers = oblique, more
    spanned = np.asarray(theirs[inliers.ravel() > 0] / second.size, np.float32)
    if cv2.contourArea(cv2.convexHull(spanned)) < _MIN_SPREAD:
        return None
    return matrix, len(np.unique((spanned * 12).astype(int), axis=0))


def _keeps_the_horizon_out(homography: NDArray[Any], size: tuple[int, int]) -> bool:
    depths = [homography[2] @ (x, y, 1) for x in (0, size[0]) for y in (0, size[1])]
    return bool(min(depths) > max(depths) / 2)


def _to_pixels(landmarks: Landmarks) -> NDArray[np.float64]:
    width, height = landmarks.features.size
    steps = landmarks.frame.width / width, landmarks.frame.height / height
    return np.diag([*steps, 1]) @ _shift(0.5, 0.5)


def _shift(x: float, y: float) -> NDArray[np.float64]:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)
