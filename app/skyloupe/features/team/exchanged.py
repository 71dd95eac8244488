"""An image's work as it goes into a package or comes out of one, with its versions."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from skyloupe.core.annotation import Annotation, Status
from skyloupe.core.verdict import Verdict
from skyloupe.core.versions import Versions
from skyloupe.project.attributes import Attributes, read_attributes
from skyloupe.project.exchanges import ExchangedImage
from skyloupe.project.records import AnnotationRecord
from skyloupe.project.store import VERIFIED, Store
from skyloupe.project.verdicts import send_backs_of


@dataclass(frozen=True, slots=True)
class ImageWork:
    """It has the names that are in the files, so a renaming makes no new version of it."""

    record: AnnotationRecord | None
    attributes: Attributes
    notes: AnnotationRecord | None = None  # verified masks, less all but the open send-backs

    @classmethod
    def read(cls, store: Store, annotator: str, item: str) -> "ImageWork":
        record = store.annotation_file(annotator, item, as_stored=True).read()
        return cls(record, read_attributes(store.item_file(item)))

    def update_versions(self, entry: ExchangedImage) -> None:
        """Notes what has changed since the entry was last updated. A lost file is no change."""
        entry.work = entry.work.at(_work_digest(self.record)) if self.record else Versions()
        values = dict.fromkeys(entry.attributes, "") | dict(self.attributes)
        entry.attributes = {
            key: entry.attributes.get(key, Versions()).at(value and _digest(value))
            for key, value in values.items()
        }
        if self.record and self.record.status.finished:
            entry.answered = sorted({*entry.answered, *entry.send_backs})


def open_notes(
    store: Store, annotator: str, item: str
) -> tuple[list[str], AnnotationRecord | None]:
    """The ids of the send-backs that wait for an annotator, and a record with only those.

    The record has no mask and nobody else's name, which would unblind an overlap.
    """
    own, record = (store.annotation_file(x, item).read() for x in (annotator, VERIFIED))
    if not (own and record) or own.status.finished:
        return [], None
    verified = record.to_annotation()
    waiting = send_backs_of(verified, store.aliases.annotator(annotator))
    # Two send-backs can be equal in all but their places among the verdicts.
    places = [place for place, x in enumerate(verified.verdicts) if any(x is y for y in waiting)]
    ids = [_digest((place, x.time, x.note)) for place, x in zip(places, waiting, strict=True)]
    notes = Annotation(
        status=Status.SENT_BACK, verdicts=tuple(_bare(x, annotator) for x in waiting)
    )
    return ids, AnnotationRecord.of(notes, record.image, VERIFIED) if ids else None


def with_send_back(record: AnnotationRecord, is_sent_back: bool) -> AnnotationRecord:
    """The record as sent back, or else as finished. An unfinished one stays as it is."""
    if not record.status.was_finished:
        return record
    finished = Status.DONE if record.instances else Status.CONFIRMED_EMPTY
    return msgspec.structs.replace(record, status=Status.SENT_BACK if is_sent_back else finished)


def has_same_work(first: AnnotationRecord, second: AnnotationRecord) -> bool:
    return _work_digest(first) == _work_digest(second)


def _bare(verdict: Verdict, annotator: str) -> Verdict:
    return replace(verdict, annotators=(annotator,), cases=(), passes=None)


def _work_digest(record: AnnotationRecord) -> str:
    """Covers what the annotator did. A send-back travels by itself, so it is no change here."""
    fields: dict[str, Any] = msgspec.to_builtins(with_send_back(record, False))
    del fields["version"], fields["annotator"], fields["image"]["sha256"]
    for each in (x for key in ("instances", "boxes", "proposals") for x in fields.get(key, ())):
        del each["id"], each["created"], each["modified"]  # another tool's files have none
    return _digest(fields)


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:12]
