"""Proposals that are carried forward from a box or a mask, until they are accepted."""

from collections.abc import Collection, Mapping
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from skyloupe.core.annotation import Instance
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.track import describe_frames, stretches_of
from skyloupe.core.translation import tr
from skyloupe.core.wording import counted
from skyloupe.features.propagation.carry import CarryJob, careful_config, carry_forward
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.loupe.service import SamService
from skyloupe.gui.tracking.video_editor import VideoEditor
from skyloupe.inference.sam.remote import WorkerStoppedError
from skyloupe.inference.trackers.catalogue import NANO
from skyloupe.inference.trackers.remote import RemoteTracker
from skyloupe.project.sequences import track_edits
from skyloupe.workers.protocol import Priority

_SAVE_MS = 200


class CarryController(QObject):
    """The proposals are saved as they come. They are no step of undo until they are accepted."""

    changed = Signal()
    failed = Signal(str)

    def __init__(
        self, editor: VideoEditor, service: SamService, weights: Mapping[str, str]
    ) -> None:
        super().__init__(editor)
        self.editor, self._service, self._weights = editor, service, weights
        self.running: CarryJob | None = None
        self.reason = ""  # why the last one stopped
        self._waiting_for_sam = False
        self._arrived: dict[int, Instance] = {}
        self._tracker: RemoteTracker | None = None  # kept, since loading it takes seconds
        self._job = LatestJob(self)
        self._saving = QTimer(self, interval=_SAVE_MS, singleShot=True)
        self._saving.timeout.connect(self._save_arrived)
        service.changed.connect(self._submit)

    @property
    def track(self) -> str:
        """The track whose proposals are reviewed: the active one, unless it has none."""
        editor = self.editor
        tracks = filter(None, (editor.track, *editor.video.tracks))
        return next((track for track in tracks if editor.video.proposed[track]), "")

    @property
    def proposed(self) -> set[int]:
        return self.editor.video.proposed[self.track]

    def start(self) -> None:
        editor, player, track = self.editor, self.editor.player, self.editor.track
        start = next((each for each in editor.annotation.objects if each.track == track), None)
        if not (editor.saved_document and start and track):
            if editor.proposal:
                editor.said.emit(tr("Accept this proposal first, and then carry it"))
            else:
                editor.said.emit(tr("Give this frame a box or a SAM mask first, and then carry it"))
            return
        frames = range(
            player.frame, player.chosen.stop if len(player.chosen) > 1 else player.length
        )
        self.stop()
        is_labelled = partial(editor.video.is_labelled, track)
        sequence = editor.saved_document.sequence
        self.running = CarryJob(sequence, frames, start, is_labelled, player.look)
        editor.edit_video(None, lambda edit: edit.drop_proposals(track, frames[1:]))
        self._waiting_for_sam = True
        if start.mask:
            self._service.start()
        self._submit()
        self.changed.emit()

    def stop(self, reason: str = "") -> None:
        self.reason = reason
        if self.running:
            self._job.cancel()
            self._save_arrived()
            self.running, self._waiting_for_sam, self.editor.player.limit = None, False, None
            self.changed.emit()
            if reason and not self.proposed:
                self.editor.said.emit(f"Nothing to propose. {reason}")

    def accept_seen(self) -> None:
        """Only the stretch that leads here: one from an earlier carry may not have been seen."""
        reached = [x for x in self.proposed if x <= self.editor.player.frame]
        if reached:
            self._accept(stretches_of(reached)[-1])

    def accept_all(self) -> None:
        self._accept(sorted(self.proposed))

    def discard(self) -> None:
        self.stop()
        track, frames = self.track, set(self.proposed)
        self.editor.edit_video("reject the proposals", lambda x: x.drop_proposals(track, frames))

    def shut_down(self) -> None:
        if self._tracker:
            self._tracker.close()

    def _accept(self, frames: Collection[int]) -> None:
        editor, track = self.editor, self.track
        editor.edit_video("accept the proposals", lambda x: track_edits.accept(x, track, frames))
        editor.select(each.id for each in editor.annotation.objects if each.track == track)
        editor.said.emit(
            f"Accepted {counted(len(frames), 'proposal')}: {describe_stretches(frames)}"
        )

    def _submit(self) -> None:
        carry, service = self.running, self._service
        if not (carry and self._waiting_for_sam):
            return
        if carry.start.mask and service.sam is None:
            if service.problem:
                self._fail(service.problem)
            return
        self._waiting_for_sam = False
        sam = service.sam.at(Priority.BACKGROUND) if service.sam and carry.start.mask else None
        weights = self._weights.get(NANO) or None

        def work(task: Task) -> str:
            setup = careful_config(weights)
            if self._tracker is None or self._tracker.setup != setup:
                if self._tracker:
                    self._tracker.close()
                self._tracker = RemoteTracker(setup, service.device)
            propose = partial(task.post, self._take)
            return carry_forward(carry, self._tracker, sam, propose, task.stop)

        self._job.submit(work, self.stop, self._fail)

    def _take(self, frame: int, proposal: Instance) -> None:
        self._arrived[frame] = proposal
        if not self._saving.isActive():
            self._saving.start()

    def _save_arrived(self) -> None:
        arrived, self._arrived = self._arrived, {}
        if arrived:
            self.editor.player.limit = max(arrived)
            self.editor.edit_video(None, lambda edit: track_edits.propose(edit, arrived))

    def _fail(self, problem: SkyloupeError) -> None:
        self.stop()
        self.failed.emit(str(problem))
        if isinstance(problem, WorkerStoppedError) and self._service.sam:
            self._service.recover(problem)


def describe_stretches(frames: Collection[int]) -> str:
    return ", ".join(map(describe_frames, stretches_of(frames)))
