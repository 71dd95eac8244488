"""Keeps the verifier's list up to date with the files and the doubts, in the background."""

import time
from collections.abc import Iterable, Sequence
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from skyloupe.core.errors import SkyloupeError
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
_BATCH = 64  # images, which the window's thread takes in one go
_STORED_SECONDS = 3  # the longest that the first page waits for the doubts of an earlier check


class ReviewLoader(QObject):
    """Reads only while it is active, and catches up then. A check that has begun goes on."""

    changed = Signal()
    progressed = Signal()
    replaced = Signal()  # by another project, or another verifier

    def __init__(self, parent: QObject, editor: ImageEditor, service: SamService) -> None:
        super().__init__(parent)
        self.project: Project | None = None
        self.review = ReviewList()
        self.is_loaded = self.is_reading = self.is_checking = self.is_paused = False
        self.read_so_far = 0, 0
        self.problem = ""
        self.service, self._editor = service, editor
        self._is_active, self._reads_all = False, True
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
            self._check_again()
            self.replaced.emit()
        self.read_all()

    def _follow_files(self, changes: StoreChanges) -> None:
        self._reads_all |= any(map(changes.includes, ("audits", "assignments")))
        self.read(changes.items)

    def _read_next(self) -> None:
        if self.project and self._is_active and not self.is_reading:
            wanted = {*self._stale, *(self.review.states if self._reads_all else ())}
            if wanted or self._reads_all:
                work = partial(self._read, self.project, wanted, self._reads_all)
                self._stale, self._reads_all, self.is_reading = set(), False, True
                self._reader.submit(work, lambda _: self._end_reading(), self._fail)

    def _read(self, project: Project, wanted: set[str], reads_all: bool, task: Task) -> None:
        """Runs in the background."""
        reader, waiting = StageReader(project.store), []
        if reads_all:
            project.flights.read(task.watch)
            wanted = wanted | reader.items_with_work()
        listed = [item for item in project.items if item in wanted]
        for start in range(0, len(listed), _BATCH):
            states = [_state_of(reader, item) for item in listed[start : start + _BATCH]]
            waiting += [state.item for state, _ in states if needs_check(state)]
            task.post(self._take_states, states, (start, len(listed)))
        unlisted = [(ImageState(x, Stage.UNFINISHED), "") for x in wanted.difference(listed)]
        task.post(self._take_states, unlisted, (len(listed), len(listed)))
        if not self.is_loaded:
            self._read_doubts(project, waiting, task)

    def _read_doubts(self, project: Project, items: Sequence[str], task: Task) -> None:
        """Those of an earlier check, as far as they come soon. The next check finds the rest."""
        due = time.monotonic() + _STORED_SECONDS
        try:
            checker = _checker(project, self.service.model)
        except SkyloupeError:  # there is no such model, and masks can be verified without it
            return
        for start in range(0, len(items), _BATCH):
            if time.monotonic() < due:
                task.post(self._take_checks, list(checker.stored(items[start : start + _BATCH])))

    def _take_states(self, states: Sequence[tuple[ImageState, str]], done: tuple[int, int]) -> None:
        assert self.project
        review, flights = self.review, self.project.flights.known
        for state, problem in states:
            old = review.states.get(state.item)
            if self.is_loaded and not (old and old.first.instances == state.first.instances):
                # Some doubts come from comparing a frame with its neighbours.
                steps = range(-REACH, REACH + 1)
                review.checked -= {flights.neighbour(state.item, step) for step in steps}
            review.put_state(state, problem)
        self.read_so_far = done
        self.progressed.emit()

    def _end_reading(self) -> None:
        self.is_loaded, self.is_reading, self.problem = True, False, ""
        self._read_next()
        self._check()
        self.announce()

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
        if self.is_loaded and self._is_active and not self._redraw.isActive():
            self._redraw.start()

    def _end_check(self) -> None:
        self.service.note_answer()
        self._check_again()
        self.announce()

    def _fail_check(self, problem: SkyloupeError) -> None:
        self.is_checking = False
        self.service.recover(problem)

    def announce(self) -> None:
        self._redraw.stop()
        if self.is_loaded:
            self.review.arrange()
        self.changed.emit()


def _state_of(reader: StageReader, item: str) -> tuple[ImageState, str]:
    """An image's state, and why it cannot be read if that is so."""
    try:
        return reader.read(item), ""
    except SkyloupeError as problem:
        return ImageState(item, Stage.UNFINISHED), str(problem)


def _checker(project: Project, model: str) -> Checker:
    """Checks the annotators' masks, since those are what the verifier judges."""
    return Checker(ProjectDataset.of(project, use_verified=False), project.store, model)
