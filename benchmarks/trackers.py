"""The built-in tracker beside OpenCV's CSRT: accuracy, speed, and what each of its parts adds.

python benchmarks/trackers.py SEQUENCES... [--ablate] [--weights FILE]
"""

import argparse
from contextlib import closing
from pathlib import Path
from time import perf_counter

import cv2
import numpy as np

from skyloupe.core.track import Track
from skyloupe.features.training.tracker.validation import follow
from skyloupe.inference.trackers.adapters import create_tracker
from skyloupe.inference.trackers.catalogue import NANO, set_up
from skyloupe.media.footage import as_rgb
from skyloupe.metrics.tracks import Comparison, Protocol, score_track
from skyloupe.project.sequences.sequence_set import SequenceSet

ABLATIONS = {
    "without ATM": {"atm": False},
    "without the wider search": {"sra": False, "whole_frame": False},
    "without that and camera motion": {"sra": False, "whole_frame": False, "camera_motion": False},
    "size tolerance 0": {"size_tolerance": 0},
}


def measure(tracker, frames, truth):
    """SA, the share of visible frames within 20 px, and the seconds taken."""
    start = perf_counter()
    boxes = follow(tracker, frames, truth.boxes[0])
    seconds = perf_counter() - start
    seen = Comparison(Track(boxes, boxes[:, 2] > 0), truth)
    near = (seen.result.present & (seen.errors <= 20))[truth.present]
    return score_track(seen, Protocol.ANTIUAV410, truth).figures["sa"], 100 * near.mean(), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--ablate", action="store_true")
    parser.add_argument("--weights")
    options = parser.parse_args()
    cv2.setNumThreads(1)  # the built-in tracker uses one thread
    setups = {"CSRT": set_up("csrt"), NANO: set_up(NANO, options.weights)}
    for name, changes in ABLATIONS.items() if options.ablate else ():
        setups[name] = set_up(NANO, options.weights, **changes)
    trackers = {name: create_tracker(setup) for name, setup in setups.items()}

    print("| Set | Tracker | SA | Within 20 px | Frames/s | Times CSRT |")
    for path in options.sets:
        figures, count = {name: [] for name in trackers}, 0
        # The trackers take turns on each sequence, so that a busy spell slows them alike.
        for sequence in SequenceSet(path).sequences:
            truth = sequence.labels.track
            with closing(sequence.open_frames()) as video:
                frames = [as_rgb(video[number]) for number in range(min(len(video), len(truth)))]
            count += len(frames)
            for name, tracker in trackers.items():
                figures[name].append(measure(tracker, frames, truth.resized(len(frames))))
        rates = {name: count / np.sum(rows, axis=0)[2] for name, rows in figures.items()}
        for name, rows in figures.items():
            sa, near, _ = np.mean(rows, axis=0)
            speed = f"{rates[name]:.0f} | {rates[name] / rates['CSRT']:.1f}"
            print(f"| {path.name} | {name} | {sa:.1f} | {near:.1f} | {speed} |", flush=True)


if __name__ == "__main__":
    main()
