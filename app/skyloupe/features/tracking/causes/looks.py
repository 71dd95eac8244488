"""Evidence from how the target, its surroundings and the followed object look."""

from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from statistics import median

from skyloupe.core.track import Rect
from skyloupe.core.translation import tr
from skyloupe.features.tracking.causes import weights
from skyloupe.features.tracking.causes.case import Case
from skyloupe.features.tracking.causes.readings import Readings, followed_in, labels_on
from skyloupe.features.tracking.causes.weights import evidence
from skyloupe.features.tracking.diagnosis import Cause, CropRole, Evidence, EvidenceCrop
from skyloupe.metrics.appearance import Appearance, Match

_WORSE = 2  # how many times worse than on the right frames a measure must be
_WORTH_SAYING = 0.7  # of a threshold
_BUSY = 0.1  # clutter that matters, as a share of the target's usual contrast
_FAINT = 3  # a contrast, in standard deviations of the surroundings
_CROSSED, _COVERED = 0.07, 0.25  # the share of a box under graphics: a thin line, and text
_RECOGNISED, _ALIKE = 0.5, 0.65  # correlations with the target
_AS_STRONG = 0.3  # the least contrast of a distractor, as a share of the target's
_SMEARED = 0.5  # of its size in one frame. Motion blur would pass for a fading target.
_NO_CONTRAST = 0.01  # grey levels

_ByFrame = dict[int, Appearance]
_Measure = Callable[[Appearance], float]
_CONTRAST, _SPOT = attrgetter("contrast"), attrgetter("spot_contrast")
_CLUTTER, _COVER = attrgetter("clutter"), attrgetter("covered")


