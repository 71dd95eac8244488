"""Proposals that are carried forward from a box or a mask, until they are accepted."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QFrame

from skyloupe.core.corrections import Keyframe
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.wording import counted
from skyloupe.gui.jobs import LatestJob, Task
from skyloupe.gui.sam_service import SamService
from skyloupe.gui.widgets import ElidedLabel, button, row
from skyloupe.gui.workspaces.tracks.editor import TrackEditor
from skyloupe.gui.workspaces.tracks.player import Player
from skyloupe.inference.trackers.catalogue import NANO
from skyloupe.inference.trackers.remote import RemoteTracker
from skyloupe.workflows.tracking.carry import Carry, careful_setup, carry_forward
from skyloupe.workflows.tracks.sequences import describe_frames

_REDRAW_MS = 80


class Carrying(QObject):
    failed = Signal(str)

    def __init__(
        self, editor: TrackEditor, player: Player, service: SamService, weights: Mapping[str, str]
    ) -> None:
        super().__init__(editor)
        self.editor, self.player, self._service, self._weights = editor, player, service, weights
        self.running: Carry | None = None
        self.reason = ""  # why the last one stopped
        self._waiting_for_sam = False
        self._tracker: RemoteTracker | None = None  # kept, since loading it takes seconds
        self._job = LatestJob(self)
        self._redraw = QTimer(self, interval=_REDRAW_MS, singleShot=True)
        self._redraw.timeout.connect(editor.changed)
        service.changed.connect(self._submit)
        editor.sequence_changed.connect(self._leave)
        editor.changed.connect(self._drop_overruled)

    def start(self) -> None:
        editor, player, frame = self.editor, self.player, self.player.frame
        box = editor.tracks[0].track.at(frame) if editor.tracks else None
        if not (editor.sequence and box):
            editor.said.emit("Give this frame a box or a SAM mask first, and then carry it")
            return
        stop = player.chosen.stop if len(player.chosen) > 1 else player.length
        key = editor.corrections.keyframes.get(frame) or Keyframe(box)
        self.stop()
        self.running = Carry(
            editor.sequence, range(frame, stop), key, editor.corrections, player.look
        )
        earlier = {number: x for number, x in editor.proposed.items() if number < frame}
        editor.proposals[editor.sequence] = earlier
        self._waiting_for_sam = True
        if key.mask:
            self._service.start()
        self._submit()
        editor.changed.emit()

    def stop(self, reason: str = "") -> None:
        if self.running:
            self._job.cancel()
            self.running, self.reason, self._waiting_for_sam = None, reason, False
            if reason and not self.editor.proposed:
                self.editor.said.emit(f"Nothing to propose. {reason}")
            self.player.limit = None
            self.editor.changed.emit()

    def accept_seen(self) -> None:
        self.accept(self.player.frame)

    def accept(self, last: int | None = None) -> None:
        """As one edit, which one undo takes back."""
        proposed = self.editor.proposed
        taken = {x: proposed.pop(x) for x in list(proposed) if last is None or x <= last}
        if taken:
            self.editor.edit(lambda edits: edits.with_accepted(taken))
            frames = describe_frames(range(min(taken), max(taken) + 1))
            self.editor.said.emit(f"Accepted {counted(len(taken), 'proposal')}: {frames}")

    def discard(self) -> None:
        self.stop()
        self.editor.proposed.clear()
        self.editor.changed.emit()

    def shut_down(self) -> None:
        self._redraw.stop()
        self._job.close()
        if self._tracker:
            self._tracker.close()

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
            setup = careful_setup(weights)
            if self._tracker is None or self._tracker.setup != setup:
                if self._tracker:
                    self._tracker.close()
                self._tracker = RemoteTracker(setup, service.device)
            propose = partial(task.post, self._take, carry)
            return carry_forward(carry, self._tracker, sam, propose, task.stop)

        self._job.submit(work, self.stop, self._fail)

    def _take(self, carry: Carry, frame: int, key: Keyframe) -> None:
        self.editor.proposals[carry.sequence][frame] = key
        self.player.limit = frame
        if not self._redraw.isActive():
            self._redraw.start()

    def _drop_overruled(self) -> None:
        """A frame that the user has since labelled needs no proposal."""
        proposed, edits = self.editor.proposed, self.editor.corrections
        for frame in [frame for frame in proposed if edits.speaks_of(frame)]:
            del proposed[frame]

    def _leave(self) -> None:
        self.stop()
        self.reason = ""

    def _fail(self, problem: SkyloupeError) -> None:
        self.stop()
        self.failed.emit(str(problem))


class ProposalBar(QFrame):
    def __init__(self, carrying: Carrying) -> None:
        super().__init__()
        self._carrying, self.text = carrying, ElidedLabel()
        self._stop = button("Stop", carrying.stop)
        self._verdicts = [
            button("Accept to here (E)", carrying.accept_seen),
            button("Accept all", carrying.accept),
            button("Discard", carrying.discard),
        ]
        layout = row(self.text, self._stop, *self._verdicts, margin=4)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.setProperty("kind", "good news")
        for signal in (carrying.editor.changed, carrying.player.shown):
            signal.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        carrying, proposed = self._carrying, self._carrying.editor.proposed
        self.setVisible(bool(proposed or carrying.running))
        self._stop.setVisible(carrying.running is not None)
        for verdict in self._verdicts[1:]:
            verdict.setEnabled(bool(proposed))
        self._verdicts[0].setEnabled(bool(proposed) and min(proposed) <= carrying.player.frame)
        frames = describe_frames(range(min(proposed), max(proposed) + 1)) if proposed else ""
        state = "Carrying…" if carrying.running else carrying.reason
        self.text.setText(f"Proposed: {frames}. {state}" if proposed else state)
