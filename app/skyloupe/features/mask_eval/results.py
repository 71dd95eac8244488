"""Scoring whole layers, and summarising the scores."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from skyloupe.core.cleanup import SPECK_SHARE
from skyloupe.core.errors import SkyloupeError, UnfinishedError
from skyloupe.core.grouping import grouped
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import english, tr, tr_n
from skyloupe.core.wording import joined_by_and, shortened
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.rows import Row, summarise_groups
from skyloupe.features.comparison.scored_rows import match_scored_rows
from skyloupe.features.mask_eval.batch import ScoringSources, score_images
from skyloupe.features.mask_eval.curves import curves_of
from skyloupe.features.mask_eval.images import MapResult, ScoredImage, ScoringOptions
from skyloupe.features.mask_eval.live import Watcher
from skyloupe.metrics.averages import mean_of
from skyloupe.metrics.maps import KEYS, MapScores
from skyloupe.project.project import Project
from skyloupe.reports.results import ComparisonResult, Figures, split_problems

ByModel = dict[Layer | None, Figures]  # None stands for a blank map

_OVERLAP_KEYS = "iou", "dice", "boundary_f"


@dataclass(frozen=True, eq=False)
class MaskScores(ComparisonResult):
    models: Sequence[Layer]
    truth: Layer
    options: ScoringOptions
    images: list[ScoredImage]
    overall: ByModel
    by_group: dict[str, dict[str, ByModel]]  # by size and by each attribute
    datasets: Mapping[str, "MaskScores"]  # empty if the truth is a single one

    @property
    def has_only_counts(self) -> bool:
        """Whether boxes stand in for masks throughout, so that no other measure is defined."""
        scores = [score for image in self.images for score in image.scores.values()]
        return not all(x.maps for x in scores) and not any(x.maps and x.people for x in scores)

    @property
    def pending(self) -> int:
        """How many maps a model has yet to make. Only a partial result has any."""
        return sum(len(image.pending) for image in self.images)

    def summary(self) -> Figures:
        """The first model's figures, and under `models` those of each."""
        models = {model.name: self._summary(model) for model in self.models}
        shared = {"tolerance": self.options.tolerance, "blank": self.overall[None]}
        datasets = {name: part.summary() for name, part in self.datasets.items()}
        return {**models[self.models[0].name], **shared, "models": models, "datasets": datasets}

    def lacks(self, model: Layer) -> bool:
        """Whether the model has no maps for one of the datasets."""
        return any(model in image.row.lacking for image in self.images)

    def layouts(self) -> dict[str, str]:
        return {x.name: x.layout for x in (self.truth, *self.models)}

    def items(self) -> list[Figures]:
        return [self.item(x, y) for y in self.models for x in self.images if y not in x.row.lacking]

    def item(self, image: ScoredImage, model: Layer) -> Figures:
        score, problem = image.score_of(model), image.problems.get(model)
        return {
            "image": image.row.name,
            "model": model.name,
            "dataset": image.row.dataset,
            **image_figures(score, image.size, image.share),
            "trained_on": model in image.trained,
            "attributes": dict(image.row.attributes),
            "problem": str(problem) if problem else None,
        }

    def _summary(self, model: Layer) -> Figures:
        problems = [image.problems[model] for image in self.images if model in image.problems]
        unfinished = sum(isinstance(problem, UnfinishedError) for problem in problems)
        by = {
            name: {value: figures[model] for value, figures in groups.items()}
            for name, groups in self.by_group.items()
        }
        gaps = {"unfinished": unfinished, "failed": len(problems) - unfinished}
        gaps["trained_on"] = sum(model in image.trained for image in self.images)
        datasets = {
            x: None if y.lacks(model) else y._summary(model) for x, y in self.datasets.items()
        }
        curves = None if self.lacks(model) else curves_of(self.images, model)
        return self.overall[model] | gaps | {"by": by, "datasets": datasets, "curves": curves}


def score_layers(
    models: Sequence[Layer],
    truth: Layer,
    options: ScoringOptions,
    project: Project | None = None,
    on_progress: OnProgress | None = None,
    sources: ScoringSources | None = None,
    watcher: Watcher[MaskScores] | None = None,
) -> MaskScores:
    if not models:
        raise SkyloupeError("Give at least one folder of predictions, and then the truth.")
    rows = match_scored_rows(models, truth, project, options.subset)
    gather = partial(_gather, models, truth, options)
    watching = watcher.through(gather) if watcher else None
    return gather(score_images(rows, models, truth, options, on_progress, sources, watching))


def score_rows(
    rows: list[Row], models: Sequence[Layer], truth: Layer, options: ScoringOptions
) -> MaskScores:
    """The scores of a few images, which are already matched."""
    return _gather(models, truth, options, score_images(rows, models, truth, options, None, None))


