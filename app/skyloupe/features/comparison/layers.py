"""The interface of a source of masks, such as a folder or an annotator."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from skyloupe.core.annotation import Annotation, Instance, Origin, Source
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Map, Mask, union
from skyloupe.core.pieces import Bounds, Objects, bounds_of, split_objects
from skyloupe.core.translation import tr
from skyloupe.core.wording import Remarks
from skyloupe.formats.layouts.pairing import pair
from skyloupe.metrics.detection import box_ious

MAX_TARGETS = 5000  # in one mask
_SAME_OBJECT = 0.5  # the least IoU of a box with the bounds of the mask that it repeats


@dataclass(frozen=True, eq=False)
class LayerMask:
    """One layer's masks of one image."""

    place: Path  # its file, for messages
    frame: Box
    mask: Mask
    drawn: tuple[Instance, ...] | None = None  # None where the file holds only their union
    ignored: Mask = field(default_factory=Mask)  # neither target nor background
    boxes: tuple[Instance, ...] = ()  # the objects that are only a box, and so not in `mask`
    outlined: bool = True  # False if it gives boxes in place of masks
    confidences: Sequence[tuple[float, Mask]] = ()  # of a detector's masks, the unsure included
    undecided: Mask = field(default_factory=Mask)  # stored with the middle grey, 128

    @classmethod
    def of(cls, place: Path, frame: Box, annotation: Annotation, ignored: Mask) -> "LayerMask":
        """An annotation's masks and boxes. A box round one of the masks is not a second object."""
        masks = bounds_of([x.mask.box for x in annotation.instances])
        boxes = tuple(
            x
            for x in annotation.boxes
            if box_ious(bounds_of([x.box])[0], masks).max(initial=0) < _SAME_OBJECT
        )
        outlined = not annotation.is_only_boxes
        return cls(place, frame, annotation.mask, annotation.instances, ignored, boxes, outlined)

    def check_frame(self, frame: Box, other: object) -> None:
        if self.frame != frame:
            own, theirs = (f"{x.width} × {x.height}" for x in (self.frame, frame))
            text = tr("{path}: {size}, but {other} is {other_size}")
            raise SkyloupeError(
                text.format(path=self.place, size=own, other=other, other_size=theirs)
            )

    def check_count(self, targets: int) -> None:
        if targets > MAX_TARGETS:
            text = tr(
                "{path}: {targets:,} separate pieces, above the limit of {limit:,}. Is it a "
                "picture rather than a mask?"
            )
            raise SkyloupeError(text.format(path=self.place, targets=targets, limit=MAX_TARGETS))

    @cached_property
    def instances(self) -> tuple[Instance, ...]:
        """The drawn instances or, for an image file, its objects, which have no class."""
        if self.drawn is not None:
            return self.drawn
        self.check_count(len(Objects.of(self.mask).areas))
        return unclassed(split_objects(self.mask))

    @cached_property
    def objects(self) -> tuple[Instance, ...]:
        """The instances, and then the boxes. Each box is given a mask that fills it."""
        return self.instances + tuple(replace(x, mask=Mask.filling(x.box)) for x in self.boxes)

    @cached_property
    def covered(self) -> Mask:
        """The pixels of all masks and boxes."""
        return self.mask | union(Mask.filling(x.box) for x in self.boxes)

    def as_boxes(self) -> "LayerMask":
        """With each mask replaced by its box, to be compared with a layer that has only boxes."""
        boxes = tuple(replace(x, mask=Mask(), rect=x.bounds) for x in self.instances) + self.boxes
        return LayerMask(self.place, self.frame, Mask(), (), self.ignored, boxes, outlined=False)

    def to_map(self) -> Map:
        """Its objects as a map. They have a probability of 1, unless they have a confidence."""
        values = np.zeros((self.frame.height, self.frame.width), np.uint8)
        for confidence, mask in sorted(self.confidences or [(1, self.covered)], key=lambda x: x[0]):
            if mask:
                values[mask.box.slices][mask.pixels] = round(255 * confidence)
        return values


class Layer(ABC):
    """A source of masks for a set of images. Any thread may read from it."""

    omits_empty = False  # whether an image that has no entry is empty, rather than missing
    layout = ""  # how its folder was read, in a few words

    def __init__(self, name: str, source: str, entries: list[str], pictures: Path | None) -> None:
        self.name = name  # made unique within a comparison
        self.old_name: str | None = None  # if the user chose `name`
        self.author = name
        self.source = source  # as it is written on a command line
        self.entries = entries  # relative paths, one for each image
        self.pictures = pictures  # the folder of the images themselves, if it is known
        self.warnings = Remarks()  # about anything that may make a score wrong

    @abstractmethod
    def read(self, entry: str) -> LayerMask:
        """Raises `UnknownSizeError` if the layer does not know the size of the image."""

    def partners(self, names: Sequence[str]) -> dict[str, list[str]]:
        """The entries that match each of the names that has any."""
        return pair(names, self.entries)

    def dataset_of(self, entry: str) -> str | None:
        """The entry's dataset, in a layer that has a folder for each."""
        return None

    def read_within(self, entry: str, frame: Box) -> LayerMask:
        """Reads an entry for which `read` lacked the size."""
        return self.read(entry)

    def read_map(self, entry: str) -> tuple[Map, Bounds | None] | None:
        """An entry as a prediction, if it is an image file, which may hold probabilities."""
        return None

    def read_empty(self, frame: Box) -> LayerMask:
        """What stands for an image that has no entry, in a layer that `omits_empty`."""
        return LayerMask(Path(self.source), frame, Mask(), ())

    def version(self, entry: str) -> Hashable | None:
        """A value that changes whenever the entry does, if that is known without reading it."""
        return None

    def was_trained_on(self, entry: str) -> bool:
        return False

    def place(self, entry: str) -> str:
        return f"{self.source}: {entry}"


def unclassed(masks: Iterable[Mask]) -> tuple[Instance, ...]:
    return tuple(Instance(mask=x, class_name="", origin=Origin(Source.IMPORT)) for x in masks)
