from collections import deque
import cv2
import numpy as np
from skyloupe_models.focustrack import crops
from skyloupe_models.focustrack.camera import CameraMotion
from skyloupe_models.focustrack.nano_inputs import TARGET_SIDE
from skyloupe_models.focustrack.nano_search import Searcher, View
from skyloupe_models.focustrack.steps import BASE_FACTOR, LoopStep

P = dict(lag=4, travel=0.5, least=4, spread=0.6, growth=0.05, keep=0.08, regain=0.15, sure=0.5, beta=0.2, coast=50, texture=0.2, renew=0.4,
   reach=0.15, new=0.6, decay=0.98, scan=320, size=0.05, gain=0.5, weak=0.3, faded=0.4, report=50, dbg=0, delay=8, patience=20, wait=8, others=0.12, claim=2.0, fallback=1, floor=0.0, merge=0.8, far=0.5, slow=0.05)


class NanoLoop:
    def __init__(self, net, settings):
        self._net, self._settings = net, settings

    def start(self, frame, box):
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        self._searcher = Searcher(self._net, grey, box, atm=self._settings.atm)
        self._centre, self._velocity, self._offset = crops.centre_of(box), np.zeros(2), np.zeros(2)
        self._first_sides, self._camera, self._frames_lost = box[2:], CameraMotion(grey), 0
        self._past = deque([(grey, self._offset)], P['lag'])
        self._anchor = View(grey, grey, self._offset), self._offset, self._centre
        self._clear, self._others, self._fallback, self._number, self._merged = deque(), [], None, 0, 0
        self._hidden, self._score, self._unsure = False, 1.0, 0

    def update(self, frame):
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        limits = np.array(grey.shape[::-1], float)
        measured = self._camera.shift(grey) if self._settings.camera_motion else None
        shift = np.zeros(2) if measured is None else measured
        self._offset = self._offset + shift
        lag = int(np.clip(P['travel'] * TARGET_SIDE / self._searcher.zoom / (np.hypot(*self._velocity) + 1e-6), P['least'], P['lag']))
        then = self._past[-min(lag, len(self._past))]
        view = View(grey, then[0], self._offset - then[1])
        self._past.append((grey, self._offset))
        size = TARGET_SIDE / self._searcher.zoom
        expected = self._centre + shift + self._velocity
        inside = ((expected > 0) & (expected < limits)).all()
        place = expected.clip(0, limits)
        search = self._searcher.search(view, place)
        spread = size * (P['spread'] + P['growth'] * self._frames_lost) + 0.3 * np.hypot(*shift)
        def weight(p, at=expected): return p.score * np.exp(-np.sum((p.centre - at) ** 2) / (2 * spread**2))
        self._number += 1
        for o in self._others: o['c'] = o['c'] + shift + o['v']; o['missed'] += 1
        free, claimed = list(search.peaks), []
        pairs = sorted(((np.hypot(*(p.centre - o['c'])), i, j) for i, p in enumerate(search.peaks) for j, o in enumerate(self._others)))
        used, taken = set(), {}
        for d, i, j in pairs:
            p, o = search.peaks[i], self._others[j]
            if d > size * 0.8 or j in used or i in taken or p.score > P['claim'] * o['s'] + 0.1 or d > np.hypot(*(p.centre - expected)) or np.hypot(*(o['c'] - expected)) < size * P['merge']: continue
            used.add(j); taken[i] = o
            o['v'] = o['v'] + max(0.25, 1 / (o['n'] + 1)) * (p.centre - o['c']) / o['missed']; o['c'] = p.centre; o['missed'] = 0; o['n'] += 1; o['s'] += 0.3 * (p.score - o['s'])
        free = [p for i, p in enumerate(search.peaks) if i not in taken or taken[i]['n'] < 3]
        merged = any(o['n'] >= 3 and np.hypot(*(o['c'] - expected)) < size * P['merge'] and P['claim'] * o['s'] > 0.4 for o in self._others)
        best = max(free, key=lambda p: weight(p) + P['floor'] * p.score, default=None)
        if best and best.score >= P['weak']:
            self._others += [dict(c=p.centre, v=np.zeros(2), s=p.score, n=0, missed=0) for i, p in enumerate(search.peaks) if i not in taken and p is not best and p.score > P['others'] and np.hypot(*(p.centre - best.centre)) > size]
        self._others = [o for o in self._others if o['missed'] < (12 if o['n'] >= 3 else 2)]
        least = P['keep'] if not self._frames_lost else P['regain']
        if best and (weight(best) + P['floor'] * best.score < least or (self._frames_lost and not (self._hidden and inside))):
            best = None
        if not best and not self._frames_lost:
            self._hidden = bool(inside and (self._score < P['faded'] or (measured is not None and search.texture > P['texture'])))
        self._hidden &= bool(inside) and self._frames_lost < P['coast']
        region, scores, jumped = search.region, search.scores, False
        abrupt = measured is None and self._score >= P['faded']
        if best and best.score < P['weak'] and not abrupt and self._unsure < P['patience'] or not best and self._hidden and self._unsure < P['wait']:
            self._unsure += 1
        elif not best or best.score < P['weak']:
            reach = size * (2 + P['reach'] * self._unsure) if (self._hidden and not best) else np.inf
            places = [p.centre for p in free[:2] if p.score > 0.3 and p is not best]
            if np.hypot(*shift) > size / 2:
                places.append(self._centre)
            if (wider := self._wider_region(limits, place, reach)) is not None:
                region, scores, peaks = self._searcher.scan(view, wider)
                places += [p.centre for p in peaks if p.score > 0.25 and np.hypot(*(p.centre - expected)) < reach and np.abs(p.centre - place).max() > 2 * size][:3]
            found = []
            for at in places:
                other = self._searcher.search(view, at)
                peak = max(other.peaks, key=lambda p: weight(p, at), default=None)
                if peak and peak.score >= (P['far'] if self._hidden and not best else P['sure']) and other.presence >= 0.5 and np.hypot(*(peak.centre - expected)) < reach and self._is_new(peak, size):
                    found.append((peak, other))
            if found:
                if P['fallback'] and self._hidden and not best and not self._fallback:
                    self._fallback = [expected - shift - self._velocity, self._velocity, self._frames_lost]
                (best, search), jumped = max(found, key=lambda x: x[0].score), True
            self._unsure += 1
        if self._fallback:
            at, v, lost = self._fallback
            at = at + shift + v
            self._fallback = [at, v * P['decay'], lost + 1] if lost < P['coast'] else None
            spread = size * (P['spread'] + P['growth'] * lost)
            if not jumped and np.hypot(*(at - expected)) > size:
                other = self._searcher.search(view, at)
                peak = max(other.peaks, key=lambda p: weight(p, at), default=None)
                if peak and weight(peak, at) > P['regain'] and peak.score > 0.8 * (best.score if best else 0) and not (best and np.hypot(*(peak.centre - best.centre)) < size):
                    best, search, expected, self._velocity, self._fallback = peak, other, peak.centre, v, None
        if best:
            miss = best.centre - expected
            if jumped and np.hypot(*miss) > 2 * size:
                self._velocity = self._velocity * (0 if self._frames_lost > 3 else 1)
                self._centre = best.centre
            else:
                trust = 1 if best.score >= P['weak'] or self._frames_lost else P['gain']
                trust = P['slow'] if merged else trust
                self._velocity = self._velocity + max(P['beta'], 1 / self._number) * trust * miss / (1 + P['beta'] * self._frames_lost)
                self._centre = expected + trust * miss
            if best.score >= P['renew'] and not merged and not self._fallback:
                sides = self._searcher.sides
                self._searcher.sides = sides * (best.sides / sides) ** P['size']
                self._clear.append((grey, best.centre))
                if len(self._clear) > P['delay']:
                    self._searcher.renew_template(*self._clear.popleft())
            if best.score >= P['weak'] and not self._fallback:
                self._anchor, self._unsure = (view, self._offset, best.centre), 0
            self._frames_lost, self._score = 0, min(best.score, (best.score + 3 * self._score) / 4)
        else:
            self._centre, self._velocity = (expected if self._hidden else self._centre + shift), self._velocity * P['decay'] * self._hidden
            self._frames_lost += 1
        shown = best or (self._hidden and self._frames_lost <= P['report'])
        if P['dbg']: self.dbg = (best and round(best.score, 2), self._hidden, jumped, measured is not None, round(search.texture, 2), round(search.presence, 2))
        box = crops.box_around(self._centre, self._smoothed_sides) if shown else None
        return LoopStep(box, search.presence, float(search.scores.max()), region, scores, search.region, search.mask)

    def _is_new(self, peak, size):
        view, offset, centre = self._anchor
        at = peak.centre - self._offset + offset
        before = self._searcher.search(view, at)
        return not any(p.score > P['new'] * peak.score and np.hypot(*(p.centre - centre)) > size / 2 for p in before.peaks)

    @property
    def _smoothed_sides(self):
        change, tolerance = self._searcher.sides / self._first_sides, self._settings.size_tolerance
        ramp = np.log1p(tolerance) * np.array([1, 3])
        share = np.interp(abs(np.log(change).mean()), ramp, (0, 1)) if tolerance else 1
        return np.asarray(self._first_sides * change**share)

    def _wider_region(self, limits, centre, reach):
        settings, size = self._settings, TARGET_SIDE / self._searcher.zoom
        largest = settings.largest_factor if settings.sra else BASE_FACTOR
        factor = BASE_FACTOR * 2 ** min(self._unsure, 16)
        if reach < 3 * size:
            return None
        if factor >= largest and settings.whole_frame and reach > largest * size / 2:
            return self._within_budget(np.zeros(2), limits)
        if largest <= BASE_FACTOR:
            return None
        reach = min(min(2 * factor, largest) * size / 2, reach + size)
        return self._within_budget((centre - reach).clip(0), np.minimum(centre + reach, limits))

    def _within_budget(self, start, stop):
        zoom = self._searcher.zoom
        parts = np.ceil((stop - start) * zoom / P['scan']).clip(1).astype(int)
        turn = np.array(np.unravel_index(self._unsure % parts.prod(), parts))
        sides, overlap = (stop - start) / parts, (parts > 1) * TARGET_SIDE / zoom
        return np.concatenate([start + turn * sides - overlap, sides + 2 * overlap])
