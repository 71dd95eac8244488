"""What ranking by likeness gains over the model's own order, after a few verdicts.

python benchmarks/ranking.py SET... [--every N] [--draws N]

Each SET holds boxes.csv with the true boxes. The verdicts are true ones, on proposed candidates
that are drawn at random. Both orders are then scored on the other candidates, weak ones included.
The searches are saved, so a second run takes seconds.
"""

import argparse
import csv
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from skyloupe.core.annotation import Annotation, Instance, Origin, Source
from skyloupe.core.box import Box
from skyloupe.core.grouping import grouped
from skyloupe.features.detection.candidates import CandidateIndex, Listing, Ranker
from skyloupe.features.detection.finder import Finder
from skyloupe.features.detection.search import SavedSearch, SearchJob
from skyloupe.features.detection.search_batch import SearchBatch
from skyloupe.metrics.detection import MATCH_IOU
from skyloupe.workers.config import HERE

VERDICTS = 5, 10


def read_truth(folder, every):
    def box_of(row):
        x, y, width, height = (round(float(row[key])) for key in "xywh")
        return Box(max(x, 0), max(y, 0), x + max(width, 1), y + max(height, 1))

    with (folder / "boxes.csv").open(encoding="utf-8-sig") as table:
        truth = grouped((row["image"], box_of(row)) for row in csv.DictReader(table))
    return dict(sorted(truth.items())[::every])


def search(folder, items):
    finder, jobs = Finder(), [SearchJob(folder / item, item) for item in items]
    batch = SearchBatch.plan(jobs, partial(SavedSearch.by_finder, finder.identity))
    batch.run_finder(finder, HERE, None)
    return {job.item: found for job, found in batch.outcomes.items()}


def hits(order, truth, taken):
    """Whether each candidate is a person who is not `taken`, or found by an earlier one."""
    taken, found = set(taken), []
    for each in order:
        free = (box for box in truth[each.item] if (each.item, box) not in taken)
        best = max(free, key=each.box.iou, default=None)
        found.append(best is not None and best.iou(each.box) >= MATCH_IOU)
        if found[-1]:
            taken.add((each.item, best))
    return np.array(found, bool), taken


def scores(found):
    """The average precision, and the crops to look at for 80% of the people in the list."""
    places = np.flatnonzero(found) + 1
    precisions = np.arange(1, len(places) + 1) / places
    return precisions.mean(), places[int(np.ceil(0.8 * len(places))) - 1]


def trial(folder, truth, searches, count, seed):
    index = CandidateIndex(lambda: ["person"])
    for item, found in searches.items():
        index.put(item, [found], Annotation())
    proposed = [x for image in index.images.values() for x in image.found if x.is_proposed]
    judged = [proposed[x] for x in np.random.default_rng(seed).permutation(len(proposed))[:count]]
    verdicts, taken = hits(judged, truth, ())
    annotations = dict.fromkeys(searches, Annotation())
    for each, is_person in zip(judged, verdicts, strict=True):
        old = annotations[each.item]
        box = Instance(class_name="person", origin=Origin(Source.PROPOSAL), rect=each.box.rect)
        new = {"boxes": (*old.boxes, box)} if is_person else {"rejected": old.rejected | {each.box}}
        annotations[each.item] = replace(old, **new)
        index.follow(each.item, annotations[each.item], None)
    ranked = Ranker(folder.joinpath).rank(index.images, Listing.WITH_WEAK)
    alone = sorted((x.detection for x in ranked), key=lambda x: -x.confidence)
    by_model, _ = hits(alone, truth, taken)
    by_likeness, _ = hits([x.detection for x in ranked], truth, taken)
    raised = np.array([x.is_raised for x in ranked])
    weak = np.array([not x.detection.is_proposed for x in ranked])
    counts = raised.sum(), by_likeness[raised].sum(), weak.sum(), by_likeness[weak].sum()
    return *scores(by_model), *scores(by_likeness), *counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--every", type=int, default=1, help="Take every Nth image.")
    parser.add_argument("--draws", type=int, default=20)
    given = parser.parse_args()
    print("| Set | Images | Verdicts | AP | Crops for 80% | People among the raised | All weak |")
    for folder in given.sets:
        truth = read_truth(folder, given.every)
        searches = search(folder, truth)
        for count in VERDICTS:
            trials = [trial(folder, truth, searches, count, seed) for seed in range(given.draws)]
            old, old_crops, new, new_crops, raised, right, weak, weak_right = np.mean(trials, 0)
            print(
                f"| {folder.name} | {len(truth)} | {count} | {old:.3f} → {new:.3f} "
                f"| {old_crops:.0f} → {new_crops:.0f} | {right:.1f} of {raised:.1f} "
                f"| {weak_right:.0f} of {weak:.0f} |"
            )


if __name__ == "__main__":
    main()
