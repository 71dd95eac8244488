"""Starts and stops trackers, and says how the chosen run was made."""

from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from skyloupe.core.track import Rect
from skyloupe.core.tracking import TrackerConfig
from skyloupe.core.translation import tr
from skyloupe.features.tracking.experiments import Experiment, describe_record, restart_at
from skyloupe.features.tracking.review_warnings import find_stale
from skyloupe.features.tracking.runs import Run
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.jobs import LatestJob
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.common.preferences import Preferences
from skyloupe.gui.common.widgets import column, label, panel, row, tool_button
from skyloupe.gui.tracking.live_run import LiveRun
from skyloupe.gui.tracking.review_state import ReviewState
from skyloupe.gui.tracking.run_dialog import RunDialog, Scope
from skyloupe.gui.tracking.tracebacks import TOPIC, post_problem
from skyloupe.gui.tracking.video_view import VideoView
from skyloupe.inference.trackers.catalogue import spec_of
from skyloupe.project.sequences.run_folder import RunFolder, RunRecord

_EDIT_POLL_MS = 1500  # editors save by renaming, which a file watcher loses track of


class RunPanel(QWidget):
    remembered = Signal()
    stale_changed = Signal()  # a tracker's file was edited, or put back as it was

    def __init__(
        self,
        state: ReviewState,
        video_view: VideoView,
        live: LiveRun,
        actions: Actions,
        preferences: Preferences,
        notices: Notices,
    ) -> None:
        super().__init__()
        self._state, self._video_view, self._live, self._actions = state, video_view, live, actions
        self._preferences = preferences
        self._last_setup: TrackerConfig | None = None  # if it was the user's own tracker
        self._last_scope = Scope.SEQUENCE
        self._described: RunRecord | None = None
        self.about, self.bar = label(kind="muted", wrap=True), QProgressBar()
        self._running = panel(row(self.bar, tool_button(actions["stop_tracker"])))
        self.setLayout(column(self.about, self._running, spacing=4))
        actions.connect(
            {
                "run_tracker": partial(self._ask, again=False),
                "rerun": partial(self._ask, again=True),
                "stop_tracker": live.stop,
            }
        )
        for signal in (state.changed, live.changed):
            signal.connect(self._refresh)
        live.failed.connect(partial(post_problem, notices))
        live.started.connect(partial(notices.withdraw, TOPIC))
        self._checking, self._edit_poll = LatestJob(self), QTimer(self, interval=_EDIT_POLL_MS)
        self._edit_poll.timeout.connect(self._look_for_edits)
        state.reviewed.connect(self._edit_poll.start)
        self._refresh()

    def _look_for_edits(self) -> None:
        if not ((review := self._state.review) and self._actions.active) or self._live.experiment:
            return

        def compare(stale: object) -> None:
            if review is self._state.review and stale != review.stale:
                self._edit_poll.stop()  # until the new review has come
                self.stale_changed.emit()

        self._checking.submit(lambda _: find_stale(review.runs), compare)

    def _ask(self, *, again: bool) -> None:
        state, player = self._state, self._video_view.player
        assert state.project and state.sequence
        player.pause()
        run, truth = state.run if again else None, state.tracks[0].track
        others = [
            x for x in state.project.sequences if x.recording.media and x is not state.sequence
        ]
        available = {
            Scope.SEQUENCE: truth.has_area.any(),
            Scope.ALL: others,
            Scope.TRUTH: truth.at(player.frame),
            Scope.DRAWN: True,
        }
        scopes = [x for x in Scope if available[x] and (x.restarts or not again)]
        setup, is_known = self._last_setup, True
        if run and run.record:
            folder = RunFolder(run.tracker.folder)
            setup = folder.setup_to_repeat(run.record)
            is_known = folder.tracker_note(run.record) is not None
        dialog = RunDialog(self, scopes, player.frame, self._preferences, setup, is_known=is_known)
        if self._last_scope in scopes:  # a second tracker is mostly run like the first
            dialog.scope.setCurrentIndex(scopes.index(self._last_scope))
        setup, scope = dialog.ask()
        if setup is None:
            return
        self._last_scope = self._last_scope if scope.restarts else scope
        self._last_setup = setup if spec_of(setup.tracker).target else None
        self.remembered.emit()
        if scope is Scope.DRAWN:
            self._video_view.ask_for_box(partial(self._restart, setup, run, drawn=True))
        elif scope is Scope.TRUTH and (box := truth.at(player.frame)):
            self._restart(setup, run, box, drawn=False)
        else:
            sequences = [state.sequence, *(others if scope is Scope.ALL else ())]
            self._live.start(Experiment(state.project, setup, sequences))

    def _restart(self, setup: TrackerConfig, after: Run | None, box: Rect, *, drawn: bool) -> None:
        state = self._state
        assert state.project and state.sequence
        restart = restart_at(self._video_view.player.frame, box, after, drawn=drawn)
        self._live.start(Experiment(state.project, setup, [state.sequence], restart, after))

    def _refresh(self) -> None:
        state, experiment, progress = (
            self._state,
            self._live.experiment,
            self._live.progress,
        )
        ready = state.tracks and state.sequence and state.sequence.recording.media
        idle = ready and self._video_view.player.length and not experiment
        self._actions.enable(run_tracker=idle, rerun=idle, stop_tracker=experiment)
        if (record := state.run.record if state.run else None) is not self._described:
            self._described = record
            self.about.setText(describe_record(record) if record else "")
        self.about.setVisible(record is not None)
        self._running.setVisible(experiment is not None)
        self.setVisible(bool(record or experiment))
        if experiment and progress:
            self.bar.setRange(0, progress.length)
            self.bar.setValue(len(progress.frame_results))
            number, total = len(self._live.finished) + 1, len(experiment.sequences)
            text = tr("Frame {frame} of {frames}")
            if total > 1:
                text = tr("Sequence {number} of {total}, frame {frame} of {frames}")
            self.bar.setFormat(text.format(number=number, total=total, frame="%v", frames="%m"))
        elif experiment and not self._live.finished:
            self.bar.setRange(0, 1)
            self.bar.setValue(0)
            self.bar.setFormat(tr("Loading the tracker…"))
