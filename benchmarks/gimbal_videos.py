"""Generates videos like a thermal gimbal camera's, to tune and measure a tracker on.

python benchmarks/gimbal_videos.py DRONE_SEQUENCES STILLS OUTPUT [--videos N] [--seed N]

A real drone, cut out of its video, flies before a skyline that is made of real stills. It passes
birds, towers and ground as warm as itself. The camera follows it, and burns in text and a reticle.
"""

import argparse
import json
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from skyloupe.media.footage import as_rgb
from skyloupe.project.sequences.sequence_set import SequenceSet
from skyloupe_models.focustrack.samples import sprites
from skyloupe_models.focustrack.samples.pairs import LabelledFrame, one_of
from skyloupe_models.focustrack.samples.scenery import log_uniform, noise_field

FRAMES, VIEW, WORLD = 250, np.array([640, 512]), 1600
HORIZON, SKY = 850, 85


def drones_in(path):
    """Each video's drone, frame by frame, where it can be cut out."""
    for sequence in SequenceSet(path).sequences:
        truth = sequence.labels.track
        with closing(sequence.open_frames()) as video:
            views = [
                sprites.cut_out(LabelledFrame(as_rgb(video[x])[..., 0], truth.boxes[x]))
                for x in np.flatnonzero(truth.has_area[: min(len(video), FRAMES)]).tolist()
            ]
        if len(views := [view for view in views if view]) > FRAMES / 2:
            yield views + views[::-1]


