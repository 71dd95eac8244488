"""Pictures of a comparison: masks coloured by where they differ, and close-ups of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import ImageColor

from skyloupe.core import colours
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask, covered_by
from skyloupe.core.translation import tr, tr_in
from skyloupe.core.view import View, sample
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.rows import Row
from skyloupe.features.comparison.video_layer import VideoLayer
from skyloupe.media.display import Display, Enhancement
from skyloupe.media.picture import Fingerprint, Picture, Rgb, read_picture
from skyloupe.reports.html import Crop, png_uri

_GREY = 56  # shown where there is no image
_SIDE, _GAP = 240, 4
_MARGIN, _MAX_ZOOM = 1.6, 12
_OPACITY = 0.65


@dataclass(frozen=True, slots=True)
class ColouredMask:
    label: str
    colour: str
    mask: Mask


def colour_errors(marked: Mask, truth: Mask) -> list[ColouredMask]:
    return [
        ColouredMask(tr("hit"), colours.HIT, marked & truth),
        ColouredMask(tr("false alarm"), colours.FALSE_ALARM, marked - truth),
        ColouredMask(tr("miss"), colours.MISS, truth - marked),
    ]


def colour_disagreement(
    masks: Mapping[Layer, Mask], names: Mapping[Layer, str]
) -> list[ColouredMask]:
    """The parts that all, some or one marked. `names` has everyone, so colours stay the same."""
    shared, agreed = covered_by(masks.values(), 2), covered_by(masks.values(), len(masks))
    everyone = tr_in("marked by", "both") if len(masks) == 2 else tr_in("marked by", "all")
    parts = [ColouredMask(everyone, colours.AGREED, agreed)]
    if len(masks) > 2:
        parts.append(ColouredMask(tr_in("marked by", "some"), colours.DISPUTED, shared - agreed))
    text = tr("only {name}")
    return parts + [
        ColouredMask(text.format(name=name), colours.series_colour(index), masks[layer] - shared)
        for index, (layer, name) in enumerate(names.items())
        if layer in masks
    ]


def background_image(row: Row, frame: Box) -> tuple[Display, str | None]:
    """The row's image or, if it cannot be used, plain grey and the reason."""
    reason = tr("No image was found beside the masks")
    try:
        if video := next((x for x in row.entries if isinstance(x, VideoLayer)), None):
            return Display(video.picture_of(row.entry(video))), None
        if row.picture:
            picture = read_picture(row.picture)
            if picture.frame == frame:
                return Display(picture), None
            reason = tr("{path}: not the size of its masks").format(path=row.picture)
    except SkyloupeError as problem:
        reason = str(problem)
    plain = np.full((frame.height, frame.width, 3), _GREY, np.uint8)
    return Display(Picture(plain, Fingerprint(frame.width, frame.height, ""))), reason


def close_up(caption: str, display: Display, focus: Box, *panes: Sequence[ColouredMask]) -> Crop:
    """A close-up for a report: the plain image, and beside it a coloured one for each pane."""
    view, bare = _look_at(display, focus, _SIDE)
    strip, (rows, columns) = [bare], view.pixel_indices()
    for parts in panes:
        coloured = bare.copy()
        for part in parts:
            inside = sample(part.mask, rows, columns)
            colour = np.array(ImageColor.getrgb(part.colour))
            coloured[inside] = _OPACITY * colour + (1 - _OPACITY) * bare[inside]
        strip += [np.full((_SIDE, _GAP, 3), 255, np.uint8), coloured]
    legend = {part.label: part.colour for parts in panes for part in parts}
    return Crop(caption, png_uri(np.hstack(strip)), legend)


def outlined_crop(display: Display, focus: Box, part: ColouredMask | None, side: int) -> str:
    """A close-up as a data URI. The outline lies outside the mask, and hides none of it."""
    view, pixels = _look_at(display, focus, side)
    if part:
        inside = sample(part.mask, *view.pixel_indices())
        grown = cv2.dilate(inside.astype(np.uint8), np.ones((5, 5), np.uint8)).astype(bool)
        pixels[grown & ~inside] = ImageColor.getrgb(part.colour)
    return png_uri(pixels)


def _look_at(display: Display, focus: Box, side: int) -> tuple[View, Rgb]:
    zoom = min(side / focus.longer_side / _MARGIN, _MAX_ZOOM)
    fitted = side / display.picture.frame.longer_side
    centre = focus.centre if zoom > fitted else display.picture.frame.centre
    view = View(centre, max(zoom, fitted), side, side)
    pixels = np.full((side, side, 3), 255, np.uint8)
    if rendered := display.render(view, Enhancement()):
        pixels[rendered[0].slices] = rendered[1]
    return view, pixels
