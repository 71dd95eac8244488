"""The qualitative figure of trackers: a strip of frames for each sequence, with each one's box."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from skyloupe.core.colours import TRUTH, series_colour
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.track import Track
from skyloupe.core.translation import tr
from skyloupe.features.tracking.rendering import tracks_on
from skyloupe.features.tracking.review import Review
from skyloupe.media.palettes import Colouring
from skyloupe.media.picture import Picture
from skyloupe.project.sequences.sequence_set import SequenceSet
from skyloupe.reports.chart import dashes_of
from skyloupe.reports.image_grid import (
    Cell,
    ImageGrid,
    Inset,
    Key,
    Strip,
    check_picks,
    shown_places,
)

_SPREAD = 2.5  # more than for a mask, so that a box which has slipped is still seen
_SPACED_FRAMES = 5
_TRUTH = Key("Truth", TRUTH, weight=1.8)  # so that it differs from a solid tracker in grey


class FramePick(NamedTuple):
    sequence: str
    frame: int  # from 0


def parse_frames(texts: Iterable[str]) -> dict[str, list[int]]:
    """Each sequence's numbers, from texts such as SEQUENCE:1,40,90 or SEQUENCE alone."""
    frames: dict[str, list[int]] = defaultdict(list)
    for text in texts:
        parts = re.fullmatch(r"(.*):((?: *\d{1,9} *,)* *\d{1,9})", text)
        frames[parts[1] if parts else text] += map(int, parts[2].split(",")) if parts else []
    return frames


def pick_frames(truth: SequenceSet, wanted: Mapping[str, Sequence[int]]) -> list[FramePick]:
    """The numbers count from 1. A sequence with none gets five, from its first to its last."""
    sequences, picks = {each.name: each for each in truth.sequences}, []
    for name, numbers in wanted.items():
        if name not in sequences:
            raise SkyloupeError(
                f"{name}: not a sequence of {truth.path}. The first is {next(iter(sequences))}."
            )
        spaced = np.linspace(1, sequences[name].length, _SPACED_FRAMES).round()
        picks += [FramePick(name, int(x) - 1) for x in (numbers if len(numbers) else spaced)]
    return list(dict.fromkeys(picks))


def track_figure(
    review: Review, picks: Sequence[FramePick], shown: Collection[str] | None, look: Colouring
) -> ImageGrid:
    """`shown` names the trackers to show, if not all."""
    check_picks(picks)
    keys = {
        (tracker := review.trackers[place]): Key(
            tracker.name, series_colour(place), dashes_of(place)
        )
        for place in shown_places([tracker.name for tracker in review.runs], shown)
    }
    sequences = {each.name: each for each in review.truth.sequences}
    strips, problems = [], []
    for name, numbers in grouped(picks).items():
        sequence, cells = sequences[name], []
        runs = {key: review.runs[tracker][sequence] for tracker, key in keys.items()}
        problems += [str(run.problem) for run in runs.values() if run.problem]
        with closing(sequence.open_frames()) as frames:
            tracks = {_TRUTH: tracks_on(review, sequence)[0].track}
            tracks |= {key: run.track for key, run in runs.items() if run.track}
            for number in sorted(numbers):
                if not 0 <= number < len(frames):
                    text = tr("{sequence}: has no frame {frame}. They count from 1 to {last:,}.")
                    raise SkyloupeError(
                        text.format(sequence=name, frame=number + 1, last=len(frames))
                    )
                cells.append(_cell(look.apply(frames[number]), number, tracks, runs))
        strips.append(Strip(cells, name))
    return ImageGrid(strips, [_TRUTH, *keys.values()], problems)


def _cell(picture: Picture, frame: int, tracks: dict[Key, Track], trackers: Iterable[Key]) -> Cell:
    """The inset is on the truth or, where that has no box, on the first tracker that has one."""
    boxes = [(key, box) for key, track in tracks.items() if (box := track.at(frame))]
    rects = [rect for _, rect in boxes]
    inset = Inset.on(rects[0], picture.frame, _SPREAD, rects) if rects else None
    known = {key: x for key, x in tracks.items() if frame < len(x) and x.known[frame]}
    missing = {
        "No box": [key.name for key, track in known.items() if not track.has_area[frame]],
        "No result": [key.name for key in trackers if key not in known],
    }
    note = ". ".join(f"{what}: {', '.join(names)}" for what, names in missing.items() if names)
    return Cell.of(picture.rgb, Key(f"#{frame + 1}"), inset, boxes, note)
