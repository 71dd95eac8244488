"""Predicting where the target, and the things that resemble it, will be on the next frame."""

import math
from dataclasses import dataclass, field

import numpy as np

from skyloupe_models.focustrack.crops import Floats
from skyloupe_models.focustrack.nano_search import Peak

_VELOCITY_RATE = 0.2
_SLOWING = 0.98  # on each frame with no sighting
_SPREAD, _SPREAD_GROWTH = 0.6, 0.05  # in target sizes, and more for each frame with no sighting
_NEAR = 0.8  # target sizes, within which two things give one peak
_LEAST_DISTRACTOR = 0.12
_SIGHTINGS_TO_COUNT, _FRAMES_TO_FORGET = 3, 20


@dataclass(slots=True)
class Motion:
    """A place in the scene that moves at a steady speed: an alpha-beta filter."""

    centre: Floats
    velocity: Floats = field(default_factory=lambda: np.zeros(2))
    sightings: int = 1
    unseen: int = 0  # frames since the last sighting

    def advance(self) -> None:
        self.velocity = self.velocity * (_SLOWING if self.unseen else 1)
        self.centre, self.unseen = self.centre + self.velocity, self.unseen + 1

    def correct(self, centre: Floats, trust: float = 1) -> None:
        error, rate = trust * (centre - self.centre), max(_VELOCITY_RATE, 1 / self.sightings)
        self.velocity = self.velocity + rate * error / (1 + rate * max(self.unseen - 1, 0))
        self.centre, self.sightings, self.unseen = self.centre + error, self.sightings + 1, 0

    def distance(self, centre: Floats) -> float:
        return math.dist(self.centre, centre)

    def likeliest(
        self, peaks: list[Peak], size: float, least: float = 0, slack: float = 0
    ) -> Peak | None:
        """The best peak by its score times a Gaussian prior, which `slack` widens, in pixels."""
        spread = size * (_SPREAD + _SPREAD_GROWTH * max(self.unseen - 1, 0)) + slack

        def weight(peak: Peak) -> float:
            return peak.score * math.exp(-((self.distance(peak.centre) / spread) ** 2) / 2)

        return max((peak for peak in peaks if weight(peak) >= least), key=weight, default=None)


@dataclass(slots=True)
class _Distractor:
    motion: Motion
    score: float

    @property
    def counts(self) -> bool:
        return self.motion.sightings > _SIGHTINGS_TO_COUNT

    def could_give(self, score: float) -> bool:
        return score <= 2 * self.score + 0.1


class Distractors:
    """Peaks that were seen beside the target. They are followed, so that none is taken for it."""

    def __init__(self) -> None:
        self._known: list[_Distractor] = []
        self._new: list[Peak] = []

    def unexplained(self, peaks: list[Peak], target: Motion, size: float) -> list[Peak]:
        """Moves on by one frame, and returns the peaks that no distractor explains."""
        self._known = [
            x for x in self._known if x.motion.unseen < (_FRAMES_TO_FORGET if x.counts else 2)
        ]
        for each in self._known:
            each.motion.advance()
        apart = [x for x in self._known if target.distance(x.motion.centre) > _NEAR * size]
        self._new, free = [], []
        for peak in peaks:
            able = (x for x in apart if x.motion.unseen and x.could_give(peak.score))
            owner = min(able, key=lambda x: x.motion.distance(peak.centre), default=None)
            reach = min(_NEAR * size, target.distance(peak.centre))
            if owner and owner.motion.distance(peak.centre) < reach:
                owner.motion.correct(peak.centre)
                owner.score += 0.3 * (peak.score - owner.score)
                free += [] if owner.counts else [peak]
            else:
                self._new.append(peak)
                free.append(peak)
        return free

    def note_beside(self, target: Peak, size: float) -> None:
        """Starts to follow this frame's other peaks, now that the target is known."""
        self._known += [
            _Distractor(Motion(peak.centre), peak.score)
            for peak in self._new
            if peak.score > _LEAST_DISTRACTOR and math.dist(peak.centre, target.centre) > size
        ]

    def crossing(self, target: Motion, size: float) -> bool:
        """Whether a strong one is so near the target that their peaks have merged."""
        strong = (x for x in self._known if x.counts and x.could_give(0.5))
        return any(target.distance(x.motion.centre) < _NEAR * size for x in strong)
