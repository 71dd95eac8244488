"""What one annotator has said about one image."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum

from skyloupe.core.box import Box
from skyloupe.core.mask import Mask, union
from skyloupe.core.prompt import Prompt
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
        """An image that is sent back stays as it was finished, until its first edit."""
        return self.finished or self is Status.SENT_BACK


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


@dataclass(frozen=True, slots=True, kw_only=True)
class Instance:
    """One object. Its mask may have holes and separate pieces."""

    mask: Mask
    class_name: str
    origin: Origin
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:12])
    created: datetime = field(default_factory=now)
    modified: datetime = field(default_factory=now)


@dataclass(frozen=True, slots=True)
class LabelledBox:
    """An object that was imported as a box, and waits for SAM to outline it."""

    class_name: str
    box: Box


@dataclass(frozen=True, slots=True, kw_only=True)
class PendingPrompt:
    """A prompt that was accepted before SAM had answered. It is work, and must outlast a crash."""

    prompt: Prompt
    class_name: str
    refines: str | None = None  # the id of the instance that its mask replaces
    proposed_by: str | None = None
    finishes: bool = False  # the user has already called the image done


@dataclass(frozen=True, slots=True, kw_only=True)
class Annotation:
    status: Status = Status.TODO
    instances: tuple[Instance, ...] = ()
    boxes: tuple[LabelledBox, ...] = ()
    waiting: tuple[PendingPrompt, ...] = ()
    note: str = ""
    attributes: Mapping[str, str] = field(default_factory=dict)
    inspected: frozenset[Box] = frozenset()
    rejected: frozenset[Box] = frozenset()  # where a model pointed, and nobody is
    verdicts: tuple[Verdict, ...] = ()  # how a verified annotation came about, oldest first

    @property
    def mask(self) -> Mask:
        """The union of the instances."""
        return union(instance.mask for instance in self.instances)

    @property
    def class_names(self) -> list[str]:
        return [x.class_name for x in self.instances] + [x.class_name for x in self.boxes]

    @property
    def is_only_boxes(self) -> bool:
        return bool(self.boxes) and not self.instances

    @property
    def has_verdict(self) -> bool:
        """Whether `mask` says anything: no mask on an unfinished image is not "nobody here"."""
        return bool(self.instances) or self.status is Status.CONFIRMED_EMPTY

    def instance_at(self, x: int, y: int) -> Instance | None:
        """The smallest one there, since a larger one can still be picked elsewhere."""
        hits = [instance for instance in self.instances if instance.mask.contains(x, y)]
        return min(hits, key=lambda instance: instance.mask.area, default=None)
