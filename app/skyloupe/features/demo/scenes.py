"""Whole frames, with the true mask of everyone in them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from skyloupe.core.mask import Mask
from skyloupe.features.demo.people import paint_person
from skyloupe.features.demo.terrain import LANDSCAPES, paint_bush, paint_ground
from skyloupe.media.picture import Rgb

_LENGTHS = (30, 64)  # of a person, in pixels
_MARGIN = 80
_CLEARING = 75  # no bush but a person's own stands this close, so nobody is wholly hidden
_VIEW = 1280, 720  # of a flight
_WALKS = ((760, 470), (9, 3)), ((1080, 640), (-4, -7))  # each person's start, and their step


@dataclass(frozen=True, slots=True, eq=False)
class Scene:
    rgb: Rgb
    people: list[Mask]  # their visible parts only


def generate_scene(
    seed: int, landscape: str = "scrub", people: int = 2, width: int = 1920, height: int = 1080
) -> Scene:
    rng, land = np.random.default_rng(seed), LANDSCAPES[landscape]
    image = paint_ground(rng, land, width, height)
    # One upright strip each, so that no two people overlap.
    strips = np.linspace(0, width, people + 1).astype(int)
    places = []
    for left, right in pairwise(strips):
        x = rng.integers(left + _MARGIN, right - _MARGIN)
        places.append((int(x), int(rng.integers(_MARGIN, height - _MARGIN))))
    visible = np.zeros((height, width), np.float32)
    patches, bushes = [], []
    for place in places:
        length = rng.uniform(*_LENGTHS)
        patch, visible[patch] = paint_person(image, rng, place, length)
        patches.append(patch)
        angle, radius = rng.uniform(0, 2 * np.pi), length * rng.uniform(0.25, 0.4)
        offset = (radius + length * 0.1) * np.array([np.cos(angle), np.sin(angle)])
        bushes.append((place + offset, radius))
    for _ in range(round(land.bushes * width * height / 1e6)):
        centre = rng.uniform(0, (width, height))
        if all(np.hypot(*(centre - place)) > _CLEARING for place in places):
            bushes.append((centre, min(7 + rng.exponential(12), 48)))
    for (x, y), radius in sorted(bushes, key=lambda bush: bush[1]):
        patch, hidden = paint_bush(image, rng, land, (x, y), radius)
        visible[patch] *= 1 - hidden
    photo = cv2.GaussianBlur(image, (0, 0), 0.55).clip(0, 255).astype(np.uint8)
    masks = [
        Mask(visible[rows, columns] > 0.5, columns.start, rows.start) for rows, columns in patches
    ]
    return Scene(photo, masks)


def generate_flight(seed: int, landscape: str, length: int) -> Iterator[Rgb]:
    """The frames of a camera that drifts and turns above two people who walk."""
    ground, rng = generate_scene(seed, landscape, people=0).rgb, np.random.default_rng(seed)
    for frame in range(length):
        image = ground.astype(np.float32)
        for number, ((x, y), (right, down)) in enumerate(_WALKS):
            looks = np.random.default_rng([seed, number])  # the same on every frame
            paint_person(image, looks, (x + frame * right, y + frame * down), 48)
        aim = np.array([760 + 400 * frame / length, 540]) + rng.normal(0, 15, 2)
        camera = cv2.getRotationMatrix2D(tuple(aim), 1.5 * frame - 8, 1)
        camera[:, 2] += np.divide(_VIEW, 2) - aim
        view = cv2.warpAffine(image, camera, _VIEW, borderMode=cv2.BORDER_REFLECT)
        yield view.clip(0, 255).astype(np.uint8)
