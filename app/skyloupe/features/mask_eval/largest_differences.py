"""The images on which two models differ most, with the masks that show how."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask
from skyloupe.core.pieces import Objects
from skyloupe.core.translation import tr
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.rendering import ColouredMask, colour_errors
from skyloupe.features.comparison.rows import Row
from skyloupe.features.mask_eval.images import (
    THRESHOLD,
    Prediction,
    Truth,
    read_prediction,
    read_truth,
)
from skyloupe.features.mask_eval.results import MaskScores
from skyloupe.formats.tables import Column
from skyloupe.reports.versus import PairedItem


@dataclass(frozen=True, slots=True, eq=False)
class Example:
    """An image without its pixels. `scores` and `errors` are A's and then B's."""

    row: Row
    frame: Box
    focus: Box
    measure: Column
    scores: Sequence[str]
    errors: Sequence[list[ColouredMask]]

    def describe(self) -> str:
        text, (a, b) = tr("{image}: in {measure}, A has {a} and B has {b}."), self.scores
        return text.format(image=self.row.name, measure=self.measure.title, a=a, b=b)


def examples_of(
    items: Sequence[PairedItem], measure: Column, result: MaskScores, models: Sequence[Layer]
) -> list[Example]:
    rows, found = {image.row.name: image.row for image in result.images}, []
    for item in items:
        with suppress(SkyloupeError):  # changed since it was scored, which opening it reports
            truth = read_truth(row := rows[item.name], result.truth, result.models)
            maps = (read_prediction(row, x, truth.frame, result.options) for x in models)
            a, b = (marked_by(prediction, truth) for prediction in maps)
            focus = where_better(truth, *((a, b) if item.gain(measure) > 0 else (b, a)))
            scores = [measure.text(item.a), measure.text(item.b)]
            errors = [colour_errors(marked, truth.covered) for marked in (a, b)]
            found.append(Example(row, truth.frame, focus, measure, scores, errors))
    return found


def marked_by(prediction: Prediction, truth: Truth) -> Mask:
    return Mask(prediction.values > THRESHOLD) - truth.ignored


def where_better(truth: Truth, better: Mask, worse: Mask) -> Box:
    """The largest place that only the better map has right, with the people that it touches."""
    true = truth.covered
    place = ((better - worse) & true) | (worse - better - true) or true
    if not place:
        return truth.frame
    objects = Objects.of(place)
    focus = Box(*objects.bounds[objects.areas.argmax()].tolist())
    people = (Box(*bounds) for bounds in truth.people.tolist())
    return Box.hull_of([focus, *(person for person in people if person.overlap(focus))])
