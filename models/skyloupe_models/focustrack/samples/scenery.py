"""What surrounds a target: backgrounds, burnt-in graphics, and the camera's own faults."""

import string
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from skyloupe_models.focustrack.crops import Floats, Image, centre_of, resample, size_of
from skyloupe_models.focustrack.samples.pairs import Clip, LabelledFrame, any_labelled_frame, one_of

_LETTERS = list(string.digits * 3 + string.ascii_letters + ":.-+  ")


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def background(
    random: Generator, side: int, clips: Sequence[Clip], stills: Sequence[Image]
) -> Image:
    """A square background with no target in it."""
    choice = random.random()
    if choice < 0.35 and stills:
        still, zoom = one_of(random, stills), log_uniform(random, 0.5, 1.8)
        crop = resample(still, _textured_place(random, still), zoom, (side, side))
        return np.asarray(100 + (crop - crop.mean()) * log_uniform(random, 0.15, 1))
    if choice < 0.6:
        frame, box = any_labelled_frame(random, one_of(random, clips))
        for _ in range(4):
            centre, zoom = _textured_place(random, frame), log_uniform(random, 0.6, 2.2)
            if np.abs(centre - centre_of(box)).max() > side / zoom / 2 + size_of(box):
                return resample(frame, centre, zoom, (side, side))
    return generated(random, side)


def place_without(random: Generator, labelled_frame: LabelledFrame) -> Floats | None:
    """A place so far from the target that no search crop round it shows the target."""
    frame, box = labelled_frame
    for _ in range(4):
        place = _textured_place(random, frame)
        if np.abs(place - centre_of(box)).max() > 7 * size_of(box):
            return place
    return None


def overlay(random: Generator, side: int, near: Floats) -> Image:
    """The opacity of a reticle at or beside the target, or of lines of text."""
    ink = np.zeros((side, side), np.uint8)
    width = int(random.choice([1, 1, 2, 2, 3]))
    if random.random() < 0.6:
        centre = near + random.normal(0, random.choice([4, 20]), 2)
        gap, length = random.choice([0, random.uniform(2, 14)]), log_uniform(random, 3, 60)
        segments = [(way * gap, way * (gap + length)) for way in np.vstack([np.eye(2), -np.eye(2)])]
        if random.random() < 0.4:  # the corners of a tracking gate
            for corner in random.uniform(8, 30, 2) * [(1, 1), (1, -1), (-1, 1), (-1, -1)]:
                segments += [(corner, corner * (1, 0.6)), (corner, corner * (0.6, 1))]
        cv2.polylines(ink, list((np.array(segments) + centre).astype(np.int32)), False, 255, width)
    else:
        scale, (x, y) = log_uniform(random, 0.3, 0.9), random.uniform(-0.4, 1, 2) * side
        for line in range(random.integers(1, 4)):
            text = "".join(random.choice(_LETTERS, random.integers(2, 14)))
            place = int(x), int(y + line * 36 * scale)
            cv2.putText(ink, text, place, cv2.FONT_HERSHEY_SIMPLEX, scale, 255, width, cv2.LINE_AA)
    return cv2.GaussianBlur(ink.astype(np.float32) / 255, (0, 0), random.uniform(0.3, 0.9))


def shifted(image: Image, shift: Floats, border: int = cv2.BORDER_CONSTANT) -> Image:
    matrix = np.column_stack([np.eye(2), shift])
    return cv2.warpAffine(image, matrix, image.shape[::-1], borderMode=border)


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


def generated(random: Generator, side: int) -> Image:
    """A background of cloud, perhaps with trees, buildings, towers, wires and lamps."""
    roughness = random.uniform(0.25, 0.6)
    clouds = sum(
        noise_field(random, side, 48 / 2**octave) * roughness**octave for octave in range(4)
    )
    scene = np.asarray(100 + clouds * log_uniform(random, 0.5, 25), np.float32)
    for add, share in ((_add_building, 0.35), (_add_trees, 0.35), (_add_tower, 0.3)):
        while random.random() < share:
            add(random, scene)
    for _ in range(random.choice([0, 0, 0, 1, 3])):
        start, stop = random.integers(-side // 2, 3 * side // 2, (2, 2)).tolist()
        cv2.line(scene, start, stop, 100 + random.normal(0, 45), int(random.integers(1, 4)))
    return cv2.GaussianBlur(scene, (0, 0), random.uniform(0.5, 1.5))


def _add_trees(random: Generator, scene: Image) -> None:
    side = len(scene)
    rows, columns = np.ogrid[:side, :side]
    depth = rows - random.uniform(-0.3, 1) * side + random.normal(0, 0.4) * (columns - side / 2)
    leaves = noise_field(random, side, random.uniform(2, 6))
    crowns = noise_field(random, side, random.uniform(7, 20))
    cover = (depth + 8 * crowns + random.uniform(0, 6) * leaves).clip(0, 2) / 2
    level = random.uniform(60, 200) + (leaves + crowns) * log_uniform(random, 2, 15)
    scene += cover * (level - scene)


def _add_building(random: Generator, scene: Image) -> None:
    side = len(scene)
    x, y, width, step = random.integers((-40, -30, 15, 5), (side, side, 130, 26)).tolist()
    wall, window, roof = random.normal(130, 45, 3).tolist()
    cv2.rectangle(scene, (x, y), (x + width, side), wall, cv2.FILLED)
    if random.random() < 0.5:
        rise, inset = random.integers((3, 0), (30, width // 2)).tolist()
        corners = [(x, y), (x + inset, y - rise), (x + width - inset, y - rise), (x + width, y)]
        cv2.fillConvexPoly(scene, np.array(corners), roof)
    across, down = (step * random.uniform(0.2, 0.8, 2)).astype(int).tolist()
    unevenness = random.choice([3, 35])
    for top in range(y + 4, side, int(step * random.uniform(0.8, 1.8))):
        for left in range(x + 3, min(x + width - across, side), step):
            level = window + random.normal(0, unevenness)
            cv2.rectangle(scene, (left, top), (left + across, top + down), level, cv2.FILLED)


def _add_tower(random: Generator, scene: Image) -> None:
    """A pole or a lattice tower, with warm equipment on it."""
    side = len(scene)
    x, y, width = random.integers((0, -40, 3), (side, side // 2, 60)).tolist()
    level, thickness = random.normal(155, 35), int(random.integers(1, 4))
    if width < 18:
        cv2.rectangle(scene, (x, y), (x + width, side), level, cv2.FILLED)
    else:
        rungs = np.arange(y, side + width, width * random.uniform(0.3, 1))
        for legs in np.sort(random.uniform(0, width, (2, 2)) / 4 + (0, 0.75 * width)) + x:
            zigzag = np.column_stack([np.resize(legs, len(rungs)), rungs])
            mirrored = np.column_stack([np.resize(legs[::-1], len(rungs)), rungs])
            lines = [zigzag, mirrored, *([(leg, y), (leg, side)] for leg in legs)]
            cv2.polylines(scene, [np.array(x, np.int32) for x in lines], False, level, thickness)
    for _ in range(random.choice([0, 2, 6])):
        left, top, across, down = random.integers((x - 12, y, 2, 2), (x + width + 8, side, 9, 14))
        scene[max(top, 0) : max(top + down, 0), max(left, 0) : max(left + across, 0)] = (
            level + random.uniform(0, 100)
        )
