"""The Tracks tab."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QTabWidget

from skyloupe.core.translation import tr, translatable
from skyloupe.features.agreement.tracks.passes import passes_in
from skyloupe.features.agreement.tracks.results import TrackAgreement, compare_tracks
from skyloupe.features.tracking import plots, presentation
from skyloupe.features.tracking.review import Review, review_trackers
from skyloupe.features.tracking.tables import tables
from skyloupe.formats.layouts.sequences.discovery import holds_footage
from skyloupe.formats.layouts.sequences.recording import Channel
from skyloupe.gui.agreement.track_dialog import TrackAgreementDialog
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.common.preferences import Preferences
from skyloupe.gui.common.store_finder import StoreFinder
from skyloupe.gui.common.widgets import column, label, menu_button, panel, row, tool_button
from skyloupe.gui.comparison.background import FileSaver, ProgressRow
from skyloupe.gui.comparison.results_tabs import ResultsTabs
from skyloupe.gui.detection.service import PredictorService
from skyloupe.gui.editor.save_guard import SaveGuard
from skyloupe.gui.loupe.service import SamService
from skyloupe.gui.tracking.cause_reader import CauseReader
from skyloupe.gui.tracking.exports import Exports
from skyloupe.gui.tracking.failure_panel import FailurePanel
from skyloupe.gui.tracking.lists import Lists
from skyloupe.gui.tracking.live_run import LiveRun
from skyloupe.gui.tracking.place import PlaceKeeper
from skyloupe.gui.tracking.review_state import ReviewState
from skyloupe.gui.tracking.run_panel import RunPanel
from skyloupe.gui.tracking.sources_panel import SourcesPanel
from skyloupe.gui.tracking.suspect_panel import SuspectPanel
from skyloupe.gui.tracking.table_options import TableOptions
from skyloupe.gui.tracking.track_panel import TrackPanel
from skyloupe.gui.tracking.versus_page import TrackersVersusPage
from skyloupe.gui.tracking.video_notices import VideoNotices
from skyloupe.gui.tracking.video_view import VideoView
from skyloupe.project.annotators import login_name
from skyloupe.project.location import UnreachableStoreError
from skyloupe.project.sequences.sequence import Sequence
from skyloupe.project.sequences.sequence_set import SequenceSet

if TYPE_CHECKING:
    from skyloupe.gui.tracking.lanes import Lanes
    from skyloupe.gui.tracking.model_lanes import ModelLanes

_INVITATION = translatable(
    "Open a folder of Anti-UAV sequences or labels, or a video, at the top left, or drop one here."
    "\n\nThen run a tracker, or add a folder of its results."
)


class TracksWorkspace(QSplitter):
    def __init__(
        self,
        service: SamService,
        predictors: PredictorService,
        actions: Actions,
        notices: Notices,
        preferences: Preferences,
        stores: StoreFinder,
    ) -> None:
        super().__init__(childrenCollapsible=False, handleWidth=1)
        self._actions, self._notices, self._stores = actions, notices, stores
        self.state = ReviewState(self)
        self.sources, self.headline = SourcesPanel(preferences), label(wrap=True)
        self.video_view = VideoView(self.state, service, predictors, actions)
        self.guard = SaveGuard(self, self.video_view.editor, notices, "sequence")
        self.annotator = preferences.annotator or login_name()
        self.pages, self.track_panel = QTabWidget(), TrackPanel(self.video_view, actions)
        player = self.video_view.player
        self.lists = Lists(self.state, player)
        self.failure = FailurePanel(self.state, self.video_view.editor, actions["rerun"])
        self.suspect = SuspectPanel(self.state, self.video_view.editor, actions)
        self.place = PlaceKeeper(preferences, self.state, self.sources, self.video_view)
        self.live = LiveRun(self.state, player, service.device)
        self.runs = RunPanel(self.state, self.video_view, self.live, actions, preferences, notices)
        self.results = ResultsTabs("tracker")
        self.versus = TrackersVersusPage(self.state, player)
        self.lanes: Lanes | None = None
        self.model_lanes: ModelLanes | None = None
        self._progress, self._saver = ProgressRow(), FileSaver(self, notices)
        self.table_options = TableOptions(self.sources.layers, self.state, actions, preferences)
        self._exports = Exports(
            self.state, player, self.lists, self.results, self._saver, actions, self.table_options
        )
        self._summing, self._cause_reader = LatestJob(self), CauseReader(self.state)
        self._video_notices = VideoNotices(self.state, self.video_view.editor, actions, notices)
        self._asked: tuple[Path, Path | None, Channel | None] | None = None  # to open when in view
        self._sequences: SequenceSet | None = None
        self._has_opened = False  # or has tried to
        self._lay_out()
        self._connect()
        self.video_view.canvas.show_picture(None, tr(_INVITATION))

    @property
    def hint(self) -> str:
        return self.video_view.hint

    def open(self, path: Path, project: Path | None = None, channel: Channel | None = None) -> None:
        """By default, with the camera that was last used on this set."""
        self._asked = path, project, channel
        if self._actions.active:
            self.enter()

    def enter(self) -> None:
        """The tab has come into view."""
        self.video_view.enter()
        asked, self._asked = self._asked, None
        if asked and self.may_leave():
            self._read(*asked)
        elif not self._has_opened and (last := self.place.last_set()):
            self._read(last, None, None)

    def take_dropped(self, paths: list[Path]) -> bool:
        """With sequences open, anything that is not itself video is a tracker's results."""
        if self._sequences and not holds_footage(paths[0]):
            self.sources.layers.add(*paths)
        else:
            self.open(paths[0])
        return True

    def set_bare(self, bare: bool) -> None:
        self.video_view.set_bare(bare)

    def reopen_as(self, annotator: str) -> None:
        if self.may_leave():
            self.annotator = annotator
            self._reopen()

    def may_leave(self) -> bool:
        return self.video_view.may_leave() and self.guard.may_leave()

    def _lay_out(self) -> None:
        side = column(
            self.sources,
            self.runs,
            self._progress,
            self.headline,
            self.lists,
            self.failure,
            self.suspect,
            margin=8,
        )
        side.setStretch(4, 1)
        self.sources.layers.heading.insertWidget(2, tool_button(self._actions["run_tracker"]))
        middle = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=1)
        middle.addWidget(self.video_view)
        middle.addWidget(self.results)
        middle.setStretchFactor(0, 1)
        middle.setSizes([460, 230])
        corner = row(
            tool_button(self._actions["refresh"]), menu_button(tr("Save"), self._exports.offer)
        )
        self.results.setCornerWidget(panel(corner))
        self.results.hide()
        self.pages.addTab(panel(side), tr("Trackers"))
        self.pages.addTab(self.track_panel, tr("Annotation"))
        self.pages.tabBar().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.addWidget(self.pages)
        self.addWidget(middle)
        self.setStretchFactor(1, 1)
        self.setSizes([400, 966])

    def _connect(self) -> None:
        layers = self.sources.layers
        self._actions.connect(
            {
                "next_unfinished": partial(self._step, 1),
                "previous_unfinished": partial(self._step, -1),
                "next_sequence": partial(self._step_sequence, 1),
                "previous_sequence": partial(self._step_sequence, -1),
                "next_model": layers.select_next,
                "add_folder": lambda: layers.choose_folder(layers.add),
                "refresh": self._reopen,
                "compare_tracks": self._compare_annotators,
            }
        )
        self._actions.enable(add_folder=False, compare_tracks=False)
        self.sources.rules_changed.connect(self._review)
        self.sources.channel_chosen.connect(self._reopen)
        layers.current_changed.connect(self._follow_tracker)
        layers.changed.connect(self._stop_removed_run)
        self.state.reviewed.connect(self._sum_up)
        self.state.sequence_changed.connect(self._write_headline)
        self.state.changed.connect(self._write_title)
        drawing = (name for name, tool in self.video_view.toolbox.tools.items() if not tool.pans)
        show_panel = partial(self.pages.setCurrentWidget, self.track_panel)
        self._actions.connect(dict.fromkeys(drawing, show_panel))
        self.live.began.connect(lambda: self.pages.setCurrentIndex(0))
        self.live.began.connect(self._show_run)
        self.live.ended.connect(self._review)
        self.table_options.columns_changed.connect(self._show_results)
        self.table_options.renamed.connect(self._review)
        for changed in (self.table_options.columns_changed, self.table_options.renamed):
            changed.connect(self.sources.remembered)
        self.runs.stale_changed.connect(self._review)
        self.runs.remembered.connect(self.sources.remembered)
        self.results.row_picked.connect(self._show_failures_of)
        self.lists.went.connect(lambda: self.results.setCurrentIndex(0))
        self._cause_reader.examined.connect(self._show_causes)
        # Or the repair would seem to have done nothing.
        self._actions.connect({"repair_label": partial(self.sources.corrected.setChecked, True)})

    def _reopen(self) -> None:
        if sequences := self._sequences:
            self.open(sequences.path, sequences.store.folder, self.sources.channel)

    def _read(self, path: Path, project: Path | None, channel: Channel | None) -> None:
        self._has_opened = True
        choose, annotator = self._stores.chooser(path, project), self.annotator
        wanted = channel or self.place.last_channel(path)

        def read(_: object) -> tuple[SequenceSet, list[str]] | UnreachableStoreError:
            try:
                store, notices = choose()
            except UnreachableStoreError as problem:
                return problem
            open_set = partial(SequenceSet, path, project=store, annotator=annotator)
            sequences = open_set(channel=channel or Channel.THERMAL)
            if wanted and wanted in sequences.channels and wanted is not sequences.channel:
                sequences = open_set(channel=wanted)  # only now, since that camera may be gone
            return sequences, notices

        def show(found: tuple[SequenceSet, list[str]] | UnreachableStoreError) -> None:
            if isinstance(found, UnreachableStoreError):
                self._stores.ask(found, project, partial(self.open, path, channel=channel))
                return
            sequences, notices = found
            if notices:
                self._notices.post("outcome", "\n".join(notices))
            self._opened(sequences)

        self._progress.run(read, show, self._report)

    def _opened(self, sequences: SequenceSet) -> None:
        if not self.may_leave():  # the user may have gone on editing meanwhile
            return
        if self.lanes is None:
            # Imported late, so that pyqtgraph does not hold up the window's start.
            from skyloupe.gui.tracking.lanes import Lanes
            from skyloupe.gui.tracking.model_lanes import ModelLanes

            self.lanes = Lanes(self.state, self.video_view.editor)
            self.results.add_own_tab(tr("Lanes"), self.lanes)
            self.results.add_own_tab(tr("A against B"), self.versus)
            self.model_lanes = ModelLanes(
                self.state, self.video_view.editor, self.video_view.overlay.service
            )
            self.results.add_optional_tab(tr("Model"), self.model_lanes, self.model_lanes.wanted)
        if is_new := not (self._sequences and self._sequences.is_like(sequences)):
            self.live.stop()
            self.place.remember()
        self.video_view.reopening.emit()
        self._sequences = sequences
        self._actions.enable(add_folder=True, compare_tracks=True)
        self.sources.show_set(sequences)
        if is_new:
            self.place.restore_choices(sequences)
            has_scores = self.sources.trackers or any(x.labels for x in sequences.sequences)
            self.pages.setCurrentIndex(0 if has_scores else 1)
        self._review()

    def _review(self) -> None:
        if sequences := self._sequences:
            scored = {each: sequences.document(each).changes for each in sequences.sequences}
            trackers, rules = self.sources.trackers, self.sources.rules
            work = partial(review_trackers, trackers, sequences, rules, previous=self.state.review)
            self._progress.run(work, partial(self._reviewed, scored), self._report)

    def _reviewed(self, scored: dict[Sequence, int], review: Review) -> None:
        self._notices.withdraw("tracks")
        had_trackers = bool(self.state.runs)
        self.sources.layers.set_names([presentation.listed_name(review, x) for x in review.runs])
        self.state.set_review(review, scored)
        self.place.restore_frame()
        self.results.show()
        if not (had_trackers and review.runs):
            self.lists.setCurrentWidget(
                self.lists.failures if review.runs else self.lists.sequences
            )

    def _sum_up(self) -> None:
        review = self.state.review
        assert review
        self._write_headline()
        self.sources.corrected.setVisible(not review.rules.corrected or review.has_corrected_truth)
        self._show_results()

    def _show_results(self) -> None:
        review = self.state.review
        assert review
        choice = self.table_options.choice(review)

        def work(task: Task) -> None:
            made = tables(review, choice), plots.all_charts(review)
            task.post(self.results.show_results, review, *made, [presentation.headline(review)])
            for sequence in review.truth.sequences:  # now, so that their list opens at once
                task.watch(0, 0)
                review.suspects(sequence)

        self._summing.submit(work)

    def _show_causes(self) -> None:
        """After frames have been read for some failures."""
        self.lists.refresh()
        self.failure.refresh()
        self._show_results()

    def _write_headline(self) -> None:
        if review := self.state.review:
            self.headline.setText("\n".join([presentation.headline(review), *review.warnings()]))
        self._write_title()

    def _write_title(self) -> None:
        review, sequence, tracker = self.state.review, self.state.sequence, self.state.tracker
        if review and sequence:
            self.video_view.title.setText(presentation.describe_run(review, sequence, tracker))

    def _compare_annotators(self) -> None:
        videos, player = self._sequences, self.video_view.player

        def go_to(sequence: Sequence, frame: int) -> None:
            if videos is self._sequences:
                self.state.open(sequence)
                player.seek(frame)

        def show(result: TrackAgreement) -> None:
            dialog = TrackAgreementDialog(self, result, player.look)
            dialog.frame_wanted.connect(go_to)
            dialog.open()

        if videos and self.may_leave():  # which saves, since the comparison reads the files
            player.pause()
            self._saver.run(tr("Comparing…"), lambda x: compare_tracks(passes_in(videos), x), show)

    def _show_run(self, folder: Path) -> None:
        self.sources.layers.add(folder)
        self.results.setCurrentIndex(0)

    def _stop_removed_run(self) -> None:
        if self.live.folder and self.live.folder not in self.sources.layers.sources:
            self.live.stop()

    def _follow_tracker(self) -> None:
        self.state.choose_tracker(self.sources.layers.current)
        self.lists.refresh()
        self._write_headline()

    def _show_failures_of(self, name: str) -> None:
        assert self.state.review
        self.sources.layers.set_current([x.name for x in self.state.review.runs].index(name))
        self.lists.setCurrentWidget(self.lists.failures)

    def _step(self, direction: int) -> None:
        is_comparing = self.versus.isVisible() and len(self.state.runs) > 1
        (self.versus if is_comparing else self.lists).step(direction)

    def _step_sequence(self, direction: int) -> None:
        state = self.state
        if state.project and state.sequence:
            sequences = state.project.sequences
            state.open(sequences[(sequences.index(state.sequence) + direction) % len(sequences)])

    def _report(self, problem: str) -> None:
        self._notices.post("tracks", problem)
