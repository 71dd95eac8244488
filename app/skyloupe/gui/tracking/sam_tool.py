"""SAM on a frame: its mask's bounds become the true box."""

from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, Signal

from skyloupe.core.box import Box
from skyloupe.core.prompt import Click, Prompt
from skyloupe.features.loupe.candidates import Candidate
from skyloupe.features.loupe.loupe import Loupe, LoupeResult
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.loupe.service import SamService
from skyloupe.gui.tracking.editor import TrackEditor
from skyloupe.gui.tracking.player import Player
from skyloupe.media.display import Display
from skyloupe.project.sequences.sequence_set import Sequence


@dataclass(eq=False)
class _Question:
    """It holds its own frame, as the user may move on before the answer."""

    sequence: Sequence
    frame: int
    display: Display
    visible: int
    prompt: Prompt
    candidates: tuple[Candidate, ...] = ()  # the one in use first


class SamOnFrames(QObject):
    changed = Signal()

    def __init__(self, editor: TrackEditor, player: Player, service: SamService) -> None:
        super().__init__(editor)
        self._editor, self._player, self._service = editor, player, service
        self.waiting: list[_Question] = []
        self._last: _Question | None = None
        self._job = LatestJob(self)
        service.changed.connect(self._ask)

    @property
    def current(self) -> _Question | None:
        """What further clicks refine."""
        last, here = self._last, (self._editor.sequence, self._player.frame)
        return last if last and (last.sequence, last.frame) == here else None

    def click(self, click: Click, visible: int) -> None:
        if self.current or click.positive:
            self._pose(
                (self.current.prompt if self.current else Prompt()).with_click(click), visible
            )

    def set_box(self, box: Box, visible: int) -> None:
        self.forget()
        self._pose(Prompt(box=box), visible)

    def cycle(self, step: int) -> None:
        if (question := self.current) and question.candidates and question not in self.waiting:
            question.candidates = (*question.candidates[step:], *question.candidates[:step])
            self._use(question)

    def forget(self, *, cancel: bool = False) -> None:
        """The next click starts afresh. With `cancel`, an answer that is still due is dropped."""
        if cancel and self.current in self.waiting:
            self.waiting.remove(self.current)
            self._ask()
        self._last = None
        self.changed.emit()

    def drop_waiting(self) -> None:
        self.waiting.clear()
        self._ask()
        self.forget()

    def shut_down(self) -> None:
        self._job.close()

    def _pose(self, prompt: Prompt, visible: int) -> None:
        sequence, player = self._editor.sequence, self._player
        if not (sequence and player.display and player.has_pixels):
            self._editor.said.emit("SAM needs the frame, and there is none")
            return
        question = self._last = self.current or _Question(
            sequence, player.frame, player.display, visible, prompt
        )
        question.prompt = prompt
        if question not in self.waiting:
            self.waiting.append(question)
        self._service.start()
        self._ask()
        self.changed.emit()

    def _ask(self) -> None:
        self._job.cancel()
        if not (self.waiting and (sam := self._service.sam)):
            return
        first = self.waiting[0]
        loupe, prompt = Loupe(sam, first.display), first.prompt
        previous = next(iter(first.candidates), None)

        def work(task: Task) -> LoupeResult:
            *_, settled = loupe.propose(prompt, previous, visible=first.visible, stop=task.stop)
            return settled

        self._job.submit(work, partial(self._answered, first), self._service.recover)

    def _answered(self, question: _Question, proposal: LoupeResult) -> None:
        self._service.note_answer()
        self.waiting.remove(question)
        question.candidates = proposal.candidates
        self._use(question)
        self._ask()
        self.changed.emit()

    def _use(self, question: _Question) -> None:
        if mask := question.candidates[0].mask:
            frame, sequence = question.frame, question.sequence
            self._editor.edit(lambda edits: edits.with_box(frame, mask.box.rect, mask), sequence)
        else:
            self._editor.said.emit("SAM found nothing there")
