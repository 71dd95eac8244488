"""Which of SAM's masks the user most likely meant. See `docs/loupe.md`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.core.prompt import Click, Prompt
from skyloupe.features.loupe.candidates import Candidate

_CUT_OFF_WEIGHT = 0.1  # of a mask that runs off its window
_OFF_CENTRE_WEIGHT = 0.03  # of a mask that misses the click
_LARGE_FILL = 0.3  # of a window
_CONFIDENT = 0.55  # SAM's score times the outline's stability
_UNCERTAIN = 0.2
_OVERVIEW_FACTOR = 0.4  # SAM scores a large camouflaged object low even when it has it right
_GROUND_FILL = 0.8  # a mask that takes more of the frame than this is no object


@dataclass(frozen=True, slots=True)
class SizePreference:
    """How much to favour the whole person over their backpack."""

    area_power: float
    vote_threshold: float  # the share of the weight that puts a pixel in the consensus


SMALL = SizePreference(area_power=0.4, vote_threshold=0.4)
LARGE = SizePreference(area_power=0.7, vote_threshold=0.25)  # SAM tends to pick its parts

MasksByCrop = Sequence[Sequence[Candidate]]
"""The masks from each of one or more windows."""


def for_one_click(candidates: Sequence[Candidate], click: Click, frame: Box) -> list[Candidate]:
    return list(_weights([candidates], click, frame, SMALL))


def with_consensus(
    by_crop: MasksByCrop, click: Click, frame: Box, preference: SizePreference
) -> list[Candidate]:
    """The ranked masks, led by their weighted vote. Each mask tends to err in a different place."""
    weights = _weights(by_crop, click, frame, preference)
    total = sum(weights.values()) or 1
    shares = {each: int(255 * weight / total) for each, weight in weights.items()}
    voters = [each for each, share in shares.items() if share]
    if not voters:
        return list(weights)
    hull = Box.hull_of(each.mask.box for each in voters)
    votes = np.zeros((hull.height, hull.width), np.uint8)
    for each in voters:
        votes[each.mask.box.slices_in(hull)] += each.mask.pixels.view(np.uint8) * shares[each]
    agreed = Mask(votes > 255 * preference.vote_threshold, hull.left, hull.top)
    return [Candidate(agreed, voters[0].score, voters[0].window), *weights]


def _weights(
    by_crop: MasksByCrop, click: Click, frame: Box, preference: SizePreference
) -> dict[Candidate, float]:
    """Each candidate's weight, largest first. SAM's score alone favours small, sharp parts."""
    weights = {}
    for candidates in by_crop:
        largest = max(candidate.mask.area for candidate in candidates) or 1
        for candidate in candidates:
            centred = candidate.centredness(click) ** 2  # people aim at the middle
            weights[candidate] = (
                max(candidate.score, 0)
                * (_OFF_CENTRE_WEIGHT + centred)
                * (candidate.mask.area / largest) ** preference.area_power
                * (_CUT_OFF_WEIGHT if candidate.reaches_edge(frame) else 1)
            )
    return dict(sorted(weights.items(), key=lambda pair: -pair[1]))


def for_guided(found: Sequence[Candidate], prompt: Prompt) -> list[Candidate]:
    """The masks for a box or several clicks, with those that contradict fewest clicks first."""
    candidates, box, window = list(found), prompt.box, found[0].window
    if box and window and all(box.covers(each.box) for each in prompt.clicks if each.positive):
        mean = np.mean([each.logits_over(window) for each in found], axis=0)
        blend = Candidate.of_logits(mean, found[0].score, window)
        boxed = Mask(blend.mask.within(box), box.left, box.top)
        candidates.insert(0, replace(blend, mask=boxed))
    return sorted(
        candidates,
        key=lambda each: sum(each.mask.contains(c.x, c.y) != c.positive for c in prompt.clicks),
    )


def is_inside_target(candidates: Sequence[Candidate], best: Candidate, frame: Box) -> bool:
    """Whether the window seems to lie inside the target, so that SAM sees only its texture.

    Open ground also fills a window, so the answer is no if SAM is confident of a smaller mask.
    """
    fills_window = any(each.fill > _LARGE_FILL and each.reaches_edge(frame) for each in candidates)
    return fills_window and (best.reaches_edge(frame) or best.score * best.stability < _CONFIDENT)


def is_uncertain(best: Candidate, click: Click) -> bool:
    """Whether a mask may be only a spot in the pattern of a far larger object."""
    return _plausibility(best, click) < _UNCERTAIN


def shows_larger_object(overview: Candidate, close: Candidate, click: Click) -> bool:
    """Whether the whole frame shows an object there that the close window could not have held."""
    assert close.window
    if not overview.mask or overview.fill > _GROUND_FILL:
        return False
    is_large = overview.mask.box.longer_side > 1.5 * close.window.longer_side
    threshold = _OVERVIEW_FACTOR * _plausibility(close, click)
    return is_large and _plausibility(overview, click) > threshold


def _plausibility(candidate: Candidate, click: Click) -> float:
    return candidate.score * candidate.centredness(click) ** 2
