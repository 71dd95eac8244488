"""Runs the jobs of carrying in the background, one step at a time, and saves what is left."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from skyloupe.core.errors import SkyloupeError, system_errors
from skyloupe.core.translation import tr
from skyloupe.features.propagation.box_run import BoxRun, careful_config
from skyloupe.features.propagation.flight_frames import FlightFrames
from skyloupe.features.propagation.jobs import CarryJob, save_jobs
from skyloupe.features.propagation.mask_run import MaskRun
from skyloupe.features.propagation.run import Run, Work
from skyloupe.gui.carrying.sources import FlightSource
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.loupe.service import SamService
from skyloupe.inference.sam.remote import WorkerStoppedError
from skyloupe.inference.trackers.catalogue import NANO
from skyloupe.inference.trackers.remote import RemoteTracker
from skyloupe.workers.protocol import Priority

_Identity = tuple[Path, str, str]


@dataclass(slots=True)
class Report:
    """What there is to say of a flight's carrying, beside its results."""

    reason: str = ""  # why it ended
    skipped: dict[str, str] = field(default_factory=dict)  # by the frame's name, the cause
    withheld: int = 0  # proposals that the user had rejected before


@dataclass(eq=False, slots=True)
class _Entry:
    job: CarryJob
    source: FlightSource
    run: Run | None = None


