"""Paints the kinds of ground that the photos lack: streets, rocks and deep shade."""

import string

import cv2
import numpy as np
from solids import any_colour

# Limestone, grey rock, sandstone, red earth, basalt and dry grass.
_STONES = np.array(
    [
        (228, 222, 210),
        (160, 162, 165),
        (222, 180, 130),
        (205, 140, 105),
        (90, 95, 105),
        (180, 165, 115),
    ]
)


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
        cv2.putText(
            paved, text, points(1)[0].clip(0, side).tolist(), 0, size, colour, 2, cv2.LINE_AA
        )
    grey = rgb.mean(2, keepdims=True, dtype=np.float32)
    worn = paved * (1 + random.uniform(0.05, 0.5) * (grey - grey.mean()) / (grey.std() + 20) / 3)
    covered = np.ones((side, side), np.uint8)
    if random.random() < 0.5:
        cv2.fillPoly(covered, [points(4)], 0)
    return np.where(covered[..., None], worn, rgb).clip(0, 255).astype(np.uint8)


def rocks(plants, random):
    """Stony ground in hard light, partly overgrown with the square photo `plants`."""
    side = len(plants)
    palette = random.choice(_STONES, 3) * random.uniform(0.85, 1.15, (3, 1))
    image = np.full_like(plants, (0.6 * palette[0]).tolist())
    sun, least = random.normal(0, 0.35, 2), random.uniform(2.5, 6)
    gloom = random.uniform(0.1, 0.5) * palette[0] * (0.8, 0.85, 1)
    for _ in range(int(0.12 * (side / least) ** 2)):
        radius, angles = min(least * (1 + random.pareto(2.2)), 36), random.uniform(0, 6.28, 7)
        ring = np.column_stack([np.cos(angles := np.sort(angles)), np.sin(angles)])
        corners = random.uniform(0, side, 2) + radius * ring @ random.normal(np.eye(2), 0.35)
        colour = random.choice(palette, p=[0.6, 0.3, 0.1]) * random.uniform(0.7, 1.2)
        faces = (corners + radius * sun, gloom), (corners, colour), (corners[:4], 0.72 * colour)
        for face, paint in faces:
            cv2.fillPoly(image, [face.astype(int)], paint.clip(0, 255).tolist(), cv2.LINE_AA)
    y, x = np.indices((side, side), np.float32) + [
        _noise(side, (50, 1.6), (130, 0.9), random=random) for _ in "yx"
    ]
    rough = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    rough = rough * (1 + _noise(side, (12, 0.1), (90, 0.09), (220, 0.08), random=random)[..., None])
    cover = _noise(side, (7, 1), (30, 0.5), (130, 0.45), random=random) - random.uniform(0, 1.5)
    cover = (5 * cover).clip(0, 1)[..., None]
    rough *= 1 - 0.7 * np.roll(cover, (20 * sun[::-1]).astype(int), (0, 1))
    leaves = plants * random.uniform(0.9, 1.7) * random.uniform((1, 1, 0.7), (1.3, 1.1, 1))
    return (rough + cover * (leaves - rough)).clip(0, 255).astype(np.uint8)


def shade(side, random):
    """The light that is left under trees or beside a building, for each pixel and channel."""
    fine = random.uniform(0, (0.7, 0.5))
    patches = _noise(side, (3, 1), (9, fine[0]), (28, fine[1]), random=random)
    depth = (4 * (patches - random.uniform(-1.5, 1))).clip(0, 1)[..., None]
    return 1 - depth * random.uniform(0.35, 0.72) * np.array([1.08, 1, 0.85])


def _noise(side, *octaves, random):
    """Smooth noise. Each octave is its number of cells across, and its strength."""
    layers = (weight * random.standard_normal((n, n), np.float32) for n, weight in octaves)
    return sum(cv2.resize(x, (side, side), interpolation=cv2.INTER_CUBIC) for x in layers)
