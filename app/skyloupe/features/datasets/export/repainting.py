"""Changing some people in a mask file, which keeps its other pixels, its values and its palette."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from skyloupe.core.annotation import Instance
from skyloupe.core.box import Box
from skyloupe.core.mask import Mask, union
from skyloupe.features.datasets.mask_changes import MaskChange
from skyloupe.formats.annotations.png import edge_of
from skyloupe.media.decoding import encode_image, open_image

Value = NDArray[Any]  # of one pixel: a number, or a colour

WHITE: Value = np.array(255)

_FRINGE = 3  # pixels around a person that a soft outline or a thick edge may cover


@dataclass(frozen=True, slots=True, eq=False)
class LabelImage:
    pixels: NDArray[Any]
    palette: list[int] | None

    @classmethod
    def read(cls, path: Path) -> Self:
        with open_image(path), Image.open(path) as image:  # ours checks it, but loads no TIFF
            return cls(np.array(image), image.getpalette())

    @property
    def frame(self) -> Box:
        return Box.of_size(self.pixels.shape[1], self.pixels.shape[0])

    def blank(self, frame: Box) -> Self:
        shape = frame.height, frame.width, *self.pixels.shape[2:]
        return replace(self, pixels=np.full(shape, self._background(Mask()), self.pixels.dtype))

    def value_in(self, mask: Mask) -> Value:
        return _most_common(self.pixels[mask.within(self.frame)])

    def unused_value(self) -> Value:
        """A value for one more instance. It goes on from low numbers, and down from high ones."""
        rows = self.pixels.reshape(self.frame.area, -1)
        used = set(np.unique(rows[:, 0]).tolist())
        order = range(1, 2**16) if rows.shape[1] == 1 and used != {0, 255} else range(255, 0, -32)
        value = self._background(Mask()).reshape(-1).copy()
        value[:3] = next((x for x in order if x not in used), 1)
        return value.reshape(self.pixels.shape[2:])

    def repaint(
        self,
        changes: Sequence[MaskChange],
        instances: Sequence[Instance],
        value_for: Callable[[Instance], Value],
    ) -> None:
        """A reshaped person keeps their value. `instances` are all that the image has now."""
        kept = {
            x.after[0].id: (x.before[0].mask, self.value_in(x.before[0].mask))
            for x in changes
            if len(x.before) == len(x.after) == 1
            and x.before[0].class_name == x.after[0].class_name
        }
        marked, old = union(x.mask for x in instances), union(x.masks[0] for x in changes)
        background = self._background(marked | old)
        for change in changes:
            self._paint(self._around(change.masks[0] - marked) - marked, background)
        for new in (each for change in changes for each in change.after):
            painted, value = kept.get(new.id) or (Mask(), value_for(new))
            self._paint(new.mask - painted, value)

    def repaint_edges(self, changes: Sequence[MaskChange], instances: Sequence[Instance]) -> None:
        edge = edge_of(union(each.mask for each in instances), self.frame)
        background, brightest = self._background(edge), self.pixels.max(axis=(0, 1))
        line = brightest if (brightest != background).any() else WHITE
        for change in changes:
            near = self._around(union(change.masks))
            self._paint(near, background)
            self._paint(edge & near, line)

    def encode(self, suffix: str) -> bytes:
        image = Image.fromarray(self.pixels)
        if self.palette:
            image.putpalette(self.palette)
        kind = Image.registered_extensions()[suffix.lower()]
        return encode_image(image, kind, **({"quality": 100} if kind == "JPEG" else {}))

    def _background(self, marked: Mask) -> Value:
        """Every fourth row and column is enough to tell."""
        free = self.pixels[::4, ::4][~marked.within(self.frame)[::4, ::4]]
        return _most_common(free) if len(free) else np.zeros_like(self.pixels[0, 0])

    def _around(self, mask: Mask) -> Mask:
        if not mask:
            return mask
        box = mask.box.grown(_FRINGE, self.frame)
        grown = cv2.dilate(mask.within(box).view(np.uint8), np.ones((2 * _FRINGE + 1,) * 2))
        return Mask(grown, box.left, box.top)

    def _paint(self, mask: Mask, value: Value) -> None:
        if mask:
            self.pixels[mask.box.slices][mask.pixels] = value


GREY = LabelImage(np.zeros((1, 1), np.uint8), None)


def _most_common(values: NDArray[Any]) -> Value:
    distinct, counts = np.unique(values, axis=0, return_counts=True)
    return np.asarray(distinct[counts.argmax()])
