"""A tracker run over one sequence, into a folder that can be scored."""

from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import chain
from threading import Event

import numpy as np

from skyloupe.core.arguments import arguments_digest
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.track import Rect, Track
from skyloupe.core.tracking import TrackerConfig, TrackerError
from skyloupe.core.translation import tr
from skyloupe.formats.layouts.sequences.recording import Channel
from skyloupe.inference.trackers.catalogue import weights_of
from skyloupe.inference.trackers.remote import RemoteTracker
from skyloupe.inference.trackers.worker import TrackingJob
from skyloupe.media.footage import footage_digest
from skyloupe.media.picture import sha256_of
from skyloupe.project.records import FORMAT_VERSION
from skyloupe.project.sequences.run_folder import (
    FrameResult,
    Restart,
    RunFolder,
    RunRecord,
    RunSource,
)
from skyloupe.project.sequences.sequence import Sequence
from skyloupe.project.sequences.turning import tag_of


class RunStatus(StrEnum):
    WRITTEN = "written"
    KEPT = "kept"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class TrackingResult:
    sequence: str
    outcome: RunStatus
    frames: int | None = None
    seconds: float | None = None  # in the tracker, without decoding
    problem: str | None = None
    notice: str | None = None
    traceback: str | None = None  # of a problem in the user's code

    @classmethod
    def failed(cls, sequence: str, problem: SkyloupeError) -> "TrackingResult":
        if isinstance(problem, TrackerError):
            summary, traceback = problem.summary, problem.traceback
            return cls(sequence, RunStatus.FAILED, problem=summary, traceback=traceback)
        return cls(sequence, RunStatus.FAILED, problem=str(problem))


@dataclass(frozen=True, slots=True)
class StartPoint:
    frame: int
    box: Rect
    earlier: list[FrameResult] = field(default_factory=list)  # stands for the frames before it


OnFrameResults = Callable[[list[FrameResult], int], None]
"""A callback that gets the next results and the sequence's length. It cancels by raising."""


def record_of(setup: TrackerConfig, channel: Channel, restart: Restart | None = None) -> RunRecord:
    digest = sha256_of(weights) if (weights := weights_of(setup)) else None
    return RunRecord(
        version=FORMAT_VERSION,
        setup=setup,
        weights_sha256=digest,
        channel=channel,
        restart=restart,
        arguments_sha256=arguments_digest(setup.arguments) if setup.arguments else None,
    )


def first_box(sequence: Sequence, corrected: Track | None = None) -> StartPoint:
    track = corrected or (sequence.labels.track if sequence.labels else None)
    frame = int(np.argmax(track.has_area)) if track else 0
    if not (track and (box := track.at(frame))):
        text = tr("{path}: no box to start from. Give the first frame one in a label file.")
        if corrected:
            text = tr("{path}: no box to start from. Give the first frame one.")
        path = sequence.recording.labels or sequence.recording.media
        raise sequence.problem or SkyloupeError(text.format(path=path))
    return StartPoint(frame, box)


def sources_of(
    sequences: Iterable[Sequence], start_of: Callable[[Sequence], StartPoint] = first_box
) -> dict[str, RunSource]:
    """What a run would now be made from, for each sequence that can be run."""
    sources = {}
    for sequence in sequences:
        with suppress(SkyloupeError):  # reported by `run_sequence`
            start = start_of(sequence)
            if digest := footage_digest(sequence.recording.media):
                tag = tag_of(sequence.orientation)
                sources[sequence.name] = RunSource(digest, start.frame + 1, start.box, tag)
    return sources


def run_sequence(
    tracker: RemoteTracker,
    sequence: Sequence,
    folder: RunFolder,
    on_frame_results: OnFrameResults,
    *,
    start_of: Callable[[Sequence], StartPoint] = first_box,
    stop: Event | None = None,
) -> TrackingResult:
    """Tracks one sequence. A problem is returned in the result, so that it stops no other."""
    try:
        start = start_of(sequence)
        with closing(sequence.open_frames()) as frames:
            span = range(start.frame, len(frames))
            part, as_stored = sequence.recording.part, not sequence.is_turned
            job = TrackingJob(frames.path, span, start.box, part, as_stored)
            notice = sequence.misfit(frames)
        if not job.frames:
            text = tr("{video}: ends before frame {frame:,}")
            raise SkyloupeError(text.format(video=job.media, frame=start.frame + 1))
        earlier = (start.earlier + [FrameResult(None)] * start.frame)[: start.frame]
        with folder.tracing(sequence.name) as trace:
            for frame_results in chain([earlier], ([each] for each in tracker.follow(job, stop))):
                trace.add(frame_results)
                on_frame_results(frame_results, job.frames.stop)
        folder.finish(sequence.name, trace.frame_results)
    except SkyloupeError as problem:
        return TrackingResult.failed(sequence.name, problem)
    seconds = sum(each.seconds for each in trace.frame_results[start.frame :])
    return TrackingResult(sequence.name, RunStatus.WRITTEN, len(job.frames), seconds, notice=notice)
