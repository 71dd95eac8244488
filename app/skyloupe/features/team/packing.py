"""Packing an annotator's share of a project, and packing their work to send it back."""

import re
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from skyloupe.core.annotation import new_id
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress, with_progress
from skyloupe.core.translation import tr
from skyloupe.core.wording import first_and_more
from skyloupe.features.team.exchanged import ImageWork, open_notes
from skyloupe.features.team.team import Team
from skyloupe.media.location import describe_location
from skyloupe.media.output_guard import check_free
from skyloupe.media.picture import sha256_of
from skyloupe.project.attributes import attribute_record
from skyloupe.project.audit_record import MAX_SAMPLE
from skyloupe.project.exchanges import ExchangedImage, ExchangeRecord, copy_file, exchange_file
from skyloupe.project.packages import (
    PROJECT,
    PackageKind,
    PackageWriter,
    annotation_name,
    attributes_name,
    write_package,
)
from skyloupe.project.records import FORMAT_VERSION, NEWEST_VERSION, ProjectRecord, encode
from skyloupe.project.signatures import signature_of
from skyloupe.project.store import VERIFIED, Store

MAIL_MB = 18  # which mail's encoding makes nearly 25, the limit of many providers
# Generous estimates of what a part holds beside its pictures and masks.
_BYTES_OF_SETTINGS, _BYTES_OF_ID, _BYTES_OF_ENTRY = 20_000, 20, 3_000


@dataclass(frozen=True, slots=True)
class _Outgoing:
    key: str
    entry: ExchangedImage
    work: ImageWork
    send_backs: list[str]
    has_picture: bool


@dataclass
class Packed:
    paths: list[Path]  # several if it is in parts
    annotator: str
    is_returned: bool
    images: list[dict[str, Any]] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    location: str = ""  # what became of the pictures' positions

    def summary(self) -> dict[str, Any]:
        counts = {x: sum(y[x] for y in self.images) for x in ("picture", "finished", "sent_back")}
        return {
            "package": str(self.paths[0]),
            "files": list(map(str, self.paths)),
            "bytes": sum(path.stat().st_size for path in self.paths),
            "annotator": self.annotator,
            "images": len(self.images),
            "pictures": counts.pop("picture"),
            **counts,
            "failed": len(self.failed),
            "notices": [*self.failed.values(), *self.warnings],
        }

    def describe(self) -> str:
        figures = self.summary()
        figures["left"] = figures["images"] - figures["finished"]
        files = (
            tr("{package} ({size:,.1f} MB)")
            if len(self.paths) == 1
            else tr("the {count:,} parts of {whole} ({size:,.1f} MB)")
        ).format(
            package=self.paths[0],
            whole=self.paths[0].with_name(whole_name(self.paths[0])),
            count=len(self.paths),
            size=max(0.1, figures["bytes"] / 10**6),
        )
        if self.is_returned:
            text = tr("Send {files} back to your lead. Finished: {finished:,} of {images:,}.")
        else:
            text = tr(
                "Send {files} to {annotator}. Images to do: {left:,}. Sent back: {sent_back:,}."
            )
        return f"{text.format_map(figures | {'files': files})} {self.location}".strip()


def whole_name(path: Path) -> str:
    """The stem of a package's file, without the number of a part."""
    return re.sub(r"(?<=.)-part-\d+-of-\d+.*", "", path.stem)


def pack_share(
    team: Team,
    annotator: str,
    path: Path,
    on_progress: OnProgress | None = None,
    *,
    strip_location: bool = True,
    all_images: bool = False,
    part_mb: float | None = None,
    force: bool = True,
) -> Packed:
    """Packs one person's images, work and send-backs, in parts of up to `part_mb` if that is given.

    A picture that they are known to have is left out, unless it is sent back.
    """
    store = team.project.store
    annotator = store.aliases.annotator(annotator)
    if team.assignments.problems:
        raise team.assignments.problems[0]
    share, file = team.share_of(annotator, on_progress), exchange_file(store, annotator)
    exchange = file.read()
    if not (share.items or exchange):
        text = tr("Nothing is assigned or sent back to {name}. Assign them some flights first.")
        raise SkyloupeError(text.format(name=annotator))
    exchange = exchange or ExchangeRecord(
        version=FORMAT_VERSION, id=uuid.uuid4().hex, annotator=annotator, number=0, images={}
    )
    exchange.annotator, exchange.number = annotator, exchange.number + 1
    keys = {item: key for key, item in exchange.follow_renamings(store).items()}
    if len(exchange.images) + len(set(share.items) - keys.keys()) > MAX_SAMPLE:
        text = tr("{path}: packages may take up to {count:,} images to one person")
        raise SkyloupeError(text.format(path=path, count=MAX_SAMPLE))
    result, images = Packed([], annotator, is_returned=False), []
    for item in with_progress(share.items, on_progress):
        key = keys.get(item) or new_id()
        try:
            entry = _entry_for(store.media / item, item, exchange.images.get(key))
            send_backs, notes = open_notes(store, annotator, item)
            work = replace(ImageWork.read(store, annotator, item), notes=notes)
        except SkyloupeError as problem:
            result.failed[item] = str(problem)
            continue
        work.update_versions(entry)
        has_picture = all_images or bool(notes) or not entry.is_received
        images.append(_Outgoing(key, entry, work, send_backs, has_picture))
    parts = _parts_of(images, store.media, part_mb)
    result.paths = _part_paths(path, len(parts))
    for each in result.paths:
        check_free(each, force)
    located = 0
    for number, (part, part_path) in enumerate(zip(parts, result.paths, strict=True), 1):
        with write_package(part_path, strip_location=strip_location) as package:
            sent = _add_images(package, store.media, with_progress(part, on_progress), result)
            exchange.images |= {each.key: each.entry for each in part if each.key in sent}
            manifest = msgspec.structs.replace(
                exchange,
                images=sent,
                other_parts=[x for x in range(1, len(parts) + 1) if x != number],
                elsewhere=[each.key for other in parts if other is not part for each in other],
            )
            _add_project(package, store, manifest, NEWEST_VERSION)
            with store.writing():
                file.write(exchange)
        located += package.located
    if result.summary()["pictures"]:
        result.location = describe_location(located, stripped=strip_location)
    return result


