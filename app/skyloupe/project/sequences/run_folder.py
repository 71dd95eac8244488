"""A folder of results that Skyloupe wrote, with how they were made and the tracker's reasons."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Annotated, BinaryIO

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.arguments import without_folders
from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.files import move, read_limited, remove, storable_name, write_output, write_text
from skyloupe.core.track import Rect, Track
from skyloupe.core.tracking import LoadedFiles, TrackerConfig
from skyloupe.core.translation import tr
from skyloupe.formats.layouts.sequences.recording import RECORD_NAME
from skyloupe.formats.track_files import write_result
from skyloupe.media.output_guard import OutputGuard
from skyloupe.media.picture import sha256_of
from skyloupe.project import records
from skyloupe.project.record_file import RecordFile
from skyloupe.project.records import NEWEST_VERSION, Record
from skyloupe.project.sequences.known_files import WEIGHTS
from skyloupe.project.sequences.tracker_notes import TrackerNote, read_note, write_note
from skyloupe.project.sequences.turning import AS_STORED, OrientationTag, Turn

MAX_TRACE_BYTES = 1_000_000_000

# How each of a sequence's files begins when a run has written it.
_RESULT, _TIMES = re.compile(rb'\{"res": \[\['), re.compile(rb"\d+\.\d{8}\r?\n")
_TRACE = re.compile(rb'\{"box":|\0*\Z')  # or what a crash has left of one


class Restart(msgspec.Struct, frozen=True):
    """Where a run began, if not at the labels' first box."""

    frame: Annotated[int, msgspec.Meta(ge=1)]  # from 1, as for users
    box: Rect
    drawn: bool  # or else it is the truth's
    after: str | None = None  # the run whose earlier frames were kept
    untracked: int = 0  # how many of the earlier frames no run had reached


class RunSource(msgspec.Struct, frozen=True, omit_defaults=True):
    """What one sequence's result was made from."""

    digest: str  # of the video or the frames
    frame: int  # from 1
    box: Rect  # on that frame
    orientation: OrientationTag = AS_STORED  # of the frames that the tracker saw


class RunRecord(Record, kw_only=True):
    setup: TrackerConfig  # as stored, it has no `file`, and its other paths are only names
    weights_sha256: str | None = None
    channel: str
    restart: Restart | None = None
    sources: dict[str, RunSource] = msgspec.field(default_factory=dict)  # by sequence
    arguments_sha256: str | None = None
    files: dict[str, str] = msgspec.field(default_factory=dict)  # of a user's tracker: the hashes

    @property
    def tracker_version(self) -> str:
        return ascii((self.setup.tracker, self.arguments_sha256, sorted(self.files.items())))

    @property
    def weights_name(self) -> str | None:
        """Older runs hold a whole path, which may be from any system."""
        return self.setup.weights and PureWindowsPath(self.setup.weights).name

    def source_of(self, sequence: str) -> RunSource | None:
        return self.sources.get(storable_name(sequence))

    def with_sources(self, sources: Mapping[str, RunSource]) -> "RunRecord":
        added = {storable_name(name): source for name, source in sources.items()}
        # The first release would show these results on frames that it does not turn.
        is_turned = any(x.orientation != AS_STORED for x in (self.sources | added).values())
        version = NEWEST_VERSION if is_turned else self.version
        return msgspec.structs.replace(self, version=version, sources=self.sources | added)

    def orientation_of(self, sequence: str) -> int | None:
        """None for a result that this run did not make. The oldest runs list no sources."""
        if source := self.source_of(sequence):
            return source.orientation
        return None if self.sources else AS_STORED


