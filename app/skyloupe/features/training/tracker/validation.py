"""Scoring a tracker on sequences that it is not trained on."""

from collections.abc import Iterable, Sequence
from contextlib import closing

import numpy as np

from skyloupe.core.track import Floats, Track
from skyloupe.core.tracking import Estimate, Tracker
from skyloupe.features.training.tracker.data import LabelledSequence
from skyloupe.media.footage import as_rgb
from skyloupe.media.picture import Rgb
from skyloupe.metrics.tracks import Comparison

_WINDOW = 0.65  # of the frame's sides
_FRAMES_PER_JERK = 30


def held_out_score(tracker: Tracker, held_out: Sequence[LabelledSequence], length: int) -> float:
    """State accuracy in percent, over the sequences as they are and through a shaken window.

    Most footage is steady, and would not tell whether a lost target is found again.
    """
    runs = (evaluate(tracker, each, length, shake) for each in held_out for shake in (None, length))
    return 100 * float(np.mean([seen.credits.mean() for seen in runs]))


def evaluate(
    tracker: Tracker, labelled: LabelledSequence, length: int, shake: int | None
) -> Comparison:
    """Compares a run from the first box with the known truth. `shake` seeds a camera shake."""
    first = int(labelled.visible[0])
    numbers = range(first, min(first + length, int(np.flatnonzero(labelled.known)[-1]) + 1))
    boxes, present = labelled.truth.boxes[numbers], labelled.truth.present[numbers]
    with closing(labelled.sequence.open_frames()) as frames:
        size = np.array(frames[first].shape[1::-1])
        window, corners = size, np.zeros((len(numbers), 2), int)
        if shake is not None:
            window, centres = (size * _WINDOW).astype(int), labelled.truth.centres[numbers]
            corners = _shaken(
                np.random.default_rng([shake, *boxes[0].clip(0).astype(int)]), centres, size, window
            )
            present &= ((centres >= corners) & (centres < corners + window)).all(axis=1)
            boxes[:, :2] -= corners
        views = (
            as_rgb(frames[number])[top : top + window[1], left : left + window[0]]
            for number, (left, top) in zip(numbers, corners.tolist(), strict=True)
        )
        found = follow(tracker, views, boxes[0])
    known = labelled.known[numbers]
    return Comparison(
        Track(found[known], found[known, 2] > 0),
        Track((boxes * present[:, None])[known], present[known]),
    )


def follow(tracker: Tracker, frames: Iterable[Rgb], box: Floats) -> Floats:
    """Runs a tracker in this process, and returns its boxes, with zeros for "absent"."""
    rest = iter(frames)
    x, y, width, height = box.tolist()
    tracker.start(next(rest), (x, y, width, height))
    answers = (tracker.update(frame) for frame in rest)
    boxes = (each.box if isinstance(each, Estimate) else each for each in answers)
    return np.array([box, *(each or (0, 0, 0, 0) for each in boxes)], float)


def _shaken(random: np.random.Generator, centres: Floats, size: Floats, window: Floats) -> Floats:
    """The window's corner on each frame: it drifts, and now and then jumps."""
    room = size - window
    corners, drift = [(centres[0] - window / 2).clip(0, room)], np.zeros(2)
    for _ in centres[1:]:
        drift = 0.9 * drift + random.normal(0, 0.002, 2) * size
        jerked = random.random() < 1 / _FRAMES_PER_JERK
        corners.append(random.uniform(0, room) if jerked else (corners[-1] + drift).clip(0, room))
    return np.array(corners).round().astype(int)