class CarryQueue(QObject):
    """Flights take their turns in order. Fixes and boxes are quick, and so they come first."""

    changed = Signal()
    failed = Signal(str)

    def __init__(self, parent: QObject, service: SamService, weights: Mapping[str, str]) -> None:
        super().__init__(parent)
        self.service, self._weights = service, weights
        self._reports: dict[_Identity, Report] = {}
        self._entries: list[_Entry] = []
        self._working: _Entry | None = None
        self._tracker: RemoteTracker | None = None  # kept, since loading it takes seconds
        self._job = LatestJob(self)
        service.changed.connect(self._follow_sam)

    @property
    def jobs(self) -> list[CarryJob]:
        return [entry.job for entry in self._entries]

    @property
    def current(self) -> tuple[CarryJob, int] | None:
        """The job that is being worked on, and its frame."""
        entry = self._working
        return (entry.job, entry.run.position + entry.job.step) if entry and entry.run else None

    def jobs_on(self, flight: FlightFrames) -> list[CarryJob]:
        return [job for job in self.jobs if _is_same(job.flight, flight)]

    def report_on(self, flight: FlightFrames) -> Report:
        return self._reports.setdefault(_identity(flight), Report())

    def add(self, source: FlightSource, jobs: Iterable[CarryJob]) -> None:
        """A fix takes the place of the earlier fixes of its track that have come past its frame."""
        for job in jobs:
            self._drop(x for x in self._entries if job.is_fix and _is_overtaken(x, job))
            self._entries.append(_Entry(job, source))
            if not job.is_fix and len(self.jobs_on(job.flight)) == 1:
                self._reports[_identity(job.flight)] = Report()
            self._save(job.flight)
        self._go_on()

    def stop(self, flight: FlightFrames | None = None) -> None:
        """Cancels a flight's jobs, or all."""
        self._cancel([x for x in self._entries if not flight or _is_same(x.job.flight, flight)])

    def put_aside(self, source: FlightSource) -> None:
        """Leaves a source's jobs to go on when its project is next opened."""
        self._drop(x for x in self._entries if x.source is source)
        self._go_on()

    def shut_down(self) -> None:
        self._drop(self._entries)
        self._job.close()
        if self._tracker:
            self._tracker.close()

    def _cancel(self, entries: list[_Entry], reason: str = "") -> None:
        self._drop(entries)
        for flight in (entry.job.flight for entry in entries):
            self.report_on(flight).reason = reason or tr("Carrying was stopped.")
            self._save(flight)
        self._go_on()

    def _drop(self, entries: Iterable[_Entry]) -> None:
        for entry in list(entries):
            self._entries.remove(entry)
            self._reset(entry)

    def _reset(self, entry: _Entry) -> None:
        if entry is self._working:
            self._job.cancel()
            self._working = None
        if isinstance(entry.run, BoxRun):
            entry.run.close()
        entry.run = None

    def _follow_sam(self) -> None:
        """A new process has none of the old one's state, so the runs start from their anchors."""
        masks = [entry for entry in self._entries if not entry.job.boxes]
        for entry in masks:
            self._reset(entry)
        if masks:
            self._go_on()

    def _go_on(self) -> None:
        while not self._working and (entry := self._next_entry()):
            if not (entry.job.boxes or self.service.sam):
                if self.service.problem:
                    self._fail(entry, self.service.problem)
                else:
                    self.service.start()
                break
            entry.run = entry.run or self._start(entry.job)
            if work := entry.run.next_work():
                self._working = entry
                done, fail = partial(self._take, entry), partial(self._fail, entry)
                self._job.submit(partial(_do, work), done, fail)
            else:
                self._end(entry, entry.run)
        self.changed.emit()

    def _next_entry(self) -> _Entry | None:
        """Of one flight's masks, the job that is furthest behind."""
        quick = [x for x in self._entries if x.job.boxes] or [
            x for x in self._entries if x.job.is_fix
        ]
        if quick or not self._entries:
            return next(iter(quick), None)
        first = self._entries[0].job.flight
        own = (x for x in self._entries if _is_same(x.job.flight, first))
        return min(own, key=lambda x: (x.run.position if x.run else x.job.start) * x.job.step)

    def _start(self, job: CarryJob) -> Run:
        if not job.boxes:
            assert self.service.sam
            return MaskRun(job, self.service.sam.at(Priority.BACKGROUND))
        setup = careful_config(self._weights.get(NANO) or None)
        if self._tracker is None or self._tracker.setup != setup:
            if self._tracker:
                self._tracker.close()
            self._tracker = RemoteTracker(setup, self.service.device)
        return BoxRun(job, self._tracker)

    def _take(self, entry: _Entry, save: Callable[[], list[int]]) -> None:
        run, flight, self._working = entry.run, entry.job.flight, None
        assert run
        frames, report = save(), self.report_on(flight)
        if run.skipped:
            report.skipped[flight.name_of(run.position)] = run.skipped[-1]
        report.withheld += run.withheld
        run.skipped, run.withheld = [], 0
        if not entry.job.boxes:
            self.service.note_answer()
        if entry.job.anchors:
            self._save(flight)
        else:
            self._end(entry, run)
        entry.source.announce(flight, frames)
        self._go_on()

    def _end(self, entry: _Entry, run: Run) -> None:
        if not entry.job.is_fix:
            self.report_on(run.flight).reason = run.reason
        self._drop([entry])
        self._save(run.flight)

    def _fail(self, entry: _Entry, problem: SkyloupeError) -> None:
        self._reset(entry)
        if isinstance(problem, WorkerStoppedError) and self.service.sam:
            self.service.recover(problem)  # the job goes on, or fails, when the service changes
        else:
            text = tr("{flight} could not be carried. {problem}")
            self.failed.emit(text.format(flight=entry.job.flight.title, problem=problem))
            self._cancel([entry])

    def _save(self, flight: FlightFrames) -> None:
        # A disk that refuses this refuses the proposals too, and that is reported.
        with suppress(SkyloupeError), system_errors():
            save_jobs(flight, self.jobs_on(flight))


def _do(work: Work, task: Task) -> Callable[[], list[int]]:
    return work(task.stop)


def _identity(flight: FlightFrames) -> _Identity:
    """It stays the same when the flight gains or loses frames."""
    return flight.store.folder, flight.annotator, flight.key


def _is_same(first: FlightFrames, second: FlightFrames) -> bool:
    return _identity(first) == _identity(second)


def _is_overtaken(entry: _Entry, fix: CarryJob) -> bool:
    old, step = entry.job, fix.step
    reached = entry.run.position + step if entry.run else old.start
    is_alike = old.is_fix and old.step == step and old.anchors.keys() == fix.anchors.keys()
    is_passed = old.start * step <= fix.start * step <= reached * step
    return is_alike and is_passed and _is_same(old.flight, fix.flight)
