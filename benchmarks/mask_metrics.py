"""Times S, E, F, weighted F and MAE against PySODMetrics, on generated 1080p pairs."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from skyloupe import score_masks
from skyloupe.core.box import Box
from skyloupe.core.mask import Mask, union
from skyloupe.features.demo.scenes import generate_scene
from skyloupe.features.demo.simulation import MODELS, simulate_map
from skyloupe.formats import mask_png
from skyloupe.metrics.maps import MapScores, score_map

FRAME = Box.of_size(1920, 1080)
PEER = "pysodmetrics==1.6.2"


def peer_python(folder):
    """Its pins on NumPy and OpenCV clash with ours."""
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", PEER], check=True)
    return python


def generate(root, count):
    """One to three people a frame. Soft maps have a faint haze everywhere, as a network's do."""
    random = np.random.default_rng(0)
    for index in range(count):
        people = generate_scene(index, people=1 + index % 3).people
        values = simulate_map(people, FRAME, MODELS["Simulated blurry"], [index])
        haze = cv2.resize(random.uniform(0, 9, (34, 60)), (FRAME.width, FRAME.height))
        mask_png.write(root / f"truth/{index}.png", union(people), FRAME)
        mask_png.write(root / f"binary/{index}.png", Mask(values > 127), FRAME)
        mask_png.write_map(root / f"soft/{index}.png", np.maximum(values, haze.astype(np.uint8)))


def time_ours(maps, truths):
    pairs = [
        (mask_png.read_map(maps / path.name), mask_png.read_map(path)) for path in truths.iterdir()
    ]
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    score_map(
        pairs[0][0], Mask(pairs[0][1])
    )  # loads SciPy, as the peer has before its clock starts
    start = time.perf_counter()
    scores = MapScores.mean([score_map(values, Mask(truth > 128)) for values, truth in pairs])
    arrays = time.perf_counter() - start
    cv2.setNumThreads(threads)
    start, busy = time.perf_counter(), time.process_time()
    score_masks(maps, truths)
    folder = time.perf_counter() - start
    cores = (time.process_time() - busy) / folder
    return {"figures": scores.figures, "arrays": arrays, "folder": folder, "cores": cores}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=48)
    parser.add_argument("--peer-venv", type=Path, default=Path(".venv-pysodmetrics"))
    options = parser.parse_args()
    peer = [peer_python(options.peer_venv), Path(__file__).with_name("mask_metrics_peer.py")]
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        generate(root, options.pairs)
        print("| Maps | From | Skyloupe, ms | PySODMetrics, ms | Times faster |")
        for kind in ("soft", "binary"):
            folders = root / kind, root / "truth"
            theirs = json.loads(subprocess.check_output([*peer, *folders]))
            ours = time_ours(*folders)
            for source in ("arrays", "folder"):
                a, b = (1000 * each[source] / options.pairs for each in (ours, theirs))
                print(f"| {kind} | {source} | {a:.1f} | {b:.0f} | {b / a:.0f} |")
            gap = max(abs(x - theirs["figures"][key]) for key, x in ours["figures"].items())
            print(f"{kind}: largest difference {gap:.0e}; {ours['cores']:.1f} cores busy")


if __name__ == "__main__":
    main()
