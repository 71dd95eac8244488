"""The workspaces, and which of them has the keys."""

from functools import partial
from pathlib import Path
from typing import Protocol

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QStackedWidget, QTabWidget, QWidget

from skyloupe.core.translation import tr
from skyloupe.gui.agreement.workspace import AgreementWorkspace
from skyloupe.gui.annotate.workspace import AnnotateWorkspace
from skyloupe.gui.carrying.controller import CarryController
from skyloupe.gui.carrying.sources import FlightSource, StillSource, VideoSource
from skyloupe.gui.carrying.workspace import ReviewWorkspace
from skyloupe.gui.commands.actions import WindowActions
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.common.preferences import Preferences
from skyloupe.gui.common.store_finder import StoreFinder
from skyloupe.gui.datasets.statistics_panel import StatisticsPanel
from skyloupe.gui.detection.finder_service import FinderService
from skyloupe.gui.detection.service import PredictorService
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.gui.loupe.service import SamService
from skyloupe.gui.mask_eval.workspace import MasksWorkspace
from skyloupe.gui.team.workspace import TeamWorkspace
from skyloupe.gui.tracking.workspace import TracksWorkspace
from skyloupe.gui.verifying.workspace import VerifyWorkspace
from skyloupe.gui.window.redrawing import Redrawing
from skyloupe.project.document import Document

# The commands that show the tabs. A tab's place is the number in its key.
_TABS = (
    "annotate_tab",
    "agreement_tab",
    "masks_tab",
    "tracks_tab",
    "review_tab",
    "verify_tab",
    "team_tab",
)
_NOT_FOR_AUDITORS = "agreement_tab", "masks_tab", "verify_tab", "team_tab"


class Workspace(Protocol):
    """What the window needs of a tab."""

    @property
    def hint(self) -> str:
        """The next step, for the status bar. `{name}` stands for the key of that command."""

    def enter(self) -> None:
        """The tab has come into view."""

    def take_dropped(self, paths: list[Path]) -> bool:
        """Returns whether it had a use for them."""

    def set_bare(self, bare: bool) -> None:
        """Hides or shows all that is drawn over the picture."""


