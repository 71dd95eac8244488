"""What an export holds, and under which names."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from skyloupe.core.errors import SkyloupeError
from skyloupe.formats.annotations import attributes, png, yolo
from skyloupe.formats.annotations.catalogue import FORMATS, FormatName
from skyloupe.formats.annotations.labels import Writer
from skyloupe.formats.layouts.vocabulary import PICTURE_FOLDERS
from skyloupe.formats.splits import SPLITS, split_named
from skyloupe.media.folders import STORE_FOLDER, fold

WRITABLE = [*(kind for kind, each in FORMATS.items() if each.writer), FormatName.SKYLOUPE]
DESTINATIONS = [*WRITABLE, FormatName.MOT]  # for stills, and for video
TILE_SIDES = range(32, 16_385)


@dataclass(frozen=True, slots=True, kw_only=True)
class Layout:
    to: FormatName = FormatName.PNG
    edges: bool = False
    instances: bool = False
    palette: bool = False
    tile: int | None = None
    overlap: int = 0
    by_split: bool | None = None  # by default, if the dataset has a split
    strip_location: bool | None = None  # by default, unless it is the user's own copy

    def __post_init__(self) -> None:
        if self.to not in DESTINATIONS:
            choices = ", ".join(DESTINATIONS)
            raise SkyloupeError(f"{self.to}: cannot be written. Choose from {choices}.")
        if self.to is FormatName.MOT and (self.tile or self.by_split):
            raise SkyloupeError("Tracks are not cut into tiles or splits. Choose another format.")
        if self._extras and self.to is not FormatName.PNG:
            raise SkyloupeError("Edge, instance and palette maps go with the png format only.")
        if self.to is FormatName.SKYLOUPE and (self.tile or self.by_split):
            raise SkyloupeError("A project is not cut into tiles or splits. Choose another format.")
        if self.tile is not None and self.tile not in TILE_SIDES:
            raise SkyloupeError(
                f"A tile's side must be from {TILE_SIDES[0]} to {TILE_SIDES[-1]:,} px."
            )
        if not 0 <= self.overlap <= (self.tile or 0) // 2:
            raise SkyloupeError("Tiles can overlap by at most half of their side.")

    @property
    def strips_location(self) -> bool:
        if self.strip_location is None:
            return self.to is not FormatName.SKYLOUPE
        return self.strip_location

    @property
    def is_default(self) -> bool:
        """Whether it asks for no arrangement, so that a correction can have its original's."""
        return self == Layout(strip_location=self.strip_location)

    @property
    def writer_type(self) -> type[Writer]:
        writer = FORMATS[self.to].writer
        assert writer
        return writer

    @property
    def parts(self) -> list[str]:
        """The files and folders of the export, in the order in which they appear."""
        if self.to is FormatName.SKYLOUPE:
            return [Writer.PICTURES, STORE_FOLDER]
        if self.by_split:
            return [*SPLITS, *[yolo.SETTINGS] * (self.to is FormatName.YOLO)]
        return [attributes.FILE, self.writer_type.PICTURES, *self.writer_type.PARTS]

    def writer(self, root: Path, classes: list[str]) -> Writer:
        if self.to is FormatName.PNG:
            return png.PngWriter(root, classes, self._extras)
        return self.writer_type(root, classes)

    def names(self, items: Sequence[str]) -> dict[str, PurePosixPath]:
        """Each item's name in the export: its path below the folder that all items share.

        Unfinished items count too, so that finishing more images renames nothing.
        """
        paths = {item: PurePosixPath(item) for item in items}
        # YOLO's loaders find the labels by replacing the last `images` in a picture's path.
        if self.by_split or self.to is FormatName.YOLO:
            paths = {item: self._without_layout(path) for item, path in paths.items()}
        if self.to is FormatName.CVAT:  # XML cannot hold a name that is not UTF-8
            paths = {x: PurePosixPath(bytes(y).decode(errors="replace")) for x, y in paths.items()}
        common = posixpath.commonpath([path.parent for path in paths.values()])
        return {item: path.relative_to(common) for item, path in paths.items()}

    @property
    def _extras(self) -> list[str]:
        wanted = {png.EDGES: self.edges, png.INSTANCES: self.instances, png.CLASSES: self.palette}
        return [folder for folder in wanted if wanted[folder]]

    def _without_layout(self, path: PurePosixPath) -> PurePosixPath:
        """The path without folders such as `train/Imgs`, which the export adds again."""
        folders = (x for x in path.parent.parts if fold(x) not in PICTURE_FOLDERS)
        kept = (x for x in folders if not (self.by_split and split_named(x)))
        return PurePosixPath(*kept, path.name)
