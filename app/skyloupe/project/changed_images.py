"""Confirming the masks of an image whose picture has changed since it was annotated."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress, with_progress
from skyloupe.media.picture import Fingerprint, read_fingerprint
from skyloupe.project.record_file import UnusableFileError
from skyloupe.project.store import VERIFIED, Store


class ImageChangedError(UnusableFileError):
    """The stored masks were made for another picture than the one that has the name now."""

    def __init__(self, message: str, *, resized: bool) -> None:
        super().__init__(message)
        self.resized = resized


def fits_file(image: Fingerprint, path: Path) -> bool:
    """Whether the file shows this picture. False if it cannot be read."""
    with suppress(SkyloupeError):
        return image.matches_file(path)
    return False


def confirm_record(
    store: Store, annotator: str, item: str, image: Fingerprint, old: Fingerprint | None = None
) -> bool:
    """Records that an annotator's masks fit `image`. Returns whether that changed anything.

    With `old`, only if they were made for that picture. The caller holds the store's lock.
    """
    file = store.annotation_file(annotator, item)
    try:
        record = file.read()
    except SkyloupeError:  # reported where the image is listed
        return False
    if not (record and record.has_marks) or record.image.matches(image):
        return False
    if record.image.frame != image.frame or (old and not record.image.matches(old)):
        return False
    file.write(replace(record, image=image))
    return True


def confirm_all(store: Store, skipped: Collection[str], on_progress: OnProgress) -> int:
    """Confirms everybody's masks on the changed images that kept their size. Returns how many."""
    items = sorted(store.linker.relink(on_progress=on_progress).changed.difference(skipped))
    annotators, count = [*store.annotators(), VERIFIED], 0
    for item in with_progress(items, on_progress):
        try:
            image = read_fingerprint(store.media / item)
        except SkyloupeError:  # reported where the image is listed
            continue
        with store.writing():
            confirmed = [name for name in annotators if confirm_record(store, name, item, image)]
        count += bool(confirmed)
    store.linker.relink()
    return count
