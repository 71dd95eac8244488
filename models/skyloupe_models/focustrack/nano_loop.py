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
from skyloupe_models.focustrack.nano_recovery import LONGEST_UNSEEN, Recovery
from skyloupe_models.focustrack.nano_search import Frame, Peak, Search, Searcher, View
from skyloupe_models.focustrack.onnx_nano import OnnxNano
from skyloupe_models.focustrack.steps import LoopSettings, LoopStep

# As shares of the score threshold. A peak on the target's path needs little to keep the target,
# and more to regain a hidden one. A weak peak leaves the target in doubt. A clear one is learned.
_KEEP, _REGAIN, _WEAK, _CLEAR = 0.16, 0.3, 0.6, 0.8

# In frames.
_MOTION_LAG = 4
_TEMPLATE_DELAY = 8  # so that a moment's mistake is not learned at once
_HIDDEN_WAIT, _WEAK_WAIT = 8, 20  # before a wider search, since most such spells pass

_LEAST_TEXTURE = 0.2  # that could hide a target
_SIZE_RATE = 0.08  # a box's size changes slowly, and each estimate of it is noisy


class NanoLoop:
    def __init__(self, net: OnnxNano, settings: LoopSettings) -> None:
        self._net, self._settings = net, settings

    def start(self, frame: Image, box: Floats) -> None:
        first = Frame(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), np.zeros(2))
        self._searcher = Searcher(self._net, first, box, atm=self._settings.atm)
        self._camera, self._frames = CameraMotion(first.grey), deque([first], _MOTION_LAG)
        self._target, self._distractors = Motion(crops.centre_of(box)), Distractors()
        self._recovery = Recovery(self._searcher, self._settings, View(first, first), self._target)
        self._first_sides, self._to_learn = box[2:], deque[tuple[Frame, Floats]]()
        self._recent_score, self._frames_in_doubt = 1.0, 0
        self._hidden = False  # unseen, but believed to go on along its path
        self._on_trial = False  # after a jump from a path that may yet be the right one

    def update(self, frame: Image) -> LoopStep:
        view, shift = self._next_view(frame)
        self._target.advance()
        self._recovery.path.advance()
        search = self._searcher.search(view, self._target.centre)
        peaks = self._distractors.unexplained(search.peaks, self._target, self._searcher.size)
        best = self._on_path(view, shift, peaks)
        self._hidden = not best and self._may_be_hidden(view, shift, search)
        best = self._back_on_old_path(view, best) or best
        region, scores = search.region, search.scores
        strong = best and best.score >= self._level(_WEAK)
        self._frames_in_doubt = 0 if strong else self._frames_in_doubt + 1
        if self._frames_in_doubt > self._patience(best, shift):
            recovery, target, turn = self._recovery, self._target, self._frames_in_doubt
            reach = recovery.reach(turn) if self._hidden and not best else math.inf
            if (wider := recovery.wider_region(view.now, target.centre, reach, turn)) is not None:
                region, scores, proposals = self._searcher.scan(view, wider)
                peaks += proposals
            places = recovery.best_places([x for x in peaks if target.distance(x.centre) < reach])
            if shift is not None and math.hypot(*shift) > self._searcher.size / 2:
                places.append(target.centre - shift)  # a gimbal keeps the target in place
            if found := recovery.confirm(view, places):
                best, search = found
                self._jump_to(best)
        if best:
            self._follow(view, best)
        elif not self._hidden:
            self._target.velocity = np.zeros(2)
        centre = self._target.centre + view.now.offset
        box = crops.box_around(centre, self._smoothed_sides) if best or self._hidden else None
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

    @property
    def _was_clear(self) -> bool:
        return self._recent_score >= self._level(_CLEAR)

    def _at_the_edge(self, view: View) -> bool:
        """Whether the path is so near the frame's edge that the target may be out of view."""
        return not view.now.shows(self._target.centre, self._searcher.size / 3)

    def _on_path(self, view: View, shift: Floats | None, peaks: list[Peak]) -> Peak | None:
        """The peak that goes on with the target's path, unless the target is lost."""
        target, missed = self._target, self._target.unseen > 1
        if missed and not self._hidden:
            return None
        least = _WEAK if self._at_the_edge(view) else _REGAIN if missed else _KEEP
        slack = 0 if shift is None else 0.3 * math.hypot(*shift)  # a large shift is less exact
        slack = slack if self._settings.window else math.inf
        return target.likeliest(peaks, self._searcher.size, self._level(least), slack)

    def _may_be_hidden(self, view: View, shift: Floats | None, search: Search) -> bool:
        """Whether an unseen target has faded, or has gone behind something in the same scene."""
        if self._target.unseen > LONGEST_UNSEEN or self._at_the_edge(view):
            return False
        if self._target.unseen > 1:
            return self._hidden
        return not self._was_clear or (shift is not None and search.texture > _LEAST_TEXTURE)

    def _back_on_old_path(self, view: View, best: Peak | None) -> Peak | None:
        """Goes back to the last clear path if a better peak lies there, as after a bird's pass."""
        if not (best or self._hidden):
            return None
        peak = self._recovery.on_old_path(view, self._target, self._level(_REGAIN))
        if not peak or (best and not peak.beats(best, self._searcher.size)):
            return None
        self._target, self._on_trial = replace(self._recovery.path), False
        return peak

    def _patience(self, best: Peak | None, shift: Floats | None) -> int:
        """How many frames in doubt pass before the search widens."""
        if not best:
            return _HIDDEN_WAIT if self._hidden else 0
        # If a clear target weakens at once and the scene is lost too, the camera has jerked.
        return 0 if self._was_clear and shift is None else _WEAK_WAIT

    def _jump_to(self, peak: Peak) -> None:
        if self._target.distance(peak.centre) > self._searcher.size:
            self._on_trial = self._hidden or self._frames_in_doubt > _WEAK_WAIT
            self._target.centre = peak.centre
        self._frames_in_doubt = 0

    def _follow(self, view: View, peak: Peak) -> None:
        target, searcher = self._target, self._searcher
        crossing = self._distractors.crossing(target, searcher.size)
        strong = peak.score >= self._level(_WEAK)
        target.correct(peak.centre, 0.05 if crossing else 1 if strong or self._hidden else 0.5)
        self._recent_score = min(peak.score, (peak.score + 3 * self._recent_score) / 4)
        self._hidden = False
        self._on_trial &= self._recovery.path.unseen <= LONGEST_UNSEEN
        if strong:
            self._distractors.note_beside(peak, searcher.size)
        if crossing or self._on_trial or not strong:
            return
        searcher.sides = searcher.sides * (peak.sides / searcher.sides) ** _SIZE_RATE
        if peak.score >= self._level(_CLEAR):
            self._recovery.remember(view, target)
            self._to_learn.append((view.now, peak.centre))
            if len(self._to_learn) > _TEMPLATE_DELAY:
                searcher.renew_template(*self._to_learn.popleft())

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
