"""The commands that start carrying, on stills and on video, and going on from a fix."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce

from PySide6.QtCore import QObject, Qt, Signal

from skyloupe.core import carried, edits
from skyloupe.core.annotation import Annotation, NoteKind
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr, tr_n
from skyloupe.features.propagation.doubts import describe_doubt
from skyloupe.features.propagation.flight_frames import FlightFrames, StillFrames
from skyloupe.features.propagation.jobs import CarryJob, jobs_after_edit, jobs_from
from skyloupe.gui.carrying.cells import list_frames
from skyloupe.gui.carrying.queue import CarryQueue
from skyloupe.gui.carrying.sources import FlightSource
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common.jobs import LatestJob
from skyloupe.gui.loupe.service import SamService
from skyloupe.project.saving import PictureDocument


@dataclass(frozen=True, slots=True, eq=False)
class _Request:
    """A press of Carry. It may have to wait for SAM's masks, while the user moves on."""

    source: FlightSource
    document: PictureDocument
    flight: FlightFrames
    frame: int
    step: int
    span: range
    # For accepted candidates. One person may have been accepted on several frames, so each frame
    # waits for the carrying before it, which takes in the masks that it meets.
    is_for_candidates: bool = False


class CarryController(QObject):
    review_wanted = Signal()

    def __init__(
        self,
        parent: QObject,
        sources: Sequence[FlightSource],
        service: SamService,
        weights: Mapping[str, str],
    ) -> None:
        super().__init__(parent)
        self.sources, self.queue = sources, CarryQueue(self, service, weights)
        self._requests: list[_Request] = []
        self._numbering, self._is_numbering = LatestJob(self), False
        for source in sources:
            self._connect(source)
        self.queue.changed.connect(self._follow_queue)
        self.queue.changed.connect(self._serve, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return bool(self._requests or self.queue.jobs)

    def stop(self, source: FlightSource) -> None:
        """Stops the open flight's carrying or, if it has none, that of all the others."""
        here, self._requests = source.here, []
        self.queue.stop(here[0] if here and self.queue.jobs_on(here[0]) else None)

    def close_files(self) -> None:
        for source in self.sources:
            source.shut_down()

    def describe(self, flight: FlightFrames | None) -> str:
        """What carrying is doing, or how it ended for this flight."""
        queue, parts = self.queue, []
        if current := queue.current:
            job, frame = current
            text = tr("Carrying {flight}: frame {frame:,} of {count:,}.")
            if job.is_fix:
                text = tr("Carrying on from your fix in {flight}: frame {frame:,} of {count:,}.")
            parts.append(
                text.format(flight=job.flight.title, frame=frame + 1, count=len(job.flight))
            )
            if waiting := len({x.flight.key for x in queue.jobs}) - 1:
                text = tr_n("{count} more flight waits.", "{count} more flights wait.", waiting)
                parts.append(text.format(count=waiting))
        elif self.busy:
            parts.append(tr("Carrying starts when SAM is ready…"))
        if flight:
            report = queue.report_on(flight)
            if not queue.jobs_on(flight):
                parts.append(report.reason)
            if count := report.withheld:
                text = tr_n(
                    "{count:,} proposal that you rejected was not made again.",
                    "{count:,} proposals that you rejected were not made again.",
                    count,
                )
                parts.append(text.format(count=count))
            listed = map(flight.frame_named, report.skipped)
            if skipped := sorted(frame for frame in listed if frame is not None):
                parts.append(tr("Skipped {frames}.").format(frames=list_frames(flight, skipped)))
        return " ".join(filter(None, parts))

    def _connect(self, source: FlightSource) -> None:
        view, finder = source.view, LatestJob(self)
        view.commands.connect(
            {
                "carry": partial(self._ask, source, 1),
                "carry_back": partial(self._ask, source, -1),
                "stop_carrying": partial(self.stop, source),
                "review": partial(self._review, source),
            }
        )

        def close() -> None:
            finder.cancel()
            self._requests = [x for x in self._requests if x.source is not source]
            self.queue.put_aside(source)

        def resume() -> None:
            add = partial(self.queue.add, source)
            finder.submit(source.saved_jobs(), add, lambda x: self.queue.failed.emit(str(x)))

        source.closed.connect(close)
        source.opened.connect(resume)
        view.editor.applied.connect(partial(self._follow_edit, source))
        view.sam_controller.changed.connect(self._serve, Qt.ConnectionType.QueuedConnection)
        view.refreshed.connect(partial(self._show, source))
        self._show(source)

    def _ask(self, source: FlightSource, step: int) -> None:
        view, editor, here = source.view, source.editor, source.here
        document = editor.document
        if here:
            view.settle()
        if step > 0 and (accepted := source.take_accepted()):
            source.prepare(partial(self._carry_accepted, source, accepted))
            return
        if not (here and document):
            return
        flight, frame = here
        annotation, frames = editor.annotation, source.span_around(flight, frame)
        if not (annotation.objects or annotation.proposals or annotation.waiting):
            editor.said.emit(tr("Mark the people on this frame first, and then carry them"))
        elif frame == frames[::step][-1]:
            text = tr("There is no later frame. {carry_back} carries to the earlier ones")
            if step < 0:
                text = tr("There is no earlier frame. {carry} carries to the later ones")
            if 0 <= frame + step < len(flight):
                text = tr("Your range of frames ends here, and nothing is carried past it")
            editor.said.emit(with_keys(text))
        else:
            request = _Request(source, document, flight, frame, step, frames)
            source.prepare(partial(self._add_request, request))

    def _carry_accepted(self, source: FlightSource, documents: Sequence[PictureDocument]) -> None:
        for document in documents:
            if place := source.place_of(document):
                span = source.span_around(*place)
                self._add_request(_Request(source, document, *place, 1, span, True))

    def _add_request(self, request: _Request) -> None:
        self._requests.append(request)
        self._serve()
        self._follow_queue()

    def _serve(self) -> None:
        """Starts the first request, once its masks have come and its tracks can be numbered."""
        due = (
            x for x in self._requests if not (x.is_for_candidates and self.queue.jobs_on(x.flight))
        )
        if self._is_numbering or not (request := next(due, None)):
            return
        sam_controller, flight = request.source.view.sam_controller, request.flight
        is_waiting = any(x.document == request.document for x in sam_controller.backlog)
        if is_waiting and not sam_controller.service.problem:
            return
        if isinstance(flight, StillFrames):
            self._is_numbering = True
            self._numbering.submit(lambda _: flight.highest_number(), partial(self._begin, request))
        else:
            self._begin(request, 0)

    def _begin(self, request: _Request, highest: int) -> None:
        self._is_numbering = False
        if request in self._requests:
            self._requests.remove(request)
            try:
                self.queue.add(request.source, self._jobs_for(request, highest))
            except SkyloupeError as problem:
                self.queue.failed.emit(str(problem))
                self._follow_queue()
        self._serve()

    def _jobs_for(self, request: _Request, highest: int) -> list[CarryJob]:
        source, document, flight, frame = (
            request.source,
            request.document,
            request.flight,
            request.frame,
        )
        if request.is_for_candidates:
            return self._jobs_for_candidates(request, highest)
        if left_open := [x for x in document.annotation.proposals if not carried.is_carried(x)]:
            accepted = reduce(edits.put, left_open, document.annotation)
            source.editor.apply(tr("accept the open masks"), accepted, document)
        if isinstance(flight, StillFrames):
            wanted = source.editor.wanted_track(document)
            change = partial(carried.with_tracks, wanted=wanted, highest=highest)
            flight.update({frame: change}, document.image)
            source.announce(flight, [frame])
        jobs = jobs_from(flight, frame, request.step, request.span)
        for job in jobs:  # a second press must not carry the same again
            for other in self.queue.jobs_on(flight):
                if not other.is_fix and other.step == job.step and other.is_within(frame):
                    job.anchors = {x: y for x, y in job.anchors.items() if x not in other.anchors}
        return [job for job in jobs if job.anchors]

    def _jobs_for_candidates(self, request: _Request, highest: int) -> list[CarryJob]:
        """Both ways, and only for the masks that no carrying has reached."""
        flight, frame = request.flight, request.frame
        new = {each.id for each in flight.annotation(frame).instances if not each.track}
        change = partial(carried.with_tracks, wanted=None, highest=highest)
        flight.update({frame: change}, request.document.image)
        request.source.announce(flight, [frame])
        tracks = {each.track for each in flight.annotation(frame).instances if each.id in new}
        jobs = [job for step in (1, -1) for job in jobs_from(flight, frame, step, request.span)]
        for job in jobs:
            job.anchors = {x: y for x, y in job.anchors.items() if x in tracks}
        return [job for job in jobs if job.anchors]

    def _follow_edit(
        self, source: FlightSource, document: PictureDocument, before: Annotation
    ) -> None:
        has_tracks = any(x.track for x in before.objects + document.annotation.objects)
        if has_tracks and (place := source.place_of(document)):
            with suppress(SkyloupeError):  # a damaged neighbour is reported where it is listed
                if jobs := jobs_after_edit(*place, before, source.span_around(*place)):
                    self.queue.add(source, jobs)

    def _review(self, source: FlightSource) -> None:
        source.view.settle(boxes_of_tracks_only=True)
        self.review_wanted.emit()

    def _follow_queue(self) -> None:
        for source in self.sources:
            source.follow_jobs(self.queue.jobs)
            self._show(source)

    def _show(self, source: FlightSource) -> None:
        here, view = source.here, source.view
        can_carry = here and source.editor.display
        view.commands.enable(
            carry=can_carry or source.has_accepted,
            carry_back=can_carry,
            review=here,
            stop_carrying=self.busy,
        )
        parts = _describe_notes(here[0], source.editor.annotation) if here else ""
        text = f"{parts} {self.describe(here[0] if here else None)}".strip()
        if (advice := source.advice) is not None:
            view.carry_bar.title.setText(advice)
        view.carry_bar.show_state(text, is_running=self.busy, can_review=bool(here))


def _describe_notes(flight: FlightFrames, annotation: Annotation) -> str:
    """What needs the user's attention on the open frame."""
    parts, missing = [], carried.missing_tracks(annotation)
    for note in annotation.carried if not annotation.status.finished else ():
        number = flight.number_of(note.track)
        if note.track in missing and note.kind is NoteKind.LOST:
            parts.append(tr("Track {number} was lost here.").format(number=number))
        elif note.track in missing:
            parts.append(tr("Track {number} has no mask here.").format(number=number))
        elif note.doubt and carried.of_track(annotation.proposals, note.track):
            doubt = describe_doubt(note.doubt).removesuffix(".")
            parts.append(tr("Track {number}: {doubt}.").format(number=number, doubt=doubt))
    return " ".join(parts)
