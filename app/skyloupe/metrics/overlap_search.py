"""Finding the shots that overlap, in linear time and with few images' features in memory."""

from collections import deque

from skyloupe.metrics.overlap_graph import Link
from skyloupe.metrics.registration import (
    Features,
    Transform,
    covered_share,
    likely_pairs,
    register,
)

NEIGHBOURS = 3  # a drone with three lenses writes three files for each shot

_SAME_VIEW = 0.7  # a shot that covers this much of the last keyframe is not a keyframe
_BATCH = 128  # keyframes, which are looked up in their own batch, the last one and the first

_Shot = tuple[str, Features]


class OverlapSearch:
    """Finds overlaps among shots that are added in the order in which they were taken.

    Each is registered with its neighbours. Those that show new ground are keyframes, which are
    also looked up by their features. That finds the next strip, and places seen before.
    """

    def __init__(self) -> None:
        self._neighbours: deque[_Shot] = deque(maxlen=NEIGHBOURS)
        self._keyframes: list[_Shot] = []
        self._searched = 0  # of the keyframes
        self._tried: dict[tuple[str, str], Transform | None] = {}

    def add(self, name: str, features: Features) -> None:
        shot = name, features
        for neighbour in self._neighbours:
            self._register(shot, neighbour)
        self._neighbours.append(shot)
        onto_keyframe = self._register(shot, self._keyframes[-1]) if self._keyframes else None
        if onto_keyframe is None or covered_share(onto_keyframe) < _SAME_VIEW:
            self._keyframes.append(shot)
        if len(self._keyframes) - self._searched == _BATCH:
            self._search()

    def finish(self) -> list[Link]:
        self._search()
        return [(*pair, found) for pair, found in self._tried.items() if found is not None]

    def _search(self) -> None:
        shots = self._keyframes
        for pair in likely_pairs([features for _, features in shots], self._searched):
            self._register(shots[max(pair)], shots[min(pair)])
        # The first batch stays, because a flight comes back to where it took off.
        self._keyframes = shots[:_BATCH] + shots[_BATCH:][-_BATCH:]
        self._searched = len(self._keyframes)

    def _register(self, later: _Shot, earlier: _Shot) -> Transform | None:
        if (pair := (later[0], earlier[0])) not in self._tried:
            self._tried[pair] = register(later[1], earlier[1])
        return self._tried[pair]
