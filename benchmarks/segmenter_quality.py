"""Trains, predicts and scores through the commands, with a blank map's figures beside them.

python benchmarks/segmenter_quality.py TEST [--train DATA] [--seeds N] ["OPTIONS"...]

Each OPTIONS is one way to call `train segmenter`. With no --train, it is one way to call `predict`
with the starter. TEST holds Imgs, and GT or boxes.csv.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

KEYS = "s", "f_weighted", "iou", "found", "people", "false_alarms_per_image"


def skyloupe(*words):
    command = [sys.executable, "-m", "skyloupe", *map(str, words), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["summary"]


def attempt(test, train, options, seed, scratch):
    """The steps trained, and the scores."""
    steps, weights, boxes = None, scratch / "weights.safetensors", test / "boxes.csv"
    if train:
        words = train, "--project", scratch, "-o", weights, "--seed", seed, *options
        steps, options = skyloupe("train", "segmenter", *words)["steps"], ["--weights", weights]
    skyloupe("predict", test / "Imgs", "-o", scratch / "maps", *options)
    truth = test / "GT" if (test / "GT").is_dir() else boxes
    return steps, skyloupe("score", "masks", scratch / "maps", truth)


def show(*cells):
    texts = ("" if x is None else f"{x:.3f}" if isinstance(x, float) else str(x) for x in cells)
    print("|", " | ".join(texts), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", type=Path)
    parser.add_argument("runs", nargs="*", default=[""])
    parser.add_argument("--train", type=Path)
    parser.add_argument("--seeds", type=int, default=1)
    given = parser.parse_intermixed_args()
    show("Options", "Seed", "Steps", *KEYS)
    for run in given.runs:
        for seed in range(given.seeds):
            with tempfile.TemporaryDirectory() as scratch:
                options = shlex.split(run)
                steps, scores = attempt(given.test, given.train, options, seed, Path(scratch))
            show(run, seed, steps, *map(scores.get, KEYS))
    show("A blank map", None, None, *map((scores["blank"] or {}).get, KEYS))


if __name__ == "__main__":
    main()
