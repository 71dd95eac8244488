"""How doubtful a mask is, and why."""

import hashlib
from dataclasses import dataclass
from enum import StrEnum

from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.core.translation import tr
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
    SIZE_JUMP = "jump in size"
    PLACE_JUMP = "jump in place"
    SWAPPED_TRACK = "swapped track"
    MISSING = "missing between two frames"

    @property
    def sentence(self) -> str:
        """The reason in the window's language."""
        return {
            Reason.SHIFTED: tr("The mask is shifted off the person."),
            Reason.EMPTY_GROUND: tr("The mask seems to lie on empty ground."),
            Reason.RECTANGLE: tr("The mask is a filled rectangle."),
            Reason.HALF: tr("The mask covers only a part of the person."),
            Reason.HOLLOW: tr("The mask is hollow."),
            Reason.SHADOW: tr("The mask takes in the shadow, or other ground beside the person."),
            Reason.TOO_FAT: tr("The mask is wider than the person all round."),
            Reason.TOO_THIN: tr("The mask is thinner than the person all round."),
            Reason.OUTLINE: tr("The outline differs from the one that SAM finds."),
            Reason.SPECKS: tr("The mask has stray specks."),
            Reason.DUPLICATE: tr("Another mask covers the same person."),
            Reason.SIZE_JUMP: tr("The size differs from that in the frames before and after."),
            Reason.PLACE_JUMP: tr("The place differs from that in the frames before and after."),
            Reason.SWAPPED_TRACK: tr("The track seems to have changed to another person."),
            Reason.MISSING: tr("A person is marked here in the frames before and after."),
        }[self]


@dataclass(frozen=True, slots=True)
class Doubt:
    """The doubt about one mask or, with no `instance`, about a place that lacks one."""

    key: str  # see `doubt_key`
    instance: str | None  # its id
    box: Box
    value: float  # from 0 to 1
    reasons: tuple[Reason, ...] = ()  # the likeliest first. A mask that looks right has none
    dismissed: bool = False


@dataclass(frozen=True, slots=True)
class ImageCheck:
    """The doubts about one image, the highest first. With a `problem`, it was not checked."""

    item: str
    doubts: tuple[Doubt, ...] = ()
    picture: str = ""  # the hash of its file
    problem: str | None = None

    @property
    def doubt(self) -> float | None:
        """The highest doubt that nobody has dismissed."""
        values = (each.value for each in self.doubts if not each.dismissed)
        return None if self.problem else max(values, default=0.0)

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
