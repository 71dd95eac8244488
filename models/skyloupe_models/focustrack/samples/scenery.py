"""What surrounds a target: backgrounds, burnt-in graphics, and the camera's own faults."""

import string
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from skyloupe_models.focustrack.crops import Floats, Image, centre_of, resample, size_of
from skyloupe_models.focustrack.samples.pairs import Clip, any_labelled_frame, one_of

_LETTERS = list(string.digits * 3 + string.ascii_letters + ":.-+  ")


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def background(
    random: Generator, side: int, clips: Sequence[Clip], stills: Sequence[Image]
) -> Image:
    """A square background with no target in it."""
    choice = random.random()
    if choice < 0.25 and stills:
        still, zoom = one_of(random, stills), log_uniform(random, 0.4, 1.5)
        crop = resample(still, _textured_place(random, still), zoom, (side, side))
        return crop * log_uniform(random, 0.15, 1)
    if choice < 0.7:
        frame, box = any_labelled_frame(random, one_of(random, clips))
        for _ in range(4):
            centre, zoom = _textured_place(random, frame), log_uniform(random, 0.6, 2.2)
            if np.abs(centre - centre_of(box)).max() > side / zoom / 2 + size_of(box):
                return resample(frame, centre, zoom, (side, side))
    return _generated(random, side)


def add_overlay(random: Generator, crop: Image, near: Floats) -> None:
    """Draws a reticle at or beside the target, or lines of text."""
    ink = np.zeros(crop.shape, np.uint8)
    width = int(random.choice([1, 1, 2]))
    if random.random() < 0.6:
        centre = near + random.normal(0, random.choice([4, 20]), 2)
        gap, length = random.choice([0, random.uniform(2, 14)]), log_uniform(random, 3, 60)
        segments = [(way * gap, way * (gap + length)) for way in np.vstack([np.eye(2), -np.eye(2)])]
        if random.random() < 0.4:  # the corners of a tracking gate
            for corner in random.uniform(8, 30, 2) * [(1, 1), (1, -1), (-1, 1), (-1, -1)]:
                segments += [(corner, corner * (1, 0.6)), (corner, corner * (0.6, 1))]
        cv2.polylines(ink, list((np.array(segments) + centre).astype(np.int32)), False, 255, width)
    else:
        scale, (x, y) = log_uniform(random, 0.3, 0.9), random.uniform(-0.4, 1, 2) * len(crop)
        for line in range(random.integers(1, 4)):
            text = "".join(random.choice(_LETTERS, random.integers(2, 14)))
            place = int(x), int(y + line * 36 * scale)
            cv2.putText(ink, text, place, cv2.FONT_HERSHEY_SIMPLEX, scale, 255, width, cv2.LINE_AA)
    alpha = cv2.GaussianBlur(ink.astype(np.float32) / 255, (0, 0), random.uniform(0.3, 0.9))
    level = crop.mean() + random.choice([1, 1, -1]) * random.uniform(50, 190)
    crop += (level - crop) * alpha


def motion_blurred(random: Generator, crop: Image) -> Image:
    """The crop with the motion blur of a camera's jerk."""
    kernel = np.zeros((15, 15), np.float32)
    x, y = random.normal(0, (3.5, 2)).clip(-7, 7).astype(int).tolist()
    cv2.line(kernel, (7 - x, 7 - y), (7 + x, 7 + y), 1)
    return cv2.filter2D(crop, -1, kernel / kernel.sum())


def noise_field(random: Generator, side: int, cell: float) -> Image:
    cells = int(side / cell) + 2
    coarse = random.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


def _textured_place(random: Generator, frame: Image) -> Floats:
    """A random place, preferably at an edge or a spot, since plain sky teaches little."""
    tries = random.choice([1, 8, 64])
    ys, xs = (random.integers(max(1, extent - 3), size=tries) for extent in frame.shape)
    beside = frame[np.minimum(ys + 3, frame.shape[0] - 1), np.minimum(xs + 3, frame.shape[1] - 1)]
    best = np.abs(frame[ys, xs].astype(int) - beside).argmax()
    return random.normal((xs[best], ys[best]), 8, 2)


def _generated(random: Generator, side: int) -> Image:
    """A generated background of cloud, perhaps with a skyline, buildings, masts and wires."""
    roughness = random.uniform(0.25, 0.6)
    clouds = sum(
        noise_field(random, side, 48 / 2**octave) * roughness**octave for octave in range(4)
    )
    scene = np.asarray(100 + clouds * log_uniform(random, 1, 30), np.float32)
    if random.random() < 0.3:
        height = (
            np.arange(side)[:, None] - random.uniform(0, side) + 8 * noise_field(random, side, 9)
        )
        foliage = noise_field(random, side, random.uniform(2, 8)) * random.uniform(3, 20)
        scene += height.clip(0, 1) * (random.uniform(-50, 90) + foliage)
    if random.random() < 0.4:
        for _ in range(random.integers(1, 4)):
            x, y, width, step = random.integers((-30, 0, 15, 5), (side, side, 80, 16)).tolist()
            wall, window = (100 + random.normal(0, 35, 2)).tolist()
            cv2.rectangle(scene, (x, y), (x + width, side), wall, cv2.FILLED)
            rows, columns = np.ogrid[:side, :side]
            inside = (rows > y + 3) & (columns > x + 2) & (columns < x + width - 2)
            scene[inside & (rows % step < step / 2) & (columns % step < step / 2)] = window
    for _ in range(random.choice([0, 0, 1, 3])):
        start, stop = random.integers(-side // 2, 3 * side // 2, (2, 2)).tolist()
        cv2.line(scene, start, stop, 100 + random.normal(0, 45), int(random.integers(1, 4)))
    return cv2.GaussianBlur(scene, (0, 0), random.uniform(0.5, 1.3))
