"""Finding the small network's target again, without taking something else for it."""

import math
from dataclasses import replace

import numpy as np

from skyloupe_models.focustrack.crops import Floats
from skyloupe_models.focustrack.motion import Motion
from skyloupe_models.focustrack.nano_search import Frame, Peak, Search, Searcher, View
from skyloupe_models.focustrack.steps import BASE_FACTOR, LoopSettings

LONGEST_UNSEEN = 50  # frames, after which a path says little about the target's place

_STRAYING = 0.15  # target sizes that anything may leave its path by, for each frame
_PROPOSALS, _LEAST_PROPOSAL = 3, 0.25
_LARGEST_SCAN = 320  # pixels of input. A larger region is swept in parts, one part per frame.


class Recovery:
    """Searches away from the present path. It knows the last view with a clear target in it."""

    def __init__(
        self, searcher: Searcher, settings: LoopSettings, view: View, target: Motion
    ) -> None:
        self._searcher, self._settings = searcher, settings
        self.remember(view, target)

    def remember(self, view: View, target: Motion) -> None:
        self._clear_view, self._clear_centre = view, target.centre
        self.path = replace(target)  # as it would have gone on

    def on_old_path(self, view: View, target: Motion, least: float) -> Peak | None:
        """The peak on the last clear path, if the present one has left that."""
        path, size = self.path, self._searcher.size
        left = path.unseen <= LONGEST_UNSEEN and path.distance(target.centre) > size
        if not (left and view.now.shows(path.centre)):
            return None
        return path.likeliest(self._searcher.search(view, path.centre).peaks, size, least)

    def reach(self, frames: int) -> float:
        """How far from its path a target may be, after so many frames unseen."""
        return self._searcher.size * (2 + _STRAYING * frames)

    def wider_region(self, frame: Frame, centre: Floats, reach: float, turn: int) -> Floats | None:
        """The part of the frame to scan: SRA doubles it on each turn, up to the whole frame."""
        settings, size = self._settings, self._searcher.size
        largest = settings.largest_factor if settings.sra else BASE_FACTOR
        factor = min(BASE_FACTOR * 2 ** min(turn, 16), largest)
        if settings.whole_frame and BASE_FACTOR * 2 ** min(turn - 1, 16) >= largest:
            factor = math.inf
        if (reach := min(reach, factor * size / 2)) <= BASE_FACTOR * size / 2:
            return None
        centre = (centre + frame.offset).clip(0, frame.limits)
        start, stop = (centre - reach).clip(0), np.minimum(centre + reach, frame.limits)
        parts = np.ceil((stop - start) * self._searcher.zoom / _LARGEST_SCAN).clip(1).astype(int)
        part = np.array(np.unravel_index(turn % parts.prod(), parts))
        sides, overlap = (stop - start) / parts, (parts > 1) * size
        return np.concatenate([start + part * sides - overlap, sides + 2 * overlap])

    def best_places(self, proposals: list[Peak]) -> list[Floats]:
        places: list[Floats] = []
        for peak in sorted(proposals, key=lambda each: -each.score):
            apart = all(math.dist(peak.centre, x) > self._searcher.size for x in places)
            places += [peak.centre] if apart and peak.score > _LEAST_PROPOSAL else []
        return places[:_PROPOSALS]

    def confirm(self, view: View, places: list[Floats]) -> tuple[Peak, Search] | None:
        """The best of these places that surely holds the target.

        Each gets a search of its own, so the presence head judges a crop like those it learned on.
        """
        settings, found = self._settings, []
        for place in places:
            search = self._searcher.search(view, place)
            peak = Motion(place).likeliest(search.peaks, self._searcher.size)
            sure = peak and peak.score >= settings.score_threshold
            if peak and sure and search.presence >= settings.presence_threshold:
                found += [] if self._was_there(peak) else [(peak, search)]
        return max(found, key=lambda each: each[0].score, default=None)

    def _was_there(self, peak: Peak) -> bool:
        """Whether something like it was near that place while the target was clear elsewhere."""
        size = self._searcher.size
        return any(
            each.score > 0.6 * peak.score
            and math.dist(each.centre, peak.centre) < size * (1 + _STRAYING * self.path.unseen)
            and math.dist(each.centre, self._clear_centre) > size / 2
            for each in self._searcher.search(self._clear_view, peak.centre).peaks
        )
