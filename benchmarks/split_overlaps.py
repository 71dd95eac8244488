"""Measures which overlaps a split finds, what it joins by mistake, and how long that takes.

Each SET is a folder of images, or of videos, of which the first frames are taken. Each PHOTO
is a large aerial photo, from which surveys with known overlaps are cut.
"""

import argparse
import tempfile
import time
from itertools import combinations, product
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import skyloupe
from skyloupe.features.datasets.splits.leakage import LeakageGraph
from skyloupe.formats.layouts.scan import scan_folder
from skyloupe.formats.splits import SPLITS
from skyloupe.media.picture import read_picture, read_thumbnail
from skyloupe.metrics.likeness import find_copies, signature
from skyloupe.metrics.registration import SIDE, find_features, register
from skyloupe.project.shots import Shot

OVERLAPS = 0.8, 0.6, 0.4, 0.2, 0.1
SURVEYS = (0.1, 1), (0.3, 5), (0.6, 7)  # the step as a share of a shot, and the number of strips
SHOT_WIDTH = 480


def images_in(folder, scratch):
    if names := scan_folder(folder).images:
        return [folder / name for name in names]
    paths = []
    for number, video in enumerate(sorted(folder.rglob("*.mp4"))):
        paths.append(scratch / f"{number}.png")
        cv2.imwrite(paths[-1], cv2.VideoCapture(video).read()[1])
    return paths


def save(rgb, random, path):
    """With its own exposure, noise and compression."""
    noisy = rgb * random.uniform(0.9, 1.1) + random.normal(0, 2, (*rgb.shape[:2], 1))
    Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(path, quality=85)


def look(rgb, random, scratch):
    """The signature and the features of a crop."""
    save(rgb, random, scratch / "crop.jpg")
    thumbnail = read_thumbnail(scratch / "crop.jpg", SIDE)
    return signature(thumbnail), find_features(thumbnail)


def crop(rgb, overlap, degrees=0, zoom=1):
    """Half as wide as the image. It shares `overlap` of its width with the leftmost such crop."""
    width = rgb.shape[1] // 2
    height = min(width * 3 // 4, rgb.shape[0])
    centre = width * (1.5 - overlap), rgb.shape[0] / 2
    matrix = cv2.getRotationMatrix2D(centre, degrees, zoom)
    matrix[:, 2] += np.array([width, height]) / 2 - centre
    return cv2.warpAffine(rgb, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)


def are_joined(a, b):
    return register(a[1], b[1]) is not None or any(find_copies([a[0], b[0]]))


def measure(paths, scratch):
    """The share of pairs found at each overlap and of turned copies, and each first crop."""
    random, found, firsts = np.random.default_rng(0), [], []
    for path in paths:
        rgb = read_picture(path).rgb
        firsts.append(look(crop(rgb, 1), random, scratch))
        others = (crop(rgb, x, random.uniform(-5, 5), random.uniform(1, 1.05)) for x in OVERLAPS)
        shots = [are_joined(firsts[-1], look(x, random, scratch)) for x in others]
        copy = Image.fromarray(rgb).transpose(random.choice(Image.Transpose)).reduce(2)
        original, turned = (look(np.asarray(x), random, scratch) for x in (rgb, copy))
        found.append([*shots, are_joined(original, turned)])
    return np.mean(found, axis=0), firsts


def time_search(paths):
    """How the whole images are grouped by their pixels, and the CPU time against decoding them."""
    start = time.process_time()
    for path in paths:
        Image.open(path).convert("RGB")
    decoded = time.process_time()
    shots = [Shot.read(path.name, path, {}, by_name=False) for path in paths]
    groups = LeakageGraph.find(shots, None).groups
    seconds = time.process_time() - decoded
    times = f"{1000 * seconds / len(paths):.0f} | {seconds / (decoded - start):.1f}"
    return f"{len(paths)} | {len(groups)} | {max(map(len, groups))} | {times}"


def fly(photo, scratch, step, strips):
    """Cuts a survey from a large photo, each shot with its own turn and exposure, and splits it.

    Gives how many pairs of shots in different splits share ground, by the true geometry.
    """
    rgb, random, footprints = read_picture(photo).rgb, np.random.default_rng(0), {}
    size = np.array([SHOT_WIDTH, SHOT_WIDTH * 3 // 4])
    corners = np.array([[0, 0, 1], [size[0], 0, 1], [*size, 1], [0, size[1], 1]]).T
    for strip in range(strips):
        across = np.arange(size[0], rgb.shape[1] - size[0], step * size[0])
        for x in across[:: (-1) ** strip]:
            centre = np.array([x, size[1] * (1 + 0.6 * strip)])
            matrix = cv2.getRotationMatrix2D(centre, 180 * strip + random.uniform(-5, 5), 1)
            matrix[:, 2] += size / 2 - centre
            name = f"DJI_{len(footprints):04}.jpg"
            save(cv2.warpAffine(rgb, matrix, size), random, scratch / name)
            footprints[name] = (cv2.invertAffineTransform(matrix) @ corners).T.astype(np.float32)
    splits = {x["image"]: x["split"] for x in skyloupe.split(scratch)["items"] if x["split"]}
    shared = [
        cv2.intersectConvexConvex(footprints[a], footprints[b])[0] / size.prod()
        for a, b in combinations(splits, 2)
        if splits[a] != splits[b]
    ]
    sizes = " / ".join(str([*splits.values()].count(side)) for side in SPLITS)
    leaks = f"{np.count_nonzero(np.greater(shared, 0))} | {max(shared):.1%}"
    return f"{len(footprints)} | {sizes} | {len(footprints) - len(splits)} | {leaks}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path, metavar="SET")
    parser.add_argument("--sample", type=int, default=40, help="images of each set to crop")
    parser.add_argument("--survey", nargs="+", type=Path, default=[], metavar="PHOTO")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    shares = " | ".join(f"{x:.0%}" for x in OVERLAPS)
    print(f"| Set | {shares} | Copy | Images | Groups | Largest | ms | Against decoding |")
    crops = []
    for folder in arguments.sets:
        with tempfile.TemporaryDirectory() as scratch:
            paths = images_in(folder, Path(scratch))
            sample = paths[:: max(1, len(paths) // arguments.sample)][: arguments.sample]
            found, firsts = measure(sample, Path(scratch))
            crops.append(firsts)
            shares = " | ".join(f"{x:.0%}" for x in found)
            print(f"| {folder} | {shares} | {time_search(paths)} |", flush=True)
    joined = [are_joined(a, b) for x, y in combinations(crops, 2) for a in x for b in y[::4]]
    print(f"Unrelated pairs, from two different sets: {sum(joined)} of {len(joined):,} joined")
    print("| Photo | Step | Strips | Shots | Train / val / test | Excluded | Leaks | Largest |")
    for photo, (step, strips) in product(arguments.survey, SURVEYS):
        with tempfile.TemporaryDirectory() as scratch:
            row = fly(photo, Path(scratch), step, strips)
            print(f"| {photo.name} | {step:.0%} | {strips} | {row} |", flush=True)


if __name__ == "__main__":
    main()
