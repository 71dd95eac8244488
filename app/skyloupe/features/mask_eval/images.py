"""Reading and scoring one image."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.box import Box
from skyloupe.core.cleanup import SPECK_SHARE
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Map, Mask
from skyloupe.core.pieces import Bounds, Objects, bounds_of
from skyloupe.core.translation import tr
from skyloupe.features.comparison.layers import Layer, LayerMask
from skyloupe.features.comparison.model_layer import PendingError
from skyloupe.features.comparison.reading import frame_of, read_layer
from skyloupe.features.comparison.rows import ImageResult, Row
from skyloupe.features.comparison.subsets import WHOLE, Subset
from skyloupe.metrics.detection import find_detections, match_boxes, mostly_within, without_ignored
from skyloupe.metrics.maps import MapScores, score_map
from skyloupe.metrics.masks import DEFAULT_TOLERANCE, boundary_f, dice, iou

THRESHOLD = 127  # a value above it is above 0.5
GOOD_MAE, GOOD_E = 0.01, 0.9


@dataclass(frozen=True, slots=True)
class ScoringOptions:
    resize: bool = False
    tolerance: int = DEFAULT_TOLERANCE
    subset: Subset = WHOLE


@dataclass(frozen=True, slots=True, eq=False)
class Truth:
    frame: Box
    mask: Mask
    people: Bounds
    share: float  # of the frame, in the largest person
    specks: int  # objects in an image file that are so small that they may be stray marks
    outlined: bool  # False if there are only boxes
    covered: Mask  # the masks, and the boxes of people who have none
    ignored: Mask  # outside `covered`
    undecided: Mask  # of the middle grey
    classes: frozenset[str]

    @classmethod
    def of(cls, source: LayerMask) -> "Truth":
        if source.drawn is None:
            objects = Objects.of(source.mask)
            source.check_count(len(objects.areas))
            people, largest = objects.bounds, int(objects.areas.max(initial=0))
            specks = int(np.count_nonzero(objects.areas < SPECK_SHARE * largest))
            classes: frozenset[str] = frozenset()
        else:
            people = bounds_of([each.mask.box for each in source.objects])
            largest, specks = max((each.mask.area for each in source.objects), default=0), 0
            classes = frozenset(each.class_name for each in source.objects if each.class_name)
        frame, covered = source.frame, source.covered
        regions = covered, source.ignored - covered, source.undecided
        share = largest / frame.area
        return cls(frame, source.mask, people, share, specks, source.outlined, *regions, classes)

    @property
    def unknown(self) -> Mask:
        """The pixels that no measure counts: those to ignore, and the insides of bare boxes."""
        return self.ignored | (self.covered - self.mask)


@dataclass(frozen=True, slots=True, eq=False)
class Prediction:
    values: Map
    objects: Bounds | None = None  # where its file tells them apart
    outlined: bool = True  # False if there are only boxes, which `values` fills

    def match(self, truth: Truth) -> tuple[NDArray[np.intp], Bounds]:
        """Each person's detection or -1, and the detections, without those to ignore."""
        choices = [] if self.objects is None else [self._own_objects(self.objects, truth)]
        if self.outlined:
            marked = without_ignored(Mask(self.values > THRESHOLD), truth.ignored, truth.covered)
            choices.insert(0, find_detections(marked, truth.people))
        # Objects that touch are one in the map, so the file's own count if they find more people.
        matched = [(match_boxes(truth.people, each), each) for each in choices]
        return max(matched, key=lambda each: int(np.count_nonzero(each[0] >= 0)))

    def resized(self, frame: Box) -> "Prediction":
        values = np.asarray(cv2.resize(self.values, (frame.width, frame.height)), np.uint8)
        if self.objects is None:
            return Prediction(values)
        scaled = self.objects * np.tile(values.shape[::-1], 2) / np.tile(self.values.shape[::-1], 2)
        outwards = np.hstack([np.floor(scaled[:, :2]), np.ceil(scaled[:, 2:])])
        return Prediction(values, outwards.astype(np.int64), self.outlined)

    @staticmethod
    def _own_objects(objects: Bounds, truth: Truth) -> Bounds:
        is_kept = ~mostly_within(objects, truth.ignored)
        partners = match_boxes(truth.people, objects)
        is_kept[partners[partners >= 0]] = True
        return objects[is_kept]


