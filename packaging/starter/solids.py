"""Draws people and street furniture, built of capsules, as a drone would see them."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

PERSON_METRES, PERSON_PIXELS = 1.7, 72  # a standing person's height, and its length in a sprite
UP = np.array([0, 0, 1.0])


class Capsule(NamedTuple):
    """In metres, with x forwards, y to the left and z up. The colour is RGB, from 0 to 255."""

    start: np.ndarray
    end: np.ndarray
    radius: float
    colour: np.ndarray


class Sprite(NamedTuple):
    rgba: np.ndarray  # the colours are multiplied by the coverage
    shadow: np.ndarray
    is_upright: bool  # seen from the side, so that it cannot be turned far


def render(capsules, random):
    """A sprite of the capsules on level ground, from a random side and under a random sun."""
    ends = np.array([(x.start, x.end) for x in capsules], float)
    radii = np.array([x.radius for x in capsules])
    ends[..., 2] -= (ends[..., 2] - radii[:, None]).min()
    tilt = random.uniform(10, 75)  # of the camera, from straight down
    camera = Rotation.from_euler("zx", (random.uniform(0, 360), -tilt), degrees=True).as_matrix()
    camera[1] *= -1  # rows count downwards
    sun = Rotation.from_euler("yz", random.uniform((5, 0), (58, 360)), degrees=True).apply(UP)
    zoom = PERSON_PIXELS / PERSON_METRES
    seen, cast = (zoom * x @ camera.T for x in (ends, ends - ends[..., 2:] / sun[2] * sun))
    radii *= zoom
    corners = np.concatenate([seen, cast]).reshape(-1, 3)[:, :2]
    origin = np.append(corners.min(0) - radii.max() - 3, 0)
    width, height = np.ceil(corners.max(0) - origin[:2] + radii.max() + 3).astype(int)
    colours, normals = _surface(seen - origin, radii, [x.colour for x in capsules], (height, width))
    coverage = normals.any(axis=2)
    shadow = np.zeros((height, width), np.uint8)
    is_sunny = random.random() < 0.6
    darkness = random.uniform(100, 210) if is_sunny else random.uniform(0, 90)
    if not is_sunny:  # only the ground right underneath is darker
        sun, cast = UP, zoom * (ends * (1, 1, 0)) @ camera.T
    for line, radius in zip((cast - origin)[..., :2].round().astype(int), radii, strict=True):
        cv2.line(shadow, *line.tolist(), darkness, max(1, round(1.7 * radius)))
    ambient = random.uniform(0.3, 0.6) if is_sunny else random.uniform(0.55, 0.85)
    light = ambient + (1.25 - ambient) * (normals @ (camera @ sun)).clip(0)
    folds = cv2.resize(random.normal(1, 0.13, (height // 4, width // 4)), (width, height))
    rgba = np.dstack([colours * (light * folds)[..., None], 255 * coverage]).clip(0, 255)
    shadow = cv2.GaussianBlur(shadow, (0, 0), 0.8 if is_sunny else 2.5)
    return Sprite(rgba.astype(np.uint8), shadow, tilt > 30)


def _surface(ends, radii, colours, shape):
    """The colour and the normal of the nearest capsule at each pixel."""
    depth = np.full(shape, -np.inf)
    painted, normals = np.zeros((2, *shape, 3))
    for (start, end), radius, colour in zip(ends, radii, colours, strict=True):
        left, top = (np.minimum(start, end)[:2] - radius).astype(int)
        right, bottom = (np.maximum(start, end)[:2] + radius + 2).astype(int)
        y, x = np.ogrid[top:bottom, left:right]
        x, y, axis = x - start[0], y - start[1], end - start
        along = ((x * axis[0] + y * axis[1]) / (axis[:2] @ axis[:2] + 1e-6)).clip(0, 1)
        x, y = x - along * axis[0], y - along * axis[1]
        bulge = np.sqrt((radius**2 - x**2 - y**2).clip(0))
        z, part = start[2] + along * axis[2] + bulge, np.s_[top:bottom, left:right]
        front = (bulge > 0) & (z > depth[part])
        depth[part][front], painted[part][front] = z[front], colour
        normals[part][front] = np.dstack([x, y, bulge])[front] / radius
    return painted, normals


def any_colour(random):
    """Dark, white, grey or a dye, about as often as in a crowd."""
    kind = random.random()
    if kind < 0.55:
        level = random.uniform(
            *((12, 55) if kind < 0.25 else (70, 170) if kind < 0.36 else (190, 250))
        )
        return level * random.uniform(0.92, 1.08, 3)
    hsv = np.uint8([[[random.integers(180), random.uniform(50, 230), random.uniform(60, 240)]]])
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0, 0].astype(float)


def person(random):
    """Somebody who walks, stands, sits, crouches or lies."""
    pose = random.choice(["walk", "stand", "sit", "crouch", "lie"], p=[0.46, 0.26, 0.1, 0.05, 0.13])
    skin = random.uniform(0.45, 1.05) * np.array([222, 168, 138])
    hair = random.choice([0.3, 0.5, 1, 2.2], p=[0.4, 0.3, 0.2, 0.1]) * np.array([72, 56, 46])
    denim = random.uniform(0.4, 1.6) * np.array([58, 76, 108])
    dark = random.uniform(12, 50) * random.uniform(0.9, 1.1, 3)
    top, shoes, build = any_colour(random), any_colour(random), random.uniform(0.9, 1.3)
    bottom = (denim, dark, any_colour(random), top)[random.choice(4, p=[0.3, 0.38, 0.25, 0.07])]
    forearms, shins = (skin if random.random() < p else x for p, x in ((0.55, top), (0.3, bottom)))
    stride = random.uniform(-0.5, 0.5) if pose == "walk" else random.normal(0, 0.06)
    lean = random.uniform(0.4, 1.1) if pose == "crouch" else random.normal(0.04, 0.08)
    capsules = []

    def limb(start, angle, spread, length, radius, colour):
        """The angle is forwards from straight down, and the spread is to the left."""
        end = start + length * np.array([np.sin(angle), spread, -np.cos(angle)]) / np.hypot(
            1, spread
        )
        capsules.append(Capsule(start, end, build * radius, colour))
        return end

    for side in (-1, 1):
        hip, swing = np.array([0, 0.085 * side, 0]), stride * side
        thigh, knee = swing + 0.05, random.uniform(0, 0.2) + 1.3 * max(0, -swing) * random.random()
        if pose in ("sit", "crouch") or (pose == "lie" and random.random() < 0.4):
            thigh, knee = random.uniform((1.1, 0.6), (1.9, 2.1))
        spread = side * random.uniform(-0.03, 0.3 if pose in ("sit", "lie") else 0.1)
        joint = limb(hip, thigh, spread, 0.43, 0.078, bottom)
        joint = limb(joint, thigh - knee, spread / 2, 0.42, 0.052, shins)
        limb(joint, thigh - knee + 1.5, 0, 0.13, 0.045, shoes)
        chest = limb(hip * 0.75 + 0.12 * UP, np.pi - lean, 0.02 * side, 0.33, 0.105, top)
        arm = -swing * random.uniform(0.4, 1.1) + random.normal(0, 0.15)
        out = side * random.uniform(0.05, 0.25)
        if random.random() < (0.6 if pose == "lie" else 0.12):
            arm, out = random.uniform(0, 2.8), side * random.uniform(0, 1.5)
        joint = limb(chest + np.array([0, 0.12 * side, 0.04]), arm, out, 0.27, 0.05, top)
        bend = random.choice([0.25, 1.5], p=[0.7, 0.3]) + random.normal(0, 0.15)
        joint = limb(joint, arm + bend, out / 2 - 0.3 * side * (bend > 1), 0.24, 0.038, forearms)
        limb(joint, arm + bend, 0, 0.06, 0.037, skin)
    chest = chest * (1, 0, 1)
    head = limb(chest, np.pi - lean - random.uniform(0, 0.3), 0, 0.24, 0.05, skin)
    crown = head + np.array([-0.025, 0, 0.03])
    length, hat = random.choice([0, 0.2], p=[0.65, 0.35]), random.random() < 0.2
    capsules += [
        Capsule(head - 0.03 * UP, head, 0.092, skin),
        Capsule(
            crown,
            crown - length * np.array([0.3, 0, 1]),
            0.098,
            any_colour(random) if hat else hair,
        ),
    ]
    if random.random() < 0.3:  # a backpack
        limb(
            chest - (0.16, 0, 0.04),
            -lean,
            0,
            0.18,
            0.125,
            random.choice([dark, any_colour(random)]),
        )
    if random.random() < 0.15:  # a skirt or a coat
        limb(np.zeros(3), 0, 0, random.uniform(0.1, 0.4), 0.16, random.choice([top, bottom]))
    if random.random() < 0.25:  # a print, or an open jacket
        front = np.add(chest, (0.07, 0, -0.05))
        limb(front, -lean, 0, random.uniform(0, 0.25), 0.07, any_colour(random))
    if pose != "lie":
        return capsules
    turn = Rotation.from_euler("zy", (random.uniform(0, 360), 90), degrees=True)
    return [x._replace(start=turn.apply(x.start), end=turn.apply(x.end)) for x in capsules]


def thing(random):
    """Something that is no person, but is drawn the same way, so that the look gives no clue."""
    build = random.choice([_post, _post, _lump, _plant, _bench, _bicycle, _car, _heap])
    return [
        Capsule(np.array(start, float), np.array(end, float), radius, colour)
        for start, end, radius, colour in build(random)
    ]


def _post(random):
    """A bollard, a bin, a sign or a lamp."""
    is_thin = random.random() < 0.6
    height, radius = random.uniform(
        *(((0.6, 0.03), (3, 0.1)) if is_thin else ((0.2, 0.13), (1, 0.3)))
    )
    yield (0, 0, 0), (0, 0, height), radius, any_colour(random)
    if random.random() < 0.6:
        arm = random.choice([0, 0.3]), 0, height + 0.1
        yield (
            (0, 0, height),
            arm,
            radius * random.uniform(1, 3 if is_thin else 1.1),
            any_colour(random),
        )


def _lump(random):
    """Rocks or bags."""
    colour = random.choice(
        [any_colour(random), random.uniform(0.5, 1.5) * np.array([165, 160, 150])]
    )
    for _ in range(random.integers(1, 5)):
        start, end = random.normal(0, (0.25, 0.25, 0.06), (2, 3))
        yield start, end, random.uniform(0.1, 0.3), colour * random.uniform(0.8, 1.1)


def _plant(random):
    height, width = random.uniform((0.2, 0.1), (1.8, 0.4))
    green = random.uniform((40, 60, 20), (120, 130, 70))
    yield (
        (0, 0, 0),
        (0, 0, height),
        random.uniform(0.03, 0.12),
        any_colour(random) * (0.7, 0.6, 0.5),
    )
    for leaf in random.normal((0, 0, height), width, (14, 3)):
        end = leaf + random.normal(0, 0.1, 3)
        yield leaf, end, random.uniform(0.05, 0.16), green * random.uniform(0.5, 1.3)


def _bench(random):
    half, colour, legs = random.uniform(0.2, 0.9), any_colour(random), any_colour(random)
    for x, z in ((0, 0.45), (0.14, 0.45), (0.28, 0.45), (0, 0.65), (0, 0.8))[
        : random.integers(2, 6)
    ]:
        yield (x, -half, z), (x, half, z), 0.08, colour
    for x, y in (0, -half), (0, half), (0.3, -half), (0.3, half):
        yield (x, y, 0), (x, y, 0.45), 0.035, legs


def _bicycle(random):
    black, radius = np.full(3, random.uniform(15, 50)), random.choice([0.03, 0.14])
    rim = [(0.3 * np.cos(x), 0, 0.3 * np.sin(x)) for x in np.linspace(0, 2 * np.pi, 7)]
    for hub in (-0.55, 0, 0.3), (0.55, 0, 0.3):
        for start, end in pairwise(rim):
            yield np.add(hub, start), np.add(hub, end), 0.02 + radius / 3, black
        yield hub, (0.7 * hub[0], 0, 0.8), radius, any_colour(random)
    yield (-0.5, 0, 0.75), (0.3, 0, 0.65), radius, black
    yield (0.4, -0.28, 1), (0.4, 0.28, 1), 0.03, black


def _car(random):
    paint, glass = any_colour(random), random.uniform(15, 60) * np.array([0.9, 1, 1.15])
    for y in -0.4, 0, 0.4:
        yield (-1.6, y, 0.5), (1.6, y, 0.5), 0.42, paint
        yield (-1, 0.8 * y, 0.9), (0.5, 0.8 * y, 0.9), 0.4, glass
        yield (-0.8, 0.8 * y, 1.15), (0.2, 0.8 * y, 1.15), 0.25, paint
    for x in -1.2, 1.2:
        yield (x, -0.6, 0.3), (x, 0.6, 0.3), 0.3, glass / 2
    for y in -0.6, 0.6:
        yield (-1.85, y, 0.7), (-1.85, 0.7 * y, 0.7), 0.11, np.array([170, 30, 30])


def _heap(random):
    """Branches or litter."""
    colours = [any_colour(random) for _ in range(2)]
    for _ in range(random.integers(2, 7)):
        start, end = random.normal(0, (0.4, 0.4, 0.1), (2, 3))
        yield start, end, random.uniform(0.02, 0.12), random.choice(colours)
