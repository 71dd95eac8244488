"""How many real frames are suspected, and how many planted slips are found.

    python benchmarks/suspect_labels.py TRUTH [RESULTS ...]

Each sequence gets one slip of each kind at a random place, one at a time. A slip is found if a
suspect stretch that was not there before covers half of it, and is at most twice as long.
"""

import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from skyloupe.core.track import Floats, Track
from skyloupe.features.tracking.review import review_trackers
from skyloupe.features.tracking.runs import ScoringRules
from skyloupe.features.tracking.trackers import trackers_in
from skyloupe.metrics.suspect_labels import find_suspect_labels
from skyloupe.project.sequences.sequence_set import SequenceSet

TRIALS = 200  # of each kind, at least
Slip = Callable[[Floats, np.random.Generator], Floats | None]  # given the box before, too


def jump(boxes: Floats, random: np.random.Generator, sizes: float) -> Floats:
    angle, reach = random.uniform(0, 2 * np.pi), sizes * np.sqrt(boxes[0, 2:].prod())
    return boxes[1:] + np.array([np.cos(angle), np.sin(angle), 0, 0]) * reach


def freeze(boxes: Floats, _: np.random.Generator) -> Floats | None:
    """Only where the target moves by half its size, or the frozen label would still be right."""
    moved = np.hypot(*(boxes[:, :2] - boxes[0, :2]).T).max()
    return boxes[:1] if moved >= np.sqrt(boxes[0, 2:].prod()) / 2 else None


def drift(boxes: Floats, random: np.random.Generator) -> Floats:
    growing = np.linspace(0, 1, len(boxes))[1:, None]
    return boxes[1:] + (jump(boxes, random, 2) - boxes[1:]) * growing


SLIPS: dict[str, tuple[int, Slip]] = {
    **{
        f"jump by {sizes} sizes for {length}": (length, partial(jump, sizes=sizes))
        for sizes in (0.75, 3)
        for length in (1, 5, 20, 60)
    },
    **{f"freeze for {length}": (length, freeze) for length in (5, 15, 40)},
    **{f"absent for {length}": (length, lambda x, _: 0 * x[1:]) for length in (1, 3, 10)},
    "drift by 2 sizes over 20": (20, drift),
}


def is_found(
    truth: Track, results: dict[str, Track], length: int, slip: Slip, random: np.random.Generator
) -> bool | None:
    """None if the slip cannot be made at the place that was drawn."""
    start = int(random.integers(1, len(truth) - length))
    frames, boxes = range(start, start + length), truth.boxes.copy()
    if not truth.has_area[start - 1 : frames.stop + 1].all():
        return None
    if (planted := slip(boxes[start - 1 : frames.stop], random)) is None:
        return None
    boxes[frames] = planted
    found = find_suspect_labels(Track(boxes, boxes.any(axis=1)), results)
    fitting = (x for x in found if len(x.frames) <= 2 * length + 2)
    hits = [x for x in fitting if 2 * len(set(x.frames) & set(frames)) >= length]
    return bool(hits and hits[0] not in find_suspect_labels(truth, results))


def measure(cases: list[tuple[Track, dict[str, Track]]]) -> None:
    suspects = [x for case in cases for x in find_suspect_labels(*case)]
    share = sum(len(x.frames) for x in suspects) / sum(len(truth) for truth, _ in cases)
    print(f"  suspected: {share:.2%} of the frames", dict(Counter(str(x.reason) for x in suspects)))
    random = np.random.default_rng(0)
    for name, (length, slip) in SLIPS.items():
        rounds = cases * -(-TRIALS // len(cases))
        tried = [x for case in rounds if (x := is_found(*case, length, slip, random)) is not None]
        print(f"  {name}: {sum(tried) / max(1, len(tried)):.0%} of {len(tried)}")


def main(truth: Path, *results: Path) -> None:
    review = review_trackers(trackers_in(list(results)), SequenceSet(truth), ScoringRules())
    choices = [[], *([x] for x in review.trackers), *[review.trackers] * (len(results) > 1)]
    for trackers in choices:
        print(", ".join(x.name for x in trackers) or "The labels alone")
        measure(
            [
                (each.truth, {x.name: y for x in trackers if (y := review.runs[x][each].track)})
                for each in review.truth.sequences
                if each.truth
            ]
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
