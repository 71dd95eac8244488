"""Stand-ins for annotators and models: the true masks, spoilt in the ways that real ones are."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.box import Box
from skyloupe.core.cleanup import remove_specks
from skyloupe.core.mask import Map, Mask

_ROOM = 24


@dataclass(frozen=True, slots=True)
class ErrorProfile:
    blur: float  # in pixels
    wobble: float  # how far the outline strays
    level: float = 0.5  # lower draws a more generous outline
    misses: float = 0  # the chance for each person
    phantoms: float = 0  # the chance, likewise, of a mark where nobody is


ANNOTATORS = {
    "Simulated careful": ErrorProfile(blur=0.8, wobble=0.08),
    "Simulated hasty": ErrorProfile(blur=1.8, wobble=0.14, level=0.36, misses=0.3),
    "Simulated jumpy": ErrorProfile(blur=1, wobble=0.1, level=0.56, phantoms=0.1),
}
MODELS = {
    "Simulated sharp": ErrorProfile(blur=1.2, wobble=0.1, misses=0.1),
    "Simulated blurry": ErrorProfile(blur=4, wobble=0.1, level=0.35, phantoms=0.3),
    "Simulated lost": ErrorProfile(blur=1.5, wobble=0.1, misses=0.7, phantoms=0.75),
}


def simulate_map(
    people: Sequence[Mask], frame: Box, errors: ErrorProfile, seed: Sequence[int]
) -> Map:
    values = np.zeros((frame.height, frame.width), np.uint8)
    for box, belief in _presence_scores(people, frame, errors, seed):
        values[box.slices] = np.maximum(values[box.slices], 255 * belief)
    return values


def simulate_masks(
    people: Sequence[Mask], frame: Box, errors: ErrorProfile, seed: Sequence[int]
) -> list[Mask]:
    beliefs = _presence_scores(people, frame, errors, seed)
    return [remove_specks(Mask(belief > 0.5, box.left, box.top)) for box, belief in beliefs]


def _presence_scores(
    people: Sequence[Mask], frame: Box, errors: ErrorProfile, seed: Sequence[int]
) -> list[tuple[Box, NDArray[np.float64]]]:
    random = np.random.default_rng(seed)
    marked = [person for person in people if random.random() >= errors.misses]
    for person in people or [Mask(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (15, 25)))]:
        if random.random() < errors.phantoms:
            left, top = random.integers(100, (frame.width - 200, frame.height - 200)).tolist()
            marked.append(Mask(person.pixels[::-1], left, top))
    beliefs = []
    for person in marked:
        box = person.box.grown(_ROOM, frame)
        soft = cv2.GaussianBlur(person.within(box).astype(float), (0, 0), errors.blur)
        noise = cv2.GaussianBlur(random.normal(size=(box.height, box.width)), (0, 0), 3)
        strayed = soft + errors.wobble * noise / noise.std() * np.minimum(1, 8 * soft)
        beliefs.append((box, (strayed / (2 * errors.level)).clip(0, 1)))
    return beliefs
