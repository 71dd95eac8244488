"""The files of one annotator's work on one video. `docs/project-format.md` describes them."""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.keyframes import TrackInfo
from skyloupe.project.record_file import RecordFile, refuse_too_new
from skyloupe.project.records import NEWEST_VERSION, FrameRecord, Record
from skyloupe.project.sequences.track_index import FrameNumber
from skyloupe.project.sequences.video_annotation import VideoAnnotation, VideoChange
from skyloupe.project.store import Store

CHUNK_FRAMES = 100
TRACKS_FILE, JOURNAL_FILE = "tracks.json", "journal.json"
OWN_FILE = re.compile(r"(tracks|journal|frames-(\d{6,8}))\.json")


class _TrackRecord(msgspec.Struct):
    id: str
    number: Annotated[int, msgspec.Meta(ge=1, le=10**6)]
    class_name: str = msgspec.field(name="class")
    absent: list[tuple[FrameNumber, FrameNumber]]


class TracksRecord(Record, kw_only=True):
    annotator: str
    rotation: Literal[0] = 0  # of the frames that the coordinates refer to
    tracks: list[_TrackRecord]
    notes: dict[FrameNumber, str]


class ChunkRecord(Record, kw_only=True):
    frames: dict[FrameNumber, FrameRecord]

    def __post_init__(self) -> None:
        for frame in self.frames.values():
            tracks = [each.track for each in frame.objects]
            if len(set(tracks)) < len(tracks) or not all(
                each.track for each in frame.objects + (frame.proposals or [])
            ):
                raise ValueError("an instance has no track, or a track has two on one frame")


class ChangeSet(Record, kw_only=True):
    """New contents for several files. As a journal, it stands for them until all are written."""

    tracks: TracksRecord | None = None
    chunks: dict[FrameNumber, ChunkRecord] = msgspec.field(default_factory=dict)  # by first frame

    def then(self, later: "ChangeSet") -> "ChangeSet":
        tracks, chunks = later.tracks or self.tracks, self.chunks | later.chunks
        return ChangeSet(version=NEWEST_VERSION, tracks=tracks, chunks=chunks)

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
        return VideoChange(frames, tracks, {x - 1: text for x, text in notes.items()})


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
        )
    return changes


class VideoFiles:
    """Reads and writes a folder of them. None is replaced unseen, and a change set lands whole."""

    def __init__(self, store: Store, folder: Callable[[], Path]) -> None:
        """`folder` is a function, since the store may move."""
        self._store, self._folder = store, folder
        self._files: dict[str, RecordFile[Any]] = {}
        self._journal: RecordFile[ChangeSet] = self._file(JOURNAL_FILE, ChangeSet)
        self._unfinished: ChangeSet | None = None
        self._damaged: list[RecordFile[Any]] = []

    @property
    def exist(self) -> bool:
        return (self._folder() / TRACKS_FILE).exists()

    def read(self) -> tuple[ChangeSet, list[SkyloupeError]]:
        """All that can be read, and what is wrong with the rest."""
        found, problems = ChangeSet(version=NEWEST_VERSION), []
        self._unfinished, self._damaged = None, []
        for match in filter(None, (OWN_FILE.fullmatch(x.name) for x in self._folder().glob("*"))):
            kind = {TRACKS_FILE: TracksRecord, JOURNAL_FILE: ChangeSet}.get(match[0], ChunkRecord)
            try:
                record = (file := self._file(match[0], kind)).read()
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
        return found.then(self._unfinished) if self._unfinished else found, problems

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
            self._journal.path.unlink(missing_ok=True)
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
            return self._journal.write_aside(changes)

    def _after_unfinished(self, changes: ChangeSet) -> ChangeSet:
        """With the journal that we read, unless another window has finished it since."""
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
