"""Sends clicks and the cursor's place to SAM, and queues prompts that the user has left."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import median

from PySide6.QtCore import QObject, QTimer, Signal

from skyloupe.core import edits
from skyloupe.core.annotation import Instance, PendingPrompt
from skyloupe.core.box import Box
from skyloupe.core.prompt import Click, Prompt
from skyloupe.core.translation import tr
from skyloupe.features.loupe.candidates import Candidate
from skyloupe.features.loupe.loupe import Loupe, LoupeResult, SizeHints
from skyloupe.features.loupe.session import PromptSession
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.editor.picture_editor import PictureEditor
from skyloupe.gui.loupe.service import SamService
from skyloupe.inference.sam.remote import RemoteSam
from skyloupe.media.display import Display
from skyloupe.project.saving import PictureDocument
from skyloupe.workers.protocol import Priority

_REST_MS = 300  # before a new window is encoded
_FOLLOW_MS = 30  # before the preview follows the cursor within an encoded window


@dataclass(slots=True, eq=False)
class QueuedPrompt:
    """A prompt that awaits its answer. It holds its own picture, as the user may move on."""

    session: PromptSession
    document: PictureDocument
    display: Display
    class_name: str
    hints: SizeHints
    finishes: bool = False
    accepted: bool = True
    selects: bool = True  # its mask, when that comes

    def to_keep(self) -> PendingPrompt:
        session = self.session
        return PendingPrompt(
            prompt=session.prompt,
            class_name=self.class_name,
            refines=session.instance.id if session.instance else None,
            proposed_by=session.proposed_by,
            finishes=self.finishes,
            accepted=self.accepted,
        )


class SamController(QObject):
    changed = Signal()

    def __init__(
        self, editor: PictureEditor, service: SamService, visible: Callable[[], int]
    ) -> None:
        """`visible` gives the shorter side of the canvas in image pixels: the user's zoom."""
        super().__init__(editor)
        self.service = service
        self.session = PromptSession()
        self.preview: LoupeResult | None = None
        self._editor, self._visible = editor, visible
        self._loupe: Loupe | None = None
        self._sam: RemoteSam | None = None  # a view of the model, whose priority each job sets
        self._job = LatestJob(self)
        self._cursor: Click | None = None
        self.backlog: list[QueuedPrompt] = []
        self._previews = False
        self._rest = QTimer(self, singleShot=True)
        self._rest.timeout.connect(self._look_ahead)
        editor.loaded.connect(self._resume)
        for signal in (service.changed, editor.item_changed, editor.loaded):
            signal.connect(self._renew_loupe)
        editor.enhancement_changed.connect(self._renew_loupe)
        service.changed.connect(self.changed)

    @property
    def active(self) -> bool:
        return self.session.started or self.session.instance is not None

    @property
    def awaited(self) -> list[QueuedPrompt]:
        """The part of the backlog that belongs to the image on screen."""
        return [each for each in self.backlog if each.document == self._editor.document]

    def leave_if_elsewhere(self, place: Box) -> None:
        """Keeps the open mask as a proposal if a new prompt is meant for another object."""
        if self.active and self.session.is_another_object(place):
            self.keep(accept=False)

    def click(self, click: Click) -> None:
        self._deselect_for_new_object()
        self.session.click(click)
        if self.preview and self.preview.prompt == self.session.prompt:
            self.session.answer(self.preview)
        self._ask()

    def set_box(self, box: Box) -> None:
        self.leave_if_elsewhere(box)
        self._deselect_for_new_object()
        self.session.set_box(box)
        self._ask()

    def refine(self, instance: Instance) -> None:
        self.cancel()
        self.session = PromptSession(instance)
        if not instance.mask and (box := self._box_of(instance)):
            self.session.set_box(box)
        self._ask()

    def refine_proposal(self, box: Box, model: str, *, selects: bool) -> None:
        """Accepts whatever SAM makes of a box that a model proposed."""
        self.session = PromptSession(proposed_by=model)
        self.session.set_box(box)
        self.keep()
        self.backlog[-1].selects = selects

    def outline_boxes(self, *, of_tracks: bool = False) -> None:
        """Accepts whatever SAM makes of each instance that is only a box, or of the tracks'."""
        asked = [each.to_keep().refines for each in self.awaited]
        self._queue(
            [
                PendingPrompt(prompt=Prompt(box=box), class_name=each.class_name, refines=each.id)
                for each in self._editor.annotation.boxes
                if each.id not in asked and (each.track or not of_tracks)
                if (box := self._box_of(each))
            ]
        )

    def take_back(self) -> None:
        """Undoes the last click or, with none open, the last prompt that awaits its mask."""
        if self.session.started:
            self.session.take_back()
        elif self.active:
            self.session = PromptSession()
        elif self.awaited:
            self.backlog.remove(last := self.awaited[-1])
            self._save_backlog(last.document)
        self._ask()

    def cycle(self, step: int) -> None:
        self.session.cycle(step)
        self._ask()

    def keep(self, *, accept: bool = True) -> None:
        """Takes the mask on screen, or the one to come. Without `accept` it becomes a proposal."""
        editor, session = self._editor, self.session
        document, display = editor.document, editor.display
        if document and display and session.waiting:
            entry = QueuedPrompt(
                session, document, display, editor.class_name, self._hints(), accepted=accept
            )
            self.backlog.append(entry)
            self.cancel()
            self._save_backlog(document)
            return
        self.cancel()
        if document and (instance := session.result(document.annotation, editor.class_name)):
            self._store(instance, document, accept=accept)

    def finish_when_answered(self) -> bool:
        """Whether this image awaits a mask. If so, it is marked as done when that comes."""
        if waiting := self.awaited:
            waiting[-1].finishes = True
            self._save_backlog(waiting[-1].document)
        return bool(waiting)

    def cancel(self) -> None:
        self.session = PromptSession()
        self._ask()

    def hover(self, cursor: Click | None) -> None:
        if not self._previews or self.active or self.backlog or (cursor and cursor == self._cursor):
            return
        self._cursor = cursor
        self._rest.stop()
        ready = cursor and self._loupe and self._loupe.has_encoded(cursor)
        if cursor:
            self._rest.start(_FOLLOW_MS if ready else _REST_MS)
        if not ready:
            self._job.cancel()
            if self.preview:
                self.preview = None
                self.changed.emit()

    def set_previews(self, wanted: bool) -> None:
        self._previews = wanted
        self._ask()

    def drop_backlog(self) -> None:
        documents = {each.document for each in self.backlog}
        self.backlog.clear()
        for document in documents:
            self._save_backlog(document)
        self._ask()

    def _resume(self) -> None:
        """Asks again what was still unanswered when the window was killed."""
        if not self.awaited:
            self._queue(self._editor.annotation.waiting)

    def _queue(self, prompts: Sequence[PendingPrompt]) -> None:
        document, display = self._editor.document, self._editor.display
        if prompts and document and display:
            for each in prompts:
                session = PromptSession.resumed(each, document.annotation)
                details = each.class_name, self._hints(), each.finishes, each.accepted
                self.backlog.append(QueuedPrompt(session, document, display, *details))
            self._save_backlog(document)
            self._ask()

    def _save_backlog(self, document: PictureDocument) -> None:
        waiting = tuple(x.to_keep() for x in self.backlog if x.document == document)
        document.update(replace(document.annotation, waiting=waiting))
        self._editor.announce(document)

    def _hints(self) -> SizeHints:
        editor = self._editor
        areas = [x.mask.area for x in editor.nearby_instances if x.class_name == editor.class_name]
        return SizeHints(self._visible(), median(areas) if areas else None)

    def _box_of(self, instance: Instance) -> Box | None:
        display = self._editor.display
        return display.picture.frame.overlap(instance.box) if display else None

    def _store(
        self, instance: Instance, document: PictureDocument, *, accept: bool, selects: bool = True
    ) -> None:
        if accept:
            self._editor.put(tr("SAM mask"), instance, document, selects=selects)
        else:
            self._editor.propose(instance, document)

    def _deselect_for_new_object(self) -> None:
        """Or Del, pressed to be rid of a bad mask, could hit the instance before it."""
        if not self.active:
            self._editor.select([])

    def _renew_loupe(self) -> None:
        sam = self._sam = self.service.sam and self.service.sam.at(Priority.CLICK)
        display = self._editor.display
        self._loupe = Loupe(sam, display, self._editor.enhancement) if sam and display else None
        if self.backlog or self.active or self._cursor:  # a playing video must not redraw thrice
            self._ask()

    def _ask(self) -> None:
        """Starts the most urgent work. What it interrupts is cached, and quick to redo."""
        self._job.cancel()
        self._rest.stop()
        self.preview = self._cursor = None
        if self.backlog or self.active:
            self.service.start()
        if self.backlog and self._sam:
            first = self.backlog[0]
            loupe = Loupe(self._sam, first.display, self._editor.enhancement)
            prompt, previous = first.session.prompt, first.session.previous
            self._propose(loupe, prompt, previous, first.hints, partial(self._deliver, first))
        elif self.session.waiting and self._loupe:
            prompt, previous = self.session.prompt, self.session.previous
            self._propose(self._loupe, prompt, previous, self._hints(), self._answered)
        self.changed.emit()

    def _look_ahead(self) -> None:
        if self._cursor and self._loupe:
            prompt = Prompt((self._cursor,))
            self._propose(
                self._loupe, prompt, None, self._hints(), self._previewed, Priority.PREVIEW
            )

    def _propose(
        self,
        loupe: Loupe,
        prompt: Prompt,
        previous: Candidate | None,
        hints: SizeHints,
        show: Callable[[LoupeResult], None],
        priority: Priority = Priority.CLICK,
    ) -> None:
        sam = self._sam
        assert sam

        def work(task: Task) -> LoupeResult:
            sam.priority = priority
            return loupe.segment(prompt, previous, hints=hints, stop=task.stop)

        self._job.submit(work, show, self.service.recover)

    def _answered(self, proposal: LoupeResult) -> None:
        self.service.note_answer()
        self.session.answer(proposal)
        self.changed.emit()

    def _deliver(self, queued: QueuedPrompt, proposal: LoupeResult) -> None:
        self.service.note_answer()
        self.backlog.pop(0)
        queued.session.answer(proposal)
        document = queued.document
        if instance := queued.session.result(document.annotation, queued.class_name):
            self._store(instance, document, accept=queued.accepted, selects=queued.selects)
            if queued.finishes:
                self._editor.apply(tr("finish"), edits.finish(document.annotation), document)
        else:
            text = tr("SAM found only ground at a prompt on {item}, so it added no mask")
            self._editor.said.emit(text.format(item=document.item))
        self._save_backlog(document)
        self._ask()

    def _previewed(self, proposal: LoupeResult) -> None:
        self.preview = proposal
        self.changed.emit()
