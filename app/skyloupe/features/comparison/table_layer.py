"""A table of boxes as a layer."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from skyloupe.core.annotation import Instance, Origin, Source
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.places import split_place
from skyloupe.core.translation import tr
from skyloupe.core.wording import joined_by_and
from skyloupe.features.comparison.layers import Layer, LayerMask
from skyloupe.formats.annotations import box_table
from skyloupe.formats.prompt_csv import TableLine
from skyloupe.media.folders import common_folder, natural_order


class TableLayer(Layer):
    """Tables of boxes. They can show who was found, but not how well they were outlined."""

    omits_empty = True

    def __init__(self, source: Path, lines: list[TableLine]) -> None:
        named = [line for line in lines if line["image"]]
        common = common_folder(line.image.parent for line in named)
        self._lines = grouped((line.image.relative_to(common).as_posix(), line) for line in named)
        entries = sorted(self._lines, key=natural_order)
        super().__init__(source.name, str(source), entries, common if common.is_dir() else None)
        self.warnings.add(self.source, tr("An image with no row counts as empty"))
        for notice in box_table.describe_unnamed(lines):
            self.warnings.add(*split_place(notice))

    @classmethod
    def in_folder(cls, folder: Path) -> "TableLayer | None":
        """The boxes of a folder that has one table of them, or one in each of its subfolders."""
        for pattern in ("[!.]*.[ct]sv", "*/[!.]*.[ct]sv"):
            tables = {}
            for path in sorted(folder.glob(pattern)):
                with suppress(SkyloupeError):  # it may be any table
                    tables[path] = box_table.read_lines(path)
            if len({path.parent for path in tables}) < len(tables):
                names = joined_by_and(path.name for path in tables)
                text = tr("{folder}: {names} are all tables of boxes. Name one of them.")
                raise SkyloupeError(text.format(folder=folder, names=names))
            if tables:
                return cls(folder, [line for lines in tables.values() for line in lines])
        return None

    def read(self, entry: str) -> LayerMask:
        return self.read_within(entry, None)

    def read_within(self, entry: str, frame: Box | None) -> LayerMask:
        labels = box_table.labels(self._lines[entry], frame)
        boxes = tuple(
            Instance(rect=x.box.rect, class_name=x.class_name, origin=Origin(Source.IMPORT))
            for x in labels.boxes
        )
        return replace(self.read_empty(labels.frame), boxes=boxes)

    def read_empty(self, frame: Box) -> LayerMask:
        return replace(super().read_empty(frame), outlined=False)
