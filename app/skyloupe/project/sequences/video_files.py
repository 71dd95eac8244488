"""The files of one annotator's work on one video. `docs/project-format.md` describes them."""

import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import remove
from skyloupe.core.keyframes import TrackInfo
from skyloupe.core.translation import tr
from skyloupe.media.orientation import Orientation
from skyloupe.project.aliases import with_classes
from skyloupe.project.record_file import RecordFile, refuse_too_new
from skyloupe.project.records import NEWEST_VERSION, FrameRecord, Record
from skyloupe.project.sequences.track_index import FrameNumber
from skyloupe.project.sequences.turning import AS_STORED, OrientationTag, Turn, tag_of
from skyloupe.project.sequences.video_annotation import (
    CauseCorrection,
    VideoAnnotation,
    VideoChange,
)
from skyloupe.project.store import Store

CHUNK_FRAMES = 100
TRACKS_FILE, JOURNAL_FILE = "tracks.json", "journal.json"
OWN_FILE = re.compile(r"(tracks|journal|frames-(\d{6,8}))\.json")


class _TrackRecord(msgspec.Struct):
    id: str
    number: Annotated[int, msgspec.Meta(ge=1, le=10**6)]
    class_name: str = msgspec.field(name="class")
    absent: list[tuple[FrameNumber, FrameNumber]]


class _CauseRecord(msgspec.Struct):
    tracker: str
    result: str
    frames: tuple[FrameNumber, FrameNumber]
    cause: str

    def to_correction(self) -> CauseCorrection:
        first, last = self.frames
        return CauseCorrection(self.tracker, self.result, range(first - 1, last), self.cause)


class TracksRecord(Record, kw_only=True, omit_defaults=True):
    annotator: str
    tracks: list[_TrackRecord]
    notes: dict[FrameNumber, str]
    causes: list[_CauseRecord] = msgspec.field(default_factory=list)
    dismissed: list[tuple[FrameNumber, FrameNumber]] = msgspec.field(default_factory=list)


class ChunkRecord(Record, kw_only=True, omit_defaults=True):
    orientation: OrientationTag = AS_STORED  # of the frames that the coordinates refer to
    frames: dict[FrameNumber, FrameRecord]

    def __post_init__(self) -> None:
        for frame in self.frames.values():
            tracks = [each.track for each in frame.objects]
            if len(set(tracks)) < len(tracks) or not all(
                each.track for each in frame.objects + (frame.proposals or [])
            ):
                raise ValueError(tr("an instance has no track, or a track has two on one frame"))


class ChangeSet(Record, kw_only=True):
    """New contents for several files. As a journal, it stands for them until all are written."""

    tracks: TracksRecord | None = None
    chunks: dict[FrameNumber, ChunkRecord] = msgspec.field(default_factory=dict)  # by first frame

    def then(self, later: "ChangeSet") -> "ChangeSet":
        tracks, chunks = later.tracks or self.tracks, self.chunks | later.chunks
        return ChangeSet(version=NEWEST_VERSION, tracks=tracks, chunks=chunks)

    def with_classes(self, name_of: Callable[[str], str]) -> "ChangeSet":
        chunks = {
            first: replace(x, frames={y: with_classes(z, name_of) for y, z in x.frames.items()})
            for first, x in self.chunks.items()
        }
        tracks = self.tracks and replace(
            self.tracks,
            tracks=[replace(x, class_name=name_of(x.class_name)) for x in self.tracks.tracks],
        )
        return replace(self, tracks=tracks, chunks=chunks)

    def to_change(self) -> VideoChange:
        listed, notes = (self.tracks.tracks, self.tracks.notes) if self.tracks else ([], {})
        tracks = {
            x.id: TrackInfo(x.number, x.class_name, tuple(range(a - 1, b) for a, b in x.absent))
            for x in listed
        }
        frames = {x - 1: y for chunk in self.chunks.values() for x, y in chunk.frames.items()}
        for each in (x for y in frames.values() for x in y.objects + (y.proposals or [])):
            if each.track and each.track not in tracks:  # the tracks' file is lost, or syncs late
                number = max((info.number for info in tracks.values()), default=0) + 1
                tracks[each.track] = TrackInfo(number, each.class_name)
        causes = tuple(x.to_correction() for x in (self.tracks.causes if self.tracks else ()))
        dismissed = tuple(
            range(a - 1, b) for a, b in (self.tracks.dismissed if self.tracks else ())
        )
        flags = {x - 1: text for x, text in notes.items()}
        return VideoChange(frames, tracks, flags, causes, dismissed)


def change_set(
    video: VideoAnnotation, annotator: str, frames: Collection[int], *, with_tracks: bool
) -> ChangeSet:
    """The files that hold some frames, as they are now."""
    changes = ChangeSet(version=NEWEST_VERSION)
    for start in sorted({frame - frame % CHUNK_FRAMES for frame in frames}):
        own = (x for x in range(start, start + CHUNK_FRAMES) if x in video.records)
        records = {frame + 1: video.records[frame] for frame in own}
        changes.chunks[start + 1] = ChunkRecord(version=NEWEST_VERSION, frames=records)
    if with_tracks:
        changes.tracks = TracksRecord(
            version=NEWEST_VERSION,
            annotator=annotator,
            tracks=[
                _TrackRecord(key, x.number, x.class_name, [(y.start + 1, y.stop) for y in x.absent])
                for key, x in video.tracks.items()
            ],
            notes={frame + 1: text for frame, text in sorted(video.notes.items())},
            causes=[
                _CauseRecord(x.tracker, x.result, (x.frames.start + 1, x.frames.stop), x.cause)
                for x in video.causes
            ],
            dismissed=[(x.start + 1, x.stop) for x in video.dismissed],
        )
    return changes


