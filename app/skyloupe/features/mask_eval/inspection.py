"""One scored image with its maps, loaded for display."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Map, Mask
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.rendering import background_image
from skyloupe.features.mask_eval.images import (
    THRESHOLD,
    ScoredImage,
    Truth,
    read_prediction,
    read_truth,
)
from skyloupe.features.mask_eval.results import MaskScores
from skyloupe.media.display import Display
from skyloupe.metrics.detection import find_detections, match_boxes

_LARGEST_FALSE_ALARMS = 20


class MatchKind(StrEnum):
    MISSED = "missed"
    FOUND = "found"
    FALSE_ALARM = "false alarm"


Match = tuple[MatchKind, Box]


@dataclass(frozen=True, slots=True, eq=False)
class ScorePreview:
    image: ScoredImage
    display: Display
    picture_problem: str | None
    truth: Truth
    maps: dict[Layer, Map]
    problems: dict[Layer, SkyloupeError]
    matches: dict[Layer, list[Match]]  # missed people first, false alarms last


def inspect(result: MaskScores, image: ScoredImage) -> ScorePreview:
    truth = read_truth(image.row, result.truth, result.models)
    frame, maps, problems = truth.frame, {}, {}
    for model in result.models:
        try:
            maps[model] = read_prediction(image.row, model, frame, result.options)
        except SkyloupeError as problem:
            problems[model] = problem
    matches = {model: _matches(maps.get(model), truth) for model in result.models}
    return ScorePreview(image, *background_image(image.row, frame), truth, maps, problems, matches)


def _matches(values: Map | None, truth: Truth) -> list[Match]:
    marked = Mask() if values is None else Mask(values > THRESHOLD)
    detections = find_detections(marked, truth.people)
    areas = (detections[:, 2:] - detections[:, :2]).prod(axis=1)
    partners = match_boxes(truth.people, detections)
    unmatched = np.setdiff1d(np.arange(len(detections)), partners)
    largest = unmatched[np.argsort(-areas[unmatched])][:_LARGEST_FALSE_ALARMS]
    bounds = truth.people[partners < 0], truth.people[partners >= 0], detections[largest]
    return [
        (kind, box)
        for kind, rows in zip(MatchKind, bounds, strict=True)
        for box in sorted((Box(*row) for row in rows.tolist()), key=lambda box: -box.area)
    ]
