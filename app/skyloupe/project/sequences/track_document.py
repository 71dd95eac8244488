"""The corrections and notes on one sequence, saved after every edit."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Self

import msgspec

from skyloupe.core.corrections import Corrections, Keyframe
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import move, storable_name
from skyloupe.core.mask import Mask
from skyloupe.project.record_file import RecordFile, UnusableFileError
from skyloupe.project.records import FORMAT_VERSION, MaskRecord
from skyloupe.project.saving import SavedDocument
from skyloupe.project.sequences.track_index import (
    LABELS_PREFIX,
    TrackHeader,
    read_header,
    track_paths,
)
from skyloupe.project.store import Store

_Frame = Annotated[int, msgspec.Meta(ge=1, le=10**8)]
_Side = Annotated[float, msgspec.Meta(gt=0)]

_UNKNOWN_DIGEST = "0" * 16


class _KeyRecord(msgspec.Struct, omit_defaults=True):
    box: tuple[float, float, _Side, _Side]
    linked: bool = False
    mask: MaskRecord | None = None
    proposed_by: str | None = None

    @classmethod
    def of(cls, key: Keyframe) -> Self:
        mask = MaskRecord.of(key.mask) if key.mask else None
        return cls(key.box, key.linked, mask, key.proposed_by)

    def to_keyframe(self) -> Keyframe:
        mask = self.mask.to_mask() if self.mask else Mask()
        return Keyframe(self.box, self.linked, mask, self.proposed_by)


class TrackRecord(TrackHeader, kw_only=True):
    """Frames count from 1, as they do for users, and a range includes both its ends."""

    keyframes: dict[_Frame, _KeyRecord]
    absent: list[tuple[_Frame, _Frame]]
    notes: dict[_Frame, str]

    @classmethod
    def of(cls, edits: Corrections, item: str | None = None, digest: str | None = None) -> Self:
        return cls(
            version=FORMAT_VERSION,
            item=item and storable_name(item),
            digest=digest,
            keyframes={
                frame + 1: _KeyRecord.of(key) for frame, key in sorted(edits.keyframes.items())
            },
            absent=[(frames.start + 1, frames.stop) for frames in edits.absent],
            notes={frame + 1: text for frame, text in sorted(edits.notes.items())},
        )

    def to_corrections(self) -> Corrections:
        return Corrections(
            {frame - 1: key.to_keyframe() for frame, key in self.keyframes.items()},
            tuple(range(first - 1, last) for first, last in self.absent if first <= last),
            {frame - 1: text for frame, text in self.notes.items()},
        )


class TrackDocument(SavedDocument):
    """It never writes over a file that was made for other footage."""

    def __init__(
        self,
        store: Store,
        item: str,
        digest_of: Callable[[], str | None] = lambda: None,
        path: Path | None = None,
    ) -> None:
        """`path` is the file that holds its corrections, if any. That may be under an old name."""
        self.item, self._store, self._digest_of = item, store, digest_of
        self._store_folder = store.folder
        self._stored_digest: str | None = None
        self._file = RecordFile(path or track_paths(store, item, None)[0], TrackRecord)
        self.corrections = self._saved = self._read() if path else Corrections()
        self.undo_steps: list[Corrections] = []
        self.redo_steps: list[Corrections] = []

    @property
    def unsaved(self) -> bool:
        return self.corrections != self._saved

    def apply(self, corrections: Corrections) -> None:
        if corrections != self.corrections:
            self.undo_steps.append(self.corrections)
            self.redo_steps.clear()
            self.corrections = corrections
            self.save()

    def undo(self) -> None:
        self._move(self.undo_steps, self.redo_steps)

    def redo(self) -> None:
        self._move(self.redo_steps, self.undo_steps)

    def copy_from(self, path: Path) -> None:
        """Takes the corrections in another file as one edit, and leaves that file as it is."""
        if record := RecordFile(path, TrackRecord).read():
            self.apply(record.to_corrections())

    def keep_mine(self) -> list[Path]:
        with self._store.writing():
            self._choose_file()
            kept = [self._file.set_aside()] if self._file.changed_on_disk() else []
        self.problem = None
        self._write()
        return kept

    def take_theirs(self) -> Path:
        with self._store.writing():
            self._choose_file()
            kept = self._file.write_aside(self._record())
        self.problem = None
        self._saved = self._read()
        self.apply(self._saved)
        return kept

    @property
    def _digest(self) -> str | None:
        """A video that is away, or cannot be read, is still the one that they were made for."""
        now, stored = self._digest_of(), self._stored_digest
        had_frames = stored and not stored.startswith(LABELS_PREFIX)
        return stored if not now or (had_frames and now.startswith(LABELS_PREFIX)) else now

    def _record(self) -> TrackRecord:
        return TrackRecord.of(self.corrections, self.item, self._digest)

    def _read(self) -> Corrections:
        try:
            record = self._file.read()
        except SkyloupeError as error:
            self.problem, record = UnusableFileError(str(error)), None
        self._stored_digest = record.digest if record else None
        return record.to_corrections() if record else Corrections()

    def _write(self) -> None:
        with self._store.writing():
            self._choose_file()
            self._file.write(self._record())
        self._saved = self.corrections

    def _choose_file(self) -> None:
        """Brings the file under the sequence's present name, or finds where another window has."""
        file, folder = self._file, self._store.folder
        if folder != self._store_folder and file.path.is_relative_to(self._store_folder):
            file.path = folder / file.path.relative_to(self._store_folder)  # the store has moved
        self._store_folder = folder
        paths = track_paths(self._store, self.item, self._digest or _UNKNOWN_DIGEST)
        if file.path.exists() and not file.changed_on_disk():
            target = next((x for x in paths if x == file.path or not x.exists()), file.path)
            if target != file.path:
                target.parent.mkdir(parents=True, exist_ok=True)
                move(file.path, target)
                with suppress(OSError):  # it holds more
                    file.path.parent.rmdir()
                file.path = target
        elif not file.path.exists() or self._is_anothers(file.path):
            usual, spare = paths
            file.path = spare if spare.exists() or self._is_anothers(usual) else usual

    def _is_anothers(self, path: Path) -> bool:
        header = read_header(path)
        return bool(header and header.digest not in (None, self._digest, self._stored_digest))

    def _move(self, source: list[Corrections], opposite: list[Corrections]) -> None:
        if source:
            opposite.append(self.corrections)
            self.corrections = source.pop()
            self.save()
