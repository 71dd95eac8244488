"""Running the models of a comparison on the images that have no map yet."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, TypeVar

from skyloupe.core.progress import OnProgress, on_every_core
from skyloupe.core.translation import tr, tr_n
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.model_layer import ModelLayer
from skyloupe.features.comparison.rows import Row
from skyloupe.features.detection.saved_maps import Background
from skyloupe.features.mask_eval.images import ScoredImage, ScoringOptions, score_image, score_layer
from skyloupe.features.mask_eval.score_cache import ScoreCache
from skyloupe.workers.config import Workers

Part = TypeVar("Part")
Result = TypeVar("Result")

_LEAST_PAUSE_SECONDS = 0.7  # between two partial results
_PAUSE_FACTOR = 10  # so that summing up stays a small part of the work, however large the set


@dataclass(frozen=True, slots=True)
class Watcher(Generic[Result]):
    """Somebody who watches the scores fill in."""

    cache: ScoreCache
    background: Background
    on_partial: Callable[[Result], object]

    def through(self, convert: Callable[[Part], Result]) -> "Watcher[Part]":
        """The same watcher, for work whose partial results must first be converted."""
        return Watcher(self.cache, self.background, lambda part: self.on_partial(convert(part)))


def score_live(
    rows: list[Row],
    models: Sequence[Layer],
    truth: Layer,
    options: ScoringOptions,
    workers: Workers,
    on_progress: OnProgress | None,
    watcher: Watcher[list[ScoredImage]] | None,
) -> list[ScoredImage]:
    """Scores the maps that there are, and then each new one as its model makes it."""
    scorer = watcher.cache.score if watcher else score_layer
    score = partial(score_image, layer=truth, options=options, scorer=scorer)
    images = on_every_core(partial(score, models=models), rows, on_progress)
    done, total, due = 0, sum(len(image.pending) for image in images), 0.0

    def report() -> None:
        nonlocal due
        if on_progress:
            on_progress(done, total)
        if watcher and done < total and (start := time.monotonic()) >= due:
            watcher.on_partial(list(images))
            end = time.monotonic()
            due = end + max(_LEAST_PAUSE_SECONDS, _PAUSE_FACTOR * (end - start))

    for model in models:
        waiting = [index for index, image in enumerate(images) if model in image.pending]
        if not (waiting and isinstance(model, ModelLayer)):
            continue
        report()
        entries = [rows[index].entry(model) for index in waiting]
        with closing(
            model.predict(entries, watcher.background if watcher else workers)
        ) as finished:
            for index in map(waiting.__getitem__, finished):
                images[index] = _merged(images[index], score(rows[index], [model]), model)
                done += 1
                report()
    return images


def describe_training(images: Sequence[ScoredImage], model: Layer) -> list[str]:
    """What the reader of a model's figures must know about its training images, if anything."""
    if count := sum(model in image.trained for image in images):
        text = tr_n(
            "It was trained on {count:,} image, which is left out of its figures.",
            "It was trained on {count:,} images, which are left out of its figures.",
            count,
        )
        return [text.format(count=count)]
    if isinstance(model, ModelLayer) and model.maps.training_images is None:
        return [tr("Its file does not list its training images, so none is left out.")]
    return []


def _merged(image: ScoredImage, part: ScoredImage, model: Layer) -> ScoredImage:
    """A new image, since an earlier partial result may be in use on another thread."""
    return replace(
        image,
        scores=image.scores | part.scores,
        trained=image.trained | part.trained,
        problems=image.problems | part.problems,
        pending=image.pending - {model} | part.pending,
    )
