"""An image as a list of people, each with every annotator's outline of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from skyloupe.core.annotation import Instance
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask, union
from skyloupe.core.verdict import case_key
from skyloupe.features.comparison.layers import Layer, LayerMask
from skyloupe.features.comparison.rows import Row
from skyloupe.metrics.averages import mean_of
from skyloupe.metrics.instances import group_instances
from skyloupe.metrics.masks import iou


@dataclass(frozen=True, eq=False)
class Case:
    """One person. An annotator who missed them has no instances."""

    instances: dict[Layer, tuple[Instance, ...]]

    @cached_property
    def masks(self) -> dict[Layer, Mask]:
        return {layer: union(x.mask for x in drawn) for layer, drawn in self.instances.items()}

    @cached_property
    def extent(self) -> Mask:
        return union(self.masks.values())

    @property
    def missed_by(self) -> list[Layer]:
        return [layer for layer, drawn in self.instances.items() if not drawn]

    @property
    def disputed(self) -> bool:
        """By its pixels or, among those who gave classes, by its classes or instances."""
        marks = (frozenset((x.class_name, x.mask) for x in y) for y in self.instances.values())
        classed = {each for each in marks if all(name for name, _ in each)}
        return len(set(self.masks.values())) > 1 or len(classed) > 1

    @cached_property
    def iou(self) -> float | None:
        return mean_of(iou(*pair) for pair in combinations(self.masks.values(), 2))

    @cached_property
    def key(self) -> str:
        return case_key(self.masks.values())


def read_markings(
    row: Row, layers: Sequence[Layer]
) -> tuple[dict[Layer, LayerMask], dict[Layer, SkyloupeError]]:
    """What can be used, all of one size, and why the rest cannot."""
    markings, problems = {}, {}
    for layer in layers:
        try:
            marking = layer.read(row.entry(layer))
            _ = marking.instances  # refused here if there are too many
            markings[layer] = marking
        except SkyloupeError as problem:
            problems[layer] = problem
    frames = [marking.frame for marking in markings.values()]
    if usual := max(markings.values(), key=lambda each: frames.count(each.frame), default=None):
        for layer in list(markings):
            try:
                markings[layer].check_frame(usual.frame, usual.place)
            except SkyloupeError as problem:
                problems[layer] = problem
                del markings[layer]
    return markings, problems


def find_cases(markings: dict[Layer, LayerMask]) -> list[Case]:
    """The worst first."""
    drawn = {layer: marking.instances for layer, marking in markings.items()}
    people = group_instances([[each.mask for each in instances] for instances in drawn.values()])
    cases = [
        Case({x: tuple(drawn[x][i] for i in own) for x, own in zip(drawn, person, strict=True)})
        for person in people
    ]
    return sorted(cases, key=lambda case: (case.iou or 0, -case.extent.area, case.key))
