"""The JSON files of a project. `docs/project-format.md` describes them."""

import os
from dataclasses import astuple
from datetime import datetime
from typing import Annotated, Self, TypeVar
from urllib.parse import quote, unquote_to_bytes

import msgspec

from skyloupe.core.annotation import (
    Annotation,
    Instance,
    LabelledBox,
    Origin,
    PendingPrompt,
    Status,
)
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask
from skyloupe.core.runs import check_runs, from_runs, runs_in
from skyloupe.core.verdict import Verdict
from skyloupe.media.decoding import MAX_MASK_PIXELS, MAX_PIXELS
from skyloupe.media.picture import Fingerprint

FORMAT_VERSION = 1

_ESCAPED_PATH = "file:"
_Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_PIXELS)]
_Bounds = tuple[_Count, _Count, _Count, _Count]


class Record(msgspec.Struct, kw_only=True):
    version: int


class Link(msgspec.Struct, frozen=True):
    """Another tool's files, which stand for an annotator's work on the images not edited yet."""

    annotator: str
    source: str  # relative to the images
    format: str


class ProjectRecord(Record, kw_only=True, omit_defaults=True):
    media: str
    classes: Annotated[list[str], msgspec.Meta(min_length=1)]
    attributes: list[str]
    link: Link | None = None


class ItemRecord(Record, kw_only=True, omit_defaults=True):
    attributes: dict[str, str]
    sha256: str = ""  # of the image. The store fills it in.


class MaskRecord(msgspec.Struct):
    box: _Bounds
    runs: str  # text, so that an indented file does not give each number a line

    @classmethod
    def of(cls, mask: Mask) -> Self:
        return cls(astuple(mask.box), " ".join(map(str, runs_in(mask.pixels))))

    def __post_init__(self) -> None:
        check_runs(self._lengths(), Box(*self.box).area)

    def _lengths(self) -> list[int]:
        return [int(run) for run in self.runs.split()]

    def to_mask(self) -> Mask:
        box = Box(*self.box)
        return Mask(from_runs(self._lengths(), box.width), box.left, box.top)


class InstanceRecord(msgspec.Struct, kw_only=True):
    id: str
    class_name: str = msgspec.field(name="class")
    origin: Origin
    created: datetime
    modified: datetime
    mask: MaskRecord


class BoxRecord(msgspec.Struct):
    class_name: str = msgspec.field(name="class")
    box: _Bounds


class AnnotationRecord(Record, kw_only=True):
    annotator: str
    image: Fingerprint
    status: Status
    note: str = ""
    inspected: list[_Bounds] = msgspec.field(default_factory=list)
    instances: list[InstanceRecord]
    boxes: list[BoxRecord] | msgspec.UnsetType = msgspec.UNSET
    waiting: list[PendingPrompt] | msgspec.UnsetType = msgspec.UNSET
    rejected: list[_Bounds] | msgspec.UnsetType = msgspec.UNSET
    verdicts: list[Verdict] | msgspec.UnsetType = msgspec.UNSET

    @classmethod
    def of(cls, annotation: Annotation, image: Fingerprint, annotator: str) -> Self:
        instances = [
            InstanceRecord(
                id=instance.id,
                class_name=instance.class_name,
                origin=instance.origin,
                created=instance.created,
                modified=instance.modified,
                mask=MaskRecord.of(instance.mask),
            )
            for instance in annotation.instances
        ]
        return cls(
            version=FORMAT_VERSION,
            annotator=annotator,
            image=image,
            status=annotation.status,
            note=annotation.note,
            inspected=sorted(map(astuple, annotation.inspected)),
            instances=instances,
            boxes=[BoxRecord(x.class_name, astuple(x.box)) for x in annotation.boxes]
            or msgspec.UNSET,
            waiting=list(annotation.waiting) or msgspec.UNSET,
            rejected=sorted(map(astuple, annotation.rejected)) or msgspec.UNSET,
            verdicts=list(annotation.verdicts) or msgspec.UNSET,
        )

    def __post_init__(self) -> None:
        """Runs on reading and before writing, so nothing is saved that would not open again."""
        frame = self.image.frame
        boxes = [Box(*instance.mask.box) for instance in self.instances]
        if frame.width * frame.height > MAX_PIXELS:
            raise ValueError(f"the image is above {MAX_PIXELS // 10**6} megapixels")
        if sum(box.width * box.height for box in boxes) > MAX_MASK_PIXELS:
            raise ValueError(f"the masks span more than {MAX_MASK_PIXELS // 10**6} megapixels")
        places = [Box(*each) for each in self.inspected + (self.rejected or [])]
        places += [Box(*each.box) for each in self.boxes or ()]
        places += [each.prompt.extent for each in self.waiting or ()]
        if not all(map(frame.covers, boxes + places)):
            raise ValueError("a mask or tile lies outside the image")
        if len({instance.id for instance in self.instances}) < len(self.instances):
            raise ValueError("two instances have one id")

    @property
    def has_marks(self) -> bool:
        """Whether it says who is in the image, or that nobody is."""
        return bool(self.instances or self.boxes or self.waiting or self.status.was_finished)

    def to_annotation(self) -> Annotation:
        instances = (
            Instance(
                id=record.id,
                class_name=record.class_name,
                origin=record.origin,
                created=record.created,
                modified=record.modified,
                mask=record.mask.to_mask(),
            )
            for record in self.instances
        )
        return Annotation(
            status=self.status,
            instances=tuple(instance for instance in instances if instance.mask),
            boxes=tuple(LabelledBox(x.class_name, Box(*x.box)) for x in self.boxes or ()),
            waiting=tuple(self.waiting or ()),
            note=self.note,
            inspected=frozenset(Box(*tile) for tile in self.inspected),
            rejected=frozenset(Box(*place) for place in self.rejected or ()),
            verdicts=tuple(self.verdicts or ()),
        )


AnyRecord = TypeVar("AnyRecord", bound=Record)


def path_text(path: str) -> str:
    """A path as JSON can hold it. One that is not UTF-8 is escaped as in a URL."""
    try:
        return path.encode().decode()
    except UnicodeEncodeError:
        return _ESCAPED_PATH + quote(os.fsencode(path))


def text_path(text: str) -> str:
    """The reverse of `path_text`."""
    if not text.startswith(_ESCAPED_PATH):
        return text
    return os.fsdecode(unquote_to_bytes(text.removeprefix(_ESCAPED_PATH)))


def encode(record: Record) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record), indent=1) + b"\n"


def decode(data: bytes, kind: type[AnyRecord], path: object) -> AnyRecord:
    try:
        text = data.decode("utf-8-sig")
        version = msgspec.json.decode(text, type=Record).version
        if version > FORMAT_VERSION:
            raise SkyloupeError(
                f"{path}: written by a newer Skyloupe (format {version}). Update to open it."
            )
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise SkyloupeError(f"{path}: the file is damaged ({error})") from error
