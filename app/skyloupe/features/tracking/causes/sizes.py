"""Evidence from the sizes of the label, the tracker's box and the target itself."""

from collections.abc import Iterator
from math import log

import numpy as np

from skyloupe.core.track import Floats, Track
from skyloupe.core.translation import tr
from skyloupe.features.tracking.causes.case import Case, median
from skyloupe.features.tracking.causes.weights import CIRCUMSTANTIAL, MISFIT_LABEL, evidence
from skyloupe.features.tracking.diagnosis import Cause, Evidence
from skyloupe.metrics.appearance import Appearance
from skyloupe.metrics.episodes import FailureKind
from skyloupe.metrics.tracks import Comparison

_TINY_SIDE = 10  # px, as in Anti-UAV410
_SHRUNK = 0.75  # of its size on the right frames
_ON_TARGET = 0.6  # the share of the target that the box must hold
_UNLIKE = 1.25  # a ratio of areas
_TIE = 0.15  # in IoU. A box that fits about as well as the label is not to blame.


def tiny(case: Case) -> Iterator[Evidence]:
    middle = (case.episode.frames.start + case.episode.frames.stop) // 2
    size = case.truth.sizes.item(middle if case.is_misfit else case.onset)
    if 0 < size < _TINY_SIDE and size < _SHRUNK * case.baseline.size:
        text = tr("The target is {size:.0f} px across, against {usual:.0f} px on the right frames.")
        yield evidence(
            Cause.TINY_TARGET, CIRCUMSTANTIAL, text.format(size=size, usual=case.baseline.size)
        )


def changed_label(case: Case) -> Iterator[Evidence]:
    """From the boxes alone: the tracker's is centred, and it is the label's size that changed."""
    baseline, span = case.baseline, slice(case.episode.frames.start, case.episode.frames.stop)
    if case.episode.failure is not FailureKind.WRONG_SCALE:
        return
    label, box = median(case.truth.sizes[span]), median(case.result.sizes[span])
    is_centred = 2 * np.count_nonzero(baseline.is_held[span]) > len(case.episode.frames)
    if not (is_centred and box and label and baseline.box_size):
        return
    if abs(log(label / baseline.size)) >= abs(log(box / baseline.box_size)):
        text = tr("The box is centred on the label, which has {times:.1f} times its area.")
        yield evidence(Cause.LABEL_SIZE, 1, text.format(times=(label / box) ** 2))


def label_fit(
    case: Case, during: dict[int, Appearance], right: dict[int, Appearance]
) -> Iterator[Evidence]:
    """Whether the label or the tracker's box is the one that does not fit the target."""
    now = _extents(during)
    if 2 * len(now) <= len(case.samples):
        yield from changed_label(case)
        return
    targets = np.array(list(now.values()))
    labels, boxes = case.truth.boxes[list(now)], case.result.boxes[list(now)]
    # A benchmark leaves its own margin round a target, which the right frames show.
    margins = [case.truth.boxes[number, 2:] / box[2:] for number, box in _extents(right).items()]
    sides = targets[:, 2:] * (np.median(margins, axis=0) if margins else 1)
    padded = np.hstack([targets[:, :2] + (targets[:, 2:] - sides) / 2, sides])
    fits = _ious(boxes, targets) > _ious(labels, targets)
    fits |= _ious(boxes, padded) > _ious(labels, padded) - _TIE
    fits &= _share_inside(targets, boxes) >= _ON_TARGET * _share_inside(targets, labels)
    target, label, box = (np.median(each[:, 2:], axis=0) for each in (targets, labels, boxes))
    cause, ratio = Cause.LABEL_SIZE, float(MISFIT_LABEL)
    if fits.mean() <= 0.5:
        cause, ratio = Cause.UNCLEAR, 0
        text = tr("The label ({label}) fits the target ({target}) better than the box ({box}).")
    elif label.prod() > _UNLIKE * box.prod():
        text = tr("The box ({box}) is on the target ({target}), and the label ({label}) is looser.")
    elif box.prod() > _UNLIKE * label.prod():
        text = tr(
            "The box ({box}) is on the target ({target}), and the label ({label}) is tighter."
        )
    else:
        text = tr(
            "The box ({box}) is on the target ({target}), and the label ({label}) is shifted."
        )
    yield evidence(cause, ratio, text.format(target=_px(target), label=_px(label), box=_px(box)))


def _px(sides: Floats) -> str:
    return f"{sides[0]:.0f} × {sides[1]:.0f} px"


def _extents(appearances: dict[int, Appearance]) -> dict[int, Floats]:
    return {number: np.array(x.extent) for number, x in appearances.items() if x.extent}


def _ious(first: Floats, second: Floats) -> Floats:
    present = np.ones(len(first), bool)
    return Comparison(Track(first, present), Track(second, present)).ious


def _share_inside(targets: Floats, boxes: Floats) -> Floats:
    ends = np.minimum(targets[:, :2] + targets[:, 2:], boxes[:, :2] + boxes[:, 2:])
    shared = (ends - np.maximum(targets[:, :2], boxes[:, :2])).clip(0)
    return np.asarray((shared / targets[:, 2:]).prod(axis=1))