class FrameResult(msgspec.Struct, frozen=True, omit_defaults=True):
    """One frame of a trace. The maps are 8-bit PNGs."""

    box: Rect | None
    seconds: float = 0
    presence: float | None = None
    score: float | None = None
    region: Rect | None = None
    score_map: bytes | None = None
    mask: bytes | None = None
    mask_region: Rect | None = None

    def turned(self, turn: Turn) -> "FrameResult":
        rects = {
            x: turn.rect(y) for x in ("box", "region", "mask_region") if (y := getattr(self, x))
        }
        maps = {x: unpack_map(y) for x in ("score_map", "mask") if (y := getattr(self, x))}
        packed = {x: pack_map(turn.pixels(y)) for x, y in maps.items() if y is not None}
        return msgspec.structs.replace(self, **rects, **packed)


def pack_map(levels: NDArray[np.uint8]) -> bytes:
    return cv2.imencode(".png", levels)[1].tobytes()


def unpack_map(packed: bytes) -> NDArray[np.uint8] | None:
    levels = cv2.imdecode(np.frombuffer(packed, np.uint8), cv2.IMREAD_GRAYSCALE)
    return None if levels is None else np.asarray(levels, np.uint8)


def track_of(frame_results: list[FrameResult]) -> Track:
    boxes = np.array([each.box or (0, 0, 0, 0) for each in frame_results], float).reshape(-1, 4)
    return Track(boxes, np.array([each.box is not None for each in frame_results], bool))


def runs_in(folder: Path) -> list[Path]:
    """In the order in which they were made, so that a new one changes no other's colour."""

    def made(run: Path) -> float:
        return record.stat().st_mtime if (record := run / RECORD_NAME).exists() else 0

    return sorted(sorted(folder.glob("[!.]*/")), key=made)


