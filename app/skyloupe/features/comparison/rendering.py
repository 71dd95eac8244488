"""Masks split into the coloured parts that show where they differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import ImageColor

from skyloupe.core import colours
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask, covered_by
from skyloupe.core.view import View, sample
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.rows import Row
from skyloupe.media.display import Display, Enhancement
from skyloupe.media.picture import Fingerprint, Picture, read_picture
from skyloupe.reports.html import Crop, png_uri

_GREY = 56  # shown where there is no image
_SIDE, _GAP = 240, 4
_MARGIN, _MAX_ZOOM = 1.6, 12
_OPACITY = 0.65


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


def backdrop(row: Row, frame: Box) -> tuple[Display, str | None]:
    """The row's image, or else plain grey and the reason for that."""
    reason = "No image was found beside the masks"
    try:
        if row.picture:
            picture = read_picture(row.picture)
            if picture.frame == frame:
                return Display(picture), None
            reason = f"{row.picture}: not the size of its masks"
    except SkyloupeError as problem:
        reason = str(problem)
    plain = np.full((frame.height, frame.width, 3), _GREY, np.uint8)
    return Display(Picture(plain, Fingerprint(frame.width, frame.height, ""))), reason


def crop_of(caption: str, display: Display, focus: Box, patches: Sequence[Patch]) -> Crop:
    zoom = min(_SIDE / focus.longer_side / _MARGIN, _MAX_ZOOM)
    fitted = _SIDE / display.picture.frame.longer_side
    centre = focus.centre if zoom > fitted else display.picture.frame.centre
    view = View(centre, max(zoom, fitted), _SIDE, _SIDE)
    bare = np.full((_SIDE, _SIDE, 3), 255, np.uint8)
    if rendered := display.render(view, Enhancement()):
        bare[rendered[0].slices] = rendered[1]
    coloured, (rows, columns) = bare.copy(), view.pixel_indices()
    for patch in patches:
        inside = sample(patch.mask, rows, columns)
        colour = np.array(ImageColor.getrgb(patch.colour))
        coloured[inside] = _OPACITY * colour + (1 - _OPACITY) * bare[inside]
    both = np.hstack([bare, np.full((_SIDE, _GAP, 3), 255, np.uint8), coloured])
    legend = {patch.label: patch.colour for patch in patches}
    return Crop(caption, png_uri(both), legend)
