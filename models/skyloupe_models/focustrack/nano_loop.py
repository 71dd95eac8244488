"""The small network's loop. It keeps to the target's path, and searches widely only after a loss.

Places are in the scene's pixels, which are the frame's less the camera's motion so far.
"""

import math
from collections import deque
from dataclasses import replace

import cv2
import numpy as np

from skyloupe_models.focustrack import crops
from skyloupe_models.focustrack.camera import CameraMotion
from skyloupe_models.focustrack.crops import Floats, Image
from skyloupe_models.focustrack.motion import Distractors, Motion
from skyloupe_models.focustrack.nano_search import Frame, Peak, Search, Searcher, View
from skyloupe_models.focustrack.onnx_nano import OnnxNano
from skyloupe_models.focustrack.steps import BASE_FACTOR, LoopSettings, LoopStep

# Scores, as shares of the score threshold.
_KEEP, _REGAIN, _WEAK, _CLEAR = 0.16, 0.3, 0.6, 0.8

# Numbers of frames.
_MOTION_LAG = 4
_TEMPLATE_DELAY = 8  # so that a moment's mistake is not learned at once
_HIDDEN_WAIT, _WEAK_WAIT = 8, 20  # before a wider search, since most such spells pass
_LONGEST_HIDDEN = 50

_LEAST_TEXTURE = 0.2  # that could hide a target
_REACH, _REACH_GROWTH = 2, 0.15  # how far a hidden target strays, in its sizes and for each frame
_SIZE_RATE = 0.05  # a box's size changes slowly, and each estimate of it is noisy
_PROPOSALS = 3
_LARGEST_SCAN = 320  # pixels of input. A larger region is swept in parts, one part per frame.
_RETURN = 1.0
_ANCHOR = 0.8
_FAR = 1.0


