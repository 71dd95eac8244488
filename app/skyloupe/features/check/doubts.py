"""How doubtful a mask is, and why."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.core.translation import tr, tr_in
from skyloupe.core.verdict import case_key


class Reason(StrEnum):
    SHIFTED = "shifted"
    EMPTY_GROUND = "on empty ground"
    RECTANGLE = "filled rectangle"
    HALF = "half a person"
    HOLLOW = "hollow"
    SHADOW = "takes in the shadow"
    TOO_FAT = "too fat"
    TOO_THIN = "too thin"
    OUTLINE = "doubtful outline"
    SPECKS = "stray specks"
    DUPLICATE = "marked twice"
    UNUSUAL_SIZE = "unusual size"
    SIZE_JUMP = "jump in size"
    PLACE_JUMP = "jump in place"
    SWAPPED_TRACK = "swapped track"
    MISSING = "missing between two frames"
    UNMARKED = "unmarked person"  # only of the places that `missed` counts

    @property
    def label(self) -> str:
        """A word or two in the window's language, to go under a crop."""
        return _wording()[self][0]

    @property
    def sentence(self) -> str:
        return _wording()[self][1]


def _wording() -> dict[Reason, tuple[str, str]]:
    return {
        Reason.SHIFTED: (tr("Shifted"), tr("The mask is shifted off the person.")),
        Reason.EMPTY_GROUND: (tr("Empty ground"), tr("The mask seems to lie on empty ground.")),
        Reason.RECTANGLE: (tr_in("a doubt", "Rectangle"), tr("The mask is a filled rectangle.")),
        Reason.HALF: (tr("Only a part"), tr("The mask covers only a part of the person.")),
        Reason.HOLLOW: (tr("Hollow"), tr("The mask is hollow.")),
        Reason.SHADOW: (
            tr_in("a doubt", "Shadow"),
            tr("The mask takes in the shadow, or other ground."),
        ),
        Reason.TOO_FAT: (tr("Too fat"), tr("The mask is wider than the person all round.")),
        Reason.TOO_THIN: (tr("Too thin"), tr("The mask is thinner than the person all round.")),
        Reason.OUTLINE: (
            tr_in("a doubt", "Outline"),
            tr("The outline differs from the one that SAM finds."),
        ),
        Reason.SPECKS: (tr("Specks"), tr("The mask has stray specks, or is one.")),
        Reason.DUPLICATE: (tr("Marked twice"), tr("Another mask covers the same person.")),
        Reason.UNUSUAL_SIZE: (
            tr("Unusual size"),
            tr("The mask is far larger or smaller than the others of its class."),
        ),
        Reason.SIZE_JUMP: (
            tr("Size jumps"),
            tr("The person has another size in the frames before and after."),
        ),
        Reason.PLACE_JUMP: (
            tr("Place jumps"),
            tr("The person is in another place in the frames before and after."),
        ),
        Reason.SWAPPED_TRACK: (
            tr("Swapped track"),
            tr("The track seems to have changed to another person."),
        ),
        Reason.MISSING: (
            tr_in("a doubt", "Missing"),
            tr("Nobody is marked here, but somebody is in the frames before and after."),
        ),
        Reason.UNMARKED: (tr("Missed?"), tr("A model sees a person here whom nobody has marked.")),
    }


class Suspicion(NamedTuple):
    reason: Reason
    odds: float  # their logarithm, so above 0 a mistake is more likely than not

    @classmethod
    def slight(cls, reason: Reason) -> "Suspicion":
        """For what is worth naming, but changes few pixels or is often right."""
        return cls(reason, 0.1)


@dataclass(frozen=True, slots=True)
class Doubt:
    """The doubt about one mask or, with no `instance`, about a place that lacks one."""

    key: str  # see `doubt_key`
    instance: str | None  # its id
    box: Box
    value: float  # from 0 to 1
    reasons: tuple[Reason, ...] = ()  # the likeliest first. A mask that looks right has none
    dismissed: bool = False

    @classmethod
    def of(
        cls, key: str, instance: str | None, box: Box, found: Iterable[Suspicion], dismissed: bool
    ) -> "Doubt":
        """Adds up the suspicions. A doubt above 0.5 has reasons, and a lower one has none."""
        first, *others = ranked = sorted(found, key=lambda each: -each.odds)
        odds = float(np.logaddexp.reduce([each.odds for each in ranked]))
        reasons = [first.reason, *(x.reason for x in others if x.odds > 0)] if odds > 0 else []
        value = 1 / (1 + np.exp(-odds / 3))  # flatter than the odds, so that few round to 1
        return cls(key, instance, box, float(value), tuple(dict.fromkeys(reasons)), dismissed)


@dataclass(frozen=True, slots=True)
class ImageCheck:
    """The doubts about one image, the highest first."""

    item: str
    doubts: tuple[Doubt, ...] = ()
    picture: str = ""  # the hash of its file. Empty if it has a `problem`, or nothing to check
    problem: str | None = None

    @property
    def doubt(self) -> float | None:
        """The highest doubt that nobody has dismissed. None if the image was not checked."""
        values = (each.value for each in self.doubts if not each.dismissed)
        return max(values, default=0.0) if self.picture else None

    @property
    def reasons(self) -> list[Reason]:
        return list(dict.fromkeys(x for y in self.doubts if not y.dismissed for x in y.reasons))

    def doubt_of(self, mask: Mask) -> Doubt | None:
        """The doubt about a mask. None if the mask has changed since the check."""
        key = doubt_key(self.picture, mask)
        return next((each for each in self.doubts if each.key == key), None)


def doubt_key(picture: str, mask: Mask) -> str:
    """An id of a mask on a picture. It changes with either, but not with the file's name."""
    return hashlib.sha256(f"{picture} {case_key([mask])}".encode()).hexdigest()[:16]
