"""Finding the models in folders of results: `Results/A/CAMO`, `Results/CAMO/A` or `Results/A`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from pathlib import Path

from skyloupe.core.translation import tr
from skyloupe.features.comparison.dataset_folders import (
    absolute,
    dataset_named,
    datasets_beside,
    is_dataset_name,
    is_published,
    own_name,
    subfolders,
)
from skyloupe.features.comparison.datasets_layer import DatasetsLayer
from skyloupe.features.comparison.layers import Layer
from skyloupe.formats.layouts.pairing import pair
from skyloupe.formats.layouts.vocabulary import Role, is_clutter, is_plain, role_of
from skyloupe.media.decoding import SUFFIXES
from skyloupe.media.folders import fold

ANY_DATASET = "*"  # `Results/*/A` is the model A, where each dataset has a folder for each model

_DEPTH = 4  # of the folders that are searched
_ABOVE = 3  # how far up a path a dataset's name may be, as in `CAMO/A/pred`
_COLLECTIONS = frozenset({"maps", "runs", "res", "out", "methods", "models", "experiments"})


@dataclass
class ModelFolders:
    """Where one model's maps are."""

    source: Path  # stands for all of them on a command line
    name: str | None  # None if it is named after its source
    parts: dict[str, Path] = field(default_factory=dict)  # by dataset; "" if no folder names one


@dataclass(frozen=True, slots=True)
class _Found:
    folder: Path
    dataset: str = ""
    level: Path | None = None  # the folder that is named after the dataset

    @property
    def model(self) -> Path:
        """The path that the same model's other datasets share."""
        if self.level is None:
            return self.folder
        if self.level == self.folder:
            return self.folder.parent
        return self.level.parent / ANY_DATASET / self.folder.relative_to(self.level)


def is_searchable(path: Path) -> bool:
    """Whether it is a folder, or stands for some by `ANY_DATASET`."""
    return path.is_dir() or bool(_matches(path))