def pack_work(store: Store, path: Path, on_progress: OnProgress | None = None) -> Packed:
    """Packs all the work in an annotator's copy, with no pictures."""
    if not (exchange := (file := copy_file(store.folder)).read()):
        text = tr("{folder}: not unpacked from a package of work")
        raise SkyloupeError(text.format(folder=store.media))
    annotator, items = exchange.annotator, exchange.follow_renamings(store)
    result, sent, version = Packed([path], annotator, is_returned=True), {}, FORMAT_VERSION
    with write_package(path) as package:
        for key, entry in with_progress(exchange.images.items(), on_progress):
            entry.is_received = key in items
            try:
                work = ImageWork.read(store, annotator, entry.name)
            except SkyloupeError as problem:
                result.failed[entry.name] = str(problem)
                continue
            work.update_versions(entry)
            sent[key] = entry
            _add_work(package, entry.name, work, result, has_picture=False)
            if work.record and any(each.track for each in work.record.objects):
                version = NEWEST_VERSION
        manifest = msgspec.structs.replace(exchange, images=sent, is_returned=True)
        _add_project(package, store, manifest, version)
        with store.writing():
            file.write(exchange)
    result.warnings += _describe_extras(store, annotator, exchange.images.values())
    return result


def _entry_for(picture: Path, item: str, old: ExchangedImage | None) -> ExchangedImage:
    facts = {"name": item, "sha256": sha256_of(picture), "signature": signature_of(picture)}
    try:
        item.encode()
        if old is None:
            return ExchangedImage(**facts)  # type: ignore[arg-type]
    except ValueError as error:
        text = tr("{picture}: rename it, since a package cannot hold it")
        raise SkyloupeError(text.format(picture=picture)) from error
    is_received = old.is_received and old.sha256 == facts["sha256"]
    return msgspec.structs.replace(old, is_received=is_received, **facts)


def _parts_of(images: list[_Outgoing], media: Path, part_mb: float | None) -> list[list[_Outgoing]]:
    """Keeps the order. An image that is too large for any part has one of its own."""
    if part_mb is None:
        return [images]
    if not part_mb > 0:
        raise SkyloupeError(tr("The size of a part must be above 0 MB."))
    parts: list[list[_Outgoing]] = [[]]
    used, room = 0, part_mb * 10**6 - _BYTES_OF_SETTINGS - _BYTES_OF_ID * len(images)
    for each in images:
        size = _BYTES_OF_ENTRY + (len(encode(each.work.record)) if each.work.record else 0)
        size += (media / each.entry.name).stat().st_size if each.has_picture else 0
        if parts[-1] and used + size > room:
            parts, used = [*parts, []], 0
        parts[-1].append(each)
        used += size
    return parts


def _part_paths(path: Path, count: int) -> list[Path]:
    names = (f"{path.stem}-part-{x}-of-{count}" for x in range(1, count + 1))
    return list(map(path.with_stem, names)) if count > 1 else [path]


def _add_images(
    package: PackageWriter, media: Path, images: Iterable[_Outgoing], result: Packed
) -> dict[str, ExchangedImage]:
    """Returns the manifest's entries for those that could be packed."""
    sent = {}
    for each in images:
        entry, item = each.entry, each.entry.name
        try:
            if each.has_picture:
                entry.packed_sha256 = package.add_picture(item, media / item)
        except SkyloupeError as problem:
            result.failed[item] = str(problem)
            continue
        sent[each.key] = msgspec.structs.replace(
            entry, is_assigned=True, send_backs=each.send_backs
        )
        _add_work(package, item, each.work, result, has_picture=each.has_picture)
    return sent


def _add_work(
    package: PackageWriter, item: str, work: ImageWork, result: Packed, *, has_picture: bool
) -> None:
    if work.record:
        package.add_record(annotation_name(result.annotator, item), work.record)
    if work.notes:
        package.add_record(annotation_name(VERIFIED, item), work.notes)
    if work.attributes:
        package.add_record(attributes_name(item), attribute_record(work.attributes))
    is_finished = bool(work.record and work.record.status.finished)
    facts = {"picture": has_picture, "finished": is_finished, "sent_back": bool(work.notes)}
    result.images.append({"image": item, **facts})


def _add_project(
    package: PackageWriter, store: Store, manifest: ExchangeRecord, version: int
) -> None:
    """`version` is the format that the other side needs for it."""
    lists = {"classes": store.stored_classes, "attributes": store.attributes}
    package.add_record(PROJECT, ProjectRecord(version=version, media="..", link=None, **lists))
    package.add_record(PackageKind.WORK.value, manifest)
    package.add_aliases(store)
    if not manifest.is_returned:
        package.add_guideline(store)


def _describe_extras(store: Store, annotator: str, known: Iterable[ExchangedImage]) -> list[str]:
    extras = set(store.annotated_items(annotator)).difference(each.name for each in known)
    text = tr("Left out, because the image came in no package: {images}.")
    return [text.format(images=first_and_more(extras))] if extras else []
