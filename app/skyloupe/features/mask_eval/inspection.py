"""One scored image with its maps, loaded for display."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import translatable
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.rendering import background_image
from skyloupe.features.mask_eval.images import (
    Prediction,
    ScoredImage,
    Truth,
    read_prediction,
    read_truth,
)
from skyloupe.features.mask_eval.results import MaskScores
from skyloupe.media.display import Display

_LARGEST_FALSE_ALARMS = 20


class MatchKind(StrEnum):
    MISSED = translatable("missed")
    FOUND = translatable("found")
    FALSE_ALARM = translatable("false alarm")


Match = tuple[MatchKind, Box]


@dataclass(frozen=True, slots=True, eq=False)
class ScorePreview:
    image: ScoredImage
    display: Display
    picture_problem: str | None
    truth: Truth
    predictions: dict[Layer, Prediction]
    problems: dict[Layer, SkyloupeError]
    matches: dict[Layer, list[Match]]  # missed people first, false alarms last


def inspect(result: MaskScores, image: ScoredImage) -> ScorePreview:
    truth = read_truth(image.row, result.truth, result.models)
    frame, predictions, problems = truth.frame, {}, {}
    for model in result.models:
        try:
            predictions[model] = read_prediction(image.row, model, frame, result.options)
        except SkyloupeError as problem:
            problems[model] = problem
    blank = Prediction(np.zeros((1, 1), np.uint8))
    matches = {model: _matches(predictions.get(model, blank), truth) for model in result.models}
    background = background_image(image.row, frame)
    return ScorePreview(image, *background, truth, predictions, problems, matches)


def _matches(prediction: Prediction, truth: Truth) -> list[Match]:
    partners, detections = prediction.match(truth)
    areas = (detections[:, 2:] - detections[:, :2]).prod(axis=1)
    unmatched = np.setdiff1d(np.arange(len(detections)), partners)
    largest = unmatched[np.argsort(-areas[unmatched])][:_LARGEST_FALSE_ALARMS]
    bounds = truth.people[partners < 0], truth.people[partners >= 0], detections[largest]
    return [
        (kind, box)
        for kind, rows in zip(MatchKind, bounds, strict=True)
        for box in sorted((Box(*row) for row in rows.tolist()), key=lambda box: -box.area)
    ]
