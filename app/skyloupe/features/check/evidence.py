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
from skyloupe.inference.sam.messages import SMALL_SIZE, Floats, SamModel
from skyloupe.media.display import Display, Enhancement
from skyloupe.metrics.mistakes import straight_side
from skyloupe.metrics.outlines import Appearance, depth_of

_CLOSE, _WIDE = 1.6, 3  # the sides of SAM's two windows, divided by the mask's
_SMALLEST = 12  # a shorter mask gets the windows of one this long
_CELLS = 48  # a longer mask is shrunk to this before it is compared
_MARGINS = 0.06, 0.1, 0.15  # by which a mask is tried thinner and fatter, as shares of its size
_PIECE = 0.15  # the share of a mask from which a separate piece may be a person
_SAME_OBJECT = 0.65  # an agreement
_SLACK = 0.08  # outlines this close are the same, as a share of the mask's size
_CLEAR_EDGE = 0.35  # the edge fit of an outline that is plain to see
_ANGLES = np.radians(np.arange(0, 360, 5))


@dataclass(frozen=True, slots=True)
class Evidence:
    """What speaks for and against a mask. Lengths are divided by the root of its area."""

    agreement: float  # the mean IoU with the closer half of SAM's masks
    confidence: float  # SAM's own, in its mask from this mask's box
    contrast_loss: float  # the log of the contrast of SAM's masks over this one's
    edge_fit: float
    thinner_gain: float  # in edge fit, if the mask were thinner
    fatter_gain: float
    shifted_gain: float  # if it were at the place nearby that fits best
    shifted_confidence: float  # SAM's, at that place
    holes: float  # the area of the holes that SAM takes for the object, over the mask's
    straight_side: float
    open_side: float  # the length of a flat side that follows no edge, and that SAM goes past
    continuation: float  # from 0 to 1: how surely it is a part of a larger object
    loose_part: float  # how much worse the edge fit is round a part that SAM leaves out
    shaded_part: float  # from 0 to 1: how much such a part looks like ground in shadow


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

    def ask(self, window: Box, *prompts: Prompt) -> tuple[Bitmap, Floats]:
        """SAM's four masks for each prompt, less other people's masks, and their scores."""
        crop = SamCrop(window, SMALL_SIZE)
        found = [x for y in prompts for x in self._segmenter.segment(crop, y, None, self._stop)]
        logits = np.array([each.resampled(self.wide, *self._size) for each in found])
        is_seen = self.cells_of(Mask.filling(window)) & self._free
        return (logits > 0) & is_seen, np.array([x.score for x in found], np.float32)

    def _shrunk(self, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return np.asarray(cv2.resize(pixels, self._size, interpolation=cv2.INTER_AREA), np.uint8)


def measure(
    sam: SamModel, display: Display, mask: Mask, others: Mask, stop: Event | None = None
) -> Evidence:
    """The evidence on a mask, for two of SAM's small encodes. `others` are the masks near it."""
    box, frame = mask.box, display.picture.frame
    scene = _Scene(sam, display, box, others - mask, stop)
    own, appearance = scene.cells_of(mask), scene.appearance
    click = Prompt((_deepest(mask),))
    tight, loose, looser, loosest = (_boxed(box, x, frame) for x in (0, 0.1, 0.25, 0.5))
    close, close_scores = scene.ask(scene.close, tight, loose, click)
    wide, wide_scores = scene.ask(scene.wide, looser, loosest, click)
    found, scores = np.concatenate([close, wide]), np.concatenate([close_scores, wide_scores])
    agreement = _agreement(close, own)
    if len(parts := [x for x in pieces(mask) if x.area > _PIECE * mask.area]) > 1:
        # One box round several people gives only one of them.
        each = (scene.ask(scene.close, Prompt(box=part.box))[0] for part in parts)
        agreement = max(agreement, _agreement(reduce(np.logical_or, each), own))

    edge_fit, depth = appearance.edge_fit(own), depth_of(own)
    margins = [max(1.1, share * np.sqrt(own.sum()) + 0.5) for share in _MARGINS]
    x, y, shifted_fit = appearance.best_shift(own)
    left, top = box.left + round(x / scene.scale), box.top + round(y / scene.scale)
    there = scene.wide.clip(left, top, left + box.width, top + box.height) or box
    contrast = np.mean([appearance.contrast(each) for each in close[::4]])
    holes = scene.cells_of(fill_holes(mask)) & ~own & (close.mean(axis=0) > 0.5)
    loose_part, shaded_part = _left_out_part(own, found, scores, appearance)
    return Evidence(
        agreement=agreement,
        confidence=float(close_scores[0]),
        contrast_loss=float(np.log((contrast + 0.2) / (appearance.contrast(own) + 0.2))),
        edge_fit=edge_fit,
        thinner_gain=max(appearance.edge_fit(depth > each) for each in margins) - edge_fit,
        fatter_gain=max(appearance.edge_fit(depth > -each) for each in margins) - edge_fit,
        shifted_gain=shifted_fit - edge_fit,
        shifted_confidence=float(scene.ask(scene.wide, Prompt(box=there))[1][0]),
        holes=float(holes.sum() / own.sum()),
        straight_side=straight_side(mask, frame),
        open_side=_open_side(own, found, appearance),
        continuation=_continuation(own, wide, wide_scores),
        loose_part=loose_part,
        shaded_part=shaded_part,
    )


def is_piece_of(
    sam: SamModel, display: Display, piece: Mask, whole: Mask, stop: Event | None = None
) -> bool:
    """Whether SAM takes `whole` for one object that has the piece in it."""
    scene = _Scene(sam, display, whole.box, Mask(), stop)
    found, _ = scene.ask(scene.close, Prompt(box=whole.box))
    cells = scene.cells_of(piece)
    covers = (found & cells).sum(axis=(1, 2)) > cells.sum() / 2
    return _agreement(found & covers[:, None, None], scene.cells_of(whole)) > _SAME_OBJECT


def _boxed(box: Box, margin: float, frame: Box) -> Prompt:
    """A prompt of the box with a share of its width and height added on each side."""
    x, y = (max(round(margin * side), margin > 0) for side in (box.width, box.height))
    return Prompt(box=frame.clip(box.left - x, box.top - y, box.right + x, box.bottom + y))


def _deepest(mask: Mask) -> Click:
    depth = depth_of(np.pad(mask.pixels, 1))[1:-1, 1:-1]
    row, column = divmod(int(depth.argmax()), mask.box.width)
    return Click(mask.box.left + column, mask.box.top + row)


def _agreement(found: Bitmap, own: Bitmap) -> float:
    """Only the closer half counts, since SAM also offers parts and wholes of what is meant."""
    overlaps = (found & own).sum(axis=(1, 2)) / (found | own).sum(axis=(1, 2))
    return float(np.sort(overlaps)[len(found) // 2 :].mean())


def _open_side(own: Bitmap, found: Bitmap, appearance: Appearance) -> float:
    area, outline = own.sum(), own & (depth_of(own) < 1.2)
    if not outline.any():
        return 0
    is_whole = ((found & own).sum(axis=(1, 2)) > 0.6 * area) & (found.sum(axis=(1, 2)) < 4 * area)
    beyond = found[is_whole].sum(axis=0) / max(4, is_whole.sum()) * ~own
    fit, length = (cv2.GaussianBlur(each, (0, 0), 0.8) for each in appearance.fit_along(own))
    unseen = 1 - (fit[outline] / (length[outline] + 1e-9) / _CLEAR_EDGE).clip(-0.3, 1)
    points, size, best = np.argwhere(outline), np.sqrt(area), 0.0
    for direction in np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]):
        reach, step = points @ direction, np.abs(direction).max()
        on_side = reach > reach.max() - 0.99 * step - 0.04 * size
        past = np.rint(points[on_side] + max(2, 0.15 * size) * direction).astype(int)
        belief = beyond[tuple(past.clip(0, np.subtract(own.shape, 1)).T)].mean()
        best = max(best, min(on_side.sum() / step / size, 1.3) * belief * unseen[on_side].mean())
    return float(best)


def _continuation(own: Bitmap, found: Bitmap, scores: Floats) -> float:
    """The vote of SAM's best masks that are larger than this one, and share most of its outline."""
    area, votes = own.sum(), [0.0] * 4
    outline = own & (depth_of(own) < 1.5)
    for mask, score in zip(found, scores, strict=True):
        covered, beyond = (mask & own).sum() / area, (mask & ~own).sum() / area
        if covered > 0.7 and 0.3 < beyond < 2.5 and outline.any():
            is_shared = depth_of(mask | own)[outline] <= max(1, round(_SLACK * np.sqrt(area)))
            votes.append(covered * score * is_shared.mean())
    return float(np.mean(sorted(votes)[-4:]))


def _left_out_part(
    own: Bitmap, found: Bitmap, scores: Floats, appearance: Appearance
) -> tuple[float, float]:
    """The `loose_part` and the `shaded_part`, from SAM's masks that are a part of this one."""
    area, (fit, length) = own.sum(), appearance.fit_along(own)
    shadows, loose, shaded = appearance.shadows_near(own), 0.0, 0.0
    for mask, score in zip(found, scores, strict=True):
        kept, left_out = own & mask, own & ~mask
        if 0.2 < left_out.sum() / area < 0.7 and kept.sum() > 0.8 * mask.sum():
            shaded = max(shaded, shadows[left_out].mean() - shadows[kept].mean())
            far = depth_of(mask) < -max(1.5, _SLACK * np.sqrt(area))
            if 0.1 < (share := length[far].sum()) < 0.75:
                gap = fit[~far].sum() / (1 - share) - 2 * max(0, fit[far].sum() / share)
                loose = max(loose, gap * min(1, share / 0.4) * score)
    return float(loose), float(shaded)
