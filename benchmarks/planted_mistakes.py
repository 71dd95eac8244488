"""Spoils right masks in the ways that annotators do, each time with another strength."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from skyloupe import Box, Mask, iou
from skyloupe.features.check.doubts import Reason

MOST_IOU = 0.75  # with the right mask. Anything closer is a matter of taste
_TRIES = 30


def moved(mask: Mask, frame: Box, x: float, y: float) -> Mask:
    return Mask.placed(mask.pixels, mask.box.left + round(x), mask.box.top + round(y), frame)


def warped(mask: Mask, frame: Box, linear: np.ndarray, about: np.ndarray) -> Mask:
    """The mask under a linear map that keeps the point `about` in place."""
    room = mask.box.grown(2 * mask.box.longer_side, frame)
    about = about - (room.left, room.top)
    matrix = np.column_stack([linear, about - linear @ about])
    pixels = cv2.warpAffine(mask.within(room).view(np.uint8) * 255, matrix, room.rect[2:])
    return Mask(pixels > 127, room.left, room.top)


def _direction(random: Generator) -> np.ndarray:
    angle = random.integers(4) * np.pi / 2 if random.random() < 0.5 else random.uniform(0, 7)
    return np.array([np.cos(angle), np.sin(angle)]).round(9)


def _points(mask: Mask) -> np.ndarray:
    return np.argwhere(mask.pixels)[:, ::-1] + (mask.box.left, mask.box.top)


def _depth(pixels: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform(np.pad(pixels, 1).view(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]


def shifted(mask: Mask, frame: Box, random: Generator) -> Mask:
    share = np.exp(random.uniform(np.log(0.25), 0))
    return moved(mask, frame, *(_direction(random) * share * mask.box.rect[2:]))


def on_empty_ground(mask: Mask, frame: Box, random: Generator) -> Mask:
    """Its own shape elsewhere, made smaller if the picture has no room for it."""
    scale = min(1, random.uniform(0.25, 0.4) * frame.longer_side / mask.box.longer_side)
    shape = warped(mask, frame, scale * np.eye(2), np.array(mask.box.centre))
    x, y = random.uniform(0, (frame.width - shape.box.width, frame.height - shape.box.height))
    placed = moved(shape, frame, x - shape.box.left, y - shape.box.top)
    return Mask() if Mask.filling(placed.box) & mask else placed


def rectangle(mask: Mask, frame: Box, random: Generator) -> Mask:
    return Mask.filling(mask.box.grown(int(random.uniform(0, 0.1) * mask.box.longer_side), frame))


def half(mask: Mask, _frame: Box, random: Generator) -> Mask:
    """Cut along a line, which one time in three is drawn by a shaky hand."""
    points, (x, y) = _points(mask), _direction(random)
    along, across = points @ (x, y), points @ (-y, x)
    if random.random() < 1 / 3:
        along = along + 0.04 * np.ptp(along) * np.sin(9 * across / (1 + np.ptp(across)))
    pixels = np.zeros_like(mask.pixels)
    pixels[mask.pixels] = along <= np.quantile(along, random.uniform(0.4, 0.65))
    return Mask(pixels, mask.box.left, mask.box.top)


def hollow(mask: Mask, _frame: Box, random: Generator) -> Mask:
    depth = _depth(mask.pixels)
    wall = max(1, random.uniform(0.1, 0.5) * depth.max())
    return Mask(mask.pixels & (depth <= wall), mask.box.left, mask.box.top)


def with_shadow(mask: Mask, frame: Box, random: Generator) -> Mask:
    """With its own shape laid down from one end, its own shape beside it, or an oval."""
    points, direction, manner = _points(mask), _direction(random), random.integers(3)
    if manner == 0:
        foot = points[np.argmax(points[:, int(mask.box.height >= mask.box.width)])]
        angle = random.choice([-1, 1]) * random.uniform(40, 140)
        linear = cv2.getRotationMatrix2D((0, 0), angle, random.uniform(0.6, 1.1))[:, :2]
        return mask | warped(mask, frame, linear, foot)
    if manner == 1:
        return mask | moved(mask, frame, *(direction * random.uniform(0.4, 0.8) * mask.area**0.5))
    radius, stretch = (random.uniform(0.5, 1.1) * mask.area / np.pi) ** 0.5, random.uniform(1, 1.8)
    centre = points[np.argmax(points @ direction)] + 0.7 * direction * radius * stretch
    angle = np.degrees(np.arctan2(direction[1], direction[0]))
    pixels = np.zeros((frame.height, frame.width), np.uint8)
    cv2.ellipse(pixels, (centre, (2 * radius * stretch, 2 * radius / stretch), angle), 1, -1)
    return mask | Mask(pixels)


def too_fat(mask: Mask, frame: Box, random: Generator) -> Mask:
    margin = max(1, random.uniform(0.07, 0.2) * mask.area**0.5)
    room = mask.box.grown(int(margin) + 1, frame)
    away = cv2.distanceTransform((~mask.within(room)).view(np.uint8), cv2.DIST_L2, 5)
    return Mask(away <= margin, room.left, room.top)


def too_thin(mask: Mask, _frame: Box, random: Generator) -> Mask:
    margin = max(1, random.uniform(0.06, 0.13) * mask.area**0.5)
    return Mask(_depth(mask.pixels) > margin, mask.box.left, mask.box.top)


MISTAKES: dict[Reason, Callable[[Mask, Box, Generator], Mask]] = {
    Reason.SHIFTED: shifted,
    Reason.EMPTY_GROUND: on_empty_ground,
    Reason.RECTANGLE: rectangle,
    Reason.HALF: half,
    Reason.HOLLOW: hollow,
    Reason.SHADOW: with_shadow,
    Reason.TOO_FAT: too_fat,
    Reason.TOO_THIN: too_thin,
}


def spoil(mask: Mask, frame: Box, kind: Reason, random: Generator) -> Mask | None:
    """The mask with a mistake of this kind. None if its shape or its picture allows none."""
    attempts = (MISTAKES[kind](mask, frame, random) for _ in range(_TRIES))
    return next((x for x in attempts if x.area > 4 and (iou(x, mask) or 0) <= MOST_IOU), None)


def darkened(rgb: np.ndarray, shadow: Mask, random: Generator) -> np.ndarray:
    """The picture with a real shadow, so that a mask that takes it in follows an edge."""
    cover = shadow.within(Box.of_size(*rgb.shape[1::-1])).astype(np.float32)
    light = 1 - random.uniform(0.3, 0.55) * cv2.GaussianBlur(cover, (0, 0), 0.7)
    return (rgb * light[..., None]).astype(np.uint8)
