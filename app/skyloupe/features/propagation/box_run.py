"""Carrying a box through a video, for as long as the tracker is sure."""

import time
from collections.abc import Iterator
from functools import partial
from threading import Event

from skyloupe.core import carried
from skyloupe.core.annotation import Annotation, Instance, NoteKind, Origin, Source
from skyloupe.core.carried import shape_of
from skyloupe.core.tracking import TrackerConfig
from skyloupe.core.translation import tr
from skyloupe.features.propagation.flight_frames import Change, VideoFrames
from skyloupe.features.propagation.jobs import CarryJob
from skyloupe.features.propagation.run import Run, Work
from skyloupe.inference.trackers.catalogue import NANO, set_up
from skyloupe.inference.trackers.remote import RemoteTracker
from skyloupe.inference.trackers.worker import TrackingJob
from skyloupe.project.sequences.run_folder import FrameResult

_STEP_SECONDS = 0.2  # the tracker is quicker than a save


def careful_config(weights: str | None) -> TrackerConfig:
    """It never searches widely: a wrong label costs more than a stop."""
    return set_up(NANO, weights, sra=False, whole_frame=False)


class BoxRun(Run):
    """The tracker serves one run at a time, so this must end before another one starts."""

    flight: VideoFrames

    def __init__(self, job: CarryJob, tracker: RemoteTracker) -> None:
        super().__init__(job)
        self._tracker, self._stop = tracker, Event()
        self._results: Iterator[FrameResult] | None = None

    def next_work(self) -> Work | None:
        job = self.job
        if job.anchors and self.position == job.last:
            self._end_at_last()
        if not job.anchors:
            return None
        if self._results is None:
            ((track, first),), sequence = job.anchors.items(), self.flight.document.sequence
            start, media = shape_of(self._annotation(first), track), sequence.recording.media
            assert start
            assert media
            frames = range(first, job.last + job.step, job.step)
            part, as_stored = sequence.recording.part, not sequence.is_turned
            tracking = TrackingJob(media, frames, start.bounds, part, as_stored)
            self._results = self._tracker.follow(tracking, self._stop)
        return partial(self._work, self._results)

    def close(self) -> None:
        self._stop.set()

    def _work(self, results: Iterator[FrameResult], _stop: Event) -> partial[list[int]]:
        taken, due = [], time.monotonic() + _STEP_SECONDS
        for result in results:
            taken.append(result)
            if time.monotonic() > due:
                break
        return partial(self._save, taken)

    def _save(self, results: list[FrameResult]) -> list[int]:
        changes: dict[int, Change] = {}
        for result in results:
            for track, anchor in list(self.job.anchors.items()):
                self.position += self.job.step
                if self.position != anchor and (change := self._change(track, result)):
                    changes[self.position] = change
        self.flight.update(changes, None)
        return [self.job.start, *changes]  # the review shows where it began, too

    def _change(self, track: str, result: FrameResult) -> Change | None:
        frame, video = self.position, self.flight.document.video
        annotation = self._annotation(frame)
        if track not in video.tracks or (
            self.job.is_fix and not carried.note_of(annotation, track)
        ):
            self._end()
        elif video.is_labelled(track, frame):
            self._end(tr("You have labelled frame {frame:,} yourself.").format(frame=frame + 1))
        elif not (result.box and _is_sure(result, self._tracker.setup)):
            self._end(tr("The tracker is not sure of frame {frame:,}.").format(frame=frame + 1))
            if _is_open(annotation, track) and not carried.of_track(annotation.boxes, track):
                last = shape_of(self._annotation(frame - self.job.step), track)
                note = self._note(annotation, track, NoteKind.LOST, last.box if last else None)
                return partial(carried.record, note=note, proposal=None)
        elif _is_open(annotation, track):
            origin = Origin(Source.PROPOSAL, self._tracker.setup.tracker)
            name = video.tracks[track].class_name
            new = Instance(rect=result.box, class_name=name, track=track, origin=origin)
            if carried.was_rejected(annotation, track, new.box):
                self.withheld += 1
            else:
                self.job.anchors[track] = frame
                note = self._note(annotation, track, NoteKind.CARRIED, new.box)
                return partial(carried.record, note=note, proposal=new)
        return None


def _is_open(annotation: Annotation, track: str) -> bool:
    """Whether a frame may get a box of the track: it is not finished, and has none accepted."""
    own = carried.of_track(annotation.objects, track)
    is_accepted = own and (own.mask or own.origin.source is Source.PROPOSAL)
    return not (annotation.status.finished or is_accepted)


def _is_sure(result: FrameResult, setup: TrackerConfig) -> bool:
    assert setup.settings
    present = (result.presence or 0) >= setup.settings.presence_threshold
    return present and (result.score or 0) >= setup.settings.score_threshold