class Tabs(QTabWidget):
    def __init__(
        self,
        editor: ImageEditor,
        service: SamService,
        predictors: PredictorService,
        finder: FinderService,
        commands: WindowActions,
        notices: Notices,
        preferences: Preferences,
        stores: StoreFinder,
    ) -> None:
        super().__init__()
        self._editor, self._commands, self._notices = editor, commands, notices
        self._scopes = scopes = {name: commands.for_workspace() for name in _TABS}
        self._fixing_scope = commands.for_workspace()  # which the Verify tab switches to itself
        self.annotate = AnnotateWorkspace(
            editor, service, predictors, finder, scopes["annotate_tab"]
        )
        self.agreement = AgreementWorkspace(editor, scopes["agreement_tab"], notices, preferences)
        self.masks = MasksWorkspace(editor, predictors, scopes["masks_tab"], notices, preferences)
        self.tracks = TracksWorkspace(
            service, predictors, scopes["tracks_tab"], notices, preferences, stores
        )
        self._first = QStackedWidget()
        stills, videos = StillSource(self.annotate), VideoSource(self.tracks.video_view)
        self._sources: dict[FlightSource, QWidget] = {stills: self._first, videos: self.tracks}
        self.carrying = CarryController(
            self, [stills, videos], service, preferences.tracker_weights
        )
        self.review = ReviewWorkspace(self.carrying, scopes["review_tab"])
        self.verifying = VerifyWorkspace(
            editor, service, finder, scopes["verify_tab"], self._fixing_scope, notices
        )
        self.team = TeamWorkspace(editor, scopes["team_tab"], commands, notices)
        later = self.agreement, self.masks, self.tracks, self.review, self.verifying, self.team
        self.workspaces: list[Workspace] = [self.annotate, *later]
        self.editor_views = self.annotate, self.tracks.video_view, self.verifying.fixing
        self.statistics = StatisticsPanel(editor, commands)
        self._annotating = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        for part in (self.annotate, self.statistics):
            self._annotating.addWidget(part)
        self._annotating.setSizes([400, 290])
        self._first.addWidget(self._annotating)
        for name, page in zip(_TABS, (self._first, *later), strict=True):
            self.addTab(page, commands[name].text())
            commands.connect({name: partial(self.setCurrentWidget, page)})
        for name in ("agreement_tab", "masks_tab"):  # they show images as Annotate does
            scopes[name].connect({"local_contrast": self.annotate.contrast_bar.toggle_contrast})
        scopes["annotate_tab"].connect({"score_model": self._score_model})
        scopes["team_tab"].connect({"guideline": self.annotate.guideline.edit})
        self._connect_review()
        self.tabBar().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.redrawing = Redrawing(editor, self.annotate, self.agreement, notices)
        self.redrawing.began.connect(lambda: self.setCurrentIndex(0))
        self.redrawing.ended.connect(self._leave_annotate)
        self.verifying.wanted.connect(partial(self.setCurrentWidget, self.verifying))
        self.verifying.comparison_wanted.connect(self.compare)
        self.annotate.brush_size.valueChanged.connect(self.verifying.fixing.brush_size.setValue)
        editor.project_changed.connect(self._follow_project)
        self.currentChanged.connect(self._hand_over)
        self._hand_over()

    @property
    def workspace(self) -> Workspace:
        """The one in view."""
        return self.workspaces[self.currentIndex()]

    def document(self) -> Document | None:
        """The one on screen."""
        if self.workspace is self.agreement:
            return self.agreement.queue.document
        if self.workspace is self.verifying:
            return self.verifying.fixing.editor.saved_document
        return self._editor.document if self.workspace is self.annotate else None

    def welcome_with(self, page: QWidget) -> None:
        """Shown in the first tab until a project is open."""
        self._first.setCurrentIndex(self._first.addWidget(page))

    def open_sequences(self, path: Path, project: Path | None) -> None:
        self.tracks.open(path, project)
        self.setCurrentWidget(self.tracks)

    def compare(self, item: str) -> None:
        """Shows the annotators' passes of an image."""
        self.agreement.show_item(item)
        self.setCurrentWidget(self.agreement)

    def _score_model(self) -> None:
        self.masks.add_overlay_model()
        self.setCurrentWidget(self.masks)

    def _connect_review(self) -> None:
        self.carrying.queue.failed.connect(partial(self._notices.post, "carrying"))
        # Queued, or the review would get the same key, and go straight back.
        queued = Qt.ConnectionType.QueuedConnection
        self.carrying.review_wanted.connect(self._commands["review_tab"].trigger, queued)
        self.review.editor_wanted.connect(lambda x: self.setCurrentWidget(self._sources[x]))
        self.currentChanged.connect(lambda _: self.review.follow_editors())

    def _follow_project(self) -> None:
        self._first.setCurrentWidget(self._annotating)
        blind = bool(self._editor.project and self._editor.project.blind_audit)
        if blind:
            self.setCurrentIndex(0)
        self._commands.enable(**dict.fromkeys(_NOT_FOR_AUDITORS, not blind))
        for index in map(_TABS.index, _NOT_FOR_AUDITORS):
            self.setTabEnabled(index, not blind)
            self.setTabToolTip(
                index, tr("Closed until you hand in your blind pass") if blind else ""
            )

    def _leave_annotate(self) -> None:
        if self.workspace is self.annotate:
            self.setCurrentWidget(self.agreement)

    def _hand_over(self) -> None:
        for scope in (*self._scopes.values(), self._fixing_scope):
            scope.set_active(False)
        self._scopes[_TABS[self.currentIndex()]].set_active(True)
        self._notices.withdraw("verdicts")
        self._notices.withdraw("linked")
        self.tracks.video_view.player.pause()
        for view in self.editor_views:
            view.editor.leaving.emit()
        if self.workspace is not self.annotate:
            self.redrawing.end()
        self.workspace.enter()