class ModelSearch:
    """Finds the models that have maps for a truth. Whatever it leaves out, the truth notes."""

    def __init__(self, truth: Layer) -> None:
        self._truth, self._place = truth, Path(truth.source).resolve()
        self._is_several = isinstance(truth, DatasetsLayer)
        self._datasets: Mapping[str, Layer] = (
            truth.parts
            if isinstance(truth, DatasetsLayer)
            else dict.fromkeys(own_name(Path(truth.source)) if self._place.exists() else [], truth)
        )
        self._known: dict[Path, ModelFolders] = {}

    @property
    def datasets(self) -> list[str]:
        return list(self._datasets)

    @cached_property
    def _others(self) -> list[str]:
        """The datasets beside a single truth. Among many folders, they are slow to find."""
        own = () if self._is_several else self._datasets
        return [x for name in own for x in datasets_beside(Path(self._truth.source), name)]

    def add(self, source: Path) -> list[ModelFolders]:
        """The models in a folder, but for those to which it only adds a dataset."""
        if self._inside_dataset(absolute(source)) and not self._inside_dataset(source):
            source = absolute(source)
        found = [x for folder in _matches(source) or [source] for x in self._find(folder)]
        if not source.exists():
            found = [x for x in found if x.dataset]
        # A run that failed leaves an empty folder.
        found = [x for x in found if not x.dataset or any(x.folder.rglob("*.*"))]
        if not self._is_several and [x.folder for x in found] == [source]:
            return [ModelFolders(source, None, {"": source})]
        names, added = self._names(source, list(dict.fromkeys(x.model for x in found))), []
        for each in found:
            if (model := self._known.get(key := absolute(each.model))) is None:
                place = source if each.folder == source else each.model
                added.append(model := ModelFolders(place, names[each.model]))
                self._known[key] = model
            elif each.dataset not in model.parts:
                model.source = each.model
            if model.parts.setdefault(each.dataset, each.folder) != each.folder:
                self._leave_out([each.folder])
        return added

    def _find(self, source: Path) -> list[_Found]:
        below = self._below(_Found(source), _DEPTH)
        if any(x.model != source for x in below):  # an ablation may have a model called RGB
            remark = tr("Not taken for a model, because of its name. To score it, add it by itself")
            for folder in subfolders(source):
                if _is_beside_maps(folder.name):
                    self._truth.warnings.add(str(folder), remark)
        if not any(x.dataset for x in below) and (inside := self._inside_dataset(source)):
            return self._below(inside, _DEPTH)
        others = [x for x in below if not x.dataset and self._is_of_other_dataset(x.folder)]
        self._leave_out(x.folder for x in others)
        return [x for x in below if x not in others]

    def _inside_dataset(self, folder: Path) -> _Found | None:
        """The folder with its dataset, if it is or lies in a folder that is named after one."""
        for level in (folder, *folder.parents)[:_ABOVE] if self._is_several else ():
            if dataset := dataset_named(level.name, self._datasets):
                return _Found(folder, dataset, level)
        return None

    def _is_of_other_dataset(self, folder: Path) -> bool:
        """Whether names show that its maps are of other images, whose file names may be alike."""
        inner = [x.name for x in subfolders(folder)]
        if self._is_several and is_published(folder.name):
            return True
        is_named = self._is_several or any(map(is_published, self._datasets))
        return bool(inner) and all(
            (is_named and is_published(x)) or dataset_named(x, self._others) for x in inner
        )

    def _below(self, start: _Found, depth: int) -> list[_Found]:
        """The folders of maps in a folder, or else the folder itself."""
        inner = [x for x in subfolders(start.folder) if not self._is_data(x)] if depth else []
        if not start.dataset:
            named = [_Found(x, y, x) for x in inner if (y := dataset_named(x.name, self._datasets))]
            if named:
                if self._is_several:
                    self._leave_out(set(inner) - {x.folder for x in named})
                return [x for each in named for x in self._below(each, depth - 1)]
            deeper = {x: self._below(_Found(x), depth - 1) for x in inner}
            if any(x.dataset for found in deeper.values() for x in found):
                return list(self._with_maps(x for found in deeper.values() for x in found))
        models = self._rivals(start, inner)
        self._leave_out(x for x in inner if models and x not in models)
        return [_Found(x, start.dataset, start.level) for x in models] or [start]

    def _with_maps(self, found: Iterable[_Found]) -> Iterator[_Found]:
        for each in found:
            if each.dataset or pair(self._truth.entries, _images(each.folder, "*")):
                yield each
            else:
                self._leave_out([each.folder])

    def _rivals(self, start: _Found, inner: Sequence[Path]) -> list[Path]:
        """The subfolders that are models, and not parts of one model's maps."""
        names = self._datasets.get(start.dataset, self._truth).entries
        flights = {fold(folder) for name in names for folder in name.split("/")[:-1]}
        flights |= {fold(x.name) for x in subfolders(self._place)}  # one may have no labels
        inner = [x for x in inner if self._may_be_model(x.name) and fold(x.name) not in flights]
        if not inner or pair(names, _images(start.folder, "*")):
            return []
        covered = {x: set(found) for x in inner if (found := pair(names, _images(x, "**/*")))}
        is_alone = len(covered) == 1 and self._is_collection(absolute(start.folder).name)
        overlap = any(first & second for first, second in combinations(covered.values(), 2))
        return list(covered) if is_alone or overlap else []

    def _names(self, source: Path, models: Sequence[Path]) -> Mapping[Path, str | None]:
        """The shortest starts of the models' paths below `source` that tell them apart."""
        paths = {
            x: [y for y in x.parts[len(source.parts) :] if self._may_be_model(y)] for x in models
        }
        if len(models) == 1 and not self._is_collection(absolute(source).name):
            return {models[0]: self._nearest(source)}

        def name(model: Path) -> str | None:
            own, others = paths[model], [paths[x] for x in models if x != model]
            ends = (n for n in range(1, len(own)) if all(x[:n] != own[:n] for x in others))
            return "/".join(own[: next(ends, len(own))]) or None

        return {model: name(model) for model in models}

    def _nearest(self, source: Path) -> str | None:
        name = absolute(source).name
        return name if self._may_be_model(name) else None

    def _may_be_model(self, name: str) -> bool:
        return not (name == ANY_DATASET or is_plain(name) or is_dataset_name(name, self._datasets))

    def _is_collection(self, name: str) -> bool:
        """Whether a folder's name is one such as `Results` or `CAMO`, and so no model's."""
        is_named = fold(name) in _COLLECTIONS or not self._may_be_model(name)
        return is_named and role_of(name) not in (Role.TRUTH, Role.PICTURE)

    def _is_data(self, folder: Path) -> bool:
        return _is_beside_maps(folder.name) or self._place.is_relative_to(folder.resolve())

    def _leave_out(self, folders: Iterable[Path]) -> None:
        remark = tr("Not scored, since it fits no dataset of {truth}")
        for folder in folders:
            if _images(folder, "**/*"):
                self._truth.warnings.add(str(folder), remark.format(truth=self._truth.name))


def _is_beside_maps(name: str) -> bool:
    """Whether a folder is named after the images, or after side outputs such as edges."""
    return is_plain(name) and role_of(name) in (Role.SIDE, Role.PICTURE)


def _matches(pattern: Path) -> list[Path]:
    if ANY_DATASET not in pattern.parts or pattern.exists():
        return []
    place = pattern.parts.index(ANY_DATASET)
    folders = subfolders(Path(*pattern.parts[:place]))
    return [y for x in folders if (y := x.joinpath(*pattern.parts[place + 1 :])).is_dir()]


def _images(folder: Path, pattern: str) -> list[str]:
    files = (x.relative_to(folder) for x in folder.glob(pattern) if x.suffix.lower() in SUFFIXES)
    return [x.as_posix() for x in files if not any(map(is_clutter, x.parts))]
