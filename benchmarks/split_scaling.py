"""How the CPU time and the peak memory of `split` grow with the number of images.

python benchmarks/split_scaling.py [--sizes 600 6000] [STEP ...]

Where a step is linear, both ratios are near the ratio of the sizes.
"""

import argparse
import tempfile
import tracemalloc
from functools import partial
from itertools import pairwise
from pathlib import Path
from time import process_time

import cv2
import numpy as np

import skyloupe
from skyloupe.features.datasets.splits.assignment import assign_splits
from skyloupe.features.datasets.splits.leakage import LeakageGraph
from skyloupe.formats.annotations import attributes
from skyloupe.metrics.likeness import find_copies, signature
from skyloupe.project.flights import FlightId
from skyloupe.project.shots import Shot, ShotLinks

SHARES = {"train": 0.8, "val": 0.1, "test": 0.1}


def scenes(count):
    return np.random.default_rng(0).integers(0, 255, (count, 16, 16, 3), np.uint8)


def graph_of(count, flight=None, moves=()):
    """Ready shots and links. `moves` gives each step's shift, as a share of the frame."""
    shots = [Shot(str(x), Path(), flight, None, x, None) for x in range(count)]
    shifts = (np.array([[1, 0, move], [0, 1, 0], [0, 0, 1.0]]) for move in moves)
    links = [(b.name, a.name, x) for (a, b), x in zip(pairwise(shots), shifts, strict=False)]
    return LeakageGraph(shots, ShotLinks(links, [], 0))


def copies(count, _folder):
    """The search for copies, where every tenth image is a mirrored one."""
    images = scenes(count)
    images[count // 2 :: 5] = images[: count // 2 : 5, :, ::-1]
    signatures = [signature(cv2.resize(image, (64, 64))) for image in images]
    return lambda: list(find_copies(signatures))


def values(count, _folder):
    """Assigning images that each have a scene of their own."""
    return partial(assign_splits, graph_of(count), SHARES, {str(x): [x] for x in range(count)})


def hover(count, _folder):
    """Cutting one flight that hovers for its first twentieth."""
    return _cutting(count, [0] * (count // 20) + [0.2] * count)


def water(count, _folder):
    """Cutting one flight whose frames cannot be registered."""
    return _cutting(count, [])


def _cutting(count, moves):
    graph = graph_of(count, FlightId("attribute", "a", "a"), moves)
    strata = {str(x): [] for x in range(count)}
    # A new graph each time, since it keeps what it has worked out.
    return lambda: assign_splits(LeakageGraph(graph.shots, graph.links), SHARES, strata)


def command(count, folder):
    """All of `split --by`, on files that each have a value. They are narrow, so SIFT is quick."""
    for part in ("Imgs", "GT"):
        (folder / part).mkdir()
    for number, image in enumerate(scenes(count)):
        cv2.imwrite(folder / f"Imgs/IMG_{number}.png", cv2.resize(image, (256, 16)))
        cv2.imwrite(folder / f"GT/IMG_{number}.png", np.eye(16, 256, dtype=np.uint8) * 255)
    attributes.write(folder, {f"Imgs/IMG_{x}.png": {"id": str(x)} for x in range(count)})
    return partial(skyloupe.split, folder, by="id")


STEPS = {step.__name__: step for step in (copies, values, hover, water, command)}


def measure(step, count):
    """CPU seconds and peak megabytes, from two runs, since tracing slows the work."""
    with tempfile.TemporaryDirectory() as folder:
        work = step(count, Path(folder))
        tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        start = process_time()
        work()
        return process_time() - start, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", default=STEPS, help=", ".join(STEPS))
    parser.add_argument("--sizes", type=int, nargs=2, default=(600, 6000))
    options = parser.parse_args()
    print("| Step | CPU s | Ratio | Peak MB | Ratio |")
    for name in options.steps:
        measure(STEPS[name], 100)  # so that no size pays for the imports
        figures = zip(*(measure(STEPS[name], size) for size in options.sizes), strict=True)
        cells = (f"{small:.2f}, {large:.2f} | {large / small:.1f}" for small, large in figures)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
