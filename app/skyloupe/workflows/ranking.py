"""Which of SAM's masks the user most likely meant. `docs/loupe.md` gives the evidence."""

from collections.abc import Sequence

from skyloupe.core.box import Box
from skyloupe.core.prompt import Click, Prompt
from skyloupe.workflows.candidates import Candidate

_WHOLE_OBJECT = 0.4  # the power of area: a person is wanted more often than their backpack
_CUT_OFF = 0.1
_SURE = 0.55
_FLOOD = 0.3


def for_one_click(
    looks: Sequence[Sequence[Candidate]], click: Click, frame: Box
) -> list[Candidate]:
    """Best first, from one or more windows. SAM's own score alone favours small, crisp parts."""
    weights = {}
    for look in looks:
        largest = max(candidate.mask.area for candidate in look) or 1
        for candidate in look:
            weights[candidate] = (
                candidate.score
                * candidate.stability**0.5
                * (0.05 + candidate.centredness(click) ** 2)  # people aim at the middle
                * (candidate.mask.area / largest) ** _WHOLE_OBJECT
                * (_CUT_OFF if candidate.reaches_edge(frame) else 1)
            )
    return sorted(weights, key=weights.__getitem__, reverse=True)


def by_obedience(candidates: Sequence[Candidate], prompt: Prompt) -> list[Candidate]:
    """Those that contradict the fewest clicks first, and otherwise in the given order."""
    return sorted(
        candidates,
        key=lambda each: sum(each.mask.contains(c.x, c.y) != c.positive for c in prompt.clicks),
    )


def floods(look: Sequence[Candidate], best: Candidate, frame: Box) -> bool:
    """Whether the window seems to lie inside the target, so that SAM sees only its texture.

    Open ground floods a window too, so a mask that SAM is sure of outweighs the flood.
    """
    flooded = any(each.fill > _FLOOD and each.reaches_edge(frame) for each in look)
    return flooded and (best.reaches_edge(frame) or best.score * best.stability < _SURE)
