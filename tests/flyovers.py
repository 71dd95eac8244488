"""Frames of a camera over generated ground, with people whose masks are known exactly."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from PIL import Image

from skyloupe import Box, Mask
from skyloupe.core.mask import union
from skyloupe.formats import mask_png
from tests.landscapes import ground

FRAME = Box.of_size(480, 320)
MIDDLE = 640, 480  # of the ground


@dataclass(frozen=True)
class Person:
    """A body and a head at a place on the ground. Without a `pattern`, they are of one colour."""

    x: float
    y: float
    colour: tuple = (200, 60, 50)
    pattern: int | None = None
    bend: float = 0

    def paint(self, rgb):
        cover, at = np.zeros(rgb.shape[:2], np.uint8), (round(self.x), round(self.y))
        cv2.ellipse(cover, at, (8, 15), self.bend, 0, 360, 1, -1)
        cv2.circle(cover, (at[0], at[1] - 16), 5, 1, -1)
        colours = self.colour
        if self.pattern is not None:  # cut from ground of the same kind
            cloth = np.roll(_ground(self.pattern), at[::-1], (0, 1))
            colours = cloth[cover > 0]
        rgb[cover > 0] = colours
        return cover


@cache
def _ground(seed):
    return ground(seed, (1280, 960))


def camera(x=0, y=0, turn=0, zoom=1):
    """From the ground to the frame, for a camera that looks (x, y) beside the ground's middle."""
    aim = MIDDLE[0] + x, MIDDLE[1] + y
    matrix = cv2.getRotationMatrix2D(aim, turn, zoom)
    matrix[:, 2] += np.subtract(FRAME.centre, aim)
    return matrix


def shot(view, *people, seed=0):
    """A frame, and each person's mask on it."""
    rgb, size = _ground(seed).copy(), (FRAME.width, FRAME.height)
    covers = [cv2.warpAffine(each.paint(rgb) * 255, view, size) for each in people]
    return cv2.warpAffine(rgb, view, size), [Mask(cover > 127) for cover in covers]


def write_flight(root, name, shots, given=(0,)):
    """Writes `Imgs/<name>` and, for the `given` frames, `masks/<name>`. Returns the true masks."""
    truths = {}
    for number, (rgb, masks) in enumerate(shots):
        file = f"{name.format(number)}.png"
        (root / "Imgs" / file).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rgb).save(root / "Imgs" / file, compress_level=1)
        truths[file] = union(masks)
        if number in given:
            mask_png.write(root / "masks" / file, truths[file], FRAME)
    return truths
