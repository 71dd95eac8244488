"""Generated photos of one stretch of ground, whose true overlaps are known."""

from itertools import combinations

import cv2
import numpy as np
from PIL import ExifTags, Image

from tests.landscapes import ground

WIDTH, HEIGHT = 320, 240


def blurred_noise(size, sigma=3, contrast=40):
    noise = np.random.default_rng(0).normal(size=size[::-1]).astype(np.float32)
    noise = cv2.GaussianBlur(noise, (0, 0), sigma)
    return (128 + contrast * noise / noise.std()).clip(0, 255).astype(np.uint8)


def photograph(root, corners, *, land=None, size=(WIDTH, HEIGHT), times=None):
    """`corners` gives each photo's name and its top left on the ground."""
    if land is None:
        land = ground(7, tuple(np.max([*corners.values()], axis=0) + size))
    for name, (x, y) in corners.items():
        exif = Image.Exif()
        if times:
            exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = times[name]
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(land[y : y + size[1], x : x + size[0]]).save(root / name, exif=exif)
    return corners


def line(count, step, name="DJI_{:04}.jpg"):
    return {name.format(number + 1): (number * step, 0) for number in range(count)}


def true_leaks(corners, splits, size=(WIDTH, HEIGHT)):
    """The pairs that share a pixel and are in different splits."""
    used = [name for name in corners if splits.get(name)]
    return [
        (a, b)
        for a, b in combinations(used, 2)
        if splits[a] != splits[b] and (np.abs(np.subtract(corners[a], corners[b])) < size).all()
    ]
