"""A model's curves over a set of images: by threshold, and by the size of the target."""

import math
from collections.abc import Sequence

import numpy as np

from skyloupe.core.grouping import grouped
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.mask_eval.images import ScoredImage
from skyloupe.metrics.averages import mean_of
from skyloupe.metrics.maps import MapScores
from skyloupe.reports.results import Figures

_MOST_BINS = 8


def measured(images: Sequence[ScoredImage], model: Layer) -> list[ScoredImage]:
    """The images that count in the model's S, E and F."""
    return [x for x in images if x.share and model in x.scores and x.scores[model].maps]


def curves_of(images: Sequence[ScoredImage], model: Layer) -> Figures | None:
    """The means over the images. None if the model has no measures on any."""
    if not (own := measured(images, model)):
        return None
    mean = MapScores.mean([maps for image in own if (maps := image.scores[model].maps)])
    return {
        "thresholds": (np.arange(256) / 255).tolist(),
        **dict(zip(("precision", "recall", "f", "e"), mean.curves.tolist(), strict=True)),
        "size": _by_size(images, own, model),
    }


def _by_size(images: Sequence[ScoredImage], own: list[ScoredImage], model: Layer) -> Figures:
    """Each measure's mean in bins that hold equally many images, the same for all models."""
    shares = np.array([image.share for image in images if image.share])
    count = min(round(math.sqrt(len(shares))), _MOST_BINS)
    edges = np.quantile(shares, np.arange(1, count) / count)
    places = edges.searchsorted(shares)
    by_place = grouped((int(edges.searchsorted(x.share or 0)), x.scores[model]) for x in own)
    bins = dict(sorted(by_place.items()))
    return {
        "target_share": [float(np.median(shares[places == place])) for place in bins],
        "images": [len(scores) for scores in bins.values()],
        **{
            key: [mean_of(x.measures[key] for x in scores) for scores in bins.values()]
            for key in own[0].scores[model].measures
        },
    }
