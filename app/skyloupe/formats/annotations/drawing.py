"""Collecting one image's shapes as its file gives them, and turning them upright."""

import math
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skyloupe.core.annotation import LabelledBox
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask, union
from skyloupe.core.places import with_place
from skyloupe.core.translation import tr, translatable
from skyloupe.formats.annotations.labels import (
    IGNORED,
    ImageLabels,
    ImageOrSize,
    Shape,
    UnknownSizeError,
    clean_class_name,
)
from skyloupe.media.decoding import MAX_MASK_PIXELS, MAX_PIXELS
from skyloupe.media.orientation import Orientation

MAX_OUTLINE = 10_000_000  # pixels along one ring

_NOT_A_NUMBER = re.compile("could not convert string to float: (.*)")  # as Python words it

Ring = NDArray[np.float64]
Drawable = Mask | Callable[[], Mask]


class _NoSizeError(ValueError):
    pass


class Drawing:
    """Collects one image's shapes. `frame` is the image in the file's own coordinates."""

    def __init__(
        self, image: ImageOrSize, width: float | None, height: float | None, *, as_stored: bool
    ) -> None:
        """Starts an empty drawing. With `as_stored`, the tool ignores EXIF rotation.

        A declared size that fits only the other orientation overrules that.
        """
        declared = _declared_frame(width, height)
        self.skipped: Counter[str] = Counter()
        self.remarks: list[str] = []
        self._parts: dict[Hashable, tuple[str, list[Mask]]] = {}
        self._steps: list[Callable[[], None]] = []
        self._boxes: list[LabelledBox] = []
        self._ignored: list[Drawable] = []
        self._reserved_pixels = 0
        self._orientation: Orientation
        if isinstance(image, Path):
            self._orientation = _matching_orientation(
                Orientation.of(image), declared, as_stored, image
            )
        elif size := declared or image:
            self._orientation = Orientation(size)
        else:
            raise _NoSizeError(tr("its image is missing, and it gives no size"))
        self.frame = self._orientation.stored

    def ring(self, numbers: Sequence[Any]) -> Ring:
        """A checked outline, from (x, y) pairs or a flat list. Huge ones are refused."""
        flat = np.asarray(numbers, np.float64).ravel()
        if flat.size % 2:
            raise ValueError(tr("an outline has an odd number of coordinates"))
        ring = flat.reshape(-1, 2)
        if not (
            (np.abs(ring) <= MAX_OUTLINE).all()
            and np.abs(np.diff(ring, axis=0)).sum() <= MAX_OUTLINE
        ):
            text = tr("an outline is not finite, or longer than {limit:,} px")
            raise ValueError(text.format(limit=MAX_OUTLINE))
        if len(ring) and (box := self.frame.around(ring.tolist(), 1)):
            self.reserve(box.area)
        return ring

    def reserve(self, pixels: int) -> None:
        self._reserved_pixels += pixels
        if pixels > MAX_PIXELS:
            text = tr("a mask is above the limit of {limit} megapixels")
            raise ValueError(text.format(limit=MAX_PIXELS // 10**6))
        if self._reserved_pixels > MAX_MASK_PIXELS:
            text = tr("its masks span more than {limit:,} megapixels")
            raise ValueError(text.format(limit=MAX_MASK_PIXELS // 10**6))

    def add(self, class_name: str, mask: Drawable, group: Hashable | None = None) -> None:
        """Adds a mask. Masks that share a class and a group are one object."""
        self._steps.append(partial(self._add, class_name, mask, group))

    def erase(self, hole: Drawable, *, enclosing_only: bool = False) -> None:
        """Cuts a hole into all the masks that have been added so far."""
        self._steps.append(partial(self._erase, hole, enclosing_only))

    def ignore(self, region: Drawable) -> None:
        """Adds a region in which nothing counts for or against a prediction."""
        self._ignored.append(region)
        self.skipped[IGNORED] += 1

    def ignore_box(self, corners: Sequence[float]) -> None:
        if box := self.box(corners):
            self.reserve(box.area)
            self.ignore(partial(Mask.filling, box))

    def add_box(self, class_name: str, corners: Sequence[float]) -> None:
        """Adds a box from its left, top, right and bottom, which lie between pixels."""
        if box := self.box(corners):
            self._boxes.append(
                LabelledBox(clean_class_name(class_name), self._orientation.turn_box(box))
            )
        else:
            self.skipped[translatable("boxes outside the image")] += 1

    def box(self, corners: Sequence[float]) -> Box | None:
        """The pixels between a left, top, right and bottom. None if they are outside the image."""
        if len(corners) != 4 or not all(map(math.isfinite, corners)):
            raise ValueError(tr("a box is not four numbers"))
        (left, right), (top, bottom) = (sorted(map(round, corners[i::2])) for i in (0, 1))
        return self.frame.clip(left, top, max(right, left + 1), max(bottom, top + 1))

    def labels(self, **more: Any) -> ImageLabels:
        """Draws all the shapes. Drawing waits until now, so a refused file costs nothing."""
        for step in self._steps:
            step()
        shapes = []
        for class_name, masks in self._parts.values():
            if len(parts := [mask.box for mask in masks if mask]) > 1:
                self.reserve(Box.hull_of(parts).area)
            if mask := union(masks):
                shapes.append(Shape(clean_class_name(class_name), self._orientation.turn(mask)))
            else:
                self.skipped[translatable("objects with no pixel of their own")] += 1
        return ImageLabels(
            self._orientation.upright,
            shapes,
            self._boxes,
            skipped=+self.skipped,
            remarks=self.remarks,
            ignored=self._orientation.turn(union(map(_drawn, self._ignored))),
            **more,
        )

    def _add(self, class_name: str, mask: Drawable, group: Hashable | None) -> None:
        key = object() if group is None else (class_name, group)
        self._parts.setdefault(key, (class_name, []))[1].append(_drawn(mask))

    def _erase(self, drawable: Drawable, enclosing_only: bool) -> None:
        hole = _drawn(drawable)
        for _, masks in self._parts.values():
            for index, mask in enumerate(masks):
                if not enclosing_only or (mask and hole and not hole.box.covers(mask.box)):
                    masks[index] = mask - hole


def upright_bounds(x: float, y: float, width: float, height: float, degrees: float) -> list[float]:
    """The left, top, right and bottom of a box that is turned about its centre, (x, y)."""
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    across, down = (width * cos + height * sin) / 2, (width * sin + height * cos) / 2
    return [x - across, y - down, x + across, y + down]


def bounds_of_points(points: Sequence[float]) -> list[float]:
    """The left, top, right and bottom of a flat list of x and y."""
    return [min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])]


def _drawn(mask: Drawable) -> Mask:
    return mask if isinstance(mask, Mask) else mask()


@contextmanager
def naming_file(place: object) -> Iterator[None]:
    """Turns a `ValueError` into a `SkyloupeError` that names the file or line."""
    try:
        yield
    except _NoSizeError as error:
        raise UnknownSizeError(with_place(place, error)) from error
    except (ValueError, OverflowError) as error:
        cause = str(error)
        if found := _NOT_A_NUMBER.fullmatch(cause):
            cause = tr("{text} is not a number").format(text=found[1])
        raise SkyloupeError(with_place(place, cause)) from error


def _declared_frame(width: float | None, height: float | None) -> Box | None:
    if not (width and height and width >= 1 and height >= 1):
        return None
    if width * height > MAX_PIXELS:
        text = tr("{width:.0f} × {height:.0f} is above the limit of {limit} megapixels")
        raise ValueError(text.format(width=width, height=height, limit=MAX_PIXELS // 10**6))
    return Box.of_size(int(width), int(height))


def _matching_orientation(
    found: Orientation, declared: Box | None, as_stored: bool, image: Path
) -> Orientation:
    upright = Orientation(found.upright)
    for orientation in (found, upright) if as_stored else (upright, found):
        if declared in (None, orientation.stored):
            return orientation
    assert declared
    made_for, size = (f"{x.width} × {x.height}" for x in (declared, found.upright))
    text = tr("made for a {made_for} image, but {image} is {size}")
    raise ValueError(text.format(made_for=made_for, image=image.name, size=size))
