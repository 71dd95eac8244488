"""Measures one mask against what SAM, and the picture's edges and colours, show at its place."""

from dataclasses import dataclass
from functools import reduce
from threading import Event

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.box import Box
from skyloupe.core.cleanup import fill_holes
from skyloupe.core.mask import Bitmap, Mask
from skyloupe.core.pieces import pieces
from skyloupe.core.prompt import Click, Prompt
from skyloupe.features.loupe import windows
from skyloupe.features.loupe.crop_segmenter import CropSegmenter, SamCrop
from skyloupe.inference.sam.messages import SMALL_SIZE, SamModel
from skyloupe.media.display import Display, Enhancement
from skyloupe.metrics.outlines import Appearance, Side, depth_of, outline_of

_CLOSE, _WIDE = 1.6, 3  # the sides of SAM's two windows, divided by the mask's
_SMALLEST = 12  # a shorter mask gets the windows of one this long
_CELLS = 48  # a longer mask is shrunk to this before it is compared
_MARGINS = 0.06, 0.1, 0.15  # by which a mask is tried thinner and fatter, as shares of its size
_PIECE = 0.15  # the share of a mask from which a separate piece may be a person
_SAME_OBJECT = 0.65  # an agreement


@dataclass(frozen=True, slots=True)
class Evidence:
    """What speaks for and against a mask. Areas are shares of its own."""

    agreement: float  # the mean IoU with the closer half of SAM's masks
    left_out: float  # its area that most of those leave out
    added: float  # the area that most of those add
    holes: float  # the area of its holes that SAM takes for the object
    edge_fit: float
    unevenness: float  # of the edge fit
    thinner_gain: float  # in edge fit, if the mask were thinner
    fatter_gain: float
    shifted_gain: float  # if it were at the place nearby that fits best
    flatness: float  # of its flattest side
    continuation: float  # from 0 to 1: how surely the object goes on past that side
    shaded_part: float  # from 0 to 1: how much a part that SAM leaves out looks like a shadow


def surroundings(box: Box, frame: Box, context: float = _WIDE) -> Box:
    """The window that the check of a mask looks at."""
    return windows.square(box.centre, context * max(box.longer_side, _SMALLEST) + 2, frame)


