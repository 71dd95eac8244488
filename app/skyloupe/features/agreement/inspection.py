"""One image with everyone's masks, read again for a close look."""

from collections.abc import Sequence
from dataclasses import dataclass

from skyloupe.core.mask import Mask
from skyloupe.features.agreement.cases import Case, find_cases, read_markings
from skyloupe.features.agreement.results import ComparedImage
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.rendering import backdrop
from skyloupe.media.display import Display


@dataclass(frozen=True, slots=True, eq=False)
class AgreementPreview:
    image: ComparedImage
    display: Display
    picture_problem: str | None
    masks: dict[Layer, Mask]  # of those who finished it
    cases: list[Case]


def inspect(image: ComparedImage, layers: Sequence[Layer]) -> AgreementPreview:
    if not image.pairs:  # even if it has been finished since: it has no scores
        raise next(iter(image.problems.values()))
    markings, problems = read_markings(image.row, layers)
    if len(markings) < 2:
        raise next(iter(problems.values()))
    shown = backdrop(image.row, next(iter(markings.values())).frame)
    masks = {layer: marking.mask for layer, marking in markings.items()}
    return AgreementPreview(image, *shown, masks, find_cases(markings))
