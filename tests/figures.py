"""Small generated pictures with plain people in them, for the check."""

import cv2
import numpy as np
from PIL import Image

from skyloupe.core.mask import Mask
from tests.landscapes import ground


def figure(x, y):
    """A standing person of about 22 x 50 px, with the top of their head at this point."""
    pixels = np.zeros((52, 28), np.uint8)
    cv2.circle(pixels, (14, 5), 5, 1, -1)
    cv2.ellipse(pixels, ((14, 22), (20, 26), 0), 1, -1)
    for foot in (8, 20):
        cv2.line(pixels, (14, 28), (foot, 48), 1, 5)
    return Mask(pixels, x - 14, y)


def photograph(path, people, pan=0, seed=0):
    """A view of the same ground, `pan` px to the right, with these masks painted as people."""
    rgb = ground(seed, (640, 256))[:, pan : pan + 384].copy()
    for mask in people:
        rgb[mask.box.slices][mask.pixels] = 150, 60, 70
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(cv2.GaussianBlur(rgb, (0, 0), 0.5)).save(path, quality=95)