class _Scene:
    """The surroundings of a mask on one small grid, on which everything is compared."""

    def __init__(
        self, sam: SamModel, display: Display, box: Box, others: Mask, stop: Event | None
    ) -> None:
        self._segmenter, self._stop = CropSegmenter(sam, display, Enhancement()), stop
        self.wide = surroundings(box, frame := display.picture.frame)
        self.close = surroundings(box, frame, _CLOSE)
        self.scale = min(1, _CELLS / box.longer_side)
        width, height = (max(1, round(x * self.scale)) for x in self.wide.rect[2:])
        self._size = width, height
        self.appearance = Appearance(self._shrunk(display.picture.rgb[self.wide.slices]))
        self._free = ~self.cells_of(others) if others else True

    def cells_of(self, mask: Mask) -> Bitmap:
        cover = self._shrunk(mask.within(self.wide).view(np.uint8) * np.uint8(255))
        return np.asarray(cover >= min(128, max(1, cover.max())))  # so a thin line does not vanish

    def box_around(self, cells: NDArray[np.float64]) -> Box | None:
        """The box in the picture of points on the grid, which are rows and columns."""
        points = cells[:, ::-1] / self.scale + (self.wide.left, self.wide.top)
        return self.wide.clip(*map(round, [*points.min(axis=0), *points.max(axis=0)]))

    def ask(self, window: Box, *prompts: Prompt) -> Bitmap:
        """SAM's four masks for each prompt, less other people's masks."""
        crop = SamCrop(window, SMALL_SIZE)
        found = [x for y in prompts for x in self._segmenter.segment(crop, y, None, self._stop)]
        logits = np.array([each.resampled(self.wide, *self._size) for each in found])
        return np.asarray((logits > 0) & self.cells_of(Mask.filling(window)) & self._free)

    def _shrunk(self, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return np.asarray(cv2.resize(pixels, self._size, interpolation=cv2.INTER_AREA), np.uint8)


def measure(
    sam: SamModel, display: Display, mask: Mask, others: Mask, stop: Event | None = None
) -> Evidence:
    """The evidence on a mask, for two of SAM's small encodes. `others` are the masks near it."""
    scene, click = _Scene(sam, display, mask.box, others - mask, stop), _deepest(mask)
    own, appearance = scene.cells_of(mask), scene.appearance
    loose = _loosened(mask.box, display.picture.frame)
    found = scene.ask(scene.close, Prompt(box=mask.box), Prompt(box=loose), Prompt((click,)))
    closer = _closer_half(found, own)
    if len(parts := [x for x in pieces(mask) if x.area > _PIECE * mask.area]) > 1:
        # One box round several people gives only one of them.
        joined = reduce(np.logical_or, (scene.ask(scene.close, Prompt(box=x.box)) for x in parts))
        closer = max(closer, _closer_half(joined, own), key=lambda x: _ious(x, own).mean())

    area, usual = own.sum(), closer.mean(axis=0) >= 0.5
    edge_fit, depth, side = appearance.edge_fit(own), depth_of(own), appearance.flattest_side(own)
    margins = [max(1.1, share * np.sqrt(area) + 0.5) for share in _MARGINS]
    holes = scene.cells_of(fill_holes(mask)) & ~own & (found.mean(axis=0) > 0.5)
    return Evidence(
        agreement=float(_ious(closer, own).mean()),
        left_out=float((own & ~usual).sum() / area),
        added=float((usual & ~own).sum() / area),
        holes=float(holes.sum() / area),
        edge_fit=edge_fit,
        unevenness=appearance.unevenness(own),
        thinner_gain=max(appearance.edge_fit(depth > each) for each in margins) - edge_fit,
        fatter_gain=max(appearance.edge_fit(depth > -each) for each in margins) - edge_fit,
        shifted_gain=appearance.best_shifted_fit(own) - edge_fit,
        flatness=side.flatness if side else 0,
        continuation=_continuation(scene, own, side, click) if side else 0,
        shaded_part=_shaded_part(own, found, appearance),
    )


def is_piece_of(
    sam: SamModel, display: Display, piece: Mask, whole: Mask, stop: Event | None = None
) -> bool:
    """Whether SAM takes `whole` for one object that has the piece in it."""
    scene = _Scene(sam, display, whole.box, Mask(), stop)
    found = scene.ask(scene.close, Prompt(box=whole.box))
    part, own = scene.cells_of(piece), scene.cells_of(whole)
    covers = _areas(found & part) > part.sum() / 2
    return bool(_ious(_closer_half(found & covers[:, None, None], own), own).mean() > _SAME_OBJECT)


def _loosened(box: Box, frame: Box) -> Box | None:
    x, y = (max(1, round(0.1 * side)) for side in (box.width, box.height))
    return frame.clip(box.left - x, box.top - y, box.right + x, box.bottom + y)


def _deepest(mask: Mask) -> Click:
    depth = depth_of(np.pad(mask.pixels, 1))[1:-1, 1:-1]
    row, column = divmod(int(depth.argmax()), mask.box.width)
    return Click(mask.box.left + column, mask.box.top + row)


def _areas(masks: Bitmap) -> NDArray[np.int64]:
    return np.asarray(masks.sum(axis=(1, 2)))


def _ious(found: Bitmap, own: Bitmap) -> NDArray[np.float64]:
    return _areas(found & own) / _areas(found | own)


def _closer_half(found: Bitmap, own: Bitmap) -> Bitmap:
    """Only these count, since SAM also offers parts and wholes of what is meant."""
    return found[np.argsort(_ious(found, own))[len(found) // 2 :]]


def _continuation(scene: _Scene, own: Bitmap, side: Side, click: Click) -> float:
    """Gives SAM a box that has room for the mask's mirror image past the side.

    For half a person, SAM's masks are the same before the side, cross all of it, and go on.
    """
    outline, area = np.argwhere(outline_of(own)), own.sum()
    mirrored = outline - 1.9 * side.distance_of(outline)[:, None] * side.outwards
    box = scene.box_around(np.vstack([outline, outline + 1, mirrored]))
    found = scene.ask(scene.wide, Prompt((click,), box=box))
    is_past = side.distance_of(np.indices(own.shape).transpose(1, 2, 0)) > 0
    rows, columns = (
        side.points_past(max(2, 0.15 * np.sqrt(area))).clip(0, np.subtract(own.shape, 1)).T
    )
    same, crosses = _ious(found & ~is_past, own), found[:, rows, columns].mean(axis=1)
    goes_on = np.minimum(1, _areas(found & is_past) / (0.6 * area))
    return float(np.mean(same * crosses * goes_on))


def _shaded_part(own: Bitmap, found: Bitmap, appearance: Appearance) -> float:
    shadows, shares = appearance.shadows_near(own), [0.0]
    for mask in found:
        kept, left_out = own & mask, own & ~mask
        if 0.2 < left_out.sum() / own.sum() < 0.7 and kept.sum() > 0.8 * mask.sum():
            shares.append(shadows[left_out].mean() - shadows[kept].mean())
    return float(max(shares))
