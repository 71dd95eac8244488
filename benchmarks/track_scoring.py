"""Reading, scoring and cutting ten results into episodes, beside `numpy.loadtxt` just reading them.

python benchmarks/track_scoring.py LABELS    # Anti-UAV410's annos/test
"""

import argparse
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np

from skyloupe.features.demo.tracking import simulate_tracker
from skyloupe.features.tracking.review import review_trackers
from skyloupe.features.tracking.runs import ScoringRules
from skyloupe.features.tracking.trackers import trackers_in
from skyloupe.metrics.episodes import FailureKind
from skyloupe.project.sequences.sequence_set import SequenceSet

KINDS = FailureKind.LOST, FailureKind.DRIFTED, FailureKind.WRONG_SCALE, FailureKind.FALSE_ABSENCE


def generate(labels, root, style):
    """Each tracker fails on a larger share of the frames, in five stretches a sequence."""
    for number, share in enumerate(np.linspace(0.2, 0.55, 10)):
        random, folder = np.random.default_rng(number), root / f"tracker{number}"
        folder.mkdir(parents=True)
        for sequence in SequenceSet(labels).sequences:
            truth = sequence.labels.track
            part = len(truth) // 5
            starts = np.arange(5) * part + random.integers(5, max(6, (1 - share) * part), 5)
            faults = [
                (KINDS[random.integers(4)], range(x, min(x + int(share * part), len(truth))))
                for x in starts
            ]
            track = simulate_tracker(truth, faults, random, jitter=0.045)
            np.savetxt(folder / f"{sequence.name}.txt", track.boxes, style, ",")
    return sorted(root.iterdir())


def ours(folders, labels):
    review = review_trackers(trackers_in(folders), SequenceSet(labels), ScoringRules())
    return review, [review.figures(x)["sa"] for x in review.runs], review.failures(review.runs)


def peer(folders, labels):
    return [np.loadtxt(x, delimiter=",") for each in (labels, *folders) for x in each.glob("*.txt")]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    labels = parser.parse_args().labels
    print("| Numbers | Skyloupe, s | loadtxt, s | Ratio |")
    for name, style in (("Three decimals", "%.3f"), ("Integers", "%d")):
        with tempfile.TemporaryDirectory() as scratch:
            folders, times = generate(labels, Path(scratch), style), {ours: [], peer: []}
            for _ in range(5):
                for work, taken in times.items():
                    start = perf_counter()
                    work(folders, labels)
                    taken.append(perf_counter() - start)
            a, b = map(median, times.values())
            review, scores, failures = ours(folders, labels)
        boxes = sum(len(run.track) for runs in review.runs.values() for run in runs.values())
        print(f"| {name} | {a:.2f} | {b:.2f} | {a / b:.2f} |")
        print(
            f"{boxes:,} boxes, SA {min(scores):.0f} to {max(scores):.0f}, "
            f"{len(failures):,} episodes, {len(review.problems)} refused"
        )


if __name__ == "__main__":
    main()
