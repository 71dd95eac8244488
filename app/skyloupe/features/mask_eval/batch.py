"""Scoring many images: on this process's threads, or on workers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import cv2

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.places import with_place
from skyloupe.core.progress import OnProgress, on_every_core
from skyloupe.features.comparison.datasets_layer import DatasetsLayer
from skyloupe.features.comparison.folder_layer import FolderLayer
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.model_layer import ModelLayer
from skyloupe.features.comparison.opening import Source, open_arguments
from skyloupe.features.comparison.rows import Row
from skyloupe.features.mask_eval.images import MapResult, ScoredImage, ScoringOptions, score_image
from skyloupe.features.mask_eval.live import Watcher, score_live
from skyloupe.workers.config import HERE, Workers
from skyloupe.workers.process import LEAST_OPENCV_THREADS
from skyloupe.workers.workload import MEGABYTE, Workload, file_bytes, image_pixels


@dataclass
class ScoringSources:
    """What the user typed. Each worker opens the layers from it, as they cannot be pickled."""

    workers: Workers
    arguments: Sequence[Source]  # the models, and then the truth
    project: Path | None = None
    annotator: str | None = None

    @cached_property
    def layers(self) -> list[Layer]:
        return open_arguments(self.arguments, self.project, self.annotator)[1]


@dataclass(frozen=True, slots=True)
class _Job:
    """A `Row` for a worker, with numbers in place of layers."""

    name: str
    entries: dict[int, list[str]]
    picture: Path | None
    lacking: list[int]


@dataclass(frozen=True, slots=True)
class _Answer:
    """A `ScoredImage` from a worker, with numbers in place of layers."""

    problems: dict[int, SkyloupeError]
    scores: dict[int, MapResult] = field(default_factory=dict)
    share: float | None = None
    specks: int = 0
    classes: frozenset[str] = frozenset()
    blank: MapResult | None = None
    warnings: Sequence[list[tuple[str, str]]] = ()


def score_images(
    rows: list[Row],
    models: Sequence[Layer],
    truth: Layer,
    options: ScoringOptions,
    on_progress: OnProgress | None,
    sources: ScoringSources | None,
    watcher: Watcher[list[ScoredImage]] | None = None,
) -> list[ScoredImage]:
    layers = [*models, truth]

    def give_up(job: _Job, cause: str) -> _Answer:
        problem = SkyloupeError(with_place(job.name, cause))
        return _Answer(dict.fromkeys(range(len(models)), problem))

    if sources:
        cv2.setNumThreads(max(LEAST_OPENCV_THREADS, cv2.getNumThreads()))
    if watcher or any(isinstance(model, ModelLayer) for model in models):
        workers = sources.workers if sources else HERE
        return score_live(rows, models, truth, options, workers, on_progress, watcher)
    if sources:
        with sources.workers.start(sources, _workload(rows, layers, sources)) as executor:
            if not executor.is_here:
                jobs = [_job(row, layers) for row in rows]
                answers = executor.map(partial(_score, options=options), jobs, give_up, on_progress)
                return [_received(x, row, layers) for x, row in zip(answers, rows, strict=True)]
    work = partial(score_image, models=models, layer=truth, options=options)
    return on_every_core(work, rows, on_progress)


def _workload(rows: list[Row], layers: list[Layer], sources: ScoringSources) -> Workload:
    parts = (x for y in layers for x in (y.parts.values() if isinstance(y, DatasetsLayer) else [y]))
    folder = next((layer for layer in parts if isinstance(layer, FolderLayer)), None)
    images = [folder.folder / entry for entry in folder.entries] if folder else []
    mean, most = image_pixels(images or [row.picture for row in rows if row.picture])
    reads = [*map(Path, sources.arguments), *filter(None, [sources.project])]
    return Workload(
        items=len(rows),
        # Threads share the cores too, so only the part that holds the interpreter counts.
        seconds=len(rows) * len(layers) * (0.002 + mean / 10**9),
        memory=300 * MEGABYTE + 64 * most + 10 * file_bytes(reads),
        reads=reads,
    )


def _job(row: Row, layers: list[Layer]) -> _Job:
    entries = {layers.index(x): y for x, y in row.entries.items()}
    return _Job(row.name, entries, row.picture, [layers.index(x) for x in row.lacking])


def _score(sources: ScoringSources, job: _Job, options: ScoringOptions) -> _Answer:
    *models, truth = layers = sources.layers
    row = Row(job.name, {layers[number]: x for number, x in job.entries.items()}, job.picture)
    row.lacking = frozenset(layers[number] for number in job.lacking)
    image = score_image(row, models, truth, options)
    return _Answer(
        {layers.index(model): problem for model, problem in image.problems.items()},
        {layers.index(model): score for model, score in image.scores.items()},
        image.share,
        image.specks,
        image.classes,
        image.blank,
        [layer.warnings.take_all() for layer in layers],
    )


def _received(answer: _Answer, row: Row, layers: list[Layer]) -> ScoredImage:
    for layer, warnings in zip(layers, answer.warnings, strict=False):
        for place, remark in warnings:
            layer.warnings.add(place, remark)
    scores = {layers[number]: score for number, score in answer.scores.items()}
    problems = {layers[number]: problem for number, problem in answer.problems.items()}
    return ScoredImage(
        row, answer.share, answer.specks, answer.classes, answer.blank, scores, problems
    )
