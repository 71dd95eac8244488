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
        """Whether the annotators' pixels differ or, if they gave classes, their instances do."""
        marks = (frozenset((x.class_name, x.mask) for x in y) for y in self.instances.values())
        classed = {each for each in marks if all(name for name, _ in each)}
        return len(set(self.masks.values())) > 1 or len(classed) > 1

    @cached_property
    def iou(self) -> float | None:
        return mean_of(iou(*pair) for pair in combinations(self.masks.values(), 2))

    @cached_property
    def key(self) -> str:
        return case_key(self.masks.values())


def read_layer_masks(
    row: Row, layers: Sequence[Layer]
) -> tuple[dict[Layer, LayerMask], dict[Layer, SkyloupeError]]:
    """The layers' usable masks of an image, all of one size, and the errors of the others."""
    layer_masks, problems = {}, {}
    for layer in layers:
        try:
            layer_mask = layer.read(row.entry(layer))
            _ = layer_mask.instances  # refused here if there are too many
            layer_masks[layer] = layer_mask
        except SkyloupeError as problem:
            problems[layer] = problem
    frames = [layer_mask.frame for layer_mask in layer_masks.values()]
    if usual := max(layer_masks.values(), key=lambda each: frames.count(each.frame), default=None):
        for layer in list(layer_masks):
            try:
                layer_masks[layer].check_frame(usual.frame, usual.place)
            except SkyloupeError as problem:
                problems[layer] = problem
                del layer_masks[layer]
    return layer_masks, problems


def find_cases(layer_masks: dict[Layer, LayerMask]) -> list[Case]:
    """The people in an image, the lowest IoU first."""
    drawn = {layer: layer_mask.instances for layer, layer_mask in layer_masks.items()}
    people = group_instances([[each.mask for each in instances] for instances in drawn.values()])
    cases = [
        Case({x: tuple(drawn[x][i] for i in own) for x, own in zip(drawn, person, strict=True)})
        for person in people
    ]
    return sorted(cases, key=lambda case: (case.iou or 0, -case.extent.area, case.key))
