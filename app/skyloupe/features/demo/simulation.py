"""Simulated annotators and models: the true masks, with realistic errors added."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.box import Box
from skyloupe.core.cleanup import remove_specks
from skyloupe.core.mask import Map, Mask

_MARGIN = 24


@dataclass(frozen=True, slots=True)
class ErrorProfile:
    blur: float  # in pixels
    jitter: float  # the amount of noise on the outline
    level: float = 0.5  # lower draws a more generous outline
    misses: float = 0  # the chance for each person
    false_alarms: float = 0  # the chance for each person of an extra mask where nobody is


ANNOTATORS = {
    "Simulated careful": ErrorProfile(blur=0.8, jitter=0.08),
    "Simulated hasty": ErrorProfile(blur=1.8, jitter=0.14, level=0.36, misses=0.3),
    "Simulated jumpy": ErrorProfile(blur=1, jitter=0.1, level=0.56, false_alarms=0.1),
}
MODELS = {
    "Simulated sharp": ErrorProfile(blur=1.2, jitter=0.1, misses=0.1),
    "Simulated blurry": ErrorProfile(blur=4, jitter=0.1, level=0.35, false_alarms=0.3),
    "Simulated lost": ErrorProfile(blur=1.5, jitter=0.1, misses=0.7, false_alarms=0.75),
}


def simulate_map(
    people: Sequence[Mask], frame: Box, errors: ErrorProfile, seed: Sequence[int]
) -> Map:
    values = np.zeros((frame.height, frame.width), np.uint8)
    for box, score in _presence_scores(people, frame, errors, seed):
        values[box.slices] = np.maximum(values[box.slices], 255 * score)
    return values


def simulate_masks(
    people: Sequence[Mask], frame: Box, errors: ErrorProfile, seed: Sequence[int]
) -> list[Mask]:
    scores = _presence_scores(people, frame, errors, seed)
    return [remove_specks(Mask(score > 0.5, box.left, box.top)) for box, score in scores]


def _presence_scores(
    people: Sequence[Mask], frame: Box, errors: ErrorProfile, seed: Sequence[int]
) -> list[tuple[Box, NDArray[np.float64]]]:
    random = np.random.default_rng(seed)
    marked = [person for person in people if random.random() >= errors.misses]
    for person in people or [Mask(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (15, 25)))]:
        if random.random() < errors.false_alarms:
            left, top = random.integers(100, (frame.width - 200, frame.height - 200)).tolist()
            marked.append(Mask(person.pixels[::-1], left, top))
    scores = []
    for person in marked:
        box = person.box.grown(_MARGIN, frame)
        soft = cv2.GaussianBlur(person.within(box).astype(float), (0, 0), errors.blur)
        noise = cv2.GaussianBlur(random.normal(size=(box.height, box.width)), (0, 0), 3)
        noisy = soft + errors.jitter * noise / noise.std() * np.minimum(1, 8 * soft)
        scores.append((box, (noisy / (2 * errors.level)).clip(0, 1)))
    return scores
