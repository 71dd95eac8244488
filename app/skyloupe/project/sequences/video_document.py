"""One annotator's work on one video, saved after every edit."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from threading import RLock
from typing import TypeVar

import numpy as np

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.keyframes import TARGET, TrackInfo
from skyloupe.core.track import Flags, Track
from skyloupe.core.translation import tr
from skyloupe.formats import track_files
from skyloupe.formats.layouts.sequences.side_files import class_names
from skyloupe.project.dataset import PROPOSALS
from skyloupe.project.record_file import RecordFile, unusable
from skyloupe.project.records import FrameRecord, TooNewError
from skyloupe.project.saving import SavedDocument
from skyloupe.project.sequences.sequence import Sequence
from skyloupe.project.sequences.track_index import TrackHeader, VideoLink
from skyloupe.project.sequences.video_annotation import VideoAnnotation, VideoChange
from skyloupe.project.sequences.video_edit import VideoEdit
from skyloupe.project.sequences.video_files import ChangeSet, VideoFiles, change_set
from skyloupe.project.sequences.video_history import VideoHistory, VideoStep
from skyloupe.project.sequences.video_import import from_tracks, read_corrections

Result = TypeVar("Result")


class VideoDocument(SavedDocument):
    """Its files are read at first use. The first save copies in what the annotator started from."""

    def __init__(self, sequence: Sequence, link: VideoLink, annotator: str) -> None:
        self.sequence, self.link, self.annotator = sequence, link, annotator
        self.store, self.item = link.store, sequence.name
        self._skipped: Counter[str] = Counter()  # what its label file has, and we cannot hold
        self.history = VideoHistory(lambda: self.video, self._apply)
        self._aliases = self.store.aliases
        self._files = VideoFiles(self.store, self._folder, lambda: sequence.orientation)
        self._tracks_changed = False
        self._changed_frames: set[int] = set()
        self.changes = 0  # counts the edits, without reading any file
        self._loading = RLock()
        self._video: VideoAnnotation | None = None

    @property
    def video(self) -> VideoAnnotation:
        with self._loading:
            if self._video is None:
                self._video = self._read()
            return self._video

    @property
    def unsaved(self) -> bool:
        return self._tracks_changed or bool(self._changed_frames)

    @property
    def is_corrected(self) -> bool:
        """Whether the target's truth differs from the sequence's label file."""
        video, labels = self.video, self.sequence.labels
        if TARGET in video.tracks:
            return bool(video.keyframes[TARGET].at or video.tracks[TARGET].absent)
        if not (labels and video.tracks and (self.unsaved or self._files.exist)):
            return False
        (track, known), given = video.target(), labels.track.unlabelled_up_to(video.length())
        return not (np.allclose(track.boxes, given.boxes) and (known <= given.known).all())

    def truth(self) -> Track | None:
        """The corrected truth, unless it leaves out more frames than the label file does."""
        if not self.is_corrected:
            return self.sequence.truth
        track, known = self.video.target()
        known, labels = self.up_to_last_label(known), self.sequence.truth
        needed = labels.unlabelled_up_to(len(known)).known if labels else True
        if not (known.size and (known >= needed).all()):
            return None
        return replace(track.resized(len(known)), gaps=~known)

    def up_to_last_label(self, known: Flags) -> Flags:
        """Where a label file stops before its video does, so do its scores and its exports."""
        if not self.sequence.truth:
            return known
        return known[: max(len(self.sequence.truth), np.flatnonzero(known).max(initial=0) + 1)]

    def left_out(self) -> Counter[str]:
        """What no export holds, by kind."""
        with self.video.lock:
            return self._skipped + Counter({PROPOSALS: sum(map(len, self.video.proposed.values()))})

    def edit(
        self, label: str | None, change: Callable[[VideoEdit], Result], *, typing: bool = False
    ) -> Result:
        """Makes and saves an edit. With no `label`, it is no step of the history."""
        result = change(edit := VideoEdit(self.video))
        self._commit(label, edit.change(), typing=typing)
        return result

    def undo(self) -> int | None:
        """Returns the first frame that it changed, if that can be told."""
        return self._step(self.history.undo)

    def redo(self) -> int | None:
        return self._step(self.history.redo)

    def copy_from(self, header: Path) -> None:
        """Takes the annotator's work on another video as one edit, and leaves that as it is."""
        link = VideoLink(self.store, self.item, lambda: None, header)
        other = VideoDocument(self.sequence, link, self.annotator)
        theirs = other.video.everything()
        if other.problem:
            raise other.problem
        cleared: dict[int, FrameRecord | None] = dict.fromkeys(self.video.records)
        self._commit(tr("use the old work"), replace(theirs, frames=cleared | dict(theirs.frames)))

    def refresh(self, changed: Collection[str]) -> bool:
        """Picks up what another window has saved in these files, unless there is unsaved work."""
        if self._video is None or self.unsaved or not self._files.changed_on_disk(changed):
            return False
        self._reload()
        self.history.clear()  # its steps are of the version that has gone
        return True

    def follow_aliases(self) -> None:
        old, new = self._aliases, self.store.aliases
        if old is not new:
            with self._loading:
                self._aliases, self.annotator = new, new.annotator(self.annotator)
                if self._video:
                    self._video.apply(self._video.everything().with_classes(new.class_from(old)))
            self.history.rename_classes(new.class_from(old))
            self.changes += 1

    def keep_mine(self) -> list[Path]:
        """Only the files that we have edited are replaced. The others are read again."""
        if isinstance(self.problem, TooNewError):
            raise self.problem
        self.store.upgrade(agreed=False)
        kept = self._set_damaged_header_aside()
        self.link.save()
        kept += self._files.set_aside_others(changes := self._changes())
        if not self._files.exist:  # the tracks' file was in the way, or was damaged
            changes = self._files_with((), tracks=True).then(changes)
        self._files.write(changes)
        self._reload()
        return kept

    def take_theirs(self) -> Path:
        self._prepare()
        kept = self._files.write_aside(self._changes())
        self._reload()
        self.history.clear()  # its steps are of the version that has gone
        return kept

    def _folder(self) -> Path:
        folders = [self.link.folder / each for each in self._aliases.ids_of(self.annotator)]
        return next((folder for folder in folders if folder.is_dir()), folders[0])

    def _read(self) -> VideoAnnotation:
        sequence, labels = self.sequence, self.sequence.labels
        video = VideoAnnotation(labels.track if labels else None, lambda: sequence.length)
        stored, problems = self._files.read()
        work = stored.to_change() if stored.tracks or stored.chunks else None
        try:
            work = work or read_corrections(self.link.path, sequence)
        except SkyloupeError as problem:
            problems.append(problem)
        work = work or self._from_labels()
        video.apply(work.with_classes(self._aliases.class_name) if self._aliases else work)
        ends = (x.stop - 1 for info in video.tracks.values() for x in info.absent)
        if sequence.truth and max([0, *video.records, *ends]) >= len(sequence.truth):
            sequence.frame_count()  # the work goes on beyond the labels, so `length` must too
        worst = max(problems, key=lambda x: isinstance(x, TooNewError), default=None)
        self.problem = worst and unusable(worst)
        return video

    def _from_labels(self) -> VideoChange:
        sequence, path = self.sequence, self.sequence.recording.labels
        if path and not sequence.is_unusable and not (sequence.labels and sequence.labels.is_plain):
            try:
                imported = track_files.read_tracks(
                    path,
                    sequence.recording.task,
                    sequence.stated_length,
                    sequence.frame_size(),
                    class_names(path, sequence.layout),
                )
                self._skipped, sequence.tracks_length = imported.skipped, imported.length
                if imported.tracks:
                    return from_tracks(imported, path)
            except SkyloupeError as problem:
                sequence.problem = problem
        return VideoChange(tracks={TARGET: TrackInfo(1, TARGET)} if sequence.labels else {})

    def _set_damaged_header_aside(self) -> list[Path]:
        if path := self.link.path:
            try:
                read_corrections(path, self.sequence)
            except SkyloupeError:
                with self.store.writing():
                    return [RecordFile(path, TrackHeader).set_aside()]
        return []

    def _reload(self) -> None:
        revision, self._video = self.video.revision, None
        self._tracks_changed, self._changed_frames = False, set()
        self.video.revision += revision
        self.changes += 1

    def _commit(self, label: str | None, change: VideoChange, *, typing: bool = False) -> None:
        if change:
            inverse = self._apply(change)
            if label:
                self.history.record(label, change, inverse, typing=typing)
            self.save()

    def _apply(self, change: VideoChange) -> VideoChange:
        self.changes += 1
        self._changed_frames.update(change.frames)
        self._tracks_changed |= change.is_beyond_frames
        return self.video.apply(change)

    def _step(self, move: Callable[[], VideoStep | None]) -> int | None:
        def marks() -> set[tuple[int, object]]:
            video = self.video
            absent = ((x.start, x) for info in video.tracks.values() for x in info.absent)
            causes = ((x.frames.start, x) for x in video.causes)
            return {
                *video.notes.items(),
                *absent,
                *causes,
                *((x.start, x) for x in video.dismissed),
            }

        before, step = marks(), move()
        self.save()
        changed = [*(step.change.frames if step else ())] or [x for x, _ in before ^ marks()]
        return min(changed, default=None)

    def _changes(self) -> ChangeSet:
        frames, is_whole = self._changed_frames, not self._files.exist
        if is_whole:
            frames = frames | self.video.records.keys()
        return self._files_with(frames, tracks=is_whole or self._tracks_changed)

    def _files_with(self, frames: Collection[int], *, tracks: bool) -> ChangeSet:
        changes = change_set(self.video, self.annotator, frames, with_tracks=tracks)
        return changes.with_classes(self._aliases.stored_class) if self._aliases else changes

    def _prepare(self) -> None:
        self.store.upgrade(agreed=False)
        self.link.save()

    def _write(self) -> None:
        self._prepare()
        self._files.write(self._changes())
        self._tracks_changed, self._changed_frames = False, set()
