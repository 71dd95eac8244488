"""Finds each sequence's header. The work follows a video's content, not its name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.translation import tr
from skyloupe.formats.layouts.sequences.discovery import recording_at
from skyloupe.formats.layouts.sequences.recording import Channel, Recording, SkipFolder
from skyloupe.media.folders import folded
from skyloupe.media.footage import footage_digest
from skyloupe.media.picture import sha256_of
from skyloupe.project.sequences.track_index import (
    LABELS_PREFIX,
    TrackFile,
    describe_second_version,
    read_header,
    track_files,
    track_paths,
)
from skyloupe.project.store import Store


class ContentId:
    """Identifies a recording by its frames, or else its labels, as they were when first asked."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._first: str | None = None

    def get(self) -> str | None:
        self._first = self._first or self._now()
        return self._first

    def has_changed(self) -> bool:
        """This counts as asking, since the file may be renamed before the first edit."""
        first, now = self._first, self._now()
        self._first = first or now
        return bool(first and now and first != now)

    def _now(self) -> str | None:
        media, labels = self._recording.media, self._recording.labels
        with suppress(SkyloupeError):  # reported where the labels are read
            if labels and not media:
                return LABELS_PREFIX + sha256_of(labels)[:16]
        return footage_digest(media)


@dataclass(eq=False, slots=True)
class Attachment:
    """A sequence's place in a store, and the files that `relink` finds for it."""

    store: Store
    item: str
    content: ContentId
    file: Path | None = None
    held_back: Path | None = None  # under its name, but made for other footage


def relink(attachments: list[Attachment], stores: Iterable[Store], skip: SkipFolder) -> list[str]:
    """Gives each sequence its file, and writes nothing. Returns notices on files left unused."""
    try:
        for each in attachments:
            _attach_unchanged(each)
        free = _unattached([file for store in stores for file in track_files(store)], attachments)
        _attach_renamed(attachments, free, skip)
        _attach_by_name(attachments)
        return list(_notices(attachments, _unattached(free, attachments)))
    except OSError as error:
        text = tr("{path}: cannot be read ({cause})")
        raise SkyloupeError(text.format(path=error.filename, cause=cause_of(error))) from error


def _attach_unchanged(each: Attachment) -> None:
    """The file that has both its name and its digest. One with only its name is held back."""
    usual = track_paths(each.store, each.item, None)[0]
    if not usual.parent.is_dir():
        return
    digest = each.content.get()
    spare = track_paths(each.store, each.item, digest)[-1]
    if digest and (header := read_header(usual)) and header.digest == digest:
        each.file = usual
    elif digest and spare.exists():
        each.file = spare
    elif usual.exists():
        each.held_back = usual


def _attach_renamed(attachments: list[Attachment], free: list[TrackFile], skip: SkipFolder) -> None:
    by_digest: dict[str | None, list[TrackFile]] = {}
    for file in free:
        if file.digest and not file.is_copy:
            by_digest.setdefault(file.digest, []).append(file)
    for each in attachments if by_digest else ():
        files = [] if each.file else by_digest.get(each.content.get(), [])
        if renamed := next((x for x in files if not _is_still_owned(x, skip)), None):
            files.remove(renamed)
            each.file = renamed.path
            if renamed.store is not each.store:  # the work stays in the store that holds it
                each.store, each.item = renamed.store, renamed.item


def _attach_by_name(attachments: list[Attachment]) -> None:
    """The name decides where there are no frames to compare: labels may well be edited."""
    taken = {each.file for each in attachments}
    for each in attachments:
        if each.file or each.held_back in taken:
            each.held_back = None
        elif each.held_back:
            stored = header.digest if (header := read_header(each.held_back)) else None
            if any(not x or x.startswith(LABELS_PREFIX) for x in (stored, each.content.get())):
                each.file, each.held_back = each.held_back, None


def _unattached(files: list[TrackFile], attachments: list[Attachment]) -> list[TrackFile]:
    """Compared as files, since a name whose letter case has changed may lead to the same one."""
    taken = defaultdict(list)
    for each in attachments:
        if each.file:
            taken[folded(each.file)].append(each.file)
    return [x for x in files if not any(map(x.path.samefile, taken[folded(x.path)]))]


def _owner(file: TrackFile) -> Recording | None:
    item = PurePosixPath(file.item)
    if item.name not in tuple(Channel):
        return None
    return recording_at(file.store.media / item.parent, Channel(item.name))


def _is_still_owned(file: TrackFile, skip: SkipFolder) -> bool:
    """A copy of a video must not take the corrections of one that is outside the open set."""
    if not (owner := _owner(file)):
        return False
    if any(skip(path if path.is_dir() else path.parent) for path in owner.paths):
        return True
    return ContentId(owner).get() == file.digest


def _notices(attachments: list[Attachment], unused: list[TrackFile]) -> Iterator[str]:
    if not unused:
        return
    by_item = {(each.store.folder, each.item): each for each in attachments}
    by_digest = {each.content.get(): each for each in attachments if each.file}
    for file in unused:
        named = by_item.get((file.store.folder, file.item))
        if named and named.held_back == file.path:
            continue  # the sequence says so itself
        if (named and (file.is_copy or not file.digest)) or (
            file.digest and file.digest in by_digest and (file.is_copy or not _owner(file))
        ):
            yield describe_second_version(file.path)
        elif not (file.digest or file.is_copy or _owner(file)):
            yield tr(
                "{file}: corrections to a video that is gone or was renamed. "
                "To use them, give their folder the video's new name."
            ).format(file=file.path)
