"""Which of SAM's masks the user most likely meant. See `docs/loupe.md`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.core.prompt import Click, Prompt
from skyloupe.features.loupe.candidates import Candidate

_CUT_OFF = 0.1  # the weight left to a mask that runs off its window
_OFF_CENTRE = 0.03  # the weight left to a mask that misses the click
_FLOOD = 0.3  # of a window
_SURE = 0.55  # SAM's score times the outline's stability
_DOUBT = 0.2
_BENEFIT = 0.4  # SAM scores a large camouflaged object low even when it has it right
_GROUND = 0.8  # a mask that takes more of the frame than this is no object


@dataclass(frozen=True, slots=True)
class SizePreference:
    """How much to favour the whole person over their backpack."""

    area_power: float
    quorum: float  # the share of the weight that puts a pixel in the consensus


SMALL = SizePreference(area_power=0.4, quorum=0.4)
LARGE = SizePreference(area_power=0.7, quorum=0.25)  # its parts are distinct, and distract SAM more

Looks = Sequence[Sequence[Candidate]]
"""The masks from each of one or more windows."""


def for_one_click(look: Sequence[Candidate], click: Click, frame: Box) -> list[Candidate]:
    return list(_weigh([look], click, frame, SMALL))


def with_consensus(
    looks: Looks, click: Click, frame: Box, size_preference: SizePreference
) -> list[Candidate]:
    """Puts first the pixels that the likely masks agree on. They err in different places."""
    weights = _weigh(looks, click, frame, size_preference)
    total = sum(weights.values()) or 1
    shares = {each: int(255 * weight / total) for each, weight in weights.items()}
    voters = [each for each, share in shares.items() if share]
    if not voters:
        return list(weights)
    hull = Box.hull_of(each.mask.box for each in voters)
    votes = np.zeros((hull.height, hull.width), np.uint8)
    for each in voters:
        votes[each.mask.box.slices_in(hull)] += each.mask.pixels.view(np.uint8) * shares[each]
    agreed = Mask(votes > 255 * size_preference.quorum, hull.left, hull.top)
    return [Candidate(agreed, voters[0].score, voters[0].window), *weights]


def _weigh(
    looks: Looks, click: Click, frame: Box, size_preference: SizePreference
) -> dict[Candidate, float]:
    """Heaviest first. SAM's own score alone favours small, crisp parts."""
    weights = {}
    for look in looks:
        largest = max(candidate.mask.area for candidate in look) or 1
        for candidate in look:
            weights[candidate] = (
                max(candidate.score, 0)
                * (_OFF_CENTRE + candidate.centredness(click) ** 2)  # people aim at the middle
                * (candidate.mask.area / largest) ** size_preference.area_power
                * (_CUT_OFF if candidate.reaches_edge(frame) else 1)
            )
    return dict(sorted(weights.items(), key=lambda pair: -pair[1]))


def for_guided(found: Sequence[Candidate], prompt: Prompt) -> list[Candidate]:
    """After a box or several clicks, in one window: the fewest contradicted clicks come first."""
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


def is_inside_target(look: Sequence[Candidate], best: Candidate, frame: Box) -> bool:
    """Whether the window seems to lie inside the target, so that SAM sees only its texture.

    Open ground floods a window too, so a mask that SAM is sure of outweighs the flood.
    """
    flooded = any(each.fill > _FLOOD and each.reaches_edge(frame) for each in look)
    return flooded and (best.reaches_edge(frame) or best.score * best.stability < _SURE)


def is_doubtful(best: Candidate, click: Click) -> bool:
    """Whether a mask may be just a blotch in the pattern of something far larger."""
    return _plausibility(best, click) < _DOUBT


def shows_larger_object(overview: Candidate, close: Candidate, click: Click) -> bool:
    """Whether the whole frame shows an object there that the close window could not have held."""
    assert close.window
    if not overview.mask or overview.fill > _GROUND:
        return False
    is_large = overview.mask.box.longer_side > 1.5 * close.window.longer_side
    return is_large and _plausibility(overview, click) > _BENEFIT * _plausibility(close, click)


def _plausibility(candidate: Candidate, click: Click) -> float:
    return candidate.score * candidate.centredness(click) ** 2
