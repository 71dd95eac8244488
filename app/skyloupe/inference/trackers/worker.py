"""The code of a tracker's process. It reads the frames itself, and skips none."""

import time
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from skyloupe.core.track import Rect
from skyloupe.core.tracking import LoadedFiles, Tracker, TrackerConfig, check_start
from skyloupe.core.translation import tr
from skyloupe.inference.trackers.adapters import create_tracker
from skyloupe.inference.trackers.answers import as_frame_result
from skyloupe.inference.trackers.errors import explaining_errors
from skyloupe.inference.trackers.user_code import loaded_files
from skyloupe.media.footage import as_rgb, open_frames
from skyloupe.media.picture import Rgb
from skyloupe.workers.server import Server


@dataclass(frozen=True, slots=True)
class TrackingJob:
    media: Path
    frames: range
    box: Rect  # on the first of them
    part: range | None = None  # of a folder, where the sequence is not all of it
    as_stored: bool = False  # whether a video's rotation tag is ignored

    def failure(self, tracker: str, frame: int) -> str:
        text = tr("{path}, frame {frame:,}: {tracker} failed")
        return text.format(path=self.media, frame=frame + 1, tracker=tracker)


def load(server: Server, setup: TrackerConfig, device: str | None) -> LoadedFiles:
    with explaining_errors(tr("{tracker} could not be loaded").format(tracker=setup.tracker)):
        server.context = create_tracker(setup, device)
    return loaded_files()


def follow(server: Server, name: str, job: TrackingJob) -> LoadedFiles:
    tracker: Tracker = server.context
    with closing(_decoded_ahead(job)) as frames:
        for number, frame in zip(job.frames, frames, strict=True):
            first = number == job.frames.start
            with explaining_errors(job.failure(name, number)):
                if first:
                    check_start(job.box, frame.shape[1], frame.shape[0])
                started = time.perf_counter()
                if first:
                    tracker.start(frame, job.box)
                answer = job.box if first else tracker.update(frame)
                result = as_frame_result(answer, time.perf_counter() - started)
            server.emit(result)
    return loaded_files()


def _decoded_ahead(job: TrackingJob) -> Generator[Rgb, None, None]:
    """Yields the job's frames. Another thread decodes the next one while this one is tracked."""
    frames = open_frames(job.media, job.part, as_stored=job.as_stored)

    def decode(number: int) -> Rgb:
        return as_rgb(frames[number])

    with closing(frames), ThreadPoolExecutor(1) as decoder:
        upcoming = decoder.submit(decode, job.frames.start)
        for number in job.frames[1:]:
            current, upcoming = upcoming, decoder.submit(decode, number)
            yield current.result()
        yield upcoming.result()
