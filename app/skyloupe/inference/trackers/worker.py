"""The body of a tracker's process. It reads the frames itself, and skips none."""

import time
import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.track import Rect
from skyloupe.core.tracking import Tracker, TrackerConfig, check_start
from skyloupe.inference.trackers.adapters import create_tracker
from skyloupe.inference.trackers.answers import as_frame_result
from skyloupe.media.footage import as_rgb, open_frames
from skyloupe.project.sequences.run_folder import FrameResult
from skyloupe_models.errors import ModelError


@dataclass(frozen=True, slots=True)
class TrackingJob:
    media: Path
    frames: range
    box: Rect  # on the first of them


def serve(pipe: Connection, setup: TrackerConfig, device: str | None) -> None:
    """Answers None when it is ready, and after the last `FrameResult` of each job."""
    try:
        with _explaining_errors(f"{setup.tracker} could not be loaded"):
            tracker = create_tracker(setup, device)
    except SkyloupeError as problem:
        pipe.send(problem)
        return
    pipe.send(None)
    while True:
        try:
            for frame_result in _follow(tracker, setup.tracker, pipe.recv()):
                if pipe.poll():  # the next job, which replaces this one
                    break
                pipe.send(frame_result)
            pipe.send(None)
        except SkyloupeError as problem:
            pipe.send(SkyloupeError(str(problem)))  # its subclasses do not all survive the pipe


def _follow(tracker: Tracker, name: str, job: TrackingJob) -> Iterator[FrameResult]:
    with closing(open_frames(job.media)) as frames:
        for number in job.frames:
            frame, first = as_rgb(frames[number]), number == job.frames.start
            with _explaining_errors(f"{job.media}, frame {number + 1:,}: {name} failed"):
                if first:
                    check_start(job.box, frame.shape[1], frame.shape[0])
                started = time.perf_counter()
                if first:
                    tracker.start(frame, job.box)
                answer = job.box if first else tracker.update(frame)
                frame_result = as_frame_result(answer, time.perf_counter() - started)
            yield frame_result


@contextmanager
def _explaining_errors(what: str) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise SkyloupeError(str(error)) from error
    except SkyloupeError as error:
        raise SkyloupeError(f"{what}: {error}.") from error
    except Exception as error:  # anything may come from other people's code
        cause = f"{type(error).__name__}: {cause_of(error)}"
        raise SkyloupeError(f"{what} with {cause}{_place_of(error)}.") from error


def _place_of(error: Exception) -> str:
    """Unless it lies in the code that loads trackers, which tells their authors nothing."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    if "importlib" in place.filename or Path(place.filename).parent == Path(__file__).parent:
        return ""
    return f" ({Path(place.filename).name}, line {place.lineno})"
