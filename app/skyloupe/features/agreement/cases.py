"""An image as a list of people, each with every annotator's outline of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import combinations

from skyloupe.core.annotation import Instance
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.mask import Mask, union
from skyloupe.core.verdict import case_key
from skyloupe.features.comparison.layers import Layer, LayerMask
from skyloupe.features.comparison.reading import frame_of, read_layer
from skyloupe.features.comparison.rows import Row
from skyloupe.formats.annotations.labels import UNNAMED
from skyloupe.media.folders import fold
from skyloupe.metrics.averages import mean_of
from skyloupe.metrics.detection import IGNORED_SHARE
from skyloupe.metrics.instances import group_instances
from skyloupe.metrics.masks import iou

_NUMBERED = re.compile(r"class \d+")  # as a class is called where no file names it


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

    @property
    def classes(self) -> dict[Layer, frozenset[str]]:
        """The classes that each annotator gave, for those who gave any."""
        names = {
            x: frozenset(fold(each.class_name) for each in y) for x, y in self.instances.items()
        }
        return {
            layer: given for layer, given in names.items() if given and not given & {"", UNNAMED}
        }

    @property
    def class_differs(self) -> bool | None:
        """None if no two gave a class, or if one gave a name and the other only a number."""
        kinds = grouped((any(map(_NUMBERED.fullmatch, x)), x) for x in self.classes.values())
        comparable = [set(given) for given in kinds.values() if len(given) > 1]
        return any(len(given) > 1 for given in comparable) if comparable else None

    @property
    def has_boxes(self) -> bool:
        return any(x.rect for drawn in self.instances.values() for x in drawn)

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
    layer_masks, problems, frame = {}, {}, cache(partial(frame_of, row, layers))
    for layer in layers:
        try:
            layer_mask = read_layer(row, layer, frame)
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


def comparable(layer_masks: dict[Layer, LayerMask]) -> dict[Layer, LayerMask]:
    """The layers as they are, or all as boxes if one has only boxes."""
    if all(each.outlined for each in layer_masks.values()):
        return layer_masks
    return {layer: each.as_boxes() for layer, each in layer_masks.items()}


def measured(layer_masks: dict[Layer, LayerMask]) -> dict[Layer, LayerMask]:
    """The `comparable` layers without what any of them ignores. Verdicts still cover that."""
    layer_masks = comparable(layer_masks)
    marking = [each for each in layer_masks.values() if each.ignored]
    # A person inside a region is compared in full if all who have that region labelled them.
    labelled = union(
        x.mask
        for each in marking
        for x in each.objects
        if _is_mostly_in(x.mask, each.ignored) and all(x.mask & y.covered for y in marking)
    )
    if ignored := union(x.ignored - x.covered for x in marking) - labelled:
        return {layer: _outside(each, ignored) for layer, each in layer_masks.items()}
    return layer_masks


def _is_mostly_in(mask: Mask, region: Mask) -> bool:
    return (mask & region).area >= IGNORED_SHARE * mask.area


def _outside(source: LayerMask, ignored: Mask) -> LayerMask:
    """Leaves out the objects that are mostly in a region, and that region's part of other masks."""
    kept = [x for x in source.objects if not _is_mostly_in(x.mask, ignored)]
    drawn = tuple(replace(x, mask=x.mask - ignored) for x in kept if not x.rect)
    boxes = tuple(x for x in kept if x.rect)
    return replace(source, mask=union(x.mask for x in drawn), drawn=drawn, boxes=boxes)


def find_cases(layer_masks: dict[Layer, LayerMask]) -> list[Case]:
    """The people in an image, the lowest IoU first. The layers must be `comparable`."""
    drawn = {layer: layer_mask.objects for layer, layer_mask in layer_masks.items()}
    masks = [[each.mask for each in instances] for instances in drawn.values()]
    people = group_instances(masks, boxes=not any(x.outlined for x in layer_masks.values()))
    cases = [
        Case({x: tuple(drawn[x][i] for i in own) for x, own in zip(drawn, person, strict=True)})
        for person in people
    ]
    return sorted(cases, key=lambda case: (case.iou or 0, -case.extent.area, case.key))