class VideoFiles:
    """Reads and writes a folder of them. None is replaced unseen, and a change set lands whole."""

    def __init__(
        self, store: Store, folder: Callable[[], Path], shown: Callable[[], Orientation | None]
    ) -> None:
        """`folder` is a function since the store may move, and `shown` since it opens the video."""
        self._store, self._folder, self._shown = store, folder, shown
        self._read_tags: dict[int, int] = {}  # the orientation of each chunk that was read
        self._files: dict[str, RecordFile[Any]] = {}
        self._journal: RecordFile[ChangeSet] = self._file(JOURNAL_FILE, ChangeSet)
        self._unfinished: ChangeSet | None = None
        self._damaged: list[RecordFile[Any]] = []

    @property
    def exist(self) -> bool:
        return (self._folder() / TRACKS_FILE).exists()

    def changed_on_disk(self, paths: Iterable[str]) -> bool:
        """Whether somebody else has written one of ours, among some paths in the store."""
        folder = self._folder().relative_to(self._store.folder)
        names = (x.name for x in map(Path, paths) if x.parent == folder)
        with suppress(OSError):  # the next save reports it
            return any(
                self._files[x].changed_on_disk()
                if x in self._files
                else (self._folder() / x).exists()
                for x in filter(OWN_FILE.fullmatch, names)
            )
        return False

    def read(self) -> tuple[ChangeSet, list[SkyloupeError]]:
        """All that can be read, turned as the video is shown, and what is wrong with the rest."""
        found, problems = ChangeSet(version=NEWEST_VERSION), []
        self._unfinished, self._damaged = None, []
        for match in filter(None, (OWN_FILE.fullmatch(x.name) for x in self._folder().glob("*"))):
            kind = {TRACKS_FILE: TracksRecord, JOURNAL_FILE: ChangeSet}.get(match[0], ChunkRecord)
            try:
                record = self._read_turned(file := self._file(match[0], kind))
            except SkyloupeError as problem:
                problems.append(problem)
                self._damaged.append(file)
                continue
            if isinstance(record, ChunkRecord):
                found.chunks[int(match[2])] = record
            elif isinstance(record, TracksRecord):
                found.tracks = record
            else:
                self._unfinished = record
        found = found.then(self._unfinished) if self._unfinished else found
        self._read_tags = {first: chunk.orientation for first, chunk in found.chunks.items()}
        return found, problems

    def write(self, changes: ChangeSet) -> None:
        """Takes the store's lock for each file, so that a long change holds up no other window."""
        parts = self._parts(changes := self._after_unfinished(changes))
        with self._store.writing():
            if len(parts) < 2 and not self._journal.path.exists():
                for file, record in parts:
                    file.write(record)
                return
            for file, _ in parts:
                file.check_unchanged()
            self._journal.write(changes)
        self._unfinished = changes
        for file, record in parts:
            with self._store.writing():
                file.write(record)
        with self._store.writing():
            remove(self._journal.path)
        self._unfinished = None

    def set_aside_others(self, changes: ChangeSet) -> list[Path]:
        """Makes way for a change set. Returns where the files in its way were put."""
        parts = self._parts(self._after_unfinished(changes))
        with self._store.writing():
            files = {self._journal, *self._damaged, *(file for file, _ in parts)}
            changed = [file for file in files if file.changed_on_disk()]
            for file in changed:
                refuse_too_new(file.path)
            return sorted(file.set_aside() for file in changed)

    def write_aside(self, changes: ChangeSet) -> Path:
        with self._store.writing():
            return self._journal.write_aside(self._with_orientation(changes))

    def _read_turned(self, file: RecordFile[Any]) -> Any:
        record = file.read()
        try:
            if isinstance(record, ChangeSet):
                return replace(
                    record, chunks={x: self._turned(y) for x, y in record.chunks.items()}
                )
            return self._turned(record) if isinstance(record, ChunkRecord) else record
        except ValueError as error:
            file.forget()
            text = tr("{path}: a mask lies outside the video's frames")
            raise SkyloupeError(text.format(path=file.path)) from error

    def _turned(self, chunk: ChunkRecord) -> ChunkRecord:
        if not (turn := Turn.between(chunk.orientation, self._shown())):
            return chunk
        frames = {number: turn.frame(frame) for number, frame in chunk.frames.items()}
        return replace(chunk, orientation=tag_of(turn.on), frames=frames)

    def _with_orientation(self, changes: ChangeSet) -> ChangeSet:
        """While the video is away, nothing was turned, and so each chunk keeps its own."""
        shown, read = self._shown(), self._read_tags
        usual = tag_of(shown) if shown else max(read.values(), default=AS_STORED)
        chunks = {x: replace(y, orientation=read.get(x, usual)) for x, y in changes.chunks.items()}
        return replace(changes, chunks=chunks)

    def _after_unfinished(self, changes: ChangeSet) -> ChangeSet:
        """With the journal that we read, unless another window has finished it since."""
        changes = self._with_orientation(changes)
        if not self._journal.path.exists():
            self._unfinished = None
        return self._unfinished.then(changes) if self._unfinished else changes

    def _parts(self, changes: ChangeSet) -> list[tuple[RecordFile[Any], Record]]:
        parts: list[tuple[RecordFile[Any], Record]] = [
            (self._file(f"frames-{first:06}.json", ChunkRecord), chunk)
            for first, chunk in changes.chunks.items()
        ]
        if changes.tracks:
            parts.append((self._file(TRACKS_FILE, TracksRecord), changes.tracks))
        return parts

    def _file(self, name: str, kind: type[Any]) -> RecordFile[Any]:
        return self._files.setdefault(name, RecordFile(lambda: self._folder() / name, kind))
