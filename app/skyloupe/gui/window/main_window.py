"""The window's frame: menus, tabs, notices and the status bar."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import QApplication, QInputDialog, QMainWindow, QMenu

from skyloupe.core.translation import language, tr
from skyloupe.features.agreement.adjudication import note_for_annotator
from skyloupe.gui.commands.actions import WindowActions
from skyloupe.gui.commands.key_sheet import KeySheet
from skyloupe.gui.commands.palette import run_from_palette
from skyloupe.gui.commands.shortcut_editor import ShortcutEditor
from skyloupe.gui.common.jobs import LatestJob
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.common.preferences import PreferencesFile
from skyloupe.gui.common.store_finder import StoreFinder
from skyloupe.gui.common.theme import apply_theme
from skyloupe.gui.common.widgets import as_menu_text, column, panel, row, tool_button
from skyloupe.gui.datasets.commands import DatasetCommands
from skyloupe.gui.datasets.frames_dialog import FrameExtractor
from skyloupe.gui.detection.finder_service import FinderService
from skyloupe.gui.detection.service import PredictorService
from skyloupe.gui.downloads.choices import DownloadChoices
from skyloupe.gui.downloads.dialog import ModelsDialog
from skyloupe.gui.downloads.monitor import DownloadMonitor
from skyloupe.gui.downloads.progress import DownloadProgress
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.gui.editor.save_guard import SaveGuard
from skyloupe.gui.loupe.model_chooser import ModelChooser
from skyloupe.gui.loupe.service import SamService
from skyloupe.gui.tools.brush import BRUSH_SIZES
from skyloupe.gui.training.model_menu import SegmenterMenu
from skyloupe.gui.window.blind_pass import BlindPass
from skyloupe.gui.window.choice_menus import language_menu, theme_menu
from skyloupe.gui.window.device_notices import DeviceNotices
from skyloupe.gui.window.image_notices import ImageNotices
from skyloupe.gui.window.language import agrees_to_reopen, apply_language, chosen_language
from skyloupe.gui.window.projects import ProjectOpener
from skyloupe.gui.window.status_bar import StatusBar
from skyloupe.gui.window.tabs import Tabs
from skyloupe.gui.window.teamwork import Teamwork
from skyloupe.gui.window.welcome import Welcome
from skyloupe.inference.model_packs import is_pack
from skyloupe.project.annotators import distinct
from skyloupe.project.store import VERIFIED

_RECENT = 8
# These are commands, and preferences.
_REMEMBERED_SWITCHES = "hover_preview", "filmstrip", "ghosts", "search_missed"

_FITS_EVERY_TOOL = QSize(1366, 768)


class MainWindow(QMainWindow):
    reopening_wanted = Signal()  # it has shut down, so that a window in another language can follow

    def __init__(
        self, preferences_file: Path, model: str | None = None, device: str | None = None
    ) -> None:
        super().__init__()
        self.setWindowTitle("Skyloupe")
        self.setAcceptDrops(True)
        self._preferences_file, self._model_for_this_run = PreferencesFile(preferences_file), model
        self.preferences = self._preferences_file.preferences
        apply_language(self.preferences.language)
        apply_theme(self.preferences.theme)
        self.commands = WindowActions(self)
        self.commands.bind_keys(self.preferences.shortcuts)
        self.notices = Notices()
        self.downloads = DownloadMonitor(self)
        self._download_choices = DownloadChoices(self, self.notices, self.downloads)
        self._stores = StoreFinder(self, self.notices, self._preferences_file)
        self.editor = ImageEditor(self, self.notices)
        self.service = SamService(self, model or self.preferences.model, device)
        last = Path(self.preferences.segmenter or "")
        self.predictors = PredictorService(self, last if last.is_file() else None, device)
        self._devices = DeviceNotices(self.service, self.predictors, self.notices, self.preferences)
        self.finder = FinderService(self, self.preferences.detector, device, self.notices)
        services = self.service, self.predictors, self.finder
        shared = self.commands, self.notices
        self.tabs = Tabs(self.editor, *services, *shared, self.preferences, self._stores)
        self.annotate = self.tabs.annotate
        self.models = SegmenterMenu(self, self.editor, self.predictors, *shared)
        canvas = self.annotate.canvas
        self.guard = SaveGuard(self, self.editor, self.notices)
        self._image_notices = ImageNotices(self, self.editor, self.notices, self.tabs.document)
        self.projects = ProjectOpener(
            self, self.editor, canvas, self.notices, self.preferences, self._stores, self._may_leave
        )
        self._blind = BlindPass(
            self, self.editor, self.commands, self.notices, self.projects, self._may_leave
        )
        self.teamwork = Teamwork(
            self.tabs, self.projects, self.commands, self.notices, self.preferences, self._may_leave
        )
        self.frames = FrameExtractor(self, self.editor, self._annotate_from)
        items, statistics = self.annotate.items.model, self.tabs.statistics
        self.datasets = DatasetCommands(
            self, self.editor, items, statistics, self.commands, self.notices
        )
        self.model_chooser = ModelChooser(self.service, self.notices)
        self.status = StatusBar(self.tabs)
        self._annotator = tool_button()
        self._lay_out()
        self._connect()
        self._restore()
        self._show_project()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_V:
            self._set_bare(True)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_V and not event.isAutoRepeat():
            self._set_bare(False)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange:  # V may be released in another window
            self._set_bare(False)
        super().changeEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]

        def take() -> None:
            if is_pack(paths[0]):
                self._download_choices.take(paths[0])
            elif not self.tabs.workspace.take_dropped(paths):
                self.projects.open(paths[0])

        self.notices.attempt(take)

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self._finish())

    def shut_down(self) -> None:
        """Stops all background work."""
        self.models.run.shut_down()
        self.tabs.carrying.queue.shut_down()
        for timer in self.findChildren(QTimer):
            timer.stop()
        for job in self.findChildren(LatestJob):
            job.close()
        self.tabs.tracks.video_view.shut_down()
        self.tabs.carrying.close_files()
        services = self.service, self.predictors, self.finder
        for part in (self.frames, *services, self.downloads, self._devices):
            part.close()

    def _finish(self) -> bool:
        """Ends the window's work, unless the user goes back to an edit that is not saved."""
        if not (self._may_leave() and self.tabs.tracks.may_leave()):
            return False
        self._remember()
        self.shut_down()
        return True

    def _lay_out(self) -> None:
        corner = row(self._annotator, self.model_chooser, margin=2, spacing=10)
        self.tabs.setCornerWidget(panel(corner))
        recent = self.preferences.places[:_RECENT]
        self.tabs.welcome_with(Welcome(self.commands, recent, self.projects.open))
        self.setCentralWidget(panel(column(self.notices, self.tabs, spacing=0)))
        self.status.addPermanentWidget(DownloadProgress(self.downloads))
        self.setStatusBar(self.status)
        recent_menu = QMenu(self)
        recent_menu.aboutToShow.connect(lambda: self._list_recent(recent_menu))
        submenus = {
            "recent": recent_menu,
            "model": self.model_chooser.menu(),
            "segmenter": self.models.menu,
            "theme": theme_menu(self, self.preferences.theme, self._set_theme),
            "language": language_menu(self, self.preferences.language, self._set_language),
        }
        self.commands.fill(self.menuBar(), submenus)
        self.commands.paint_icons()

    def _connect(self) -> None:
        projects, commands = self.projects, self.commands
        show_reference = partial(commands["show_reference"].setChecked, True)
        commands.connect(
            {
                "open_folder": projects.choose_folder,
                "open_image": projects.choose_image,
                "open_video": self.tabs.tracks.sources.choose_file,
                "open_labels": projects.choose_labels,
                "open_package": projects.choose_package,
                "demo": projects.open_demo,
                "references": lambda: projects.choose_references(show_reference),
                "frames": self._take_frames,
                "save_elsewhere": self.guard.save_elsewhere,
                "annotator": self._choose_annotator,
                "quit": self.close,
                "keys": self._show_keys,
                "models": self._show_models,
                "palette": lambda: run_from_palette(self, commands),
                "shortcuts": self._edit_shortcuts,
            }
        )
        for view in self.tabs.editor_views:
            commands["hover_preview"].toggled.connect(view.sam_controller.set_previews)
            view.editor.changed.connect(self._remember_stores)
            view.editor.renamed.connect(self._show_annotator)
        self._annotator.clicked.connect(self._choose_annotator)
        self.editor.project_changed.connect(self._show_project)
        self.editor.loaded.connect(self._show_image)
        self.annotate.items.queue_done.connect(self._show_image)  # its send-back is answered
        projects.sequences_found.connect(self.tabs.open_sequences)
        projects.demo_opened.connect(self.tabs.tracks.open)
        self.tabs.tracks.sources.path_chosen.connect(
            partial(self.tabs.open_sequences, project=None)
        )
        commands["statistics"].toggled.connect(self.annotate.magnifier.setHidden)  # for room
        self.datasets.panel_shown.connect(partial(self.tabs.setCurrentIndex, 0))
        self.datasets.reopening_wanted.connect(self.projects.reopen_as)
        self.service.changed.connect(self.model_chooser.show)
        for signal in (self.tabs.currentChanged, self.tabs.tracks.state.sequence_changed):
            signal.connect(self._report_on_image)
            signal.connect(self._show_annotator)
        queue = self.tabs.agreement.queue
        for signal in (self.tabs.currentChanged, queue.changed):
            signal.connect(self._image_notices.refresh)
        self._image_notices.settled.connect(queue.changed)
        self.tabs.agreement.images_wanted.connect(projects.open)
        self.tabs.agreement.audits.handed_over.connect(self._blind.take_turn)
        for signal in (
            self.tabs.agreement.remembered,
            self.tabs.masks.remembered,
            self.tabs.tracks.sources.remembered,
            self.tabs.tracks.video_view.player.opened,
        ):
            signal.connect(self._remember)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.applicationStateChanged.connect(self._come_back)
        QApplication.styleHints().colorSchemeChanged.connect(self._follow_system_theme)

    def _set_bare(self, bare: bool) -> None:
        for workspace in self.tabs.workspaces:
            workspace.set_bare(bare)

    def _come_back(self, state: Qt.ApplicationState) -> None:
        """The user may have been renaming files in another program."""
        if state is Qt.ApplicationState.ApplicationActive:
            self.editor.check_files()

    def _restore(self) -> None:
        preferences, annotate = self.preferences, self.annotate
        if not self.restoreGeometry(preferences.geometry):
            screen = self.screen().availableSize()
            self.resize((screen * 0.85).expandedTo(_FITS_EVERY_TOOL).boundedTo(screen))
            self.setWindowState(Qt.WindowState.WindowMaximized)
        annotate.restoreState(preferences.panels)
        annotate.brush_size.setValue(sum(size < preferences.brush_size for size in BRUSH_SIZES))
        for name in _REMEMBERED_SWITCHES:
            self.commands[name].setChecked(getattr(preferences, name))

    def _remember(self) -> None:
        preferences = self.preferences
        self._remember_stores()
        self.projects.remember_place()
        self.tabs.tracks.place.remember()
        preferences.was_in_tracks = self.tabs.workspace is self.tabs.tracks
        preferences.geometry = bytes(self.saveGeometry().data())
        preferences.panels = bytes(self.annotate.saveState().data())
        preferences.brush_size = BRUSH_SIZES[self.annotate.brush_size.value()]
        for name in _REMEMBERED_SWITCHES:
            setattr(preferences, name, self.commands[name].isChecked())
        if self.service.sam and self.service.model != self._model_for_this_run:
            preferences.model = self.service.model
        if self.predictors.predictor:
            preferences.segmenter = str(self.predictors.model or "") or None
        if self.finder.ready:
            preferences.detector = str(self.finder.model or "") or None
        self._preferences_file.save()

    def _remember_stores(self) -> None:
        for project in filter(None, (self.editor.project, self.tabs.tracks.state.project)):
            self._stores.remember(project.store)

    def _may_leave(self) -> bool:
        if not (self.annotate.may_leave() and self.tabs.verifying.may_leave()):
            return False
        self.tabs.redrawing.end()
        return self.guard.may_leave()

    def _take_frames(self) -> None:
        shown = self.tabs.tracks.state.sequence if self.tabs.workspace is self.tabs.tracks else None
        self.frames.show(shown.recording.media if shown else None)

    def _annotate_from(self, frame: Path) -> None:
        self.tabs.setCurrentIndex(0)
        self.projects.open(frame)

    def _show_project(self) -> None:
        project = self.editor.project
        own = project and project.annotator != VERIFIED  # and not lent to a verifier
        sighted = own and project and not project.blind_audit
        self.commands.enable(references=sighted, save_elsewhere=project)
        self._show_annotator()
        self.model_chooser.setVisible(project is not None)
        if project:
            self.annotate.canvas.setFocus()

    def _show_annotator(self) -> None:
        videos = self.tabs.tracks.state.project
        project = videos if self.tabs.workspace is self.tabs.tracks else self.editor.project
        name = (project and project.annotator) or ""
        self.commands.enable(annotator=name and name != VERIFIED)
        self._annotator.setEnabled(name != VERIFIED)
        self._annotator.setText(as_menu_text(tr("Annotator: {name} ▾").format(name=name[:40])))
        self._annotator.setVisible(bool(name))

    def _choose_annotator(self) -> None:
        """One name holds for both the images and the videos."""
        tracks, project = self.tabs.tracks, self.editor.project
        names = tracks.state.project.annotators() if tracks.state.project else []
        if project:
            auditors = (audit.auditor for audit in project.store.audits()[0])
            team = self.teamwork.queue.team
            names += [*(team.people if team else ()), *project.store.annotators(), *auditors]
        current = (
            project.annotator if project and self.tabs.workspace is not tracks else tracks.annotator
        )
        question = tr("Each annotator has their own masks. Choose or type a name:")
        name, confirmed = QInputDialog.getItem(
            self, tr("Annotator"), question, distinct([current, *names])
        )
        if confirmed and (name := name.strip()):
            self.preferences.annotator = name
            tracks.reopen_as(name)
            self.projects.reopen_as(name)

    def _show_image(self) -> None:
        self._report_on_image()
        self._remember()
        self.service.start()  # only now, so that torch does not hold up the first image

    def _report_on_image(self) -> None:
        editor = self.editor
        self.notices.withdraw("image")
        if self.tabs.workspace is self.tabs.tracks and (
            sequences := self.tabs.tracks.state.project
        ):
            self.setWindowTitle(f"{sequences.path.resolve().name} – Skyloupe")
            return
        if not (editor.project and editor.item):
            return
        title = f"{editor.project.store.media.name} – Skyloupe"
        is_shown = self.tabs.workspace is self.annotate
        self.setWindowTitle(f"{editor.item} – {title}" if is_shown else title)
        if not is_shown:
            return
        notes = [note_for_annotator(editor.project, editor.item)]
        if editor.reference_problem:
            text = tr("The reference cannot be used. {problem}")
            notes.append(text.format(problem=editor.reference_problem))
        if any(notes):
            self.notices.post("image", "\n".join(filter(None, notes)))

    def _show_keys(self) -> None:
        (self.findChild(KeySheet) or KeySheet(self, self._edit_shortcuts)).show()

    def _show_models(self) -> None:
        dialog = self.findChild(ModelsDialog) or ModelsDialog(self, self.downloads)
        dialog.show()
        dialog.raise_()

    def _edit_shortcuts(self) -> None:
        dialog = ShortcutEditor(self, self.commands)
        if dialog.exec():
            self.preferences.shortcuts = dialog.keymap.changed
            self.commands.bind_keys(self.preferences.shortcuts)
            self._remember()
            self.status.refresh()
            self.editor.changed.emit()
        dialog.deleteLater()

    def _list_recent(self, menu: QMenu) -> None:
        menu.clear()
        for place in self.preferences.places[:_RECENT]:
            menu.addAction(
                as_menu_text(place.media), partial(self.projects.open, Path(place.media))
            )
        if menu.isEmpty():
            menu.addAction(tr("None yet")).setEnabled(False)

    def _set_language(self, choice: str) -> None:
        self.preferences.language, code = choice, chosen_language(choice)
        self._preferences_file.save()
        if code == language():
            return
        is_idle = not (self.editor.project or self.tabs.tracks.state.project)
        if (is_idle or agrees_to_reopen(self, code)) and self._finish():
            self.reopening_wanted.emit()

    def _follow_system_theme(self) -> None:
        self._set_theme(self.preferences.theme)

    def _set_theme(self, choice: str) -> None:
        self.preferences.theme = choice
        apply_theme(choice)
        self.commands.paint_icons()
