"""The window's frame: menus, tabs, notices and the status bar."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QActionGroup, QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import (
    QApplication,
    QMainWindow,
    QMenu,
    QMessageBox,
    QStackedWidget,
    QTabWidget,
    QWidget,
)

from skyloupe.gui.actions import Actions
from skyloupe.gui.dialogs import KeySheet, ask
from skyloupe.gui.editor import Editor
from skyloupe.gui.model_chooser import ModelChooser
from skyloupe.gui.notices import Notices
from skyloupe.gui.preferences import Preferences
from skyloupe.gui.projects import Projects
from skyloupe.gui.sam_service import SamService
from skyloupe.gui.save_guard import SaveGuard
from skyloupe.gui.status_bar import StatusBar
from skyloupe.gui.theme import apply_theme
from skyloupe.gui.tools.brush import BRUSH_SIZES
from skyloupe.gui.welcome import Welcome
from skyloupe.gui.widgets import as_menu_text, column, counted, row, tool_button
from skyloupe.gui.workspaces.annotate.workspace import AnnotateWorkspace

_RECENT = 8


class MainWindow(QMainWindow):
    def __init__(
        self, preferences_file: Path, model: str | None = None, device: str | None = None
    ) -> None:
        super().__init__()
        self.setWindowTitle("Skyloupe")
        self.setAcceptDrops(True)
        self._preferences_file, self._model_for_this_run = preferences_file, model
        self.preferences = Preferences.load(preferences_file)
        apply_theme(self.preferences.theme)
        self.commands = Actions(self)
        self.notices = Notices()
        self.editor = Editor(self)
        self.service = SamService(self, model or self.preferences.model, device)
        self.annotate = AnnotateWorkspace(self.editor, self.service, self.commands)
        canvas = self.annotate.canvas
        self.guard = SaveGuard(self, self.editor, self.notices)
        self.projects = Projects(
            self, self.editor, canvas, self.notices, self.preferences, self._may_leave
        )
        self.model_chooser = ModelChooser(self.service, self.notices)
        self.status = StatusBar(self.editor, canvas, self.annotate.toolbox)
        self._annotator = tool_button()
        self._pages = QStackedWidget()
        self._lay_out()
        self._connect()
        self._restore()
        self._show_project()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_V:
            self.annotate.canvas.set_bare(True)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_V and not event.isAutoRepeat():
            self.annotate.canvas.set_bare(False)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange:  # V may be released in another window
            self.annotate.canvas.set_bare(False)
        super().changeEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        first = next(url for url in event.mimeData().urls() if url.isLocalFile())
        self.projects.open(Path(first.toLocalFile()))

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._may_leave():
            event.ignore()
            return
        self._remember()
        self.shut_down()

    def shut_down(self) -> None:
        """Stops all background work."""
        self.annotate.shut_down()
        for part in (self.projects, self.editor, self.service):
            part.close()

    def _lay_out(self) -> None:
        corner, tabs, centre = QWidget(), QTabWidget(), QWidget()
        corner.setLayout(row(self._annotator, self.model_chooser, margin=2, spacing=10))
        tabs.addTab(self.annotate, "Annotate")
        tabs.setCornerWidget(corner)
        tabs.tabBar().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        recent = self.preferences.places[:_RECENT]
        self._pages.addWidget(Welcome(self.commands, recent, self.projects.open))
        self._pages.addWidget(tabs)
        centre.setLayout(column(self.notices, self._pages, spacing=0))
        self.setCentralWidget(centre)
        self.setStatusBar(self.status)
        recent_menu = QMenu(self)
        recent_menu.aboutToShow.connect(lambda: self._list_recent(recent_menu))
        submenus = {
            "recent": recent_menu,
            "model": self.model_chooser.menu(),
            "theme": self._theme_menu(),
        }
        self.commands.fill(self.menuBar(), submenus)
        self.commands.paint_icons()

    def _connect(self) -> None:
        projects, commands, items = self.projects, self.commands, self.annotate.items.model
        show_reference = partial(commands["show_reference"].setChecked, True)
        commands.connect(
            {
                "open_folder": projects.choose_folder,
                "open_image": projects.choose_image,
                "demo": projects.open_demo,
                "references": lambda: projects.choose_references(show_reference),
                "export": lambda: projects.export(lambda: list(items.summaries.values())),
                "save_elsewhere": self.guard.save_elsewhere,
                "annotator": projects.choose_annotator,
                "quit": self.close,
                "keys": self._show_keys,
            }
        )
        commands["hover_preview"].toggled.connect(self.annotate.assistant.set_previews)
        self._annotator.clicked.connect(projects.choose_annotator)
        self.editor.project_changed.connect(self._show_project)
        self.editor.loaded.connect(self._show_image)
        self.guard.moved.connect(self._remember)
        QApplication.styleHints().colorSchemeChanged.connect(self._follow_system_theme)

    def _restore(self) -> None:
        preferences, annotate = self.preferences, self.annotate
        if not self.restoreGeometry(preferences.geometry):
            self.resize(self.screen().availableSize() * 0.85)
            self.setWindowState(Qt.WindowState.WindowMaximized)
        annotate.restoreState(preferences.panels)
        annotate.brush_size.setValue(sum(size < preferences.brush_size for size in BRUSH_SIZES))
        self.commands["hover_preview"].setChecked(preferences.hover_preview)

    def _remember(self) -> None:
        preferences = self.preferences
        self.projects.remember_place()
        preferences.geometry = bytes(self.saveGeometry().data())
        preferences.panels = bytes(self.annotate.saveState().data())
        preferences.brush_size = BRUSH_SIZES[self.annotate.brush_size.value()]
        preferences.hover_preview = self.commands["hover_preview"].isChecked()
        if self.service.sam and self.service.model != self._model_for_this_run:
            preferences.model = self.service.model
        preferences.save(self._preferences_file)

    def _may_leave(self) -> bool:
        assistant, roles = self.annotate.assistant, QMessageBox.ButtonRole
        self.editor.leaving.emit()
        if assistant.backlog:
            text = f"Waiting for SAM to answer {counted(len(assistant.backlog), 'prompt')}…"
            choices = {"Go back": roles.RejectRole, "Discard": roles.DestructiveRole}
            answer = ask(self, "SAM is still working", text, choices, lambda: not assistant.backlog)
            if answer == roles.RejectRole:
                return False
            assistant.drop_backlog()
        return self.guard.may_leave()

    def _show_project(self) -> None:
        project = self.editor.project
        self.commands.enable(
            **dict.fromkeys(("references", "export", "save_elsewhere", "annotator"), project)
        )
        self.status.setVisible(project is not None)
        if project:
            self._pages.setCurrentIndex(1)
            self._annotator.setText(as_menu_text(f"Annotator: {project.annotator[:40]} ▾"))
            self.annotate.canvas.setFocus()

    def _show_image(self) -> None:
        editor = self.editor
        assert editor.project
        self.setWindowTitle(f"{editor.item} – {editor.project.store.media.name} – Skyloupe")
        self.notices.withdraw("image")
        if editor.document and editor.document.image_changed:
            text = f"{editor.item} has changed since it was annotated. Check that its masks fit."
            self.notices.post("image", text)
        elif editor.reference_problem:
            self.notices.post("image", f"The reference cannot be used. {editor.reference_problem}")
        self._remember()
        self.service.start()  # only now, so that torch does not hold up the first image

    def _show_keys(self) -> None:
        (self.findChild(KeySheet) or KeySheet(self)).show()

    def _list_recent(self, menu: QMenu) -> None:
        menu.clear()
        for place in self.preferences.places[:_RECENT]:
            menu.addAction(
                as_menu_text(place.media), partial(self.projects.open, Path(place.media))
            )
        if menu.isEmpty():
            menu.addAction("None yet").setEnabled(False)

    def _theme_menu(self) -> QMenu:
        menu, group = QMenu(self), QActionGroup(self)
        for choice in ("system", "dark", "light"):
            action = menu.addAction(choice.capitalize(), partial(self._set_theme, choice))
            action.setCheckable(True)
            action.setChecked(choice == self.preferences.theme)
            group.addAction(action)
        return menu

    def _follow_system_theme(self) -> None:
        self._set_theme(self.preferences.theme)

    def _set_theme(self, choice: str) -> None:
        self.preferences.theme = choice
        apply_theme(choice)
        self.commands.paint_icons()
