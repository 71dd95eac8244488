"""Aligning two shots of the same ground by their SIFT features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.media.picture import Rgb
from skyloupe.metrics.imagery import as_grey

Transform = NDArray[np.float64]
"""A 3 x 3 affine matrix from one image to another, each taken as a square from 0 to 1."""

SIDE = 256  # of the thumbnails that features are found in

_MAX_FEATURES = 400
_CONTRAST_WINDOW = 27, 27
_NOISE = 2  # grey levels
_RATIO = 0.8  # of a match's distance to the next best
_TOLERANCE = 3.2  # pixels, which allows for some parallax
_MIN_MATCHES = 10
_MAX_ZOOM = 4
_GRID = 10
_MIN_SPREAD = 0.15  # the share of the overlap that the matches must span
_MIN_STILL_CELLS = 0.5  # the share of the grid that must match where nothing has moved
_NEAREST = 8  # features that each feature is looked up against
_MIN_VOTES, _MAX_CANDIDATES = 4, 6
_KD_TREES = {"algorithm": 1, "trees": 2}
_CORNERS = np.array([[0, 1, 1, 0], [0, 0, 1, 1], [1, 1, 1, 1]], np.float64)
_SQUARE = np.array(_CORNERS[:2].T, np.float32)


@dataclass(frozen=True, slots=True, eq=False)
class Features:
    size: tuple[int, int]  # width and height
    points: NDArray[np.float32]
    descriptors: NDArray[np.uint8]


def find_features(thumbnail: Rgb, most: int = _MAX_FEATURES) -> Features:
    """SIFT features, after equalising the contrast so that faint ground counts as much as text."""
    grey = as_grey(thumbnail)
    detail = grey - cv2.blur(grey, _CONTRAST_WINDOW)
    contrast = np.sqrt(np.abs(cv2.blur(detail * detail, _CONTRAST_WINDOW))) + _NOISE
    even = (128 + 48 * detail / contrast).clip(0, 255).astype(np.uint8)
    sift = cv2.SIFT.create(most, contrastThreshold=0.02)
    keypoints, descriptors = sift.detectAndCompute(even, None)
    points = np.array([each.pt for each in keypoints], np.float32).reshape(-1, 2)
    kept = np.asarray(descriptors if keypoints else np.empty((0, 128)), np.uint8)
    return Features((grey.shape[1], grey.shape[0]), points, kept)


def register(first: Features, second: Features) -> Transform | None:
    """The transform from the first image to the second, or None if no overlap is found.

    Burnt-in text, logos and reticles match too. They stay in place or are small, so matches count
    only if they have moved and are spread over the overlap, or if they cover the whole frame.
    """
    ours, theirs = matches(first, second)
    moved = np.linalg.norm(ours - theirs, axis=1) > _TOLERANCE
    cells = np.unique((ours[~moved] / first.size * _GRID).astype(int), axis=0)
    if len(cells) < _MIN_STILL_CELLS * _GRID**2:
        ours, theirs = ours[moved], theirs[moved]
    if len(ours) < _MIN_MATCHES:
        return None
    matrix, inliers = cv2.estimateAffinePartial2D(ours, theirs, ransacReprojThreshold=_TOLERANCE)
    if matrix is None or inliers.sum() < _MIN_MATCHES:
        return None
    if not 1 / _MAX_ZOOM < np.hypot(*matrix[0, :2]) < _MAX_ZOOM:
        return None
    in_pixels = np.vstack([matrix, [0, 0, 1]])
    transform: Transform = in_pixels * [*first.size, 1] / np.array([*second.size, 1])[:, None]
    spanned = np.asarray(theirs[inliers.ravel() > 0] / second.size, np.float32)
    spread = cv2.contourArea(cv2.convexHull(spanned))
    return transform if spread > _MIN_SPREAD * covered_share(transform) else None


def covered_share(transform: Transform, margin: float = 0) -> float:
    """How much of the second image the first covers. `margin` widens the second on each side."""
    footprint = np.array((transform @ _CORNERS)[:2].T, np.float32)
    return max(0, cv2.intersectConvexConvex(footprint, _SQUARE * (1 + 2 * margin) - margin)[0])


def likely_pairs(images: Sequence[Features], start: int) -> Iterator[tuple[int, int]]:
    """For each image from `start` on, the few others that share most features with it."""
    owners = np.repeat(np.arange(len(images)), [len(each.points) for each in images])
    if len(owners) < _NEAREST:
        return
    descriptors = np.concatenate([each.descriptors for each in images], dtype=np.float32)
    cv2.setRNGSeed(0)  # the trees are random
    index = cv2.flann.Index(descriptors, _KD_TREES)  # type: ignore[arg-type]
    for image in np.unique(owners[owners >= start]).tolist():
        nearest, squares = index.knnSearch(descriptors[owners == image], _NEAREST, params={})
        distinct = squares < _RATIO**2 * squares[:, -1:]
        votes = np.bincount(owners[nearest[distinct]], minlength=len(images))
        votes[image] = 0
        best = np.argsort(-votes, kind="stable")[:_MAX_CANDIDATES].tolist()
        yield from ((image, other) for other in best if votes[other] >= _MIN_VOTES)


def matches(first: Features, second: Features) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Pairs of points, each the other's best match and clearly better than the next."""
    if min(len(first.points), len(second.points)) < _MIN_MATCHES:
        return first.points[:0], second.points[:0]
    a, b = (each.descriptors.astype(np.float32) for each in (first, second))
    # Not with NumPy, whose threads cost ten times the work on a busy machine.
    lengths = (a * a).sum(1)[:, None] + (b * b).sum(1)
    squares = cv2.gemm(a, b, -2, lengths, 1, flags=cv2.GEMM_2_T)
    rows, best = np.arange(len(a)), squares.argmin(1)
    mutual, least = squares.argmin(0)[best] == rows, squares[rows, best]
    squares[rows, best] = np.inf
    good = mutual & (least < _RATIO**2 * squares.min(1))
    pairs = np.hstack([first.points[good], second.points[best[good]]])
    pairs = np.unique(pairs, axis=0)  # SIFT repeats a point for each of its directions
    return pairs[:, :2].copy(), pairs[:, 2:].copy()
