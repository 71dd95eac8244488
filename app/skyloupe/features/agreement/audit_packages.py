"""The packages that take an audit to another machine, and bring its masks back."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec import UNSET
from msgspec.structs import replace

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import write_atomically
from skyloupe.core.progress import OnProgress, with_progress
from skyloupe.core.translation import tr
from skyloupe.features.agreement.audit import close_audit, unfinished_items
from skyloupe.features.agreement.audit_passes import freeze_passes, frozen_passes
from skyloupe.media.folders import STORE_FOLDER, fold
from skyloupe.media.location import without_location
from skyloupe.media.picture import read_fingerprint
from skyloupe.project import records
from skyloupe.project.annotators import annotator_id
from skyloupe.project.audit_record import AuditRecord
from skyloupe.project.links import portable_names
from skyloupe.project.packages import (
    PROJECT,
    PackageImport,
    PackageKind,
    annotation_name,
    read_package,
    write_package,
)
from skyloupe.project.records import FORMAT_VERSION, AnnotationRecord, ProjectRecord
from skyloupe.project.store import Store

_WITHHELD = "(withheld)"


@dataclass
class AuditImport(PackageImport):
    audit: AuditRecord
    unfinished: list[str]

    def describe(self) -> str:
        text = tr(
            "{audit}: {imported:,} imported from {auditor}, {unfinished:,} unfinished, "
            "{failed:,} failed."
        )
        counts = {key: len(getattr(self, key)) for key in ("imported", "unfinished", "failed")}
        return text.format(audit=self.audit.name, auditor=self.audit.auditor, **counts)


def pack_images(
    store: Store,
    audit: AuditRecord,
    path: Path,
    on_progress: OnProgress | None = None,
    *,
    strip_location: bool = True,
) -> str:
    """Packs the sample's images and the classes for the auditor. Returns a message for the user."""
    project = ProjectRecord(
        version=FORMAT_VERSION, media="..", classes=store.classes, attributes=[]
    )
    packaged = replace(
        _anonymised(audit), closed=None, packaged=True, renames=len(store.aliases) or UNSET
    )
    with write_package(path, strip_location=strip_location) as package:
        package.add_record(PROJECT, project)
        package.add_guideline(store)
        package.add_record(_audit_name(packaged), packaged)
        for item in with_progress(audit.items, on_progress):
            if not (picture := store.media / item).is_file():
                text = tr("{picture}: in the sample, but no longer there")
                raise SkyloupeError(text.format(picture=picture))
            package.add_picture(item, picture)
    advice = tr("Send {path} to {auditor}, who opens it with Skyloupe.")
    return (
        f"{advice.format(path=path, auditor=audit.auditor)} {package.describe_location()}".strip()
    )


def pack_masks(store: Store, audit: AuditRecord, path: Path) -> None:
    """Packs the auditor's masks, without their notes and without images."""
    if not set(audit.items) & set(store.annotated_items(audit.auditor)):
        text = tr("{folder}: {auditor} has not annotated anything yet")
        raise SkyloupeError(text.format(folder=store.media, auditor=audit.auditor))
    with write_package(path) as package:
        packaged = _anonymised(audit)
        package.add_record(_audit_name(packaged), packaged)
        for item in audit.items:
            if record := store.annotation_file(audit.auditor, item).read():
                package.add_record(annotation_name(audit.auditor, item), replace(record, note=""))


def _anonymised(audit: AuditRecord) -> AuditRecord:
    """The audit without the checked annotator's name, which may also be in the audit's name."""
    words = set(re.findall(r"[^\W\d_]{2,}", fold(audit.annotator))) or {fold(audit.annotator)}
    reveals_name = any(word in fold(audit.name) for word in words)
    name = "audit" if reveals_name else audit.name
    return replace(audit, annotator=_WITHHELD, name=name, hashes=UNSET)


