"""Masks split into the coloured parts that show where they differ."""

from collections.abc import Mapping
from dataclasses import dataclass

from skyloupe.core import colours
from skyloupe.core.mask import Mask, covered_by
from skyloupe.features.comparison.layers import Layer


@dataclass(frozen=True, slots=True)
class Patch:
    label: str
    colour: str
    mask: Mask


def colour_errors(marked: Mask, truth: Mask) -> list[Patch]:
    return [
        Patch("hit", colours.HIT, marked & truth),
        Patch("false alarm", colours.FALSE_ALARM, marked - truth),
        Patch("miss", colours.MISS, truth - marked),
    ]


def colour_disagreement(masks: Mapping[Layer, Mask], names: Mapping[Layer, str]) -> list[Patch]:
    """`names` has all the annotators, so each keeps their colour where another has no mask."""
    shared, agreed = covered_by(masks.values(), 2), covered_by(masks.values(), len(masks))
    patches = [Patch("both" if len(masks) == 2 else "all", colours.AGREED, agreed)]
    if len(masks) > 2:
        patches.append(Patch("some", colours.DISPUTED, shared - agreed))
    return patches + [
        Patch(f"only {name}", colours.series_colour(index), masks[layer] - shared)
        for index, (layer, name) in enumerate(names.items())
        if layer in masks
    ]
