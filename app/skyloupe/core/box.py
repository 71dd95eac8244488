"""Rectangles of whole pixels."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self


@dataclass(frozen=True, slots=True)
class Box:
    """Half-open pixel bounds in the full-resolution image, with the origin at the top left."""

    left: int
    top: int
    right: int
    bottom: int

    def __post_init__(self) -> None:
        if not (0 <= self.left < self.right and 0 <= self.top < self.bottom):
            raise ValueError(f"{self} is empty or starts outside the image")

    @classmethod
    def of_size(cls, width: int, height: int) -> Self:
        return cls(0, 0, width, height)

    @staticmethod
    def hull_of(boxes: Iterable["Box"]) -> "Box":
        return reduce(Box.hull, boxes)

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def rect(self) -> tuple[int, int, int, int]:
        return self.left, self.top, self.width, self.height

    @property
    def longer_side(self) -> int:
        return max(self.width, self.height)

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def slices_in(self, outer: "Box") -> tuple[slice, slice]:
        """The slices of this box in an array that covers `outer`."""
        rows = slice(self.top - outer.top, self.bottom - outer.top)
        return rows, slice(self.left - outer.left, self.right - outer.left)

    def contains(self, x: float, y: float) -> bool:
        return self.left <= x < self.right and self.top <= y < self.bottom

    def covers(self, other: "Box") -> bool:
        return self.hull(other) == self

    def hull(self, other: "Box") -> "Box":
        return Box(
            min(self.left, other.left),
            min(self.top, other.top),
            max(self.right, other.right),
            max(self.bottom, other.bottom),
        )

    def gap_to(self, other: "Box") -> float:
        """The distance between the nearest edges. It is 0 if the boxes touch or overlap."""
        across = max(0, self.left - other.right, other.left - self.right)
        down = max(0, self.top - other.bottom, other.top - self.bottom)
        return math.hypot(across, down)

    def grown(self, margin: int, frame: "Box") -> "Box":
        """This box with a `margin` on every side, clipped to `frame`."""
        return Box(
            max(self.left - margin, frame.left),
            max(self.top - margin, frame.top),
            min(self.right + margin, frame.right),
            min(self.bottom + margin, frame.bottom),
        )

    def overlap(self, other: "Box") -> "Box | None":
        return self.clip(other.left, other.top, other.right, other.bottom)

    def iou(self, other: "Box") -> float:
        shared = self.overlap(other)
        return shared.area / (self.area + other.area - shared.area) if shared else 0

    def around(self, points: Iterable[Sequence[float]], margin: float = 0) -> "Box | None":
        """The bounding box of some points with a margin, clipped to this box."""
        xs, ys = zip(*points, strict=True)
        return self.clip(
            math.floor(min(xs) - margin),
            math.floor(min(ys) - margin),
            math.ceil(max(xs) + margin),
            math.ceil(max(ys) + margin),
        )

    def clip(self, left: int, top: int, right: int, bottom: int) -> "Box | None":
        """The part of the given bounds that lies in this box. They may be negative."""
        left, top = max(left, self.left), max(top, self.top)
        right, bottom = min(right, self.right), min(bottom, self.bottom)
        return Box(left, top, right, bottom) if left < right and top < bottom else None
