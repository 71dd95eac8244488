"""Scores and times `skyloupe find`, beside DETR as it is published, on 896 px tiles in torch.

python benchmarks/find.py SET... [--every N] [--no-peer] ["--options=OPTIONS"]

A SET holds photos with VOC files beside them, or Imgs with boxes.csv or GT. --every takes each
Nth photo. Each method starts as a new process for each set, and the times are CPU seconds, with
that start. The download and the export are done beforehand.
"""

import argparse
import csv
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from defusedxml import ElementTree
from PIL import Image

TILE, STRIDE, THRESHOLD, SAME_IOU = 896, 768, 0.6, 0.5
CORNERS = "xmin", "ymin", "xmax", "ymax"

# The command, but with no saved search to take the place of its work.
WITH_EMPTY_CACHE = """
import pathlib, sys
from skyloupe.cli.main import main
from skyloupe.features.detection import search
search.FOLDER = pathlib.Path(sys.argv[1])
main(sys.argv[2:])
"""


def peer(weights, images, table):
    import torch
    from torchvision.ops import nms
    from transformers import DetrForObjectDetection, DetrImageProcessor

    net = DetrForObjectDetection.from_pretrained(weights).eval()
    processor, rows = DetrImageProcessor(do_resize=False), ["image,x,y,w,h"]
    for path in sorted(Path(images).iterdir()):
        image, boxes, scores = Image.open(path).convert("RGB"), [], []
        for x in starts(image.width):
            for y in starts(image.height):
                tile = image.crop((x, y, min(x + TILE, image.width), min(y + TILE, image.height)))
                with torch.inference_mode():
                    outputs = net(**processor(tile, return_tensors="pt"))
                (found,) = processor.post_process_object_detection(
                    outputs, THRESHOLD, [tile.size[::-1]]
                )
                is_person = found["labels"] == net.config.label2id["person"]
                boxes.append(found["boxes"][is_person] + torch.tensor([x, y, x, y]))
                scores.append(found["scores"][is_person])
        boxes = torch.cat(boxes)
        for x, y, right, bottom in boxes[nms(boxes, torch.cat(scores), SAME_IOU)].tolist():
            rows.append(f"{path.name},{x},{y},{right - x},{bottom - y}")
    Path(table).write_text("\n".join(rows))


def starts(length):
    return [*range(0, length - TILE, STRIDE), max(0, length - TILE)]


def read_boxes(table):
    boxes = defaultdict(list)
    for row in csv.DictReader(table.read_text(encoding="utf-8-sig").splitlines()):
        x, y, width, height = (float(row[key]) for key in "xywh")
        boxes[Path(row["image"]).name].append([x, y, x + width, y + height])
    return boxes


def read_truth(folder, image):
    from skyloupe.core.pieces import Objects
    from skyloupe.formats import mask_png

    if (folder / "boxes.csv").exists():
        return read_boxes(folder / "boxes.csv")[image.name]
    if (folder / "GT").exists():
        return Objects.of(mask_png.read(folder / f"GT/{image.stem}.png").mask).bounds
    boxes = ElementTree.parse(image.with_suffix(".xml")).iter("bndbox")
    return [[float(box.findtext(key)) for key in CORNERS] for box in boxes]


def seconds_of(*words):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *map(str, words)], stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(folder, images, method, command):
    """Prints a row of the table. `command` gives the words that fill a folder's boxes.csv."""
    from skyloupe.metrics.detection import match_boxes

    with tempfile.TemporaryDirectory() as scratch:
        (copies := Path(scratch, "images")).mkdir()
        for image in images:
            shutil.copy(image, copies)
        seconds = seconds_of(*command(copies, Path(scratch)))
        found = read_boxes(Path(scratch, "boxes.csv"))
    people = hits = 0
    for image in images:
        truth, boxes = (
            np.reshape(x, (-1, 4)) for x in (read_truth(folder, image), found[image.name])
        )
        people, hits = people + len(truth), hits + (match_boxes(truth, boxes) >= 0).sum()
    false_alarms, count = sum(map(len, found.values())) - hits, len(images)
    figures = f"{hits} of {people} | {false_alarms / count:.1f} | {seconds / count:.1f}"
    print(f"| {folder} | {method} | {count} | {figures} |", flush=True)


def main():
    from skyloupe.inference.detectors.engine import make_export
    from skyloupe.inference.detectors.weights import find_detector

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--options", type=shlex.split, default=[])
    given = parser.parse_args()
    make_export(weights := find_detector(None), None)

    def ours(images, output):
        words = "find", images, "-o", output, "--workers", 1, *given.options
        return "-c", WITH_EMPTY_CACHE, output / ".searches", *words

    def theirs(images, output):
        return __file__, "peer", weights.folder, images, output / "boxes.csv"

    print("| Set | Method | Photos | Found | False alarms a photo | CPU s a photo |")
    for folder in given.sets:
        photos = folder / "Imgs" if (folder / "Imgs").is_dir() else folder
        images = sorted(x for x in photos.iterdir() if x.suffix != ".xml")[:: given.every]
        measure(folder, images, "skyloupe find", ours)
        if not given.no_peer:
            measure(folder, images, "DETR on tiles", theirs)


if __name__ == "__main__":
    peer(*sys.argv[2:]) if sys.argv[1:2] == ["peer"] else main()