def unpack(path: Path, folder: Path | None = None, on_progress: OnProgress | None = None) -> Path:
    """Unpacks into a new folder, by default beside the package. An earlier copy is left alone."""
    folder = folder or path.with_suffix("")
    with read_package(path, PackageKind.AUDIT) as package:
        audit = replace(package.manifest(AuditRecord), packaged=True)
        if not (package.has(PROJECT) and any(map(package.has, audit.items))):
            text = tr("{path}: holds masks and no images. Import it into the audit's own project.")
            raise SkyloupeError(text.format(path=path))
        if folder.is_dir() and any(each.id == audit.id for each in Store.open(folder).audits()[0]):
            return folder
        with package.new_project(folder) as staged:
            package.check_room(audit.items, staged)
            names = _local_names(audit.items)
            local = replace(audit, items=[names[item] for item in audit.items])
            write_atomically(staged / _audit_name(audit), records.encode(local))
            for item in with_progress(audit.items, on_progress):
                package.copy(item, staged / names[item])
    return folder


def _local_names(items: list[str]) -> dict[str, str]:
    """A name for each image that Windows allows, and that differs from the rest in any case."""
    names, taken = {}, set()
    for item in dict.fromkeys(items):
        names[item] = next(name for name in portable_names(item) if fold(name) not in taken)
        taken.add(fold(names[item]))
    return names


def import_masks(store: Store, path: Path) -> AuditImport:
    """Imports only the auditor's masks of the sample. A complete pass closes the audit."""
    with read_package(path, PackageKind.AUDIT) as package:
        sent = package.manifest(AuditRecord)
        audit = next((each for each in store.audits()[0] if each.id == sent.id), None)
        if audit is None:
            text = tr("{path}: from {audit}, not an audit of this project")
            raise SkyloupeError(text.format(path=path, audit=sent.name))
        result = AuditImport(audit, unfinished_items(store, audit))
        # Images may have been renamed on either machine, so they are paired by their order.
        is_whole = len(sent.items) == len(audit.items)
        pairs = zip(audit.items, (sent if is_whole else audit).items, strict=True)
        names = {item: annotation_name(sent.auditor, theirs) for item, theirs in pairs}
        if not any(map(package.has, names.values())):
            text = tr("{path}: holds no masks by {auditor}. Ask for the file that Hand in saves.")
            raise SkyloupeError(text.format(path=path, auditor=audit.auditor))
        renamed = store.aliases.since(sent.renames or 0)
        for item, name in names.items():
            try:
                if package.has(name):
                    record = renamed.present(package.record(name, AnnotationRecord))
                    _import_record(store, item, record, result)
            except SkyloupeError as problem:
                result.failed[item] = str(problem)
        if others := package.others({*names, *names.values()}):
            text = tr("{path}: not part of the audit, so left out: {files}")
            result.warnings.append(text.format(path=path, files=", ".join(others[:5])))
    result.unfinished = [x for x in unfinished_items(store, audit) if x not in result.failed]
    if audit.closed:  # work on a package is blind, even if it is handed in after the close
        freeze_passes(store, audit, [x for x in result.imported if frozen_passes(store, audit, x)])
    elif not (result.unfinished or result.failed):
        close_audit(store, audit)
    return result


def _import_record(store: Store, item: str, record: AnnotationRecord, result: AuditImport) -> None:
    audit, picture = result.audit, store.media / item
    with suppress(SkyloupeError):  # a picture that is gone is reported where it is needed
        if record.image.sha256 == hashlib.sha256(without_location(picture)).hexdigest():
            record = replace(record, image=read_fingerprint(picture))
    original = store.annotation_file(audit.annotator, item).read()
    if original and original.image.frame != record.image.frame:
        text = tr("{item}: {auditor} annotated an image of another size")
        raise SkyloupeError(text.format(item=item, auditor=audit.auditor))
    if original and not original.image.matches(record.image):
        text = tr("{item}: the two passes saw different versions of the file.")
        result.warnings.append(text.format(item=item))
    record = replace(record, annotator=audit.auditor)
    with store.writing():
        file = store.annotation_file(audit.auditor, item)
        if not record.status.finished and item not in result.unfinished:
            text = tr("{item}: unfinished in this file, so the finished one stays.")
            result.warnings.append(text.format(item=item))
            return
        if not file.holds(record):
            if file.path.exists():
                text = tr("{item}: the earlier masks are kept as {file}.")
                result.warnings.append(text.format(item=item, file=file.set_aside()))
            file.write(record)
    result.imported.append(item)


def _audit_name(audit: AuditRecord) -> str:
    return f"{STORE_FOLDER}/audits/{annotator_id(audit.name)}/audit.json"