class Looks:
    """The target on the right frames, at the onset and in the episode, and what was followed."""

    def __init__(self, case: Case, readings: Readings) -> None:
        self._case, baseline = case, case.baseline
        right = labels_on(baseline, baseline.samples)
        sign = max((1, -1), key=lambda x: _typical(readings.appearances(right, x), _SPOT))

        def target_on(numbers: Iterable[int | None]) -> _ByFrame:
            return readings.appearances(labels_on(baseline, numbers), sign)

        self.right, self.during = target_on(baseline.samples), target_on(case.samples)
        self.onset = target_on(case.onset_samples)
        self._before = target_on([case.last_right])
        self._followed = readings.appearances(followed_in(case), sign)
        self._contrast = max(_typical(self.right, _CONTRAST), _NO_CONTRAST)
        # The calmer right frames: a tracker often survives a while in what then defeats it.
        self._clutter = _low(map(_CLUTTER, self.right.values()))
        self._busy = max(_WORSE * self._clutter, _BUSY * self._contrast)
        everywhere = labels_on(baseline, baseline.spread)
        self._least_cover = min((readings.covered(box) for _, box in everywhere), default=0)
        clearest = sorted(self.right.values(), key=lambda x: (x.covered, x.clutter - x.contrast))
        self._templates = [*self._before.values(), *clearest[:2]]
        self._look_alike = self._find_look_alike(self._followed, beside=False)

    def distractor_crop(self) -> EvidenceCrop | None:
        if self._look_alike is None:
            return None
        match, number = self._look_alike
        return EvidenceCrop(CropRole.FOLLOWED, number, match.box)

    def recognisable(self) -> _ByFrame:
        """The episode's frames on which the label holds the target, with nothing over it."""
        brightest = max(map(_SPOT, self._templates), default=0)
        return {
            number: each
            for number, each in self.during.items()
            if each.covered < _COVERED
            and each.spot_contrast < _WORSE * brightest
            and self._match(each).correlation >= _RECOGNISED
        }

    def at_the_target(self, seen: _ByFrame) -> Iterator[Evidence]:
        """What is worse on most of these frames than on the right ones."""
        truth = self._case.truth
        sharp = {x: seen[x] for x in seen if truth.speeds[x] < _SMEARED * truth.sizes[x]}
        if sharp and self.right:
            yield from self._overlay(sharp)
            yield from self._fading(sharp)
            yield from self._surroundings(sharp)

    def at_the_box(self) -> Iterator[Evidence]:
        """What the tracker's box landed on, if it is mostly off the target."""
        if not self.right or 2 * len(self._followed) <= len(self._case.samples):
            return
        covered, truth = _typical(self._followed, _COVER), self._case.truth
        # The target itself is no scenery, though it may be right beside the box.
        clutter = median(each.clutter_without(truth.at(x)) for x, each in self._followed.items())
        if self._look_alike:
            match, _ = self._look_alike
            text = tr(
                "The box sits on another object that looks like the target: their correlation is "
                "{alike:.2f}, and it has {strength:.0%} of the target's contrast."
            )
            text = text.format(alike=match.correlation, strength=match.strength)
            ratio = weights.ON_LOOK_ALIKE * min(1, match.strength + _AS_STRONG)
            yield evidence(Cause.DISTRACTOR, ratio, text)
        elif covered >= _WORSE * _CROSSED:
            text = tr("The box sits on burnt-in text or a reticle, which fills {share:.0%} of it.")
            yield evidence(Cause.OCCLUSION, weights.ON_OVERLAY, text.format(share=covered))
        elif clutter >= self._busy:
            text = tr("The box sits on scenery that varies by {clutter:.0f} grey levels.")
            yield evidence(Cause.CLUTTER, weights.ON_SCENERY, text.format(clutter=clutter))

    def _overlay(self, seen: _ByFrame) -> Iterator[Evidence]:
        covered = _typical(seen, _COVER)
        if covered >= self._least_cover + _CROSSED:
            text = tr("Burnt-in text or a reticle covers {share:.0%} of the target's box.")
            yield evidence(Cause.OCCLUSION, weights.COVERED, text.format(share=covered))

    def _fading(self, seen: _ByFrame) -> Iterator[Evidence]:
        usual = self._contrast
        now = max(_typical(seen, _CONTRAST), _NO_CONTRAST)
        ratio = min(usual / (_WORSE * now), weights.FADED)
        turned = _typical(seen, lambda x: x.inverted().spot_contrast)
        spot, clutter = (_typical(seen, each) for each in (_SPOT, _CLUTTER))
        # Against a background that has become less like it, a target in the open stands out more.
        darker = _typical(self._before, attrgetter("background")) - _typical(
            seen, attrgetter("peak")
        )
        if ratio >= 1 and self._before and darker > _WORSE * _BUSY * usual:
            text = tr(
                "Something hides the target: its contrast is {now:.0f} grey levels, "
                "against {usual:.0f} on the right frames, on a background that should show it."
            )
            yield evidence(Cause.OCCLUSION, weights.COVERED, text.format(now=now, usual=usual))
        elif turned > max(_WORSE * spot, _FAINT * clutter, _BUSY * usual):
            text = tr(
                "The target's contrast turns against its background, "
                "from {usual:.0f} grey levels on the right frames to {now:.0f}."
            )
            yield evidence(Cause.CROSSOVER, weights.FADED, text.format(now=-turned, usual=usual))
        elif ratio >= _WORTH_SAYING:
            text = tr(
                "The target's contrast fades to {now:.0f} grey levels, "
                "from {usual:.0f} on the right frames."
            )
            yield evidence(Cause.CROSSOVER, ratio, text.format(now=now, usual=usual))
            if ratio < 1 and now < _FAINT * clutter:
                text = tr("Its contrast is only {times:.1f} times the variation round it.")
                yield evidence(Cause.LOW_CONTRAST, 1, text.format(times=now / clutter))

    def _surroundings(self, seen: _ByFrame) -> Iterator[Evidence]:
        clutter = _typical(seen, _CLUTTER)
        is_new = clutter >= _WORSE * self._clutter
        if is_new and (found := self._find_look_alike(seen, beside=True)):
            text = tr("An object beside the target is like it: their correlation is {alike:.2f}.")
            text = text.format(alike=found[0].correlation)
            yield evidence(Cause.DISTRACTOR, weights.CIRCUMSTANTIAL, text)
        elif clutter >= _WORTH_SAYING * self._busy:
            text = tr(
                "The target's surroundings vary by {now:.1f} grey levels, against {usual:.1f} "
                "on the right frames, where its own contrast is {contrast:.0f}."
            )
            text = text.format(now=clutter, usual=self._clutter, contrast=self._contrast)
            yield evidence(Cause.CLUTTER, min(clutter / self._busy, weights.CLUTTERED), text)

    def _find_look_alike(self, appearances: _ByFrame, *, beside: bool) -> tuple[Match, int] | None:
        """A typical match for the target and its frame, if most of these frames have one."""
        found = []
        for number, each in appearances.items():
            match = self._match(each, beside=beside)
            # A treetop is as like the target as a bird is, but it does not stand alone.
            alone = match.clutter < self._busy if beside else _SPOT(each) > _WORSE * match.clutter
            is_alike = match.correlation >= _ALIKE and match.strength >= _AS_STRONG
            is_other = beside or not _is_centred_in(match.box, self._case.truth.at(number))
            if is_alike and is_other and alone and each.covered < _CROSSED:
                found.append((match, number))
        return sorted(found)[len(found) // 2] if 2 * len(found) > len(appearances) else None

    def _match(self, appearance: Appearance, *, beside: bool = False) -> Match:
        matches = (appearance.find(target, beside=beside) for target in self._templates)
        return max(matches, default=Match(0, 0, 0, appearance.box))


def _is_centred_in(box: Rect, label: Rect | None) -> bool:
    return label is not None and all(
        0 <= box[i] + box[i + 2] / 2 - label[i] <= label[i + 2] for i in (0, 1)
    )


def _typical(appearances: _ByFrame, measure: _Measure) -> float:
    return median([measure(each) for each in appearances.values()] or [0])


def _low(values: Iterable[float]) -> float:
    """The lower quartile."""
    ordered = sorted(values) or [0]
    return ordered[len(ordered) // 4]
