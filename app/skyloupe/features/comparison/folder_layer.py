"""A folder of masks or probability maps as a layer."""

import os
from collections import Counter
from collections.abc import Hashable
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from skyloupe.core.annotation import Instance, Origin, Source
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Map
from skyloupe.core.pieces import Bounds, bounds_of, masks_by_label
from skyloupe.core.translation import tr, translatable
from skyloupe.features.comparison.layers import Layer, LayerMask
from skyloupe.formats import mask_png
from skyloupe.formats.annotations import png
from skyloupe.formats.annotations.labels import Shape
from skyloupe.formats.masks.rule import MIDDLE, as_probabilities, interpret
from skyloupe.formats.masks.shades import sharp_regions
from skyloupe.project.image_hashes import state_of

_SAMPLED_MAPS = 15
_FAINTEST = 16
_FAINT = translatable("Read as a very faint map. If its values are labels, save it with 0 and 255")
_AMONG_MAPS = translatable(
    "Read as a map, like the files beside it. If it is a mask, save it with 0 and 255"
)


class FolderLayer(Layer):
    """A folder of masks or probability maps. For a dataset with `Imgs` and `GT`, it is `GT`."""

    def __init__(self, folder: Path, entries: list[str], pictures: Path | None) -> None:
        self.folder = folder
        name = Path(os.path.abspath(folder)).name  # noqa: PTH100 (a link keeps its own name)
        super().__init__(name, str(folder), entries, pictures)

    def leave_out(self, other: "FolderLayer") -> None:
        """Drops the entries that belong to another layer whose folder lies inside this one."""
        outer, inner = self.folder.resolve(), other.folder.resolve()
        if inner != outer and inner.is_relative_to(outer):
            prefix = f"{inner.relative_to(outer).as_posix()}/"
            self.entries = [x for x in self.entries if not x.startswith(prefix)] or self.entries

    def read(self, entry: str) -> LayerMask:
        file = mask_png.read(self.folder / entry)
        if file.warning:
            self.warnings.add(self.place(entry), file.warning)
        labelled = png.labelled_objects(self.folder / entry, file)
        drawn = None if labelled is None else tuple(map(_instance, labelled))
        return LayerMask(
            self.folder / entry,
            file.frame,
            file.mask,
            drawn,
            ignored=file.ignored,
            undecided=file.undecided,
        )

    def read_map(self, entry: str) -> tuple[Map, Bounds | None]:
        """An entry as a prediction, with the bounds of its objects if its values number them."""
        values = interpret(path := self.folder / entry)
        probabilities, positions = values.to_map(), values.positions
        remark = None
        if (
            values.probabilities is None
            and values.grey is not None
            and not np.array_equal(values.grey, probabilities)
            and (self._holds_soft_maps or mask_png.has_provenance(path))
        ):
            probabilities, positions = as_probabilities(path, values.grey), None
            remark = (
                None if np.array_equal(probabilities >= MIDDLE, values.targets) else _AMONG_MAPS
            )
        if remark := _FAINT if 0 < probabilities.max() <= _FAINTEST else remark:
            self.warnings.add(self.place(entry), tr(remark))
        if values.is_stack:
            self.warnings.add(self.place(entry), tr(mask_png.STACK))
        if positions is None:
            return probabilities, None
        objects = masks_by_label(positions, Box.of_size(*positions.shape[::-1])).values()
        return probabilities, bounds_of([mask.box for mask in objects])

    def version(self, entry: str) -> Hashable:
        return (path := self.folder / entry), state_of(path)

    def place(self, entry: str) -> str:
        return str(self.folder / entry)

    @cached_property
    def _holds_soft_maps(self) -> bool:
        """Whether this is a folder of probability maps, in which flat grey regions are maps too."""
        sample = self.entries[:: max(1, len(self.entries) // _SAMPLED_MAPS)]
        kinds = Counter(_kind_of(self.folder / entry) for entry in sample)
        # Where most images show nobody, most of a model's maps hold only a few low numbers.
        return kinds["map"] > kinds["mask"] or (
            kinds["map"] + kinds["shades"] > kinds["mask"] + kinds["numbers"]
        )


def _instance(shape: Shape) -> Instance:
    return Instance(mask=shape.mask, class_name=shape.class_name, origin=Origin(Source.IMPORT))


def _kind_of(path: Path) -> Literal["map", "shades", "numbers", "mask"] | None:
    """Shades may be a map or a soft-edged mask, and low numbers may be a map or ids."""
    try:
        values = interpret(path)
    except SkyloupeError:
        return None  # reported when it is scored
    if (shades := values.probabilities) is not None:
        if sharp_regions(shades) is not None:
            return "mask" if values.is_jpeg else "shades"
        return "map" if values.targets.any() else "shades"
    if not values.targets.any():
        return None
    return "numbers" if values.grey is not None and values.grey.max() <= _FAINTEST else "mask"
