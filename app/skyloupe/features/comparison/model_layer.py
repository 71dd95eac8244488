"""A segmenter as a layer. Its maps are computed when they are first wanted, and then saved."""

from collections.abc import Generator, Hashable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from skyloupe.core.errors import SkyloupeError, UnfinishedError
from skyloupe.core.mask import Map
from skyloupe.core.pieces import Bounds
from skyloupe.core.translation import tr
from skyloupe.features.comparison.folder_layer import FolderLayer
from skyloupe.features.comparison.layers import Layer, LayerMask
from skyloupe.features.comparison.rows import Row
from skyloupe.features.comparison.video_layer import VideoLayer
from skyloupe.features.detection.batch import LazyPredictor
from skyloupe.features.detection.saved_maps import Background, ModelInput, SavedMaps, Still
from skyloupe.inference.segmenters.messages import EXPORTED_SUFFIXES, STARTER
from skyloupe.workers.config import Workers

BUILT_IN = Path(STARTER.stem)  # stands for the built-in model among the sources
MODEL_SUFFIXES = STARTER.suffix, *EXPORTED_SUFFIXES


class PendingError(UnfinishedError):
    """The model has not yet run on an image."""


def is_model(source: str | Path) -> bool:
    """Whether a source is a model's file, or the name of the built-in model."""
    path = Path(source)
    return (path == BUILT_IN or path.suffix.lower() in MODEL_SUFFIXES) and not path.is_dir()


class ModelLayer(Layer):
    """It has no images of its own, and is given those of the truth by `cover`."""

    def __init__(self, source: str | Path, settings: LazyPredictor) -> None:
        path = Path(source)
        is_built_in = path in (STARTER, BUILT_IN)
        if not (is_built_in or path.expanduser().is_file()):
            raise SkyloupeError(tr("{path}: there is no such file").format(path=path))
        super().__init__(path.stem, str(BUILT_IN if is_built_in else path), [], None)
        self.maps = SavedMaps(replace(settings, weights=None if is_built_in else path))
        self.layout = tr("a model, run on the truth's images")
        self._files = FolderLayer(self.maps.folder, [], None)  # so they are read as `predict`'s are
        self._images: dict[str, ModelInput] = {}
        self._problems: dict[str, SkyloupeError] = {}

    def cover(self, rows: Sequence[Row], truth: Layer) -> None:
        """Enters the model in each row that has a truth."""
        for row in (x for x in rows if truth in x.entries):
            entry = str(row.picture or row.name)
            if isinstance(truth, VideoLayer):
                self._images[entry] = truth.frame_of(row.name)
            elif row.picture:
                self._images[entry] = Still(row.picture)
            else:
                text = tr(
                    "{truth}: not all of its images were found, so {model} cannot run on them. "
                    "Give the folder that holds both the images and their masks."
                )
                self._problems[entry] = SkyloupeError(
                    text.format(truth=truth.source, model=self.name)
                )
            row.entries[self] = [entry]
            self.entries.append(entry)

    def predict(self, entries: Sequence[str], where: Workers | Background) -> Generator[int]:
        """Runs the model, and yields each entry's number once it has a map or a problem.

        The images that it was trained on come last, since they count in no figure.
        """
        order = sorted(range(len(entries)), key=lambda x: self.was_trained_on(entries[x]))
        images, done = [self._images[entries[number]] for number in order], 0
        try:
            with closing(self.maps.make(images, len(self._images), where)) as outcomes:
                for problem in outcomes:
                    if problem:
                        self._problems[entries[order[done]]] = problem
                    yield order[done]
                    done += 1
        except SkyloupeError as problem:  # of the model itself, which stops no other model
            self._problems |= {entries[number]: problem for number in order[done:]}
            yield from order[done:]

    def read(self, entry: str) -> LayerMask:
        return self._files.read(self._saved(entry).name)

    def read_map(self, entry: str) -> tuple[Map, Bounds | None]:
        path = self._saved(entry)
        try:
            return self._files.read_map(path.name)
        except SkyloupeError as problem:  # a damaged file is just made again
            raise self._pending() from problem

    def version(self, entry: str) -> Hashable:
        return self._saved(entry)

    def was_trained_on(self, entry: str) -> bool:
        with suppress(SkyloupeError):  # reported when it is read
            return self.maps.was_trained_on(self._images[entry])
        return False

    def _saved(self, entry: str) -> Path:
        if problem := self._problems.get(entry):
            raise problem
        if not (path := self.maps.path_of(self._images[entry])).exists():
            raise self._pending()
        return path

    @staticmethod
    def _pending() -> PendingError:
        return PendingError(tr("The model has not run on this image yet"))
