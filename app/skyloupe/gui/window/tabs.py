"""The workspaces, and which of them has the keys."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSplitter, QStackedWidget, QTabWidget, QWidget

from skyloupe.gui.agreement.workspace import AgreementWorkspace
from skyloupe.gui.annotate.workspace import AnnotateWorkspace
from skyloupe.gui.commands.actions import WindowActions
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.common.preferences import Preferences
from skyloupe.gui.common.store_finder import StoreFinder
from skyloupe.gui.datasets.statistics_panel import StatisticsPanel
from skyloupe.gui.detection.service import PredictorService
from skyloupe.gui.editor.editor import Editor
from skyloupe.gui.loupe.service import SamService
from skyloupe.gui.mask_eval.workspace import MasksWorkspace
from skyloupe.gui.tracking.workspace import TracksWorkspace
from skyloupe.gui.window.redrawing import Redrawing
from skyloupe.project.document import Document


class Tabs(QTabWidget):
    hint_changed = Signal(object)  # None where the Annotate tab gives its own

    def __init__(
        self,
        editor: Editor,
        service: SamService,
        predictors: PredictorService,
        commands: WindowActions,
        notices: Notices,
        preferences: Preferences,
        stores: StoreFinder,
    ) -> None:
        super().__init__()
        self._editor, self._commands, self._notices = editor, commands, notices
        self._scopes = [commands.for_workspace() for _ in range(4)]
        self.annotate = AnnotateWorkspace(editor, service, predictors, self._scopes[0])
        self.agreement = AgreementWorkspace(editor, self._scopes[1], notices, preferences)
        self.masks = MasksWorkspace(editor, self._scopes[2], notices, preferences)
        self.tracks = TracksWorkspace(
            service, predictors, self._scopes[3], notices, preferences, stores
        )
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
        }
        for name, page in pages.items():
            self.addTab(page, commands[name].text())
        commands.connect({name: partial(self.setCurrentWidget, x) for name, x in pages.items()})
        self.tabBar().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.redrawing = Redrawing(editor, self.annotate, self.agreement, notices)
        self.redrawing.began.connect(lambda: self.setCurrentIndex(0))
        self.redrawing.ended.connect(self._leave_annotate)
        editor.project_changed.connect(self._follow_project)
        self.currentChanged.connect(self._hand_over)
        self._hand_over()

    @property
    def reviewing(self) -> AgreementWorkspace | MasksWorkspace | TracksWorkspace | None:
        """The workspace in view, unless that is Annotate."""
        return (None, self.agreement, self.masks, self.tracks)[self.currentIndex()]

    def document(self) -> Document | None:
        """The one on screen."""
        if self.reviewing is self.agreement:
            return self.agreement.queue.document
        return None if self.reviewing else self._editor.document

    def welcome_with(self, page: QWidget) -> None:
        """Shown in the first tab until a project is open."""
        self._first.setCurrentIndex(self._first.addWidget(page))

    def open_sequences(self, path: Path, project: Path | None) -> None:
        self.tracks.open(path, project)
        self.setCurrentWidget(self.tracks)

    def take_dropped(self, paths: list[Path]) -> bool:
        """Whether the workspace in view had a use for them."""
        workspace = self.reviewing
        if isinstance(workspace, TracksWorkspace):
            workspace.take_dropped(paths)
        elif workspace and all(path.is_dir() for path in paths):
            workspace.layers.add(*paths)
        elif workspace is self.agreement and workspace.audits.audit and paths[0].suffix == ".zip":
            workspace.audits.import_package(paths[0])
        else:
            return False
        return True

    def show_hint(self) -> None:
        self.hint_changed.emit(with_keys(self.reviewing.hint) if self.reviewing else None)

    def set_bare(self, bare: bool) -> None:
        for view in (
            self.annotate.canvas,
            self.agreement.viewer,
            self.masks.viewer,
            self.tracks.stage.canvas,
        ):
            view.set_bare(bare)

    def shut_down(self) -> None:
        for workspace in (self.annotate, self.agreement, self.masks, self.tracks):
            workspace.shut_down()

    def _follow_project(self) -> None:
        self._first.setCurrentWidget(self._annotating)
        blind = bool(self._editor.project and self._editor.project.blind_audit)
        if blind:
            self.setCurrentIndex(0)
        self._commands.enable(agreement_tab=not blind, masks_tab=not blind)
        for index in (self.indexOf(self.agreement), self.indexOf(self.masks)):
            self.setTabEnabled(index, not blind)
            self.setTabToolTip(index, "Closed until you hand in your blind pass" if blind else "")

    def _leave_annotate(self) -> None:
        if self.reviewing is None:
            self.setCurrentWidget(self.agreement)

    def _hand_over(self) -> None:
        for scope in self._scopes:
            scope.set_active(False)
        self._scopes[self.currentIndex()].set_active(True)
        self._notices.withdraw("verdicts")
        self._notices.withdraw("inherited")
        self.tracks.stage.player.pause()
        if workspace := self.reviewing:
            self._editor.leaving.emit()
            self.redrawing.end()
            workspace.enter()
        else:
            self._editor.with_document(Document.refresh)
            self.annotate.canvas.setFocus()
        self.show_hint()
