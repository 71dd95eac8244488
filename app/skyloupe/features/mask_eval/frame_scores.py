"""A model's scores on one video, frame by frame."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from skyloupe.core.progress import OnProgress
from skyloupe.core.track import Flags, Floats
from skyloupe.core.translation import localised, tr, tr_n
from skyloupe.features.comparison.model_layer import BUILT_IN, ModelLayer
from skyloupe.features.comparison.video_layer import VideoLayer
from skyloupe.features.detection.batch import LazyPredictor
from skyloupe.features.mask_eval.columns import IOU
from skyloupe.features.mask_eval.image_list import (
    FOUND,
    MAP_MEASURES,
    describe_map_scores,
    share_found,
)
from skyloupe.features.mask_eval.images import ScoringOptions
from skyloupe.features.mask_eval.live import Watcher
from skyloupe.features.mask_eval.presentation import count_false_alarms
from skyloupe.features.mask_eval.results import MaskScores, score_layers
from skyloupe.formats.tables import Column, Record
from skyloupe.project.sequences.sequence import Sequence
from skyloupe.project.sequences.sequence_set import SequenceSet

LANES = (*MAP_MEASURES, IOU, FOUND)


@dataclass(frozen=True, slots=True, eq=False)
class FrameScores:
    items: Mapping[int, Record] = field(default_factory=dict)  # by frame, as in the command's JSON
    summary: str = ""

    def lane(self, measure: Column) -> tuple[NDArray[np.intp], Floats, Flags]:
        """The frames that have this score, its values, and which are training images."""
        known = {x: y for x, y in self.items.items() if y[measure.key] is not None and y["people"]}
        values = np.array([item[measure.key] for item in known.values()], float)
        trained = np.array([item["trained_on"] for item in known.values()], bool)
        return np.array(list(known), np.intp), values, trained

    def describe(self, frame: int) -> str:
        if (item := self.items.get(frame)) is None:
            scores = tr("no mask, so no score") if self.items else "…"
        elif item["people"] is None:
            scores = item["problem"] or tr("not scored yet")
        else:
            scores = _describe(item)
            if item["trained_on"]:
                scores += " · " + tr("the model was trained on it")
        return tr("Frame {frame:,}: {scores}").format(frame=frame + 1, scores=scores)


def score_video(
    weights: Path | None,
    videos: SequenceSet,
    sequence: Sequence,
    on_progress: OnProgress | None = None,
    watcher: Watcher[FrameScores] | None = None,
) -> FrameScores:
    model, truth = ModelLayer(weights or BUILT_IN, LazyPredictor()), VideoLayer(videos, [sequence])
    by_frame = partial(_by_frame, truth)
    watching = watcher.through(by_frame) if watcher else None
    return by_frame(
        score_layers([model], truth, ScoringOptions(), None, on_progress, watcher=watching)
    )


def _by_frame(truth: VideoLayer, result: MaskScores) -> FrameScores:
    (model,) = result.models
    items = {truth.places[x.row.name][1]: result.item(x, model) for x in result.images}
    figures, total = result.overall[model], len(result.images)
    text = tr_n(
        "{model}, on {count:,} of {total:,} frame with masks: {scores}",
        "{model}, on {count:,} of {total:,} frames with masks: {scores}",
        total,
    )
    count = figures["images"] + figures["empty_truths"]
    parts = [text.format(model=model.name, count=count, total=total, scores=_describe(figures))]
    if trained := sum(model in image.trained for image in result.images):
        parts.append(tr("trained on {count:,} (grey)").format(count=trained))
    return FrameScores(
        {frame: item | {FOUND.key: share_found(item)} for frame, item in items.items()},
        " · ".join(parts + result.problems[:1]),
    )


def _describe(figures: Record) -> str:
    alarms = count_false_alarms(figures["false_alarms"])
    if not figures["people"]:
        return alarms
    others = (f"{localised(column.title)} {column.text(figures)}" for column in (IOU, FOUND))
    return " · ".join([describe_map_scores(figures), *others, alarms])
