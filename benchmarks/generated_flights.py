"""Long flights with several people and exact masks, made from stills that have one person each.

    python -m benchmarks.generated_flights STILLS OUT [--flights 4] [--frames 60] [--people 2]

STILLS holds Imgs/ and GT/. The camera pans, turns, zooms and tilts as it would between every 10th
frame of a video. The people walk, change shape and pass each other. In the middle of the flight
the camera looks away from the first of them and comes back, and later the last one is hidden for
three frames.

OUT gets Imgs/, GT/, the first mask of each flight in first/, and in people/ each pixel's person.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from skyloupe import Mask, read_mask
from skyloupe.media.picture import read_picture

VIEW = 1280, 720
HIDDEN_FRAMES = 3
STRIDE = 0.12


@dataclass
class Person:
    rgb: np.ndarray
    cover: np.ndarray  # from 0 to 1

    @classmethod
    def cut_out(cls, rgb: np.ndarray, mask: Mask, side: float | None = None) -> "Person":
        """The person under a mask, shrunk so that their longer side is at most `side`."""
        scale = min(1, (side or np.inf) / mask.box.longer_side)
        parts = rgb[mask.box.slices], mask.pixels.astype(np.float32)
        return cls(*(cv2.resize(x, None, None, scale, scale, cv2.INTER_AREA) for x in parts))

    def striding(self, phase: float, stride: float) -> "Person":
        """The person with their two ends swung by up to `stride` of their side."""
        margin = round(stride * self.side) + 1
        rgb = cv2.copyMakeBorder(self.rgb, *[margin] * 4, cv2.BORDER_REPLICATE)
        cover = np.pad(self.cover, margin)
        y, x = np.indices(cover.shape, np.float32)
        across, down = (2 * x / cover.shape[1] - 1, 2 * y / cover.shape[0] - 1)
        swing = stride * self.side
        x = x + swing * float(np.sin(phase)) * down * np.sin(3 * across + 3 * down)
        y = y + swing * float(np.cos(phase)) * across * np.sin(3 * across - 3 * down)
        return Person(*(cv2.remap(each, x, y, cv2.INTER_LINEAR) for each in (rgb, cover)))

    @property
    def side(self) -> int:
        return max(self.cover.shape)


def similarity(origin, to, angle: float, scale: float = 1, shear: float = 0) -> np.ndarray:
    """Turns and scales about `origin`, and moves that to `to`."""
    linear = cv2.getRotationMatrix2D((0, 0), np.degrees(angle), scale)[:, :2]
    linear = linear @ [[1 + shear, shear], [0, 1 - shear]]
    return np.vstack([np.column_stack([linear, to - linear @ origin]), [0, 0, 1]])


def fly(
    ground: np.ndarray,
    people: Sequence[Person],
    frames: int,
    random: np.random.Generator,
    view: tuple[int, int] = VIEW,
    stride: float = STRIDE,
) -> Iterator[tuple[np.ndarray, list[Mask]]]:
    """Yields each frame, and the mask of each person in it, which may be empty."""
    count, middle, size = len(people), np.divide(ground.shape[1::-1], 2), np.array(view)
    sides = np.array([[each.side] for each in people])
    compass = np.exp(1j * (random.uniform(0, 7) + 2 * np.pi * np.arange(count) / count))
    outwards = np.column_stack([compass.real, compass.imag])
    # They walk inwards, each a little to their own side, so that they pass without touching.
    places = middle + outwards * 0.2 * min(view) + outwards[:, ::-1] * (1, -1) * sides * 0.6
    speeds = -outwards * np.minimum(0.25 * sides, 0.8 * min(view) / frames)
    turns, roll, zoom, tilt, aim = np.zeros(count), 0.0, 1.0, 0.0, np.zeros(2)
    hidden = range(frames * 4 // 5, frames * 4 // 5 + HIDDEN_FRAMES)
    for number in range(frames):
        away = max(0, 1 - abs(number - frames / 2) / 4) if frames >= 12 else 0
        aside = (np.sign(places[0, 0] - places[:, 0].mean()) or 1) * away * 0.62 * view[0]
        perspective = np.array([[1, 0, 0], [0, 1, 0], [0, tilt / view[1], 1]])
        camera = perspective @ similarity(places.mean(0), aim + np.array([aside, 0]), roll, zoom)
        camera = similarity(np.zeros(2), size / 2, 0) @ camera
        frame = cv2.warpPerspective(ground, camera, view, borderMode=cv2.BORDER_REFLECT)
        frame, masks = frame.astype(np.float32), []
        for index, standing in enumerate(people):
            person = standing.striding(2.2 * number + index, stride)
            centre, bend = np.divide(person.cover.shape[::-1], 2), random.normal(0, 0.05)
            body = camera @ similarity(centre, places[index], turns[index], 1, bend)
            cover = cv2.warpPerspective(person.cover, body, view)
            cover *= not (index == count - 1 and number in hidden and frames >= 12)
            rgb = cv2.warpPerspective(person.rgb, body, view, borderMode=cv2.BORDER_REPLICATE)
            frame += cover[..., None] * (rgb - frame)
            masks = [*(each - Mask(cover > 0.5) for each in masks), Mask(cover > 0.5)]
        noise = 2 * random.standard_normal(frame.shape, np.float32)
        yield (frame * random.lognormal(0, 0.06) + noise).clip(0, 255).astype(np.uint8), masks
        places = places + speeds + random.normal(0, 0.06, (count, 2)) * sides
        turns = turns + random.normal(0, 0.08, count)
        roll, tilt = roll + random.normal(0, 0.08), 0.8 * tilt + random.normal(0, 0.04)
        zoom = zoom**0.9 * random.lognormal(0, 0.05)
        aim = (0.8 * aim + random.normal(0, 0.06 * view[0], 2)).clip(-0.15 * size, 0.15 * size)


def write_flight(folder: Path, name: str, frames: Iterator[tuple[np.ndarray, list[Mask]]]) -> None:
    for number, (rgb, masks) in enumerate(frames):
        people = np.zeros(rgb.shape[:2], np.uint8)
        for label, mask in enumerate(masks, start=1):
            if mask:
                people[mask.box.slices][mask.pixels] = label
        binary = (people > 0).astype(np.uint8) * 255
        files = {"Imgs": rgb[..., ::-1], "GT": binary, "people": people}
        for part, pixels in (files | ({} if number else {"first": binary})).items():
            (folder / part).mkdir(parents=True, exist_ok=True)
            suffix = "jpg" if part == "Imgs" else "png"
            cv2.imwrite(str(folder / part / f"{name}_{10 * number:06d}.{suffix}"), pixels)


def write_flights(
    stills: Path, folder: Path, flights: int, frames: int, people: int, side: int, seed: int = 0
) -> None:
    random, truths = np.random.default_rng(seed), sorted((stills / "GT").glob("*.png"))
    for flight in range(flights):
        chosen = [truths[x] for x in random.choice(len(truths), people, replace=False)]
        pairs = [
            (read_picture(next(stills.glob(f"Imgs/{x.stem}.*"))).rgb, read_mask(x)) for x in chosen
        ]
        rgb, mask = pairs[0]
        hole = np.zeros(rgb.shape[:2], np.uint8)
        hole[mask.box.slices] = mask.pixels
        ground = cv2.inpaint(rgb, cv2.dilate(hole, np.ones((5, 5))), 3, cv2.INPAINT_TELEA)
        cut_out = [Person.cut_out(*pair, side) for pair in pairs]
        write_flight(folder, f"flight{flight:02d}", fly(ground, cut_out, frames, random))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("stills", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--flights", type=int, default=4)
    parser.add_argument("--frames", type=int, default=60)
    parser.add_argument("--people", type=int, default=2)
    parser.add_argument("--side", type=int, default=60, help="the largest person, in pixels")
    parser.add_argument("--seed", type=int, default=0)
    write_flights(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
