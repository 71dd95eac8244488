"""The photos and sprites that the starter's crops are made of."""

from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
from pycocotools.coco import COCO
from solids import PERSON_PIXELS, Sprite, person, render, thing
from terrain import rocks

from skyloupe.features.demo.scenes import generate_scene
from skyloupe.features.demo.terrain import LANDSCAPES
from skyloupe.media.picture import read_picture

IGNORED = 255  # in place of a person's number
FIRST_SEED = 1000  # of the generated scenes. The demo and the tests use small ones.

_CELL, _PIXELS_PER_MISTAKE = 16, 50_000


@dataclass(eq=False)
class Photo:
    rgb: np.ndarray
    numbers: np.ndarray  # each pixel's person, or 0
    path: Path | None = None
    # The x, y and zoom of the latest false alarms, by their cell, so that each place counts once.
    mistakes: dict = field(default_factory=dict)

    def __post_init__(self):
        numbers = [x for x in np.unique(self.numbers).tolist() if 0 < x < IGNORED]
        rects = [cv2.boundingRect((self.numbers == x).view(np.uint8)) for x in numbers]
        self.people = {
            n: (x, y, x + w, y + h) for n, (x, y, w, h) in zip(numbers, rects, strict=True)
        }

    def add_mistake(self, x, y, zoom):
        cell = x // _CELL, y // _CELL
        self.mistakes.pop(cell, None)
        self.mistakes[cell] = x, y, zoom
        if len(self.mistakes) > self.numbers.size / _PIXELS_PER_MISTAKE:
            del self.mistakes[next(iter(self.mistakes))]


def outlined_photos(folder):
    """The photos in a folder that outline_boxes.py made."""
    return [
        Photo(read_picture(x).rgb, cv2.imread(folder / "GT" / f"{x.stem}.png", 0), x)
        for x in sorted((folder / "Imgs").iterdir())
    ]


def ground_photos(folder):
    """Photos of empty ground. Those that are underexposed are brightened."""
    photos = []
    for path in sorted(folder.iterdir()):
        rgb = read_picture(path).rgb
        rgb = cv2.convertScaleAbs(rgb, alpha=max(1, 100 / rgb.mean()))
        photos.append(Photo(rgb, np.zeros(rgb.shape[:2], np.uint8), path))
    return photos


def rocky_scenes(count, ground, side=512):
    photos = []
    for seed in range(count):
        random = np.random.default_rng(seed)
        # The greenest of a few places, so that it is most likely a tree.
        places = [_square(random.choice(ground).rgb, side, random) for _ in range(4)]
        plants = max(places, key=lambda x: x.std() * (x.mean((0, 1)) @ (-1, 2, -1)))
        photos.append(Photo(rocks(plants, random), np.zeros((side, side), np.uint8)))
    return photos


def demo_scenes(count):
    photos = []
    for seed, landscape in zip(range(FIRST_SEED, FIRST_SEED + count), cycle(LANDSCAPES)):
        scene = generate_scene(seed, landscape, 4, 800, 448)
        numbers = np.zeros(scene.rgb.shape[:2], np.uint8)
        for number, mask in enumerate(scene.people, start=1):
            numbers[mask.box.slices][mask.pixels] = number
        photos.append(Photo(scene.rgb, numbers))
    return photos


def coco_material(folder):
    """Photos, and cut-outs of whole people and of things. People who are cut off are ignored."""
    coco, photos, people, things = COCO(folder / "instances.json"), [], [], []
    for image in coco.imgs.values():
        rgb = read_picture(path := folder / "images" / image["file_name"]).rgb
        numbers = np.zeros(rgb.shape[:2], np.uint8)
        for number, label in enumerate(coco.imgToAnns[image["id"]], start=1):
            mask, (*_, width, height) = coco.annToMask(label), label["bbox"]
            is_person = coco.cats[label["category_id"]]["name"] == "person"
            is_whole = is_person and _is_whole_person(mask)
            if is_person:
                numbers[mask > 0] = number if is_whole and not label["iscrowd"] else IGNORED
            if label["iscrowd"] or max(width, height) < 45:
                continue
            if is_whole and cv2.connectedComponents(mask)[0] == 2:
                people.append(_cut_out(rgb, mask))
            elif not is_person and mask.sum() > 0.3 * width * height:
                things.append(_cut_out(rgb, mask))
        photos.append(Photo(rgb, numbers, path))
    return photos, people, things


def drawn_sprites(count, seed=0):
    """So many people, and as many things."""
    random = np.random.default_rng(seed)
    return ([render(build(random), random) for _ in range(count)] for build in (person, thing))


def _square(rgb, side, random):
    top, left = random.integers(np.subtract(rgb.shape[:2], side))
    return rgb[top : top + side, left : left + side].copy()


def _is_whole_person(mask):
    """Whether it is shaped like a standing person, and clear of the photo's edges."""
    x, y, width, height = cv2.boundingRect(mask)
    is_inside = mask[3:-3, 3:-3].sum() == mask.sum()
    fill = mask[y : y + height, x : x + width].mean() if height else 0
    return is_inside and 1.7 * width < height < 4 * width and 0.4 < fill < 0.72


def _cut_out(rgb, mask):
    x, y, width, height = cv2.boundingRect(mask)
    rgba = np.dstack([rgb * mask[..., None], 255 * mask])[y : y + height, x : x + width]
    zoom = PERSON_PIXELS / max(width, height)
    rgba = cv2.resize(rgba, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    rgba = np.pad(rgba, ((2, 2), (2, 2), (0, 0)))
    return Sprite(rgba, np.zeros(rgba.shape[:2], np.uint8), is_upright=True)
