"""A folder of results that Skyloupe wrote, with how they were made and the tracker's reasons."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, BinaryIO

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.files import read_limited, write_output, write_text
from skyloupe.core.track import Rect, Track
from skyloupe.core.tracking import Setup
from skyloupe.formats.track_files import write_result
from skyloupe.project import records
from skyloupe.project.record_file import RecordFile
from skyloupe.project.records import Record

RECORD_NAME = "skyloupe-run.json"
MAX_TRACE_BYTES = 1_000_000_000


class Restart(msgspec.Struct, frozen=True):
    """Where a run began, if not at the labels' first box."""

    frame: Annotated[int, msgspec.Meta(ge=1)]  # from 1, as for users
    box: Rect
    drawn: bool  # or else it is the truth's
    after: str | None = None  # the run whose earlier frames were kept
    untracked: int = 0  # how many of the earlier frames no run had reached


class RunRecord(Record, kw_only=True):
    setup: Setup
    weights_sha256: str | None = None
    channel: str
    restart: Restart | None = None


class Moment(msgspec.Struct, frozen=True, omit_defaults=True):
    """One frame of a trace. The maps are 8-bit PNGs."""

    box: Rect | None
    seconds: float = 0
    presence: float | None = None
    score: float | None = None
    region: Rect | None = None
    score_map: bytes | None = None
    mask: bytes | None = None
    mask_region: Rect | None = None


def pack_map(levels: NDArray[np.uint8]) -> bytes:
    return cv2.imencode(".png", levels)[1].tobytes()


def unpack_map(packed: bytes) -> NDArray[np.uint8] | None:
    levels = cv2.imdecode(np.frombuffer(packed, np.uint8), cv2.IMREAD_GRAYSCALE)
    return None if levels is None else np.asarray(levels, np.uint8)


def track_of(moments: list[Moment]) -> Track:
    boxes = np.array([each.box or (0, 0, 0, 0) for each in moments], float).reshape(-1, 4)
    return Track(boxes, np.array([each.box is not None for each in moments], bool))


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

    def write_record(self, record: RunRecord) -> None:
        write_output(self.path / RECORD_NAME, records.encode(record))

    def result(self, sequence: str) -> Path:
        return self.path / f"{sequence}.txt"

    def trace(self, sequence: str) -> Path:
        return self.path / "traces" / f"{sequence}.jsonl"

    def results(self) -> set[Path]:
        traces = self.path / "traces"
        names = (x.relative_to(traces).with_suffix("") for x in traces.rglob("*.jsonl"))
        return {result for name in names if (result := self.result(name.as_posix())).exists()}

    def clear(self, sequences: list[str]) -> None:
        try:
            for path in (x for name in sequences for x in (self.result(name), self.trace(name))):
                path.unlink(missing_ok=True)
        except OSError as error:
            raise SkyloupeError(f"{self.path}: cannot be written ({cause_of(error)})") from error

    def read_trace(self, sequence: str) -> list[Moment]:
        """Empty if there is none. A last line that was cut short is left out."""
        path = self.trace(sequence)
        try:
            data = read_limited(path, MAX_TRACE_BYTES)
            return msgspec.json.Decoder(Moment).decode_lines(data[: data.rfind(b"\n") + 1])
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            raise SkyloupeError(f"{path}: cannot be read ({cause_of(error)})") from error
        except (msgspec.DecodeError, RecursionError) as error:
            raise SkyloupeError(f"{path}: the file is damaged ({error})") from error

    @contextmanager
    def tracing(self, sequence: str) -> Iterator["TraceWriter"]:
        path = self.trace(sequence)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # A new file, since a worker that was given up may still be writing to the old one.
            with suppress(FileNotFoundError, PermissionError):
                path.unlink()
            with path.open("wb", buffering=0) as file:
                yield TraceWriter(file)
        except OSError as error:
            raise SkyloupeError(f"{path}: cannot be written ({cause_of(error)})") from error

    def finish(self, sequence: str, moments: list[Moment]) -> None:
        """The names and forms are those of the Anti-UAV410 toolkit."""
        times = "".join(f"{each.seconds:.8f}\n" for each in moments)
        write_text(self.path / "times" / f"{sequence}_time.txt", times)
        write_result(self.result(sequence), track_of(moments))


class TraceWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.moments: list[Moment] = []

    def add(self, moments: list[Moment]) -> None:
        self._file.write(msgspec.json.Encoder().encode_lines(moments))
        self.moments += moments
