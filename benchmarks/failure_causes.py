"""How often the likely cause of a real tracker's failure is the model-labelled one.

python benchmarks/failure_causes.py DATA [--part tuning|held-out-1|held-out-2] [--misses]

DATA holds thermal-drones, thermal-drones-shaken and thermal-gimbal. The trackers' boxes are stored
beside the labels, so no tracker runs.
"""

import argparse
import csv
import shutil
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from time import process_time

import numpy as np
from altered_video import write_altered

from skyloupe.core.track import Track
from skyloupe.features.tracking.review import review_trackers
from skyloupe.features.tracking.runs import ScoringRules, examine
from skyloupe.features.tracking.trackers import trackers_in
from skyloupe.formats import track_files
from skyloupe.project.sequences.sequence_set import SequenceSet

HERE = Path(__file__).with_name("labelled_failures")
PARTS = "tuning", "held-out-1", "held-out-2"


def failures_on(data, video, alteration, trackers, scratch):
    """The trackers' failures on one video, by way of the files that `score tracks` reads."""
    folder = scratch / "set" / "video"
    if alteration:
        write_altered(data / video, alteration, folder)
    else:
        shutil.copytree(data / video, folder, copy_function=shutil.copyfile)
    given = track_files.read_labels(folder / "IR_label.json").track.boxes[:1]
    with np.load(HERE / "boxes.npz") as stored:  # in tenths of a pixel, from the second frame on
        for tracker in trackers:
            boxes = np.vstack([given, stored[f"{video} {alteration} {tracker}"] / 10])
            track_files.write_result(scratch / tracker / "video.txt", Track(boxes, boxes[:, 2] > 0))
    results = trackers_in([scratch / tracker for tracker in trackers])
    review = review_trackers(results, SequenceSet(folder.parent), ScoringRules())
    return [failure for _, failure in review.failures(review.runs)]


def answers(data, rows):
    """Each labelled row, with the diagnosis of the failure that overlaps it most."""
    by_video = defaultdict(list)
    for row in rows:
        by_video[row["video"], row["alteration"]].append(row)
    seconds = count = 0
    for (video, alteration), own in by_video.items():
        with tempfile.TemporaryDirectory() as scratch:
            trackers = sorted({row["tracker"] for row in own})
            failures = failures_on(data, video, alteration, trackers, Path(scratch))
            start = process_time()
            examine(failures)
            seconds, count = seconds + process_time() - start, count + len(failures)
        for row in own:
            frames = set(range(int(row["first"]) - 1, int(row["last"])))
            overlaps = {
                x: len(frames.intersection(x.episode.frames))
                for x in failures
                if x.run.tracker.name == row["tracker"]
            }
            yield row, max(overlaps, key=overlaps.get).diagnosis
    print(f"Read the frames for {count} failures in {seconds:.0f} s of CPU time.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", choices=PARTS, default=PARTS[-1])
    parser.add_argument("--misses", action="store_true", help="List the wrong causes.")
    options = parser.parse_args()
    with (HERE / "labels.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["part"] == options.part]
    labelled, right, unclear = Counter(), Counter(), Counter()
    for row, diagnosis in answers(options.data, rows):
        footage = "altered" if row["alteration"] else str(Path(row["video"]).parent)
        for group in ((0, row["cause"]), (1, footage), (2, "all")):
            labelled[group] += 1
            right[group] += diagnosis.cause == row["cause"]
            unclear[group] += diagnosis.cause == "unclear" != row["cause"]
        if options.misses and diagnosis.cause != row["cause"]:
            print(*row.values(), f"-> {diagnosis.cause}: {diagnosis.describe()}")
    print("| Failures | Labelled | Right | Called unclear | Given another cause |")
    for group, count in sorted(labelled.items()):
        wrong = count - right[group] - unclear[group]
        print(f"| {group[1]} | {count} | {right[group]} | {unclear[group]} | {wrong} |")


if __name__ == "__main__":
    main()
