"""Makes the Imgs and GT folders on which the starter weights are trained.

python packaging/starter_data.py BOXES.csv OUTPUT [--scenes N]

The thermal masks are model-labelled: SAM draws them from the table's boxes.
"""

import argparse
import shutil
from collections import defaultdict
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage

from skyloupe.core.box import Box
from skyloupe.core.cleanup import remove_specks
from skyloupe.core.mask import Mask, union
from skyloupe.features.demo.scenes import generate_scene
from skyloupe.features.demo.terrain import LANDSCAPES
from skyloupe.formats import mask_png, prompt_csv
from skyloupe.inference.sam.engine import SamEngine
from skyloupe.inference.sam.messages import SamRequest
from skyloupe.media.picture import read_picture

# Sixteen people share one pass of SAM's encoder, each enlarged to a cell of its input.
ACROSS, CELL, CONTEXT = 4, 112, 2
FIRST_SEED = 1000  # the demo and the tests use small ones
LEAST_FILL = 0.35  # of its box. A smaller mask is a part of the person.


def cell_matrix(box, index):
    """From the image to the sheet."""
    zoom = CELL / CONTEXT / box.longer_side
    middle = (np.array(divmod(index, ACROSS))[::-1] + 0.5) * CELL
    return zoom, middle - zoom * np.array(box.centre)


def affine(zoom, shift):
    return np.column_stack([zoom * np.eye(2), shift + (zoom - 1) / 2])


def outline(sam, people):
    """A mask for each pair of a picture and a box."""
    side = ACROSS * CELL
    sheet, masks = np.zeros((side, side, 3), np.uint8), []
    for index, (rgb, box) in enumerate(people):
        top, left = (CELL * x for x in divmod(index, ACROSS))
        zoom, shift = cell_matrix(box, index)
        sheet[top : top + CELL, left : left + CELL] = cv2.warpAffine(
            rgb,
            affine(zoom, shift - (left, top)),
            (CELL, CELL),
            flags=cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_REPLICATE,
        )
    for index, (_, box) in enumerate(people):
        zoom, shift = cell_matrix(box, index)
        corners = np.array([(box.left, box.top), (box.right, box.bottom)]) * zoom + shift
        prompt = np.empty((0, 2), np.float32), np.empty(0, bool), corners / side
        logits = sam.segment(SamRequest(sheet, side, *prompt, None)).logits[0]
        back = affine(1 / zoom, -shift / zoom - (box.left, box.top))
        pixels = cv2.warpAffine(cv2.resize(logits, (side, side)), back, (box.width, box.height)) > 0
        if pixels.mean() < LEAST_FILL:
            y, x = (np.linspace(-1, 1, 2 * n + 1)[1::2] for n in pixels.shape)
            pixels = np.hypot(y[:, None], x) <= 1
            print("an ellipse stands for a mask that SAM did not find")
        masks.append(remove_specks(Mask(pixels, box.left, box.top)))
    return masks


def parted(mask, boxes, frame):
    """With a gap between people who touch, or the model would learn to count them as one."""
    pixels = mask.within(frame)
    y, x = np.nonzero(pixels)
    far = [
        np.hypot((x + 0.5 - b.centre[0]) / b.width, (y + 0.5 - b.centre[1]) / b.height)
        for b in boxes
    ]
    owners = np.full(pixels.shape, -1)
    owners[y, x] = np.argmin(far, axis=0)
    highest = ndimage.maximum_filter(owners, 5)
    lowest = ndimage.minimum_filter(np.where(pixels, owners, len(boxes)), 5)
    return Mask(pixels & (highest == lowest))


def add_thermal(table, output):
    rows, found, sam = prompt_csv.read(table), defaultdict(list), SamEngine()
    pictures = {path: read_picture(path) for path in {row.image for row in rows}}
    for first in range(0, len(rows), ACROSS**2):
        some = rows[first : first + ACROSS**2]
        people = [(pictures[x.image].rgb, x.prompt(pictures[x.image].frame).box) for x in some]
        for row, (_, box), mask in zip(some, people, outline(sam, people), strict=True):
            found[row.image].append((mask, box))
    for path, picture in pictures.items():
        masks, boxes = zip(*found[path], strict=True)
        mask = parted(union(masks), boxes, picture.frame)
        mask_png.write(output / "GT" / f"{path.stem}.png", mask, picture.frame)
        shutil.copyfile(path, output / "Imgs" / path.name)


def add_scenes(count, output):
    frame = Box.of_size(800, 448)
    for seed, landscape in zip(range(FIRST_SEED, FIRST_SEED + count), cycle(LANDSCAPES)):
        scene = generate_scene(seed, landscape, 4, frame.width, frame.height)
        name = f"generated_{seed}_{landscape}_0"  # so that each counts as a video of its own
        Image.fromarray(scene.rgb).save(output / "Imgs" / f"{name}.jpg", quality=90)
        mask_png.write(
            output / "GT" / f"{name}.png", union(map(remove_specks, scene.people)), frame
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boxes", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--scenes", type=int, default=80)
    options = parser.parse_args()
    (options.output / "Imgs").mkdir(parents=True, exist_ok=True)
    add_scenes(options.scenes, options.output)
    add_thermal(options.boxes, options.output)


if __name__ == "__main__":
    main()