def _gather(
    models: Sequence[Layer], truth: Layer, options: ScoringOptions, images: list[ScoredImage]
) -> MaskScores:
    problems, unfinished = split_problems(p for image in images for p in image.problems.values())
    notices = sorted((x for layer in (truth, *models) for x in layer.warnings.lines()), key=english)
    notices += _warnings(models, truth, images)

    def of(images: list[ScoredImage], parts: Mapping[str, MaskScores]) -> MaskScores:
        lacking = {model for image in images for model in image.row.lacking}
        summarise = partial(_summarise, models, lacking)
        figures = summarise(images), summarise_groups([x for x in images if x.blank], summarise)
        notes = problems, unfinished, notices
        return MaskScores(*notes, models, truth, options, images, *figures, parts)

    by_dataset = grouped((x.row.dataset, x) for x in images if x.row.dataset)
    return of(images, {name: of(members, {}) for name, members in by_dataset.items()})


def image_figures(score: MapResult | None, size: str | None, share: float | None) -> Figures:
    return {
        **dict.fromkeys([*KEYS, *_OVERLAP_KEYS, *_counts([])]),
        **({**score.measures, **_counts([score])} if score else {}),
        "size": size,
        "target_share": share,
        "flag": (joined_by_and(score.misleading_measures) or None) if score else None,
    }


def mean_maps(scores: Iterable[MapResult]) -> MapScores | None:
    maps = [score.maps for score in scores if score.maps]
    return MapScores.mean(maps) if maps else None


def _summarise(
    models: Sequence[Layer], lacking: set[Layer], images: Sequence[ScoredImage]
) -> ByModel:
    by_model: ByModel = {
        model: _figures([image.scores[model] for image in images if model in image.scores])
        for model in models
    }
    for model in lacking:  # a mean over fewer datasets than the others have would mislead
        by_model[model] |= dict.fromkeys([*KEYS, *_OVERLAP_KEYS, "false_alarms_per_image"])
    return by_model | {None: _figures([x.blank for x in images if x.blank and x.scores])}


def _figures(scores: Sequence[MapResult]) -> Figures:
    """The figures of a set. An empty truth counts only for false alarms; the rest is undefined."""
    marked = [score for score in scores if score.people]
    maps = mean_maps(marked)
    return {
        "images": len(marked),
        **(maps.figures if maps else dict.fromkeys(KEYS)),
        **{key: mean_of(score.measures.get(key) for score in marked) for key in _OVERLAP_KEYS},
        **_counts(scores),
        "false_alarms_per_image": mean_of(score.false_alarms for score in scores),
        "flagged": sum(bool(score.misleading_measures) for score in marked),
        "empty_truths": len(scores) - len(marked),
        "false_alarms_on_empty": sum(score.false_alarms for score in scores if not score.people),
    }


def _counts(scores: Sequence[MapResult]) -> Figures:
    people, found = sum(x.people for x in scores), sum(x.found for x in scores)
    alarms = sum(score.false_alarms for score in scores)
    return {"people": people, "found": found, "missed": people - found, "false_alarms": alarms}


def _scored_on_same_images(images: Sequence[ScoredImage]) -> bool:
    """Whether every model was scored on every image that any of them was."""
    return not any(x.scores and (x.problems or x.trained or x.pending) for x in images)


def _warnings(models: Sequence[Layer], truth: Layer, images: list[ScoredImage]) -> list[str]:
    boxed = {truth: sum(bool(x.blank and not x.blank.maps) for x in images)}
    outlined = [image for image in images if image.blank and image.blank.maps]
    for model in models:
        boxed[model] = sum(model in x.scores and not x.scores[model].maps for x in outlined)
    warnings = [
        tr_n(
            "{name} has boxes in place of masks on {count:,} image. There, only people and false "
            "alarms are counted.",
            "{name} has boxes in place of masks on {count:,} images. There, only people and false "
            "alarms are counted.",
            count,
        ).format(name=layer.name, count=count)
        for layer, count in boxed.items()
        if count
    ]
    if len(classes := sorted({name for image in images for name in image.classes})) > 1:
        text = tr("{truth}: objects of every class count as people ({classes}).")
        warnings.append(text.format(truth=truth.name, classes=shortened(", ".join(classes), 200)))
    if specks := sum(image.specks for image in images):
        text = tr(
            "{truth}: {count:,} of its people are under {share:.0%} of the largest in their "
            "image, and far from it. Check that they are not stray marks."
        )
        warnings.append(text.format(truth=truth.name, count=specks, share=SPECK_SHARE))
    if any(image.pending for image in images):
        return warnings
    if not _scored_on_same_images(images):
        warnings.append(tr("The models were not all scored on the same images. Compare with care."))
    for model in models:
        scores = [image.scores[model] for image in images if model in image.scores]
        if scores and not any(score.found or score.false_alarms for score in scores):
            text = tr("{model}: no map passes 0.5, which IoU, Dice and the counts use.")
            warnings.append(text.format(model=model.name))
    return warnings
