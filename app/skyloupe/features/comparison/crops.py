"""Close-ups of a disagreement: the bare image beside the coloured one."""

from collections.abc import Sequence

import numpy as np
from PIL import ImageColor

from skyloupe.core.box import Box
from skyloupe.core.view import View, sample
from skyloupe.features.comparison.colouring import Patch
from skyloupe.media.display import Display, Enhancement
from skyloupe.reports.html import Crop, png_uri

_SIDE, _GAP = 240, 4
_MARGIN, _MAX_ZOOM = 1.6, 12
_OPACITY = 0.65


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
