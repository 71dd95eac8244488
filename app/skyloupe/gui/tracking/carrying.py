"""Proposals that are carried forward from a box or a mask, until they are accepted."""

from collections.abc import Collection, Mapping
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from skyloupe.core.corrections import Keyframe
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.track import runs_of
from skyloupe.core.wording import counted
from skyloupe.features.propagation.carry import CarryJob, careful_config, carry_forward
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.loupe.service import SamService
from skyloupe.gui.tracking.editor import TrackEditor
from skyloupe.gui.tracking.player import Player
from skyloupe.inference.sam.remote import WorkerStoppedError
from skyloupe.inference.trackers.catalogue import NANO
from skyloupe.inference.trackers.remote import RemoteTracker
from skyloupe.project.sequences.sequence_set import describe_frames

_REDRAW_MS = 80
_GIVE_A_BOX = "Give this frame a box or a SAM mask"


class CarryController(QObject):
    failed = Signal(str)

    def __init__(
        self, editor: TrackEditor, player: Player, service: SamService, weights: Mapping[str, str]
    ) -> None:
        super().__init__(editor)
        self.editor, self.player, self._service, self._weights = editor, player, service, weights
        self.running: CarryJob | None = None
        self.reason = ""  # why the last one stopped
        self._waiting_for_sam = False
        self._tracker: RemoteTracker | None = None  # kept, since loading it takes seconds
        self._job = LatestJob(self)
        self._redraw = QTimer(self, interval=_REDRAW_MS, singleShot=True)
        self._redraw.timeout.connect(editor.changed)
        service.changed.connect(self._submit)
        editor.sequence_changed.connect(self._leave)

    def start(self) -> None:
        editor, player, frame = self.editor, self.player, self.player.frame
        box = editor.tracks[0].track.at(frame) if editor.tracks else None
        if not (editor.sequence and box):
            missing = "Accept this proposal" if frame in editor.proposed else _GIVE_A_BOX
            editor.said.emit(f"{missing} first, and then carry it")
            return
        stop = player.chosen.stop if len(player.chosen) > 1 else player.length
        key = editor.corrections.keyframes.get(frame) or Keyframe(box)
        self.stop()
        self.running = CarryJob(
            editor.sequence, range(frame, stop), key, editor.corrections, player.look
        )
        for number in [x for x in editor.proposals if x in self.running.frames[1:]]:
            del editor.proposals[number]
        self._waiting_for_sam = True
        if key.mask:
            self._service.start()
        self._submit()
        editor.changed.emit()

    def stop(self, reason: str = "") -> None:
        if self.running:
            self._job.cancel()
            self.running, self.reason, self._waiting_for_sam = None, reason, False
            self.player.limit = None
            self.editor.changed.emit()
            if reason and not self.editor.proposed:
                self.editor.said.emit(f"Nothing to propose. {reason}")

    def accept_seen(self) -> None:
        """Only the stretch that leads here: one from an earlier carry may not have been seen."""
        editor = self.editor
        if reached := [x for x in editor.proposed if x <= self.player.frame]:
            stretch = next(x for x in _stretches(editor.proposals) if max(reached) in x)
            self._accept([x for x in reached if x in stretch])

    def accept_all(self) -> None:
        self._accept(list(self.editor.proposed))

    def discard(self) -> None:
        self.stop()
        self.editor.proposals.clear()
        self.editor.changed.emit()

    def shut_down(self) -> None:
        self._redraw.stop()
        self._job.close()
        if self._tracker:
            self._tracker.close()

    def _accept(self, frames: list[int]) -> None:
        """As one edit, which one undo takes back."""
        taken = {frame: self.editor.proposed[frame] for frame in frames}
        self.editor.edit(lambda edits: edits.with_accepted(taken))
        self.editor.said.emit(
            f"Accepted {counted(len(taken), 'proposal')}: {describe_stretches(taken)}"
        )

    def _submit(self) -> None:
        carry, service = self.running, self._service
        if not (carry and self._waiting_for_sam):
            return
        if carry.key.mask and service.sam is None:
            if service.problem:
                self._fail(service.problem)
            return
        self._waiting_for_sam = False
        sam, weights = service.sam if carry.key.mask else None, self._weights.get(NANO) or None

        def work(task: Task) -> str:
            setup = careful_config(weights)
            if self._tracker is None or self._tracker.setup != setup:
                if self._tracker:
                    self._tracker.close()
                self._tracker = RemoteTracker(setup, service.device)
            propose = partial(task.post, self._take)
            return carry_forward(carry, self._tracker, sam, propose, task.stop)

        self._job.submit(work, self.stop, self._fail)

    def _take(self, frame: int, key: Keyframe) -> None:
        self.editor.proposals[frame] = key
        self.player.limit = frame
        if not self._redraw.isActive():
            self._redraw.start()

    def _leave(self) -> None:
        self.stop()
        self.reason = ""

    def _fail(self, problem: SkyloupeError) -> None:
        self.stop()
        self.failed.emit(str(problem))
        if isinstance(problem, WorkerStoppedError) and self._service.sam:
            self._service.recover(problem)


def _stretches(frames: Collection[int]) -> list[range]:
    return runs_of(np.bincount(list(frames)) > 0)


def describe_stretches(frames: Collection[int]) -> str:
    return ", ".join(map(describe_frames, _stretches(frames)))