class RunFolder:
    """A trace grows frame by frame, and outlives a crash. A result appears only once complete."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read_record(self) -> RunRecord | None:
        return RecordFile(self.path / RECORD_NAME, RunRecord).read()

    def write_record(self, record: RunRecord, files: LoadedFiles | None = None) -> None:
        """With the hashes of the `files` that a user's tracker loaded, and without any path."""
        if (weights := record.setup.weights) and Path(weights).is_absolute():
            WEIGHTS.add(Path(weights))
        if files:
            record = msgspec.structs.replace(record, files={x: y.sha256 for x, y in files.items()})
            self.note_files(record, record.setup, files)
        setup = replace(
            record.setup,
            weights=weights and storable_name(record.weights_name or ""),
            arguments={name: without_folders(x) for name, x in record.setup.arguments.items()},
            file=None,
        )
        stored = msgspec.structs.replace(record, setup=setup)
        write_output(self.path / RECORD_NAME, records.encode(stored))

    def note_files(self, record: RunRecord, setup: TrackerConfig, files: LoadedFiles) -> None:
        """Notes on this computer where the files that the run names are."""
        if paths := {name: files[name].path for name in record.files}:
            note = TrackerNote(setup.file, setup.arguments, paths)
            write_note(record.tracker_version, self.path, note)

    def tracker_note(self, record: RunRecord) -> TrackerNote | None:
        """Where the tracker's files are, if this user has run them on this computer."""
        return read_note(record.tracker_version, self.path) if record.files else None

    def setup_to_repeat(self, record: RunRecord) -> TrackerConfig:
        """With the tracker's file and weights where they are now. What is not found has no path."""
        setup = replace(record.setup, file=None, weights=self._find_weights(record))
        note = self.tracker_note(record)
        return replace(setup, file=note.file, arguments=note.arguments) if note else setup

    def _find_weights(self, record: RunRecord) -> str | None:
        if not ((name := record.weights_name) and record.setup.weights and record.weights_sha256):
            return record.setup.weights
        nearby = (folder / name for folder in (self.path, *self.path.absolute().parents))
        for path in (Path(record.setup.weights), *WEIGHTS.places(record.weights_sha256), *nearby):
            with suppress(OSError, ValueError, SkyloupeError):
                if path.is_file() and sha256_of(path) == record.weights_sha256:
                    return str(path.absolute())
        return name

    def result(self, sequence: str) -> Path:
        return self.path / f"{sequence}.txt"

    def trace(self, sequence: str) -> Path:
        return self.path / "traces" / f"{sequence}.jsonl"

    def times(self, sequence: str) -> Path:
        return self.path / "times" / f"{sequence}_time.txt"

    def sequences(self) -> set[str]:
        """Those that a run has been started on here. None, unless the folder has a record."""
        if (record := self.read_record()) is None:
            return set()
        names = set(record.sources)
        for part, ending in (("traces", ".jsonl"), ("times", "_time.txt")):
            files = (
                x.relative_to(self.path / part) for x in (self.path / part).rglob(f"*{ending}")
            )
            names.update(file.as_posix().removesuffix(ending) for file in files)
        return names

    def results(self) -> set[Path]:
        return {result for name in self.sequences() if (result := self.result(name)).exists()}

    def check_replaceable(self, sequences: list[str], guard: OutputGuard) -> None:
        """Refuses unless all that is in the place of these sequences' files is a run's own."""
        guard.check_not_input(self.path / RECORD_NAME)
        started = self.sequences()
        for name in sequences:
            for path, start in self._files(name).items():
                guard.check(path, partial(_is_own_file, start if name in started else None))

    def clear(self, sequences: list[str], *, keep_results: bool = False) -> dict[str, Path]:
        """Deletes their files. Returns where the results were put, if those are to be kept."""
        self.check_replaceable(sequences, OutputGuard())
        kept = {}
        try:
            for name in sequences:
                if keep_results and (result := self.result(name)).exists():
                    spares = (result.with_name(f"{result.name}.kept-{n}") for n in count(1))
                    kept[name] = next(spare for spare in spares if not spare.exists())
                    move(result, kept[name], patient=True)
                for path in self._files(name):
                    remove(path, patient=True)
        except OSError as error:
            text = tr("{path}: cannot be written ({cause})")
            raise SkyloupeError(text.format(path=self.path, cause=cause_of(error))) from error
        return kept

    def _files(self, sequence: str) -> dict[Path, re.Pattern[bytes]]:
        return {
            self.result(sequence): _RESULT,
            self.times(sequence): _TIMES,
            self.trace(sequence): _TRACE,
        }

    def read_trace(self, sequence: str) -> list[FrameResult]:
        """Empty if there is none. A last line that was cut short is left out."""
        path = self.trace(sequence)
        try:
            data = read_limited(path, MAX_TRACE_BYTES)
            return msgspec.json.Decoder(FrameResult).decode_lines(data[: data.rfind(b"\n") + 1])
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            text = tr("{path}: cannot be read ({cause})")
            raise SkyloupeError(text.format(path=path, cause=cause_of(error))) from error
        except (msgspec.DecodeError, RecursionError) as error:
            text = tr("{path}: the file is damaged ({cause})")
            raise SkyloupeError(text.format(path=path, cause=error)) from error

    @contextmanager
    def tracing(self, sequence: str) -> Iterator["TraceWriter"]:
        path = self.trace(sequence)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # A new file, since a worker that was given up may still be writing to the old one.
            with suppress(PermissionError):
                remove(path)
            with path.open("wb", buffering=0) as file:
                yield TraceWriter(file)
        except OSError as error:
            text = tr("{path}: cannot be written ({cause})")
            raise SkyloupeError(text.format(path=path, cause=cause_of(error))) from error

    def finish(self, sequence: str, frame_results: list[FrameResult]) -> None:
        """The names and forms are those of the Anti-UAV410 toolkit."""
        times = "".join(f"{each.seconds:.8f}\n" for each in frame_results)
        write_text(self.times(sequence), times)
        write_result(self.result(sequence), track_of(frame_results))


def _is_own_file(start: re.Pattern[bytes] | None, path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return bool(start and start.match(file.read(64)))
    except OSError:
        return False


class TraceWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.frame_results: list[FrameResult] = []

    def add(self, frame_results: list[FrameResult]) -> None:
        self._file.write(msgspec.json.Encoder().encode_lines(frame_results))
        self.frame_results += frame_results
