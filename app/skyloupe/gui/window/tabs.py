"""The workspaces, and which of them has the keys."""

from functools import partial
from pathlib import Path
from typing import Protocol

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QStackedWidget, QTabWidget, QWidget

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
from skyloupe.gui.detection.service import PredictorService
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.gui.loupe.service import SamService
from skyloupe.gui.mask_eval.workspace import MasksWorkspace
from skyloupe.gui.tracking.workspace import TracksWorkspace
from skyloupe.gui.verifying.workspace import VerifyWorkspace
from skyloupe.gui.window.redrawing import Redrawing
from skyloupe.project.document import Document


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
        commands: WindowActions,
        notices: Notices,
        preferences: Preferences,
        stores: StoreFinder,
    ) -> None:
        super().__init__()
        self._editor, self._commands, self._notices = editor, commands, notices
        self._scopes = [commands.for_workspace() for _ in range(5)]
        self._fixing_scope = commands.for_workspace()  # which the Verify tab switches to itself
        self.annotate = AnnotateWorkspace(editor, service, predictors, self._scopes[0])
        self.agreement = AgreementWorkspace(editor, self._scopes[1], notices, preferences)
        self.masks = MasksWorkspace(editor, self._scopes[2], notices, preferences)
        self.tracks = TracksWorkspace(
            service, predictors, self._scopes[3], notices, preferences, stores
        )
        self.verifying = VerifyWorkspace(
            editor, service, self._scopes[4], self._fixing_scope, notices
        )
        self.workspaces: list[Workspace] = [
            self.annotate,
            self.agreement,
            self.masks,
            self.tracks,
            self.verifying,
        ]
        self.editor_views = self.annotate, self.tracks.video_view, self.verifying.fixing
        self.statistics = StatisticsPanel(editor, commands)
        self._annotating = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        for part in (self.annotate, self.statistics):
            self._annotating.addWidget(part)
        self._annotating.setSizes([400, 290])
        self._first = QStackedWidget()
        self._first.addWidget(self._annotating)
        pages = {
            "annotate_tab": self._first,
            "agreement_tab": self.agreement,
            "masks_tab": self.masks,
            "tracks_tab": self.tracks,
            "verify_tab": self.verifying,
        }
        for name, page in pages.items():
            self.addTab(page, commands[name].text())
        commands.connect({name: partial(self.setCurrentWidget, x) for name, x in pages.items()})
        for scope in self._scopes[1:3]:  # they show images as Annotate does
            scope.connect({"local_contrast": self.annotate.contrast_bar.toggle_contrast})
        self._add_review(service, preferences)
        self.tabBar().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.redrawing = Redrawing(editor, self.annotate, self.agreement, notices)
        self.redrawing.began.connect(lambda: self.setCurrentIndex(0))
        self.redrawing.ended.connect(self._leave_annotate)
        self.verifying.wanted.connect(partial(self.setCurrentWidget, self.verifying))
        self.verifying.comparison_wanted.connect(self._compare)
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

    def _add_review(self, service: SamService, preferences: Preferences) -> None:
        stills, videos = StillSource(self.annotate), VideoSource(self.tracks.video_view)
        pages: dict[FlightSource, QWidget] = {stills: self._first, videos: self.tracks}
        self.carrying = CarryController(self, list(pages), service, preferences.tracker_weights)
        self.carrying.queue.failed.connect(partial(self._notices.post, "carrying"))
        self._scopes.append(self._commands.for_workspace())
        self.review = review = ReviewWorkspace(self.carrying, self._scopes[-1])
        self.workspaces.append(review)
        self.addTab(review, self._commands["review_tab"].text())
        self._commands.connect({"review_tab": partial(self.setCurrentWidget, review)})
        # Queued, or the review would get the same key, and go straight back.
        queued = Qt.ConnectionType.QueuedConnection
        self.carrying.review_wanted.connect(self._commands["review_tab"].trigger, queued)
        review.editor_wanted.connect(lambda source: self.setCurrentWidget(pages[source]))
        self.currentChanged.connect(lambda _: review.follow_editors())

    def _follow_project(self) -> None:
        self._first.setCurrentWidget(self._annotating)
        blind = bool(self._editor.project and self._editor.project.blind_audit)
        if blind:
            self.setCurrentIndex(0)
        self._commands.enable(agreement_tab=not blind, masks_tab=not blind, verify_tab=not blind)
        for page in (self.agreement, self.masks, self.verifying):
            index = self.indexOf(page)
            self.setTabEnabled(index, not blind)
            self.setTabToolTip(index, "Closed until you hand in your blind pass" if blind else "")

    def _compare(self, item: str) -> None:
        self.agreement.show_item(item)
        self.setCurrentWidget(self.agreement)

    def _leave_annotate(self) -> None:
        if self.workspace is self.annotate:
            self.setCurrentWidget(self.agreement)

    def _hand_over(self) -> None:
        for scope in (*self._scopes, self._fixing_scope):
            scope.set_active(False)
        self._scopes[self.currentIndex()].set_active(True)
        self._notices.withdraw("verdicts")
        self._notices.withdraw("linked")
        self.tracks.video_view.player.pause()
        for view in self.editor_views:
            view.editor.leaving.emit()
        if self.workspace is not self.annotate:
            self.redrawing.end()
        self.workspace.enter()
