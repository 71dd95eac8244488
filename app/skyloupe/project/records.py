"""The JSON files of a project. `docs/project-format.md` describes them."""

import math
import os
from collections.abc import Iterable
from dataclasses import astuple
from datetime import UTC, datetime
from typing import Annotated, Any, Self, TypeVar
from urllib.parse import quote, unquote_to_bytes

import msgspec
from msgspec import UNSET, UnsetType

from skyloupe.core.annotation import (
    Annotation,
    CarryNote,
    Instance,
    Origin,
    PendingPrompt,
    Source,
    Status,
)
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask
from skyloupe.core.runs import check_runs, from_runs, runs_in
from skyloupe.core.track import Rect
from skyloupe.core.translation import english, join_text, tr
from skyloupe.core.verdict import Verdict
from skyloupe.media.decoding import MAX_MASK_PIXELS, MAX_PIXELS
from skyloupe.media.picture import Fingerprint

FORMAT_VERSION = 1  # what a file says while the first release can read it
NEWEST_VERSION = 2

_ESCAPED_PATH = "file:"
_Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_PIXELS)]
_Bounds = tuple[_Count, _Count, _Count, _Count]
_Edge = int | float
_UNKNOWN_TIME = datetime(1970, 1, 1, tzinfo=UTC)


class TooNewError(SkyloupeError):
    """A file is in a later format. It is never replaced or set aside."""


class Record(msgspec.Struct, kw_only=True):
    version: int


class Link(msgspec.Struct, frozen=True, omit_defaults=True):
    """Another tool's files, which stand for an annotator's work on the images not edited yet."""

    annotator: str
    source: str  # relative to the images
    format: str
    other_formats: tuple[str, ...] = ()  # of the datasets that lie beside that one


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
    """A mask, a box or a proposal. A box of format 1 has only `class` and `box`."""

    id: str = ""
    class_name: str = msgspec.field(name="class")
    origin: Origin = Origin(Source.IMPORT)
    created: datetime = _UNKNOWN_TIME
    modified: datetime = _UNKNOWN_TIME
    mask: MaskRecord | UnsetType = UNSET
    box: tuple[_Edge, _Edge, _Edge, _Edge] | UnsetType = UNSET
    track: str | UnsetType = UNSET
    linked: bool | UnsetType = UNSET

    @classmethod
    def of(cls, instance: Instance) -> Self:
        x, y, width, height = instance.bounds
        left, top, right, bottom = (round(edge, 6) for edge in (x, y, x + width, y + height))
        return cls(
            id=instance.id,
            class_name=instance.class_name,
            origin=instance.origin,
            created=instance.created,
            modified=instance.modified,
            mask=MaskRecord.of(instance.mask) if instance.mask else UNSET,
            box=(left, top, right, bottom) if instance.rect else UNSET,
            track=instance.track or UNSET,
            linked=instance.linked or UNSET,
        )

    def __post_init__(self) -> None:
        if not all(abs(x) < MAX_PIXELS for x in self.bounds) or min(self.bounds[2:]) <= 0:
            raise ValueError(tr("an instance has no mask, and no box with an area"))

    @property
    def bounds(self) -> Rect:
        left, top, right, bottom = self.box or (self.mask.box if self.mask else (0, 0, 0, 0))
        return left, top, round(right - left, 6), round(bottom - top, 6)

    def to_instance(self, place: int) -> Instance:
        return Instance(
            id=self.id or f"box-{place}",
            class_name=self.class_name,
            origin=self.origin,
            created=self.created,
            modified=self.modified,
            mask=self.mask.to_mask() if self.mask else Mask(),
            rect=self.bounds if self.box else None,
            track=self.track or None,
            linked=bool(self.linked),
        )


