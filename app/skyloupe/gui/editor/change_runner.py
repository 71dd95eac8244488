"""Makes changes to many stills while the user goes on working, and undoes each as one step."""

import time
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from skyloupe.core.errors import CancelledError, SkyloupeError
from skyloupe.core.history import Ticks, next_tick
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr, tr_n
from skyloupe.core.wording import listed
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.common.progress_runner import ProgressRunner
from skyloupe.gui.editor.picture_editor import PictureEditor
from skyloupe.project.change_sets import ChangeSet, ItemEdit
from skyloupe.project.document import Document
from skyloupe.project.journal import ItemChange
from skyloupe.project.project import Project
from skyloupe.project.store import UpgradeNeededError

_SLICE_SECONDS = 0.02
_RETRY_MS = 5000
_TOPIC = "change set"

OnDone = Callable[[ChangeSet], object]


@dataclass(eq=False)
class BulkStep:
    """A change set in the history. `changes` is what undoing it, or redoing it, would make."""

    label: str
    project: Project
    keys: frozenset[tuple[str, str]]
    tick: int
    changes: ChangeSet | None = None  # until it has been worked out
    is_undone: bool = False


class ChangeRunner(QObject):
    """Runs one change set after another.

    Each is worked out and journalled in the background. Its documents are then saved on the
    window's thread, a few at a time, so that no other edit can come between reading and writing.
    """

    finished = Signal(object)  # a `ChangeSet`, once it is made, undone or redone

    def __init__(self, parent: QWidget, editor: PictureEditor, notices: Notices) -> None:
        super().__init__(parent)
        self._editor, self._notices = editor, notices
        self._runner = ProgressRunner(parent, notices)
        self._steps: list[BulkStep] = []
        self._queue: deque[Callable[[], None]] = deque()

    @property
    def busy(self) -> bool:
        return bool(self._queue)

    def run(
        self, project: Project, label: str, edits: Collection[ItemEdit], on_done: OnDone | None
    ) -> BulkStep:
        step = self._add_step(project, label, edits)

        def give_up(problem: SkyloupeError | None) -> None:
            self._forget(step)
            if isinstance(problem, UpgradeNeededError):
                self._editor.upgrade_wanted.emit(partial(self.run, project, label, edits, on_done))

        def finish(changes: ChangeSet) -> None:
            if not changes.changes:
                self._forget(step)
            if on_done:
                on_done(changes)

        self._enqueue(step, partial(ChangeSet.plan, project, edits), finish, give_up)
        return step

    def record(self, label: str, changes: ChangeSet) -> BulkStep:
        """Adds a step for changes that have been saved already."""
        step = self._add_step(changes.project, label, changes.changes)
        step.changes = changes.inverse
        self.finished.emit(changes)
        self._editor.changed.emit()
        return step

    def next_step(self, document: Document | None = None, *, redo: bool) -> BulkStep | None:
        """The change set that undo or redo would take, if it comes before `document`'s steps.

        That is one which includes the document, or one after which nothing else was edited.
        """
        project = self._editor.project
        if not (isinstance(project, Project) and self._steps):
            return None
        own = document.history.ticks if document else Ticks()
        key = document and project.key_of(document.item, document.annotator)
        anywhere = Ticks(*map(max, zip(Ticks(), *project.history_ticks(), strict=True)))

        def is_next(step: BulkStep) -> bool:
            ticks = own if key in step.keys or not document else anywhere
            return step.tick > (max(ticks.edit, own.redo) if redo else ticks.undo)

        steps = (x for x in self._steps if x.is_undone == redo and x.project.store is project.store)
        return max(filter(is_next, steps), key=lambda step: step.tick, default=None)

    def reverse(self, step: BulkStep, on_done: OnDone | None = None) -> None:
        """Undoes a step, or redoes one that was undone."""
        was_undone, tick = step.is_undone, step.tick
        step.is_undone, step.tick = not was_undone, next_tick()

        def give_up(_: SkyloupeError | None) -> None:
            step.is_undone, step.tick = was_undone, tick

        def finish(changes: ChangeSet) -> None:
            count = len(changes.items)
            if was_undone:
                text = tr_n(
                    "Redone on {count:,} image: {edit}", "Redone on {count:,} images: {edit}", count
                )
            else:
                text = tr_n(
                    "Undone on {count:,} image: {edit}", "Undone on {count:,} images: {edit}", count
                )
            self._editor.said.emit(text.format(count=count, edit=step.label))
            if on_done:
                on_done(changes)

        self._enqueue(step, lambda _: step.changes or ChangeSet(step.project, []), finish, give_up)

    def _add_step(
        self, project: Project, label: str, parts: Collection[ItemEdit | ItemChange]
    ) -> BulkStep:
        keys = (project.key_of(each.item, each.annotator) for each in parts)
        step = BulkStep(label, project, frozenset(keys), next_tick())
        kept = (x for x in self._steps if x.project.store is project.store and not x.is_undone)
        self._steps = [*kept, step]
        return step

    def _forget(self, step: BulkStep) -> None:
        self._steps = [each for each in self._steps if each is not step]

    def _enqueue(
        self,
        step: BulkStep,
        plan: Callable[[OnProgress], ChangeSet],
        on_done: OnDone,
        give_up: Callable[[SkyloupeError | None], None],
    ) -> None:
        begun: list[ChangeSet] = []
        failures: list[SkyloupeError] = []

        def prepare(on_progress: OnProgress) -> None:
            try:
                (changes := plan(on_progress)).begin()
                begun.append(changes)
            except CancelledError:
                pass
            except SkyloupeError as problem:
                failures.append(problem)

        def go_on() -> None:
            if begun:  # even if it was cancelled too late, since the journal would make it anyway
                self._make(step, begun[0], 0, on_done)
                return
            give_up(problem := next(iter(failures), None))
            if problem and not isinstance(problem, UpgradeNeededError):
                self._runner.report(tr("Nothing was changed. {problem}.").format(problem=problem))
            self._start_next()

        text = tr("Preparing the change…")
        self._queue.append(partial(self._runner.run, text, prepare, on_end=go_on))
        if len(self._queue) == 1:
            self._queue[0]()
        self._editor.changed.emit()

    def _make(self, step: BulkStep, changes: ChangeSet, done: int, on_done: OnDone) -> None:
        editor, total, due = self._editor, len(changes.changes), time.monotonic() + _SLICE_SECONDS
        try:
            while done < total and time.monotonic() < due:
                document = changes.make(changes.changes[done])
                done += 1
                editor.announce_update(document)
            if done == total:
                changes.end()
        except SkyloupeError as problem:
            text = tr("The change is saved on {done:,} of {total:,} images so far. {problem}.")
            self._notices.post(_TOPIC, text.format(done=done, total=total, problem=problem))
            QTimer.singleShot(_RETRY_MS, self, partial(self._make, step, changes, done, on_done))
            return
        self._notices.withdraw(_TOPIC)
        if done < total:
            editor.said.emit(tr("Saving {done:,} of {total:,}…").format(done=done, total=total))
            QTimer.singleShot(1, self, partial(self._make, step, changes, done, on_done))
            return
        step.changes = changes.inverse
        editor.said.emit("")
        self._report(changes)
        try:
            on_done(changes)
            self.finished.emit(changes)
        finally:
            self._start_next()

    def _report(self, changes: ChangeSet) -> None:
        parts = [
            listed(heading, lines)
            for heading, lines in (
                (tr("These images were left out:"), changes.problems),
                (tr("These images were edited since, and stay as they are:"), changes.overtaken),
            )
            if lines
        ]
        if parts:
            self._runner.report("\n".join(parts))

    def _start_next(self) -> None:
        self._queue.popleft()
        if self._queue:
            self._queue[0]()
        self._editor.changed.emit()
