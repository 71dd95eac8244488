"""What is known of a failure's cause: the weighed evidence, and where to look at it."""

from dataclasses import dataclass
from enum import StrEnum

from skyloupe.core.track import Rect
from skyloupe.core.translation import join_text, reworded, tr, translatable

CONVINCING = 0.5  # the weight from which evidence can name the cause


class Cause(StrEnum):
    LEFT_VIEW = translatable("left the view")
    OCCLUSION = translatable("occlusion")
    CAMERA_MOTION = translatable("camera motion")
    FAST_TARGET = translatable("fast target")
    SUDDEN_JUMP = translatable("fast target or camera")  # where the frames cannot tell which
    DISTRACTOR = translatable("distractor")
    CROSSOVER = translatable("thermal crossover")
    CLUTTER = translatable("clutter")
    LOW_CONTRAST = translatable("low contrast")
    TINY_TARGET = translatable("tiny target")
    LABEL_SIZE = translatable("label size")
    UNCLEAR = translatable("unclear")

    @property
    def heading(self) -> str:
        """With a capital letter, for a table's column or a menu."""
        return reworded(tr(self.value), str.capitalize)


@dataclass(frozen=True, slots=True)
class Evidence:
    cause: Cause
    weight: float  # from 0 to 1
    text: str  # a sentence, with the numbers that were measured


class CropRole(StrEnum):
    BEFORE = "before"  # the target, when the tracker last had it
    AT_FAILURE = "at the failure"  # the target, or the place where it was last seen
    FOLLOWED = "followed"  # what the tracker's box was on instead


@dataclass(frozen=True, slots=True)
class EvidenceCrop:
    role: CropRole
    frame: int
    box: Rect


@dataclass(frozen=True, slots=True)
class Diagnosis:
    evidence: tuple[Evidence, ...] = ()  # the heaviest first
    crops: tuple[EvidenceCrop, ...] = ()
    provisional: bool = True  # until the frames have been read

    @property
    def cause(self) -> Cause:
        if self.evidence and self.evidence[0].weight >= CONVINCING:
            return self.evidence[0].cause
        return Cause.UNCLEAR

    def describe(self) -> str:
        sentences = [each.text for each in self.evidence]
        if self.cause is Cause.UNCLEAR:
            sentences.insert(0, tr("Nothing stands out clearly."))
        if self.provisional:
            sentences.append(tr("This is provisional, since the frames have not been read."))
        return join_text(" ", sentences)
