"""The window's choice of models for a search, and running them in their own processes."""

from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path
from threading import Event
from typing import Self

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress
from skyloupe.features.detection.finder import Found
from skyloupe.features.detection.remote import RemoteFinder
from skyloupe.features.detection.search import SavedSearch, SearchJob, segmenter_search
from skyloupe.inference.segmenters.messages import STARTER
from skyloupe.inference.segmenters.remote import RemotePredictor
from skyloupe.media.decoding import ImageError
from skyloupe.media.picture import sha256_of
from skyloupe.workers.protocol import Priority


class ModelChoice(Enum):
    AUTOMATIC = auto()  # the detector for colour, and the starter for thermal
    DETECTOR = auto()
    STARTER = auto()
    OWN = auto()  # only the user's own segmenter

    @property
    def uses_finder(self) -> bool:
        return self in (ModelChoice.AUTOMATIC, ModelChoice.DETECTOR)


@dataclass(frozen=True, slots=True)
class SearchModels:
    choice: ModelChoice
    detector: Path | None
    segmenters: tuple[Path, ...]

    @classmethod
    def of(
        cls, choice: ModelChoice, detector: Path | None, own: Path | None, has_detector: bool
    ) -> Self:
        """The starter stands in for a model that cannot be had."""
        if not (has_detector if choice.uses_finder else own):
            choice = ModelChoice.STARTER
        segmenters = filter(None, [STARTER if choice is ModelChoice.STARTER else None, own])
        return cls(choice, detector if choice.uses_finder else None, tuple(segmenters))

    @property
    def uses_finder(self) -> bool:
        return self.choice.uses_finder


class RemoteSearch(ExitStack):
    """Searches images with those models. A segmenter's process lasts from first use to the exit."""

    def __init__(
        self, models: SearchModels, finder: RemoteFinder | None, device: str | None
    ) -> None:
        super().__init__()
        self._finder, self._device = finder if models.uses_finder else None, device
        self._always_detects = models.choice is ModelChoice.DETECTOR
        self._segmenters = list(models.segmenters)
        self._loaded: dict[Path, RemotePredictor] = {}
        self.failures: dict[Path, str] = {}  # of the segmenters that are left out from then on

    def run(self, job: SearchJob, stop: Event, on_export: OnProgress) -> list[Found]:
        """Each model's search. It raises a problem of the image, or of the detector."""
        searches = []
        if self._finder:
            searches.append(
                search_in_child(self._finder, job, stop, on_export, self._always_detects)
            )
        for weights in [each for each in self._segmenters if each not in self.failures]:
            try:
                searches.append(self._segment(weights, job, stop))
            except SkyloupeError as problem:
                if isinstance(problem, ImageError) and weights.is_file():
                    raise
                self.failures[weights] = str(problem)
        return searches

    def _segment(self, weights: Path, job: SearchJob, stop: Event) -> Found:
        saved = SavedSearch.by_segmenter(sha256_of(weights), job)
        if found := saved.read(job.item):
            return replace(found, model=weights.stem)  # the file may have been renamed
        if not (predictor := self._loaded.get(weights)):
            predictor = self.enter_context(closing(RemotePredictor(weights, self._device)))
            predictor.wait_until_ready(stop=stop)
            self._loaded[weights] = predictor
        return saved.write(segmenter_search(predictor.at(Priority.BACKGROUND), job, stop))


def search_in_child(
    finder: RemoteFinder,
    job: SearchJob,
    stop: Event,
    on_export: OnProgress | None = None,
    always_detects: bool = False,
) -> Found:
    """The saved search, or else a new one. With `always_detects`, no image counts as thermal."""
    identity = finder.info.identity + " on every image" * always_detects
    saved, background = SavedSearch.by_finder(identity, job), finder.at(Priority.BACKGROUND)
    return saved.read(job.item) or saved.write(
        background.find(job, stop, on_export, always_detects)
    )
