"""Searching many pictures as a batch. Only the searches that are not saved yet take any time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.places import with_place
from skyloupe.core.progress import OnProgress
from skyloupe.features.detection.batch import LazyPredictor
from skyloupe.features.detection.finder import Finder, Found
from skyloupe.features.detection.search import SavedSearch, SearchJob, segmenter_search
from skyloupe.inference.workload import ModelWorkload
from skyloupe.media.decoding import ImageError
from skyloupe.workers.config import Workers
from skyloupe.workers.workload import MEGABYTE, Workload, image_pixels, model_threads

_Model = TypeVar("_Model")
Outcome = Found | SkyloupeError

_SECONDS_AN_IMAGE = 8  # for a colour photo, on one core


@dataclass
class SearchBatch:
    """One model's searches. `outcomes` has those that are known, and `waiting` the others."""

    total: int
    outcomes: dict[SearchJob, Outcome] = field(default_factory=dict)
    waiting: dict[SearchJob, SavedSearch] = field(default_factory=dict)

    @classmethod
    def plan(
        cls, jobs: Sequence[SearchJob], place_of: Callable[[SearchJob], SavedSearch]
    ) -> "SearchBatch":
        batch = cls(len(jobs))
        for job in jobs:
            try:
                saved = place_of(job)
            except ImageError as problem:
                batch.outcomes[job] = problem
                continue
            if found := saved.read(job.item):
                batch.outcomes[job] = found
            else:
                batch.waiting[job] = saved
        return batch

    def run_finder(self, finder: Finder, workers: Workers, on_progress: OnProgress | None) -> None:
        """Call `finder.prepare` first, so that the workers need not each download the detector."""
        paths = [job.path for job in self.waiting]
        workload = ModelWorkload(
            items=len(paths),
            seconds=len(paths) * _SECONDS_AN_IMAGE,
            memory=1200 * MEGABYTE + 16 * image_pixels(paths)[1],
            reads=[*paths[:1], *([finder.detector] if finder.detector else [])],
            threads=model_threads(self.total),
            device=finder.device,
        )
        self._run(finder, _find, workload, workers, on_progress)

    def run_segmenter(
        self, segmenter: LazyPredictor, workers: Workers, on_progress: OnProgress | None
    ) -> None:
        paths = [job.path for job in self.waiting]
        workload = segmenter.workload(paths, self.total, len(paths))
        self._run(segmenter, _segment, workload, workers, on_progress)

    def _run(
        self,
        model: _Model,
        work: Callable[[_Model, SearchJob], Outcome],
        workload: Workload,
        workers: Workers,
        on_progress: OnProgress | None,
    ) -> None:
        if not (jobs := list(self.waiting)):
            return
        with workers.start(model, workload) as executor:
            outcomes = zip(jobs, executor.map(work, jobs, _give_up), strict=True)
            for done, (job, outcome) in enumerate(outcomes, self.total - len(jobs) + 1):
                self.outcomes[job] = outcome
                if isinstance(outcome, Found):
                    self.waiting[job].write(outcome)
                if on_progress:  # which may raise to cancel, so the search is saved first
                    on_progress(done, self.total)


def _find(finder: Finder, job: SearchJob) -> Outcome:
    try:
        return finder.find_in(job.read(), job.tagged_file, job.item, job.person_size)
    except ImageError as problem:
        return problem


def _segment(segmenter: LazyPredictor, job: SearchJob) -> Outcome:
    predictor = segmenter.predictor
    try:
        return segmenter_search(predictor, job)
    except ImageError as problem:
        return problem


def _give_up(job: SearchJob, cause: str) -> Outcome:
    return SkyloupeError(with_place(job.path, cause))
