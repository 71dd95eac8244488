"""Frozen copies of passes, so that later corrections cannot raise a blind agreement."""

from collections.abc import Iterable
from contextlib import suppress

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.verdict import VerdictChoice
from skyloupe.project.audit_record import AuditRecord, PassesRecord
from skyloupe.project.record_file import RecordFile
from skyloupe.project.records import FORMAT_VERSION, AnnotationRecord
from skyloupe.project.store import VERIFIED, Store


def freeze_passes(store: Store, audit: AuditRecord, items: Iterable[str]) -> None:
    """Copies both passes of these images. A finished pass that was copied before stays as it is."""
    for item in items:
        with store.writing():
            file = store.passes_file(audit.name, item)
            frozen = file.read()
            if frozen is None and _was_reviewed(store, audit, item):
                continue
            earlier = frozen.passes if frozen else (None, None)
            first, second = (
                old if old and old.status.was_finished else new
                for old, new in zip(earlier, _current(store, audit, item), strict=True)
            )
            if (first, second) != earlier:
                file.write(PassesRecord(version=FORMAT_VERSION, passes=(first, second)))


def freeze_before_review(store: Store, item: str) -> None:
    """Freezes an image's passes before it is sent back, which ends its annotators' blindness."""
    for audit in store.audits()[0]:
        if item in audit.items and not (audit.closed and frozen_passes(store, audit, item)):
            freeze_passes(store, audit, [item])
    for name in store.annotators():  # somebody else may annotate the image too, now or later
        if (record := readable_record(store, name, item)) and record.status.was_finished:
            with store.writing():
                if not (file := first_pass_file(store, name, item)).path.exists():
                    file.write(PassesRecord(version=FORMAT_VERSION, passes=(record, None)))


def first_pass_file(store: Store, annotator: str, item: str) -> RecordFile[PassesRecord]:
    """Holds an annotator's pass as it was when the image was first sent back."""
    files = [store.passes_file(f"(first pass) {x}", item) for x in store.aliases.ids_of(annotator)]
    return next((file for file in files if file.path.exists()), files[0])


def frozen_passes(store: Store, audit: AuditRecord, item: str) -> PassesRecord | None:
    return store.passes_file(audit.name, item).read()


def has_blind_passes(store: Store, audit: AuditRecord) -> bool:
    """Whether every image was either frozen or never reviewed, so that a blind score exists."""
    uncopied = (x for x in audit.items if not store.passes_file(audit.name, x).path.exists())
    return not any(_was_reviewed(store, audit, item) for item in uncopied)


def _current(store: Store, audit: AuditRecord, item: str) -> list[AnnotationRecord | None]:
    return [readable_record(store, name, item) for name in (audit.annotator, audit.auditor)]


def readable_record(store: Store, annotator: str, item: str) -> AnnotationRecord | None:
    with suppress(SkyloupeError):  # the comparison reports it
        return store.annotation_file(annotator, item).read()
    return None


def _was_reviewed(store: Store, audit: AuditRecord, item: str) -> bool:
    """Whether the image was sent back during the audit, or redrawn after it was closed."""
    verified = readable_record(store, VERIFIED, item)
    verdicts = (verified and verified.verdicts) or ()
    if any(x.choice is VerdictChoice.SEND_BACK and x.time >= audit.created for x in verdicts):
        return True
    records = filter(None, _current(store, audit, item))
    times = [each.modified for record in records for each in record.instances]
    return bool(audit.closed and times and max(times) > audit.closed)
