"""The body of a tracker's process. It reads the frames itself, and skips none."""

import multiprocessing
import os
import signal
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Thread

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.track import Rect
from skyloupe.core.tracking import Setup, Tracker, check_start
from skyloupe.inference.trackers.adapters import create_tracker
from skyloupe.inference.trackers.answers import as_moment
from skyloupe.media.footage import as_rgb, open_frames
from skyloupe.project.run_folder import Moment
from skyloupe_models.errors import ModelError


@dataclass(frozen=True, slots=True)
class Job:
    media: Path
    frames: range
    box: Rect  # on the first of them


def serve(pipe: Connection, setup: Setup, device: str | None) -> None:
    """Answers None when it is ready, and after the last `Moment` of each job."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent to handle
    sys.stdout = sys.stderr  # what a plug-in prints must not get into a command's JSON
    Thread(target=_leave_with_parent, daemon=True).start()
    try:
        with _blamed(f"{setup.tracker} could not be loaded"):
            tracker = create_tracker(setup, device)
    except SkyloupeError as problem:
        pipe.send(problem)
        return
    pipe.send(None)
    while True:
        try:
            for moment in _follow(tracker, setup.tracker, pipe.recv()):
                if pipe.poll():  # the next job, which replaces this one
                    break
                pipe.send(moment)
            pipe.send(None)
        except SkyloupeError as problem:
            pipe.send(SkyloupeError(str(problem)))  # its subclasses do not all survive the pipe
        except (EOFError, OSError):
            return


def _follow(tracker: Tracker, name: str, job: Job) -> Iterator[Moment]:
    with closing(open_frames(job.media)) as frames:
        for number in job.frames:
            frame, first = as_rgb(frames[number]), number == job.frames.start
            with _blamed(f"{job.media}, frame {number + 1:,}: {name} failed"):
                if first:
                    check_start(job.box, frame.shape[1], frame.shape[0])
                started = time.perf_counter()
                if first:
                    tracker.start(frame, job.box)
                answer = job.box if first else tracker.update(frame)
                moment = as_moment(answer, time.perf_counter() - started)
            yield moment


@contextmanager
def _blamed(what: str) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise SkyloupeError(str(error)) from error
    except SkyloupeError as error:
        raise SkyloupeError(f"{what}: {error}.") from error
    except Exception as error:  # anything may come from other people's code
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise SkyloupeError(
            f"{what} with {type(error).__name__}: {cause_of(error)} "
            f"({Path(place.filename).name}, line {place.lineno})."
        ) from error


def _leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