def landscape(random, stills):
    """The scene, and the opacity of the poles in it, which stand before the drone."""
    rows, columns = np.ogrid[:WORLD, :WORLD]
    clouds = sum(noise_field(random, WORLD, 300 / 2**x) * 0.55**x for x in range(5))
    scene = (SKY + rows / 80 + clouds * log_uniform(random, 0.5, 10)).astype(np.float32)

    def cover(where):
        still = cv2.resize(one_of(random, stills), (800, 640)).astype(np.float32)
        texture = np.pad(still - still.mean(), ((0, WORLD - 640), (0, WORLD - 800)), "reflect")
        scene[where] = (SKY + random.uniform(20, 100) + texture * random.uniform(0.3, 0.9))[where]

    for _ in range(random.integers(2, 7)):
        x, width, height = random.uniform((300, 40, 40), (1300, 220, 220))
        cover((abs(columns - x) < width / 2) & (rows > HORIZON - height))
    crowns = sum(noise_field(random, WORLD, cell) * cell / 3 for cell in (120, 25, 6))
    cover(rows + crowns > HORIZON + 30)
    poles = np.zeros((WORLD, WORLD), np.float32)
    for _ in range(random.integers(0, 4)):
        x, top, width = random.integers((400, 450, 25), (1200, 700, 60)).tolist()
        level = SKY + random.uniform(40, 110)
        if random.random() < 0.5:
            scene[top:, x : x + width // 4], poles[top:, x : x + width // 4] = level, 1
            continue
        for y in range(top, HORIZON + 60, width // 2):
            corners = [(0, 0), (width, width // 2), (width, 0), (0, width // 2)]
            cv2.polylines(scene, [np.add(corners, (x, y))], True, level, 2)
            if random.random() < 0.3:
                cv2.circle(scene, (x + int(random.integers(width)), y), 3, 250, cv2.FILLED)
    return cv2.GaussianBlur(scene, (0, 0), 0.9), cv2.GaussianBlur(poles, (0, 0), 0.9)


def flight_path(random, scene):
    """From the sky to waypoints round the skyline, with pauses to hover."""
    path, velocity, speed = [], np.zeros(2), log_uniform(random, 0.4, 4)
    # The start is low, and in the clear.
    places = random.integers((500, HORIZON - 260), (1100, HORIZON - 20), (12, 2))
    place = min(places, key=lambda x: cv2.getRectSubPix(scene, (50, 50), x.tolist()).std())
    while len(path) < FRAMES:
        goal = random.uniform((450, HORIZON - 260), (1150, HORIZON + 120))
        wanted = (goal - place) / np.hypot(*(goal - place)) * speed * (random.random() > 0.2)
        for _ in range(random.integers(30, 90)):
            velocity += 0.08 * (wanted - velocity) + random.normal(0, 0.03, 2)
            path.append(place := (place + velocity).clip(350, WORLD - 350))
    return np.array(path[:FRAMES])


def camera_path(random, path):
    """The view's centre. It follows smoothly, or waits and then catches up."""
    centres, velocity, smooth = [path[0] + random.normal(0, 50, 2)], 0, random.random() < 0.4
    goal, gain = centres[0], random.uniform(0.06, 0.25)
    for place in path[1:]:
        if smooth or np.abs(place - goal).max() > 130 or random.random() < 0.005:
            goal = place + (0 if smooth else random.normal(0, 30, 2))
        velocity = 0.5 * velocity + 0.5 * gain * (goal - centres[-1])
        centres.append(centres[-1] + velocity + random.normal(0, 0.25, 2))
    return np.array(centres)


def birds(random, path):
    """Each bird's path. A flock is aimed to cross the drone's path."""
    for _ in range(random.choice([0, 1, 1, 2])):
        meeting, heading = random.integers(20, FRAMES), random.normal(0, (3, 0.8))
        count = random.choice([1, 3, 12, 40])
        for _ in range(count):
            start = path[meeting] + random.normal(0, (12, 5)) * np.sqrt(count)
            steps = heading + random.normal(0, 0.15, 2) + random.normal(0, 0.25, (FRAMES, 2))
            yield start + (flown := steps.cumsum(axis=0)) - flown[meeting]


def graphics(random):
    ink = np.zeros(VIEW[::-1], np.uint8)
    for y, text in ((30, "CAM 1  IR  2020-10-26  17:38:07"), (78, "AZ 52.49  EL 0.87  FOV 0.73")):
        cv2.putText(ink, text, (10, y), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 255, 2)
    if random.random() < 0.7:
        for sign in np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]):
            lines = [(200, 80), (200, 150), (105, 150)], [(205, 0), (300, 0)], [(0, 155), (0, 235)]
            cv2.polylines(ink, [VIEW // 2 + sign * np.array(x) for x in lines], False, 255, 2)
    return ink.astype(np.float32) / 255


def paint(frame, sprite, centre, zoom, level):
    corner = (centre - 32).round().astype(int)
    if (corner >= 0).all() and (corner + 64 <= VIEW).all():
        alpha = cv2.GaussianBlur(sprite.painted(64, centre - corner, zoom), (0, 0), 0.6)
        patch = frame[corner[1] :, corner[0] :][:64, :64]
        patch += (level - patch) * alpha / alpha.max()


def film(random, drones, stills):
    """Yields each frame with the drone's box."""
    scene, poles = landscape(random, stills)
    path = flight_path(random, scene)
    centres, flock, ink = camera_path(random, path), list(birds(random, path)), graphics(random)
    drone, wings = one_of(random, drones), sprites.drawn(random, [1.5] * 6)
    zooms = log_uniform(random, 0.35, 0.9) * np.geomspace(1, log_uniform(random, 0.7, 1.3), FRAMES)
    warmth = SKY + 10 + log_uniform(random, 35, 160) * np.exp(0.2 * noise_field(random, FRAMES, 40))
    bird_zoom, bird_warmth = zooms[0] * random.uniform(0.3, 0.65), SKY + random.uniform(50, 130)
    corners = np.fromfunction(lambda y, x: (y - 256) ** 2 + (x - 320) ** 2, VIEW[::-1]) / 410**2
    glow, noise = corners * random.uniform(0, 40), log_uniform(random, 0.7, 2.5)
    for number, (place, centre, zoom) in enumerate(zip(path, centres, zooms, strict=True)):
        origin, view = centre - VIEW / 2, (VIEW.tolist(), (centre - 0.5).tolist())
        frame, sprite = (behind := cv2.getRectSubPix(scene, *view)).copy(), drone[number]
        paint(frame, sprite, place - origin, zoom, warmth[0, number])
        for index, bird in enumerate(flock):
            shape = wings[(number // 2 + index) % len(wings)]
            paint(frame, shape, bird[number] - origin, bird_zoom, bird_warmth)
        frame += (behind - frame) * cv2.getRectSubPix(poles, *view)
        smear = 1 + 2 * (np.abs(centre - centres[max(number - 1, 0)]) // 4).astype(int)
        frame = cv2.blur(frame, smear.tolist()) + glow
        frame += noise * random.standard_normal(frame.shape, np.float32)
        frame += (255 - frame) * ink
        sides = sprite.sides * zoom
        yield frame.clip(0, 255).astype(np.uint8), [*(place - origin - sides / 2), *sides]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("drones", "stills", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--videos", type=int, default=32)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    drones = list(drones_in(options.drones))
    stills = [cv2.imread(str(x), 0) for x in sorted(options.stills.rglob("*.jpg"))]
    for number in range(options.videos):
        (folder := options.output / f"video_{number:02}").mkdir(parents=True)
        codec, boxes = cv2.VideoWriter.fourcc(*"mp4v"), []
        video = cv2.VideoWriter(str(folder / "IR.mp4"), codec, 25, VIEW.tolist(), isColor=False)
        for frame, box in film(np.random.default_rng([options.seed, number]), drones, stills):
            video.write(frame)
            boxes.append(box)
        video.release()
        labels = {"exist": [1] * len(boxes), "gt_rect": np.round(boxes, 2).tolist()}
        (folder / "IR_label.json").write_text(json.dumps(labels))


if __name__ == "__main__":
    main()