@dataclass(frozen=True, slots=True, eq=False)
class MapResult:
    """The scores of one map against one truth."""

    people: int
    found: int
    false_alarms: int
    maps: MapScores | None = None
    measures: Mapping[str, Any] = field(default_factory=dict)  # those of `maps`, and the overlaps

    @property
    def misleading_measures(self) -> list[str]:
        """The measures that look good although nobody was found."""
        if self.found or not (self.people and self.measures):
            return []
        good = {
            "MAE": self.measures["mae"] <= GOOD_MAE,
            "E": max(self.measures["e_mean"], self.measures["e_adaptive"]) >= GOOD_E,
        }
        return [name for name, looks_good in good.items() if looks_good]


@dataclass(eq=False)
class ScoredImage(ImageResult):
    specks: int = 0
    classes: frozenset[str] = frozenset()  # in the truth
    blank: MapResult | None = None
    scores: dict[Layer, MapResult] = field(default_factory=dict)
    problems: dict[Layer, SkyloupeError] = field(default_factory=dict)
    # The scores of models that were trained on this image, which count in no figure of the set.
    trained: dict[Layer, MapResult] = field(default_factory=dict)
    pending: set[Layer] = field(default_factory=set)  # the models that have yet to run on it

    def score_of(self, model: Layer) -> MapResult | None:
        """A model's score, whether or not it counts."""
        return self.scores.get(model) or self.trained.get(model)


Scorer = Callable[[Row, Layer | None, Truth, ScoringOptions], MapResult]


def score_layer(row: Row, model: Layer | None, truth: Truth, options: ScoringOptions) -> MapResult:
    """The scores of a model on one image or, for None, those of a blank map."""
    if model:
        return score(read_prediction(row, model, truth.frame, options), truth, options)
    blank = np.zeros((truth.frame.height, truth.frame.width), np.uint8)
    return score(Prediction(blank), truth, options)


def score_image(
    row: Row,
    models: Sequence[Layer],
    layer: Layer,
    options: ScoringOptions,
    scorer: Scorer = score_layer,
) -> ScoredImage:
    """Scores each model against `layer`, the truth. One model's error does not stop the others."""
    models = [model for model in models if model not in row.lacking]
    try:
        truth = read_truth(row, layer, models)
    except SkyloupeError as problem:
        return ScoredImage(row, problems=dict.fromkeys(models, problem))
    blank = scorer(row, None, truth, options)
    image = ScoredImage(row, truth.share, truth.specks, truth.classes, blank)
    for model in models:
        try:
            result = scorer(row, model, truth, options)
        except PendingError:
            image.pending.add(model)
        except SkyloupeError as problem:
            image.problems[model] = problem
        else:
            is_trained = any(map(model.was_trained_on, row.entries.get(model, ())))
            (image.trained if is_trained else image.scores)[model] = result
    return image


def score(prediction: Prediction, truth: Truth, options: ScoringOptions) -> MapResult:
    partners, detections = prediction.match(truth)
    found = int(np.count_nonzero(partners >= 0))
    counts = len(truth.people), found, len(detections) - found
    if not (truth.outlined and prediction.outlined):
        return MapResult(*counts)
    if (unknown := truth.unknown).area == truth.frame.area:
        return MapResult(*counts)
    marked, mask = Mask(prediction.values > THRESHOLD) - unknown, truth.mask
    if truth.undecided:  # the two thresholds differ by one level, but equal values agree
        marked -= truth.undecided & Mask(prediction.values == THRESHOLD + 1)
    maps = score_map(prediction.values, mask, unknown)
    overlaps = {
        "iou": iou(marked, mask),
        "dice": dice(marked, mask),
        "boundary_f": boundary_f(marked, mask, options.tolerance),
    }
    return MapResult(*counts, maps, maps.figures | overlaps)


def read_truth(row: Row, layer: Layer, models: Sequence[Layer]) -> Truth:
    return Truth.of(read_layer(row, layer, partial(frame_of, row, models)))


def read_prediction(row: Row, layer: Layer, frame: Box, options: ScoringOptions) -> Prediction:
    if layer in row.entries and (found := layer.read_map(row.entry(layer))):
        prediction = Prediction(*found)
    else:
        source = read_layer(row, layer, lambda: frame)
        objects = bounds_of([each.mask.box for each in source.objects])
        prediction = Prediction(source.to_map(), objects, source.outlined)
    height, width = prediction.values.shape
    if (width, height) == (frame.width, frame.height):
        return prediction
    place = layer.place(row.entry(layer))
    if not options.resize:
        text = tr(
            "{place}: {size}, but the truth is {truth_size}. Use --resize (in the window, Resize) "
            "to scale it."
        )
        size, truth_size = f"{width} × {height}", f"{frame.width} × {frame.height}"
        raise SkyloupeError(text.format(place=place, size=size, truth_size=truth_size))
    layer.warnings.add(place, tr("Resized to the size of the truth, bilinearly"))
    return prediction.resized(frame)
