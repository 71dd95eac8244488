"""Matching two annotators' tracks of one video by their overlap, whatever their ids are."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from skyloupe.core.annotation import Instance
from skyloupe.metrics.detection import MATCH_IOU, box_ious
from skyloupe.metrics.masks import iou

Frame = tuple[int, Sequence[Instance], Sequence[Instance]]  # its number, and each one's instances
_Pair = tuple[str, str]


@dataclass(frozen=True, slots=True)
class TrackMatch:
    """A track of each annotator, or of one if the other has none like it."""

    first: str | None
    second: str | None
    ious: dict[int, float]  # on each frame that either has. It is 0 where only one has
    agreed: frozenset[int]  # the frames on which the two mark the same target
    marks: int  # the instances of both tracks
    switches: tuple[int, ...]  # the frames on which either changes its partner

    @property
    def worst_frame(self) -> int:
        return self.switches[0] if self.switches else min(self.ious, key=self.ious.__getitem__)


def match_tracks(frames: Iterable[Frame]) -> tuple[list[TrackMatch], int]:
    """Pairs the tracks one to one, so that they agree on most frames. Also counts ID switches."""
    tally = _Tally()
    for frame in frames:
        tally.add(*frame)
    pairs = _best_pairs(
        {x: len(y) + np.mean([tally.ious[x][z] for z in y]) / 1e6 for x, y in tally.agreed.items()}
    )
    firsts, seconds = tally.frames
    matches = [
        *(tally.match(*pair) for pair in pairs),
        *(tally.match(x, None) for x in firsts if all(x != pair[0] for pair in pairs)),
        *(tally.match(None, x) for x in seconds if all(x != pair[1] for pair in pairs)),
    ]
    return matches, len(tally.switches)


class _Tally:
    def __init__(self) -> None:
        self.frames: list[dict[str, list[int]]] = [{}, {}]  # of each annotator's tracks
        self.ious: dict[_Pair, dict[int, float]] = defaultdict(dict)
        self.agreed: dict[_Pair, set[int]] = defaultdict(set)
        self.switches: list[tuple[int, _Pair]] = []
        self._latest: list[dict[str, _Pair]] = [{}, {}]  # the pair that each track was last in

    def add(self, frame: int, firsts: Sequence[Instance], seconds: Sequence[Instance]) -> None:
        for own, instances in zip(self.frames, (firsts, seconds), strict=True):
            for each in instances:
                own.setdefault(str(each.track), []).append(frame)
        gains, others = {}, _corners(seconds)
        for first, corners in zip(firsts, _corners(firsts), strict=True):
            by_box = box_ious(corners, others)
            for index in np.flatnonzero(by_box > 0).tolist():
                second, overlap = seconds[index], float(by_box[index])
                pair, has_masks = (str(first.track), str(second.track)), first.mask and second.mask
                self.ious[pair][frame] = iou(first.mask, second.mask) or 0 if has_masks else overlap
                if overlap >= MATCH_IOU:
                    self.agreed[pair].add(frame)
                    # A pair stays together while it overlaps, or crossing people would switch.
                    gains[pair] = overlap + len(firsts) * (self._earlier(pair) == [pair, pair])
        for pair in _best_pairs(gains):
            if any(earlier != pair for earlier in self._earlier(pair)):
                self.switches.append((frame, pair))
            self._latest[0][pair[0]] = self._latest[1][pair[1]] = pair

    def match(self, first: str | None, second: str | None) -> TrackMatch:
        pair = first or "", second or ""
        frames = [*self.frames[0].get(pair[0], ()), *self.frames[1].get(pair[1], ())]
        return TrackMatch(
            first,
            second,
            dict.fromkeys(sorted(frames), 0.0) | self.ious.get(pair, {}),
            frozenset(self.agreed.get(pair, ())),
            len(frames),
            tuple(dict.fromkeys(x for x, (a, b) in self.switches if a == first or b == second)),
        )

    def _earlier(self, pair: _Pair) -> list[_Pair]:
        return [own[track] for own, track in zip(self._latest, pair, strict=True) if track in own]


def _corners(instances: Sequence[Instance]) -> np.ndarray:
    rects = np.array([each.bounds for each in instances], float).reshape(-1, 4)
    return np.hstack([rects[:, :2], rects[:, :2] + rects[:, 2:]])


def _best_pairs(gains: dict[_Pair, float]) -> list[_Pair]:
    """The pairs with the largest total gain, in which no track comes twice."""
    if len(gains) < 2:
        return list(gains)
    firsts, seconds = (list(dict.fromkeys(side)) for side in zip(*gains, strict=True))
    table = [[gains.get((a, b), 0) for b in seconds] for a in firsts]
    chosen = zip(*scipy.optimize.linear_sum_assignment(table, maximize=True), strict=True)
    return [pair for a, b in chosen if (pair := (firsts[a], seconds[b])) in gains]