class NanoLoop:
    def __init__(self, net: OnnxNano, settings: LoopSettings) -> None:
        self._net, self._settings = net, settings

    def start(self, frame: Image, box: Floats) -> None:
        first = Frame(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), np.zeros(2))
        self._searcher = Searcher(self._net, first, box, atm=self._settings.atm)
        self._camera, self._frames = CameraMotion(first.grey), deque([first], _MOTION_LAG)
        self._target, self._distractors = Motion(crops.centre_of(box)), Distractors()
        self._first_sides, self._clear_views = box[2:], deque[tuple[Frame, Floats]]()
        self._steady_score, self._frames_in_doubt, self._hidden = 1.0, 0, False
        self._remember(View(first, first))

    def update(self, frame: Image) -> LoopStep:
        view, shift = self._next_view(frame)
        size = self._searcher.size
        self._target.advance()
        self._last_sure.advance()
        search = self._searcher.search(view, self._target.centre)
        peaks = self._distractors.without(search.peaks, self._target, size)
        best = self._on_path(peaks, view, shift)
        # A clear target that fails at once, while the scene is lost too, was moved by the camera.
        sudden = self._steady_score >= self._level(_CLEAR)
        if not best and self._target.unseen == 1:
            behind = shift is not None and search.texture > _LEAST_TEXTURE
            self._hidden = behind or not sudden
        self._hidden &= self._target.unseen <= _LONGEST_HIDDEN and self._in(view, self._target)
        best = self._back_on_path(view, best) or best
        region, scores = search.region, search.scores
        if not best or best.score < self._level(_WEAK):
            self._frames_in_doubt += 1
            wait = _WEAK_WAIT if best else _HIDDEN_WAIT if self._hidden else 0
            if self._frames_in_doubt > wait or (best and sudden and shift is None):
                reach = size * (_REACH + _REACH_GROWTH * self._frames_in_doubt)
                reach = reach if self._hidden and not best else math.inf
                if (wider := self._wider_region(view.now, reach)) is not None:
                    region, scores, proposals = self._searcher.scan(view, wider)
                    peaks = peaks + proposals
                if found := self._elsewhere(view, shift, peaks, reach):
                    best, search = found
                    self._jump_to(best)
        box = self._conclude(view, best)
        peak = float(search.scores.max())
        return LoopStep(box, search.presence, peak, region, scores, search.region, search.mask)

    def _next_view(self, frame: Image) -> tuple[View, Floats | None]:
        """The frame's view, and the scene's shift since the last frame if that can be measured."""
        grey, offset = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), self._frames[-1].offset
        shift = self._camera.shift(grey) if self._settings.camera_motion else None
        view = View(Frame(grey, offset if shift is None else offset + shift), self._frames[0])
        self._frames.append(view.now)
        return view, shift

    def _level(self, share: float) -> float:
        return share * self._settings.score_threshold

    @staticmethod
    def _in(view: View, motion: Motion) -> bool:
        place = motion.centre + view.now.offset
        return bool(((place > 0) & (place < view.now.limits)).all())

    def _on_path(self, peaks: list[Peak], view: View, shift: Floats | None) -> Peak | None:
        """The peak that goes on with the target's path. It may be weak, if it is in place."""
        target, size = self._target, self._searcher.size
        if target.unseen > 1 and not self._hidden:
            return None
        slack = 0 if shift is None else 0.3 * math.hypot(*shift)

        def weight(peak: Peak) -> float:
            return target.weigh(peak, size, slack if self._settings.window else math.inf)

        least = _WEAK if not self._in(view, target) else _REGAIN if target.unseen > 1 else _KEEP
        best = max(peaks, key=weight, default=None)
        return best if best and weight(best) >= self._level(least) else None

    def _back_on_path(self, view: View, best: Peak | None) -> Peak | None:
        """Returns to the last sure path if a better peak lies there, as after a bird has passed."""
        path, size = self._last_sure, self._searcher.size
        if not 1 < path.unseen <= _LONGEST_HIDDEN or path.distance(self._target.centre) < size:
            return None
        if not self._in(view, path):
            return None
        peaks = self._searcher.search(view, path.centre).peaks
        peak = max(peaks, key=lambda each: path.weigh(each, size), default=None)
        if not peak or path.weigh(peak, size) < self._level(_REGAIN):
            return None
        if best and (peak.score <= _RETURN * best.score or math.dist(peak.centre, best.centre) < size / 2):
            return None
        if not best and not self._hidden:
            return None
        self._target = replace(path)
        return peak

    def _elsewhere(
        self, view: View, shift: Floats | None, peaks: list[Peak], reach: float
    ) -> tuple[Peak, Search] | None:
        """The target away from its path.

        Each proposal gets a search of its own, so that the presence head judges a crop like
        those that it learned on.
        """
        size, found = self._searcher.size, []
        likely = sorted((x for x in peaks if x.score > self._level(0.5)), key=lambda x: -x.score)
        places = [x.centre for x in likely if self._target.distance(x.centre) < reach]
        places = [x for i, x in enumerate(places) if all(math.dist(x, y) > size for y in places[:i])]
        places = places[:_PROPOSALS]
        if shift is not None and math.hypot(*shift) > size / 2:
            places.append(self._target.centre - shift)  # a gimbal keeps the target in place
        for place in map(Motion, places):
            search = self._searcher.search(view, place.centre)
            peak = max(search.peaks, key=lambda each: place.weigh(each, size), default=None)
            present = search.presence >= self._settings.presence_threshold
            if peak and present and peak.score >= self._level(_FAR) and self._is_new(peak):
                found.append((peak, search))
        return max(found, key=lambda each: each[0].score, default=None)

    def _is_new(self, peak: Peak) -> bool:
        """Whether nothing like it was near that place while the target was in sight elsewhere."""
        (view, target), size = self._last_sure_view, self._searcher.size
        reach = size * (1 + _REACH_GROWTH * self._last_sure.unseen)
        return not any(
            each.score > 0.6 * peak.score
            and math.dist(each.centre, peak.centre) < reach
            and math.dist(each.centre, target) > size / 2
            for each in self._searcher.search(view, peak.centre, in_frame=False).peaks
        )

    def _jump_to(self, peak: Peak) -> None:
        if self._target.distance(peak.centre) > self._searcher.size:
            self._target = replace(self._target, centre=peak.centre)
            self._on_trial = self._hidden or self._frames_in_doubt > _WEAK_WAIT

    def _conclude(self, view: View, best: Peak | None) -> Floats | None:
        """Learns from the frame's peak, and returns the box, or None for "absent"."""
        target, searcher = self._target, self._searcher
        if not best and not self._hidden:
            target.velocity = np.zeros(2)
            return None
        if best:
            crossing = self._distractors.crossing(target, searcher.size)
            strong = best.score >= self._level(_WEAK)
            trust = 0.05 if crossing else 1 if strong or target.unseen > 1 else 0.5
            target.correct(best.centre, trust)
            self._steady_score = min(best.score, (best.score + 3 * self._steady_score) / 4)
            self._hidden = False
            self._on_trial &= self._last_sure.unseen <= _LONGEST_HIDDEN
            if strong:
                self._frames_in_doubt = 0
                self._distractors.note_beside(best, searcher.size)
            if not (crossing or self._on_trial):
                if best.score >= self._level(_CLEAR):
                    self._learn(view.now, best)
                if best.score >= self._level(_ANCHOR):
                    self._remember(view)
        return crops.box_around(target.centre + view.now.offset, self._smoothed_sides)

    def _learn(self, frame: Frame, peak: Peak) -> None:
        searcher = self._searcher
        searcher.sides = searcher.sides * (peak.sides / searcher.sides) ** _SIZE_RATE
        self._clear_views.append((frame, peak.centre))
        if len(self._clear_views) > _TEMPLATE_DELAY:
            searcher.renew_template(*self._clear_views.popleft())

    def _remember(self, view: View) -> None:
        self._last_sure, self._last_sure_view = replace(self._target), (view, self._target.centre)
        self._on_trial = False

    @property
    def _smoothed_sides(self) -> Floats:
        """The box's sides, which stay those of the first until the size has clearly changed.

        A target of a few pixels swells and shrinks with its warmth and tilt, and labels do not
        follow that. A change of three times the tolerance is followed in full.
        """
        change, tolerance = self._searcher.sides / self._first_sides, self._settings.size_tolerance
        ramp = np.log1p(tolerance) * np.array([1, 3])
        share = np.interp(abs(np.log(change).mean()), ramp, (0, 1)) if tolerance else 1
        return np.asarray(self._first_sides * change**share)

    def _wider_region(self, frame: Frame, reach: float) -> Floats | None:
        """The part of the frame to scan: SRA doubles it on each frame, up to the whole frame."""
        settings, size = self._settings, self._searcher.size
        largest = settings.largest_factor if settings.sra else BASE_FACTOR
        factor = BASE_FACTOR * 2 ** min(self._frames_in_doubt, 16)
        if factor > 2 * largest - 1 and settings.whole_frame:
            factor = largest = math.inf
        if (reach := min(reach, min(factor, largest) * size / 2)) <= BASE_FACTOR * size / 2:
            return None
        centre = (self._target.centre + frame.offset).clip(0, frame.limits)
        start, stop = (centre - reach).clip(0), np.minimum(centre + reach, frame.limits)
        parts = np.ceil((stop - start) * self._searcher.zoom / _LARGEST_SCAN).clip(1).astype(int)
        turn = np.array(np.unravel_index(self._frames_in_doubt % parts.prod(), parts))
        sides, overlap = (stop - start) / parts, (parts > 1) * size
        return np.concatenate([start + turn * sides - overlap, sides + 2 * overlap])
