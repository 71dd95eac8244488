"""Keeps the verifier's list up to date with the files and the doubts, in the background."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import with_progress
from skyloupe.features.check.checker import Checker
from skyloupe.features.check.continuity import REACH
from skyloupe.features.check.doubts import ImageCheck
from skyloupe.features.check.review_list import ReviewList, needs_check
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.gui.loupe.service import SamService
from skyloupe.project.project import Project
from skyloupe.project.project_dataset import ProjectDataset
from skyloupe.project.stages import ImageState, Stage, StageReader
from skyloupe.project.store import VERIFIED
from skyloupe.project.store_watcher import StoreChanges
from skyloupe.workers.protocol import Priority

_REDRAW_MS = 700
_BATCH = 128  # images, which the window's thread takes in one go
_FIRST_PAGE_SECONDS = 3  # about the longest that it waits for all images and their known doubts


class _Reading(NamedTuple):
    states: list[tuple[ImageState, str]]  # each with any problem
    checks: list[ImageCheck]


class ReviewLoader(QObject):
    """Reads only while it is active, and catches up then. A check that has begun goes on."""

    changed = Signal()
    progressed = Signal()
    check_ended = Signal()
    replaced = Signal()  # by another project, or another verifier

    def __init__(self, parent: QObject, editor: ImageEditor, service: SamService) -> None:
        super().__init__(parent)
        self.project: Project | None = None
        self.review = ReviewList()
        self.is_loaded = self.is_reading = self.is_checking = self.is_paused = False
        self.backlog: list[str] = []  # the images that are still to be read
        self.problem = ""
        self.service, self._editor = service, editor
        self._is_active, self._reads_all = False, True
        self._first_page_due = 0.0
        self._stale: set[str] = set()
        self._reader, self._checker = LatestJob(self), LatestJob(self)
        self._redraw = QTimer(self, interval=_REDRAW_MS, singleShot=True)
        self._redraw.timeout.connect(self.announce)
        editor.project_changed.connect(self._follow_project)
        for signal in (editor.listed_again, editor.renamed):
            signal.connect(self.read_all)
        editor.files_changed.connect(self._follow_files)
        editor.edited.connect(lambda: self.read(filter(None, [editor.item])))
        editor.changes.finished.connect(lambda changes: self.read(changes.items))
        service.changed.connect(self._check_again)

    def set_active(self, active: bool) -> None:
        self._is_active = active
        self._read_next()
        if active and self.is_loaded:
            self.announce()

    def set_paused(self, paused: bool) -> None:
        self.is_paused = paused
        self._check_again()

    def read(self, items: Iterable[str]) -> None:
        self._stale.update(items)
        self._read_next()

    def read_all(self) -> None:
        self._reads_all = True
        self._read_next()

    def _follow_project(self) -> None:
        project = self._editor.project
        if project and project.annotator == VERIFIED:  # lent to the Agreement tab for a while
            return
        if project is not self.project:
            self._reader.cancel()
            self.project = None if project and project.blind_audit else project
            self.review, self._stale, self.problem = ReviewList(), set(), ""
            self.is_loaded = self.is_reading = False
            self.backlog = []
            self._check_again()
            self.replaced.emit()
        self.read_all()

    def _follow_files(self, changes: StoreChanges) -> None:
        self._reads_all |= any(map(changes.includes, ("audits", "assignments")))
        self.read(changes.items)

    def _read_next(self) -> None:
        """Changed images go ahead of the backlog, so that a verdict always shows soon."""
        project = self.project
        if not (project and self._is_active) or self.is_reading:
            return
        if self._reads_all:
            self._reads_all, self.is_reading = False, True
            self._reader.submit(partial(_items_with_work, project), self._take_backlog, self._fail)
        elif self._stale or self.backlog:
            items = [*sorted(self._stale), *self.backlog[:_BATCH]]
            self.is_reading, is_urgent = True, bool(self._stale)
            self._stale, self.backlog = set(), self.backlog[_BATCH:]
            work = partial(_read, project, items, None if self.is_loaded else self.service.model)
            self._reader.submit(work, partial(self._take_states, is_urgent), self._fail)

    def _take_backlog(self, items: list[str]) -> None:
        self.backlog = list(dict.fromkeys([*items, *self.review.states]))
        self._first_page_due = time.monotonic() + _FIRST_PAGE_SECONDS
        self._end_reading(is_urgent=False)

    def _take_states(self, is_urgent: bool, reading: _Reading) -> None:
        assert self.project
        review, flights = self.review, self.project.flights.known
        for state, problem in reading.states:
            old = review.states.get(state.item)
            if self.is_loaded and not (old and old.first.instances == state.first.instances):
                # Some doubts come from comparing a frame with its neighbours.
                steps = range(-REACH, REACH + 1)
                review.checked -= {flights.neighbour(state.item, step) for step in steps}
            review.put_state(state, problem)
        self._take_checks(reading.checks)
        self._end_reading(is_urgent=is_urgent)

    def _end_reading(self, *, is_urgent: bool) -> None:
        self.is_reading, self.problem = False, ""
        if not self.is_loaded and (not self.backlog or time.monotonic() > self._first_page_due):
            self.is_loaded = is_urgent = True
        if is_urgent or not self.backlog:
            self.announce()
        self._read_next()
        self._check()
        self.progressed.emit()

    def _fail(self, problem: SkyloupeError) -> None:
        self.is_reading, self._reads_all, self.problem = False, True, str(problem)
        self.announce()

    def _check_again(self) -> None:
        self._checker.cancel()
        self.is_checking = False
        self._check()
        self.progressed.emit()

    def _check(self) -> None:
        project, sam, model = self.project, self.service.sam, self.service.model
        if self.is_checking or self.is_paused or not (self.is_loaded and project and sam):
            return
        if not (items := self.review.unchecked):
            return

        def work(task: Task) -> None:
            for check in _checker(project, model).run(
                sam.at(Priority.BACKGROUND), task.stop, items
            ):
                task.post(self._take_checks, [check])

        self.is_checking = True
        self._checker.submit(work, lambda _: self._end_check(), self._fail_check)

    def _take_checks(self, checks: Sequence[ImageCheck]) -> None:
        for check in checks:
            self.review.put_check(check)
        self.announce_soon()

    def announce_soon(self) -> None:
        if self.is_loaded and self._is_active and not self._redraw.isActive():
            self._redraw.start()

    def _end_check(self) -> None:
        self.service.note_answer()
        self._check_again()
        self.announce()
        if not self.review.unchecked:
            self.check_ended.emit()

    def _fail_check(self, problem: SkyloupeError) -> None:
        self.is_checking = False
        self.service.recover(problem)

    def announce(self) -> None:
        self._redraw.stop()
        if self.is_loaded:
            self.review.arrange()
        self.changed.emit()


def _items_with_work(project: Project, task: Task) -> list[str]:
    project.flights.read(task.watch)
    found = StageReader(project.store).items_with_work()
    return [item for item in project.items if item in found]


def _read(project: Project, items: Sequence[str], model: str | None, task: Task) -> _Reading:
    """The images' states and, if a model is named, the doubts that an earlier check has kept."""
    reader, listed, reading = StageReader(project.store), set(project.items), _Reading([], [])
    for item in with_progress(items, task.watch):
        try:
            state = reader.read(item) if item in listed else ImageState(item, Stage.UNFINISHED)
            reading.states.append((state, ""))
        except SkyloupeError as problem:
            reading.states.append((ImageState(item, Stage.UNFINISHED), str(problem)))
    if model:
        with suppress(SkyloupeError):  # there is no such model, and verifying needs none
            waiting = [state.item for state, _ in reading.states if needs_check(state)]
            reading.checks.extend(_checker(project, model).stored(waiting))
    return reading


def _checker(project: Project, model: str) -> Checker:
    """Checks the annotators' masks, since those are what the verifier judges."""
    return Checker(ProjectDataset.of(project, use_verified=False), project.store, model)
