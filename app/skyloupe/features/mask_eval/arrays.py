"""The measures of one image, from arrays as a training loop has them."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Map, Mask
from skyloupe.features.comparison.layers import LayerMask, unclassed
from skyloupe.features.mask_eval.images import Prediction, ScoringOptions, Truth, score
from skyloupe.features.mask_eval.results import image_figures
from skyloupe.formats.annotations.png import objects_by_value
from skyloupe.formats.masks.rule import MIDDLE, as_probabilities, interpret_array
from skyloupe.media.arrays import are_fractions, as_pixels, fractions_as_levels
from skyloupe.media.raster import Values
from skyloupe.metrics.detection import SizeClass
from skyloupe.metrics.masks import DEFAULT_TOLERANCE
from skyloupe.reports.results import Figures

_CURVES = "precision", "recall", "f", "e"
_MOST_CLASSES = 16
_TRUTH = Path("The truth")  # stands for its file in messages


def measure_mask(
    prediction: ArrayLike | Mask,
    truth: ArrayLike | Mask,
    *,
    resize: bool = False,
    tolerance: int = DEFAULT_TOLERANCE,
    curves: bool = False,
) -> Figures:
    """One image's figures, as in an item of `skyloupe score masks --json`."""
    predicted, true = _as_planes(prediction, truth)
    reference, made = Truth.of(_read_truth(true)), Prediction(_read_map(predicted))
    if predicted.shape != true.shape:
        if not resize:
            raise SkyloupeError(
                f"The prediction has the shape {predicted.shape}, but the truth has {true.shape}. "
                "Give resize=True to scale the prediction."
            )
        made = made.resized(reference.frame)
    result = score(made, reference, ScoringOptions(resize, tolerance))
    size = SizeClass.of(reference.share).value if reference.share else "empty"
    figures = image_figures(result, size, reference.share)
    if curves and result.maps:
        figures["curves"] = dict(zip(_CURVES, result.maps.curves.astype(float), strict=True))
    return figures


def _as_planes(prediction: ArrayLike | Mask, truth: ArrayLike | Mask) -> tuple[Values, Values]:
    """Both as 2-D arrays. A `Mask` does not know its image's size, so it takes the other's."""
    if isinstance(prediction, Mask):
        if isinstance(truth, Mask):
            raise SkyloupeError("Give one of the two masks as an array, for the image's size.")
        true = _as_plane(truth, "truth")
        return _drawn_like(prediction, true), true
    predicted = _as_plane(prediction, "prediction")
    if isinstance(truth, Mask):
        return predicted, _drawn_like(truth, predicted)
    return predicted, _as_plane(truth, "truth")


def _drawn_like(mask: Mask, other: Values) -> Values:
    frame = Box.of_size(*other.shape[::-1])
    if mask and not frame.covers(mask.box):
        raise SkyloupeError(f"The mask reaches beyond the array of {frame.width} × {frame.height}.")
    return mask.within(frame)


def _as_plane(values: ArrayLike, name: str) -> Values:
    if isinstance(values, str | Path):
        raise SkyloupeError(f"{values}: give the {name} as an array. For files, use score_masks.")
    pixels = as_pixels(values, name)[..., :3]
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise SkyloupeError(f"The {name} holds NaN or infinity.")
    if pixels.shape[2] > 1 and (pixels != pixels[..., :1]).any():
        raise SkyloupeError(f"The {name} has channels that differ. Choose one of them.")
    return np.ascontiguousarray(pixels[..., 0])


def _read_map(values: Values) -> Map:
    low, top = float(values.min()), float(values.max())
    if are_fractions(values) or 0 <= low <= top <= 1:
        return fractions_as_levels(values)
    if values.dtype in (np.uint8, np.uint16):
        return as_probabilities(Path("The prediction"), values)
    # Low values of another type may be logits, class numbers or a very faint map.
    is_whole = values.dtype.kind != "f" or bool((values == values.round()).all())
    if low >= 0 and (_MOST_CLASSES if is_whole else MIDDLE) < top <= 255:
        return np.asarray(values.round(), np.uint8)
    raise SkyloupeError(
        f"The prediction's values run from {low:.4g} to {top:.4g}. Give probabilities from 0 to "
        "1, or levels as uint8. Apply a sigmoid to logits, and of class numbers choose one."
    )


def _read_truth(values: Values) -> LayerMask:
    frame, low, top = Box.of_size(*values.shape[::-1]), float(values.min()), float(values.max())
    is_whole = values.dtype.kind != "f" or bool((values == values.round()).all())
    if not (are_fractions(values) or 0 <= low <= top <= (65535 if is_whole else 255)):
        raise SkyloupeError(
            f"The truth's values run from {low:.4g} to {top:.4g}. Give 0 for the background, and "
            "1 or 255 for the target."
        )
    if not is_whole:  # a mask with soft edges
        levels = fractions_as_levels(values) if are_fractions(values) else values.round()
        if not are_fractions(values) and top <= MIDDLE:
            raise SkyloupeError(f"The truth has fractions up to {top:.4g}. Is it a prediction?")
        return LayerMask(_TRUTH, frame, Mask(levels > MIDDLE), undecided=Mask(levels == MIDDLE))
    if top in (0, 1, 255) and np.count_nonzero(values) == np.count_nonzero(values == (top or 1)):
        return LayerMask(_TRUTH, frame, Mask(values != 0))  # even if it covers most of the image
    read = interpret_array(str(_TRUTH), values.astype(np.uint8 if top <= 255 else np.uint16))
    mask, objects, shades = Mask(read.targets), objects_by_value(read), read.probabilities
    return LayerMask(
        _TRUTH,
        frame,
        mask,
        None if objects is None else unclassed(objects),
        ignored=Mask() if read.ignored is None else Mask(read.ignored),
        undecided=Mask() if shades is None else Mask(shades == MIDDLE) - mask,
    )
