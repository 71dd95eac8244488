"""One annotator's work on one picture: a still or a frame of a video."""

import math
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum

from skyloupe.core.box import Box
from skyloupe.core.mask import Mask, union
from skyloupe.core.prompt import Prompt
from skyloupe.core.track import Rect
from skyloupe.core.translation import tr
from skyloupe.core.verdict import Verdict


class Status(StrEnum):
    TODO = "todo"
    IN_PROGRESS = "in progress"
    DONE = "done"
    CONFIRMED_EMPTY = "confirmed empty"
    SENT_BACK = "sent back"

    @property
    def finished(self) -> bool:
        return self in (Status.DONE, Status.CONFIRMED_EMPTY)

    @property
    def was_finished(self) -> bool:
        """Whether it is finished, or was sent back and has not been edited since."""
        return self.finished or self is Status.SENT_BACK

    def describe(self) -> str:
        """The status for the window. Files hold the value."""
        return {
            Status.TODO: tr("todo"),
            Status.IN_PROGRESS: tr("in progress"),
            Status.DONE: tr("done"),
            Status.CONFIRMED_EMPTY: tr("confirmed empty"),
            Status.SENT_BACK: tr("sent back"),
        }[self]


class Source(StrEnum):
    SAM = "sam"
    BRUSH = "brush"
    POLYGON = "polygon"
    IMPORT = "import"
    PROPOSAL = "proposal"


@dataclass(frozen=True, slots=True)
class Origin:
    """How an instance was first made, and by which model if by one."""

    source: Source
    model: str | None = None


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def new_id() -> str:
    return uuid.uuid4().hex[:12]


@dataclass(frozen=True, slots=True, kw_only=True)
class Instance:
    """One object in one picture. It has a mask, which may have holes and pieces, or only a box."""

    class_name: str
    origin: Origin
    mask: Mask = field(default_factory=Mask)
    rect: Rect | None = None  # a box of its own, where the mask does not give one
    track: str | None = None
    linked: bool = False  # its track is interpolated from the keyframe before
    is_keyframe: bool = True  # false if it is interpolated, or comes from a label file
    id: str = field(default_factory=new_id)
    created: datetime = field(default_factory=now)
    modified: datetime = field(default_factory=now)

    @property
    def bounds(self) -> Rect:
        return self.rect or self.mask.box.rect

    @property
    def box(self) -> Box:
        """The whole pixels that `bounds` touches."""
        x, y, width, height = self.bounds
        left, top = max(0, math.floor(x)), max(0, math.floor(y))
        return Box(
            left, top, max(left + 1, math.ceil(x + width)), max(top + 1, math.ceil(y + height))
        )

    def contains(self, x: int, y: int) -> bool:
        return self.mask.contains(x, y) if self.mask else self.box.contains(x, y)

    def with_mask(self, mask: Mask) -> "Instance":
        return replace(self, mask=mask, rect=None, modified=now())


@dataclass(frozen=True, slots=True)
class LabelledBox:
    """A box as another tool's file gives it."""

    class_name: str
    box: Box


@dataclass(frozen=True, slots=True, kw_only=True)
class PendingPrompt:
    """A prompt that SAM has not answered yet. It is saved, so that it outlasts a crash."""

    prompt: Prompt
    class_name: str
    refines: str | None = None  # the id of the instance that its mask replaces
    proposed_by: str | None = None
    finishes: bool = False  # the user has already called the image done
    accepted: bool = True  # otherwise its mask will be a proposal


class NoteKind(StrEnum):
    CARRIED = "carried"
    GONE = "gone"  # out of view
    LOST = "lost"
    ABSENT = "absent"  # the user says that the object is not there


@dataclass(frozen=True, slots=True, kw_only=True)
class CarryNote:
    """What carrying made of one track on one picture. It outlasts the proposal."""

    track: str
    kind: NoteKind
    doubt: str = ""
    box: Box | None = None  # of the proposal, or else where the object was expected
    backwards: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Annotation:
    status: Status = Status.TODO
    instances: tuple[Instance, ...] = ()  # those with a mask
    boxes: tuple[Instance, ...] = ()  # those with only a box
    proposals: tuple[Instance, ...] = ()  # not accepted, and so no part of any export or score
    waiting: tuple[PendingPrompt, ...] = ()
    note: str = ""
    attributes: Mapping[str, str] = field(default_factory=dict)
    inspected: frozenset[Box] = frozenset()
    rejected: frozenset[Box] = frozenset()  # the places of rejected candidates
    carried: tuple[CarryNote, ...] = ()
    verdicts: tuple[Verdict, ...] = ()  # how a verified annotation came about, oldest first

    @property
    def objects(self) -> tuple[Instance, ...]:
        """All accepted instances, with or without a mask."""
        return self.instances + self.boxes

    @property
    def mask(self) -> Mask:
        """The union of the instances."""
        return union(instance.mask for instance in self.instances)

    @property
    def class_names(self) -> list[str]:
        return [x.class_name for x in self.objects]

    @property
    def is_only_boxes(self) -> bool:
        return bool(self.boxes) and not self.instances

    @property
    def has_tracks(self) -> bool:
        return any(each.track for each in self.objects)

    @property
    def has_verdict(self) -> bool:
        """Whether `mask` says anything: no mask on an unfinished image is not "nobody here"."""
        return bool(self.instances) or self.status is Status.CONFIRMED_EMPTY

    def with_objects(self, objects: Iterable[Instance]) -> "Annotation":
        """With these in place of its instances and boxes. Those with no shape are dropped."""
        objects = list(objects)
        boxes = tuple(x for x in objects if x.rect and not x.mask)
        return replace(self, instances=tuple(x for x in objects if x.mask), boxes=boxes)


def smallest_at(instances: Iterable[Instance], x: int, y: int) -> Instance | None:
    """The smallest instance at a pixel, since a larger one can still be picked elsewhere."""
    hits = (each for each in instances if each.contains(x, y))
    return min(hits, key=lambda each: each.mask.area or each.box.area, default=None)
