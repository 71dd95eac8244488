"""How much a candidate looks like the people whom the user has marked, and unlike the rejected.

An appearance comes from the pixels alone, so it needs no model, and serves a mask that was drawn by
hand as well as a candidate of any model.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.box import Box
from skyloupe.features.detection.detections import Detection
from skyloupe.media.picture import Rgb

Appearance = NDArray[np.float32]

_SIDE = 32  # of the crop, in which the box's longer side takes half
_PATTERN = 6  # cells along each side
_MID_GREY = np.array([50, 0, 0])  # in Lab
_SHARPNESS, _NOISE = 2, 0.5  # of the regression
_WEIGHT = 4  # the change in log odds for a likeness of 1


def appearance_of(rgb: Rgb, box: Box) -> Appearance:
    """The size, colours, contrast and rough shape of what is in a box, and the ground round it."""
    side, (x, y) = max(8, 2 * box.longer_side), box.centre
    near = box.grown(side, Box.of_size(*rgb.shape[1::-1]))
    centre = x - near.left - 0.5, y - near.top - 0.5
    crop = cv2.getRectSubPix(np.ascontiguousarray(rgb[near.slices]), (side, side), centre)
    crop = cv2.resize(crop, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    lab = cv2.cvtColor(crop.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)

    middle, inside = _SIDE // 2, np.zeros((_SIDE, _SIDE), bool)
    across, down = (max(1, round(_SIDE / 4 * n / box.longer_side)) for n in box.rect[2:])
    inside[middle - down : middle + down, middle - across : middle + across] = True
    colours, ground = np.percentile(lab[inside], (10, 50, 90), axis=0), np.median(lab[~inside], 0)
    edges, contrast = np.hypot(*np.gradient(lab[..., 0])), np.linalg.norm(lab - ground, axis=2)
    pattern = cv2.resize(contrast, (_PATTERN, _PATTERN), interpolation=cv2.INTER_AREA)
    parts = (
        np.log(box.rect[2:]),
        *map(_compressed, (colours - _MID_GREY, colours - ground, ground - _MID_GREY)),
        np.log1p(lab[~inside].std(axis=0)),
        np.log1p([each[part].mean() for each in (edges, contrast) for part in (inside, ~inside)]),
        pattern / (contrast.mean() + 1),
    )
    return np.concatenate([part.ravel() for part in parts], dtype=np.float32)


def with_appearances(detections: Iterable[Detection], rgb: Rgb) -> list[Detection]:
    return [replace(each, appearance=appearance_of(rgb, each.box)) for each in detections]


def likeness(
    candidates: Sequence[Appearance],
    accepted: Sequence[Appearance],
    rejected: Sequence[Appearance],
) -> NDArray[np.float64]:
    """What to add to each candidate's log odds. It is 0 for one that is like no example.

    It is a kernel ridge regression from the examples, as +1 and -1. Give it all of a folder's
    candidates, since they show which looks are usual there.
    """
    count = len(candidates)
    if not (count and (accepted or rejected)):
        return np.zeros(count)
    vectors = np.array([*candidates, *accepted, *rejected])
    vectors -= vectors.mean(axis=0)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)
    kernel = np.exp(_SHARPNESS * (vectors @ vectors[count:].T - 1))
    labels = np.repeat([1.0, -1.0], [len(accepted), len(rejected)])
    weights = np.linalg.solve(kernel[count:] + _NOISE * np.eye(len(labels)), labels)
    unrelated = np.exp(-_SHARPNESS) * weights.sum()
    return np.asarray(_WEIGHT * (kernel[:count] @ weights - unrelated))


def _compressed(differences: NDArray[np.floating]) -> NDArray[np.floating]:
    """A small difference in colour counts for nearly as much as a large one."""
    return np.asarray(np.sign(differences) * np.log1p(np.abs(differences) / 4))
