"""Paints roads, pavements and courts, since the photos of ground are nearly all rural."""

import string

import cv2
import numpy as np
from solids import any_colour


def pave(rgb, random):
    """Covers a part of a square crop, or all of it."""
    side = len(rgb)

    def points(count):
        return random.integers(-side // 2, side + side // 2, (count, 2))

    def surface():
        grey = random.uniform(60, 215) * random.uniform(0.93, 1.07, 3)
        return (grey + (any_colour(random) - grey) * random.choice([0, 0, 0.3, 0.7])).tolist()

    paved = np.full_like(rgb, surface())
    for _ in range(random.integers(0, 4)):
        cv2.fillPoly(paved, [points(4)], surface(), cv2.LINE_AA)
    for _ in range(random.integers(0, 3)):  # joints, kerbs, crossings and fences
        start, angle = points(1)[0], random.uniform(0, np.pi)
        along = random.choice([6, 14, 30, 300]) * np.array([np.cos(angle), np.sin(angle)])
        width, turn = random.choice([1, 1, 2, 3, 6]), angle + random.choice([0, 1.57, 1.57, 1])
        pitch = random.uniform(5 + width, 40) * np.array([np.cos(turn), np.sin(turn)])
        colour = random.choice([surface(), any_colour(random)]).tolist()
        for index in range(-random.integers(12), random.integers(1, 12)):
            line = start + index * pitch + [-along, along]
            cv2.line(paved, *line.astype(int).tolist(), colour, int(width), cv2.LINE_AA)
    if random.random() < 0.2:  # road markings, and text that a camera burns in
        text = "".join(random.choice(list(string.ascii_letters + string.digits), 5))
        size, colour = random.uniform(0.4, 1.6), any_colour(random).tolist()
        cv2.putText(paved, text, points(1)[0].clip(0, side).tolist(), 0, size, colour, 2, cv2.LINE_AA)
    grey = rgb.mean(2, keepdims=True, dtype=np.float32)
    worn = paved * (1 + random.uniform(0.05, 0.5) * (grey - grey.mean()) / (grey.std() + 20) / 3)
    covered = np.ones((side, side), np.uint8)
    if random.random() < 0.5:
        cv2.fillPoly(covered, [points(4)], 0)
    return np.where(covered[..., None], worn, rgb).clip(0, 255).astype(np.uint8)


def shade(side, random):
    """The light that is left under trees or beside a building, for each pixel and channel."""
    patches = sum(
        weight * cv2.resize(random.normal(size=(n, n)), (side, side), interpolation=cv2.INTER_CUBIC)
        for n, weight in ((3, 1), (9, random.uniform(0, 0.7)), (28, random.uniform(0, 0.5)))
    )
    depth = (4 * (patches - random.uniform(0, 1))).clip(0, 1)[..., None]
    return 1 - depth * random.uniform(0.35, 0.7) * np.array([1.05, 1, 0.88])
