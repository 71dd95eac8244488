"""Scores that are remembered, so that a change costs only the maps or the truths that changed."""

import hashlib
from collections.abc import Hashable
from threading import Lock

import numpy as np
from cachetools import LRUCache

from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.rows import Row
from skyloupe.features.mask_eval.images import (
    MapResult,
    Prediction,
    ScoringOptions,
    Truth,
    read_prediction,
    score,
    score_layer,
)

_MOST_SCORES = 50_000  # of about 5 kB each


class ScoreCache:
    """Any thread may use it."""

    def __init__(self) -> None:
        self._known: LRUCache[Hashable, tuple[MapResult, list[str]]] = LRUCache(_MOST_SCORES)
        self._lock = Lock()

    def score(
        self, row: Row, model: Layer | None, truth: Truth, options: ScoringOptions
    ) -> MapResult:
        """As `score_layer`. A file that has not changed is not read again."""
        entry = row.entry(model) if model and model in row.entries else ""
        version = model.version(entry) if model and entry else None
        prediction = None
        if model and version is None:
            prediction = read_prediction(row, model, truth.frame, options)
            version = _digest_of_prediction(prediction)
        key = version, _digest_of_truth(truth), options.resize, options.tolerance
        with self._lock:
            known = self._known.get(key)
        if known:
            result, remarks = known
            if model and not prediction:  # which reading the file would have made
                for remark in remarks:
                    model.warnings.add(model.place(entry), remark)
            return result
        if prediction:
            result = score(prediction, truth, options)
        else:
            result = score_layer(row, model, truth, options)
        with self._lock:
            self._known[key] = result, model.warnings.about(model.place(entry)) if model else []
        return result


def _digest_of_truth(truth: Truth) -> bytes:
    digest = hashlib.sha256(repr((truth.frame, truth.outlined, truth.people.tolist())).encode())
    for mask in (truth.mask, truth.covered, truth.ignored, truth.undecided):
        digest.update(repr(mask.box if mask else None).encode())
        digest.update(np.packbits(mask.pixels).data)
    return digest.digest()


def _digest_of_prediction(prediction: Prediction) -> bytes:
    objects = None if prediction.objects is None else prediction.objects.tolist()
    digest = hashlib.sha256(repr((prediction.outlined, objects)).encode())
    digest.update(np.ascontiguousarray(prediction.values).data)
    return digest.digest()
