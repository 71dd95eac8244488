"""The layers of several datasets as one layer."""

import re
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path

from skyloupe.core.box import Box
from skyloupe.core.grouping import grouped
from skyloupe.core.mask import Map
from skyloupe.core.pieces import Bounds
from skyloupe.core.translation import english, join_text, reworded, tr, tr_in
from skyloupe.core.wording import joined
from skyloupe.features.comparison.dataset_folders import absolute
from skyloupe.features.comparison.layers import Layer, LayerMask
from skyloupe.media.folders import common_folder


class DatasetsLayer(Layer):
    """A truth or a model with a folder for each dataset. An entry starts with its dataset."""

    def __init__(self, source: Path, parts: Mapping[str, Layer]) -> None:
        self.parts = parts
        entries = [f"{name}/{entry}" for name, part in parts.items() for entry in part.entries]
        pictures = [absolute(part.pictures) for part in parts.values() if part.pictures]
        above = common_folder(x.parent for x in pictures) if pictures else None
        super().__init__(absolute(source).name, str(source), entries, above)
        self.omits_empty = all(part.omits_empty for part in parts.values())
        self.layout = _describe(parts)
        for part in parts.values():
            for place, remark in part.warnings.take_all():
                self.warnings.add(place, remark)
            part.warnings = self.warnings

    def dataset_of(self, entry: str) -> str:
        return entry.partition("/")[0]

    def partners(self, names: Sequence[str]) -> dict[str, list[str]]:
        """Pairs within each dataset, since datasets reuse file names."""
        inner = grouped(name.partition("/")[::2] for name in names)
        return {
            f"{dataset}/{name}": [f"{dataset}/{entry}" for entry in entries]
            for dataset, part in self.parts.items()
            for name, entries in part.partners(inner.get(dataset, [])).items()
        }

    def read(self, entry: str) -> LayerMask:
        part, inner = self._find(entry)
        return part.read(inner)

    def read_within(self, entry: str, frame: Box) -> LayerMask:
        part, inner = self._find(entry)
        return part.read_within(inner, frame)

    def read_map(self, entry: str) -> tuple[Map, Bounds | None] | None:
        part, inner = self._find(entry)
        return part.read_map(inner)

    def version(self, entry: str) -> Hashable | None:
        part, inner = self._find(entry)
        return part.version(inner)

    def place(self, entry: str) -> str:
        part, inner = self._find(entry)
        return part.place(inner)

    def _find(self, entry: str) -> tuple[Layer, str]:
        dataset, _, inner = entry.partition("/")
        return self.parts[dataset], inner


def _describe(parts: Mapping[str, Layer]) -> str:
    """Each different layout once, with the datasets that have it."""
    layouts = {name: _general_layout(part) for name, part in parts.items() if part.layout}
    alike = grouped((english(layout), name) for name, layout in layouts.items()).values()
    text = tr("{layout} ({datasets})")
    return join_text(
        tr_in("between clauses", "; "),
        (text.format(layout=layouts[names[0]], datasets=joined(names)) for names in alike),
    )


def _general_layout(part: Layer) -> str:
    """The layout without the dataset's own name, so that it can stand for several."""
    own_name = re.compile(rf"\b{re.escape(Path(part.source).name)}$")
    return reworded(part.layout, lambda layout: own_name.sub(tr("its folder"), layout))
