"""The corrections and notes on one sequence, saved after every edit."""

from pathlib import Path
from typing import Annotated, Self

import msgspec

from skyloupe.core.corrections import Corrections, Keyframe
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask
from skyloupe.project.record_file import RecordFile, UnusableFileError
from skyloupe.project.records import FORMAT_VERSION, MaskRecord, Record
from skyloupe.project.saving import SavedDocument
from skyloupe.project.store import Store

_Frame = Annotated[int, msgspec.Meta(ge=1, le=10**8)]
_Side = Annotated[float, msgspec.Meta(gt=0)]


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


class TrackRecord(Record, kw_only=True):
    """Frames count from 1, as they do for users, and a range includes both its ends."""

    keyframes: dict[_Frame, _KeyRecord]
    absent: list[tuple[_Frame, _Frame]]
    notes: dict[_Frame, str]

    @classmethod
    def of(cls, edits: Corrections) -> Self:
        return cls(
            version=FORMAT_VERSION,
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
    def __init__(self, store: Store, item: str) -> None:
        self.item, self._store = item, store
        self._file = RecordFile(self._path, TrackRecord)
        self.corrections = self._saved = self._read()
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

    def keep_mine(self) -> list[Path]:
        self._file.path = self._path
        with self._store.writing():
            kept = [self._file.set_aside()] if self._file.changed_on_disk() else []
        self.problem, self._saved = None, Corrections()
        self.save()
        return kept

    def take_theirs(self) -> Path:
        with self._store.writing():
            kept = self._file.write_aside(TrackRecord.of(self.corrections))
        self.problem = None
        self._saved = self._read()
        self.apply(self._saved)
        return kept

    @property
    def _path(self) -> Path:
        """The store may have been moved to a disk that has room."""
        return self._store.folder / "tracks" / f"{self.item}.json"

    def _read(self) -> Corrections:
        try:
            record = self._file.read()
        except SkyloupeError as error:
            self.problem, record = UnusableFileError(str(error)), None
        return record.to_corrections() if record else Corrections()

    def _write(self) -> None:
        self._file.path = self._path
        with self._store.writing():
            self._file.write(TrackRecord.of(self.corrections))
        self._saved = self.corrections

    def _move(self, source: list[Corrections], opposite: list[Corrections]) -> None:
        if source:
            opposite.append(self.corrections)
            self.corrections = source.pop()
            self.save()