class FrameRecord(msgspec.Struct, kw_only=True):
    """The work on one picture. Its checks also run before writing, so what is saved will open."""

    status: Status
    note: str = ""
    inspected: list[_Bounds] = msgspec.field(default_factory=list)
    instances: list[InstanceRecord]
    boxes: list[InstanceRecord] | UnsetType = UNSET
    proposals: list[InstanceRecord] | UnsetType = UNSET
    waiting: list[PendingPrompt] | UnsetType = UNSET
    rejected: list[_Bounds] | UnsetType = UNSET
    carried: list[CarryNote] | UnsetType = UNSET
    verdicts: list[Verdict] | UnsetType = UNSET

    def __post_init__(self) -> None:
        areas = [box.area for box in self._mask_boxes()]
        if sum(areas) > MAX_MASK_PIXELS or max(areas, default=0) > MAX_PIXELS:
            text = tr("the masks span more than {count} megapixels")
            raise ValueError(text.format(count=MAX_MASK_PIXELS // 10**6))
        if not all(each.mask and each.id for each in self.instances):
            raise ValueError(tr("an instance has no mask or no id"))
        if len(ids := [each.id for each in self.objects if each.id]) > len(set(ids)):
            raise ValueError(tr("two instances have one id"))
        self._places()

    @property
    def objects(self) -> list[InstanceRecord]:
        return self.instances + (self.boxes or [])

    @property
    def has_marks(self) -> bool:
        """Whether it holds any shape or prompt, or says that the image is empty."""
        return bool(self.objects or self.proposals or self.waiting or self.status.was_finished)

    def to_annotation(self) -> Annotation:
        def instances(records: Iterable[InstanceRecord]) -> tuple[Instance, ...]:
            made = (record.to_instance(place) for place, record in enumerate(records))
            return tuple(each for each in made if each.mask or each.rect)

        return Annotation(
            status=self.status,
            proposals=instances(self.proposals or ()),
            waiting=tuple(self.waiting or ()),
            note=self.note,
            inspected=frozenset(Box(*tile) for tile in self.inspected),
            rejected=frozenset(Box(*place) for place in self.rejected or ()),
            carried=tuple(self.carried or ()),
            verdicts=tuple(self.verdicts or ()),
        ).with_objects(instances(self.objects))

    def _mask_boxes(self) -> list[Box]:
        return [Box(*x.mask.box) for x in self.objects + (self.proposals or []) if x.mask]

    def _places(self) -> list[Box]:
        places = [Box(*each) for each in self.inspected + (self.rejected or [])]
        places += [note.box for note in self.carried or () if note.box]
        return places + [each.prompt.extent for each in self.waiting or ()]


class AnnotationRecord(FrameRecord):
    """The file of one annotator's work on one still."""

    version: int
    annotator: str
    image: Fingerprint

    @classmethod
    def of(cls, annotation: Annotation, image: Fingerprint, annotator: str) -> Self:
        return cls(FORMAT_VERSION, annotator, image, **_fields_of(annotation))

    def __post_init__(self) -> None:
        super().__post_init__()
        frame = self.image.frame
        if frame.area > MAX_PIXELS:
            text = tr("the image is above {count} megapixels")
            raise ValueError(text.format(count=MAX_PIXELS // 10**6))
        boxes = [Box(*map(math.floor, each.box)) for each in self.objects if each.box]
        if not all(map(frame.covers, boxes + self._mask_boxes() + self._places())):
            raise ValueError(tr("a mask or tile lies outside the image"))


def frame_record(annotation: Annotation) -> FrameRecord:
    return FrameRecord(**_fields_of(annotation))


def _fields_of(annotation: Annotation) -> dict[str, Any]:
    return {
        "status": annotation.status,
        "note": annotation.note,
        "inspected": sorted(map(astuple, annotation.inspected)),
        "instances": [InstanceRecord.of(each) for each in annotation.instances],
        "boxes": [InstanceRecord.of(each) for each in annotation.boxes] or UNSET,
        "proposals": [InstanceRecord.of(each) for each in annotation.proposals] or UNSET,
        "waiting": list(annotation.waiting) or UNSET,
        "rejected": sorted(map(astuple, annotation.rejected)) or UNSET,
        "carried": list(annotation.carried) or UNSET,
        "verdicts": list(annotation.verdicts) or UNSET,
    }


AnyRecord = TypeVar("AnyRecord", bound=Record | AnnotationRecord)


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


def encode(record: Record | AnnotationRecord, replacing: bytes | None = None) -> bytes:
    """A file's bytes, with any fields of the old file that only a later release knows."""
    data = msgspec.json.encode(record, enc_hook=english)
    if replacing:
        old = msgspec.json.decode(replacing.decode("utf-8-sig"))
        known = msgspec.json.encode(decode(replacing, type(record), ""))
        if old != (understood := msgspec.json.decode(known)):
            _add_unknown(new := msgspec.json.decode(data), old, understood)
            data = msgspec.json.encode(new)
    return msgspec.json.format(data, indent=1) + b"\n"


def decode(data: bytes, kind: type[AnyRecord], path: object) -> AnyRecord:
    try:
        text = data.decode("utf-8-sig")
        version = msgspec.json.decode(text, type=Record).version
        if version > NEWEST_VERSION:
            message = tr(
                "{path}: written by a newer Skyloupe (format {version}). Update to open it."
            )
            raise TooNewError(message.format(path=path, version=version))
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        message = tr("{path}: the file is damaged ({cause})")
        raise SkyloupeError(message.format(path=path, cause=_cause_of_damage(error))) from error


def _cause_of_damage(error: Exception) -> str:
    """msgspec copies the words of a record's own check, which loses their English for reports."""
    own, whole = str(error.__cause__ or ""), str(error)
    return join_text("", [own, whole.removeprefix(own)]) if whole.startswith(own) else whole


def _add_unknown(new: Any, old: Any, understood: Any) -> None:
    """Copies what `old` has and `understood` lacks. List entries pair by `id` or by content."""
    if isinstance(new, dict) and isinstance(old, dict) and isinstance(understood, dict):
        for key, value in old.items():
            if key in understood:
                _add_unknown(new.get(key), value, understood[key])
            else:
                new.setdefault(key, value)
    elif isinstance(new, list) and isinstance(old, list) and isinstance(understood, list):
        entries = {x.get("id") or repr(x): x for x in new if isinstance(x, dict)}
        for entry, known in zip(old, understood, strict=False):
            if isinstance(known, dict):
                _add_unknown(entries.get(known.get("id") or repr(known)), entry, known)
