"""Opening a path: its store, its images, and any linked annotations of another tool."""

from dataclasses import dataclass
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.formats.annotations.catalogue import format_of
from skyloupe.formats.layouts.scan import Scan
from skyloupe.formats.layouts.unknown_files import describe_labels_beside, describe_unknown
from skyloupe.media.decoding import SUFFIXES
from skyloupe.project.linked_annotations import LinkedDataset, find_linkable, follow_link
from skyloupe.project.store import Store


@dataclass(frozen=True, slots=True)
class FolderContents:
    store: Store
    scan: Scan
    linked: LinkedDataset | None
    notices: list[str]


def find_contents(path: Path, project: Path | None, annotator: str) -> FolderContents:
    """Opens a path. For another tool's files, the store is the one beside their images."""
    store = Store.open(path, project)
    scan, notices = store.linker.scan(), []
    found = linked = None
    is_label_file = (
        path.is_file() and path.suffix.lower() not in SUFFIXES and path.name != "project.json"
    )
    try:
        if is_label_file or not store.annotators():
            found = find_linkable(path if is_label_file else store.media, scan)
            if not (found or is_label_file):
                notices += _describe_unread_labels(store.media, scan)
    except SkyloupeError as problem:
        if is_label_file or not scan.images:
            raise
        text = tr("Another tool's annotations cannot be read. {problem}")
        notices.append(text.format(problem=problem))
    if is_label_file and not found:
        text = tr(
            "{path}: not a JPEG, PNG, TIFF, WebP, BMP or AVIF image, nor a known file of "
            "annotations"
        )
        raise SkyloupeError(text.format(path=path))
    if found and not found.media.is_relative_to(store.media):
        store = Store.open(found.media, project)
        scan = store.linker.scan()
    if found and not store.annotators():
        return FolderContents(
            store, scan, LinkedDataset(found, store, annotator), list(found.notices)
        )
    try:
        linked = follow_link(store, scan)
    except SkyloupeError as problem:
        text = tr("The annotations that this project started from are gone. {problem}")
        notices.append(text.format(problem=problem))
    if found and not (linked and linked.dataset.source == found.source):
        text = tr(
            "These images have a project already. To add {file} to it, choose Dataset › Import "
            "annotations from a file."
        )
        notices.append(text.format(file=path.name))
    return FolderContents(store, scan, linked, notices)


def _describe_unread_labels(media: Path, scan: Scan) -> list[str]:
    kinds = {media / name: format_of(media / name) for name in scan.labels}
    notices = describe_unknown(scan, [file for file, kind in kinds.items() if not kind])
    if not scan.masks:
        return notices + describe_labels_beside(scan)
    if file := next(filter(kinds.get, kinds), None):
        text = tr(
            "{file} and any files like it are not shown, because this folder has masks. "
            "To start from them, open their own folder."
        )
        notices.append(text.format(file=file))
    return notices
