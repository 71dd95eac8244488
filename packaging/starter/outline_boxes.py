"""Turns a table of boxes into masks for the starter's training. They are model-labelled, by SAM.

python packaging/starter/outline_boxes.py BOXES.csv OUTPUT

OUTPUT gets a copy of each image in Imgs, and in GT a PNG in which each person has a number.
"""

import argparse
import shutil
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from skyloupe.core.cleanup import remove_specks
from skyloupe.core.mask import Mask, union
from skyloupe.formats import prompt_csv
from skyloupe.inference.sam.engine import SamEngine
from skyloupe.inference.sam.messages import SamRequest
from skyloupe.media.picture import read_picture

# Sixteen people share one pass of SAM's encoder, each enlarged to a cell of its input.
ACROSS, CELL, CONTEXT = 4, 112, 2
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


def numbered(masks, boxes, frame):
    """Each pixel's person, counted from 1. A pixel of several masks goes to the nearest box."""
    y, x = np.nonzero(union(masks).within(frame))
    far = [
        np.hypot((x + 0.5 - b.centre[0]) / b.width, (y + 0.5 - b.centre[1]) / b.height)
        for b in boxes
    ]
    numbers = np.zeros((frame.height, frame.width), np.uint8)
    numbers[y, x] = np.argmin(far, axis=0) + 1
    return numbers


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boxes", type=Path)
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    rows, found, sam = prompt_csv.read(options.boxes), defaultdict(list), SamEngine()
    pictures = {path: read_picture(path) for path in {row.image for row in rows}}
    for first in range(0, len(rows), ACROSS**2):
        some = rows[first : first + ACROSS**2]
        people = [(pictures[x.image].rgb, x.prompt(pictures[x.image].frame).box) for x in some]
        for row, (_, box), mask in zip(some, people, outline(sam, people), strict=True):
            found[row.image].append((mask, box))
    for name in "Imgs", "GT":
        (options.output / name).mkdir(parents=True, exist_ok=True)
    for path, picture in pictures.items():
        numbers = numbered(*zip(*found[path], strict=True), picture.frame)
        Image.fromarray(numbers).save(options.output / "GT" / f"{path.stem}.png")
        shutil.copyfile(path, options.output / "Imgs" / path.name)


if __name__ == "__main__":
    main()
