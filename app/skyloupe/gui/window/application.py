"""Starts the window."""

import os
import signal
import sys
from functools import partial
from importlib import resources
from pathlib import Path

from PySide6.QtCore import QMessageLogContext, Qt, QtMsgType, qInstallMessageHandler
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from skyloupe.core.log import about, log, on_unexpected_error
from skyloupe.core.translation import english
from skyloupe.core.user_folders import user_config_folder
from skyloupe.gui.window.bug_reporter import BugReporter
from skyloupe.gui.window.main_window import MainWindow


def run(
    path: Path | None = None,
    *,
    project: Path | None = None,
    annotator: str | None = None,
    model: str | None = None,
    device: str | None = None,
    demo: bool = False,
) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would swallow Ctrl+C
    keep_responsive()
    app = _start_qt()
    host = WindowHost(user_config_folder() / "preferences.json", model, device, annotator)
    on_unexpected_error(lambda error: host.reporter.report(error))
    window = host.window
    log.info("The window is open on %s. %s", app.platformName(), about())
    if demo:
        window.projects.open_demo()
    elif path:
        window.projects.open(path, project)
    elif project:
        window.projects.open(project)
    elif window.preferences.was_in_tracks:
        window.tabs.setCurrentWidget(window.tabs.tracks)
    return app.exec()


class WindowHost:
    """Shows the window, and replaces it when the language changes.

    A widget's text is set when it is made, so a new window is the sure way to change all of it.
    """

    def __init__(
        self, preferences: Path, model: str | None, device: str | None, annotator: str | None
    ) -> None:
        self._create = partial(MainWindow, preferences, model, device)
        self._show(annotator, annotator)

    def _show(self, annotator: str | None, video_annotator: str | None) -> None:
        self.window = window = self._create()
        window.projects.annotator = annotator
        window.tabs.tracks.annotator = video_annotator or window.tabs.tracks.annotator
        window.reopening_wanted.connect(self._reopen)
        self.reporter = watch(window)
        window.show()

    def _reopen(self) -> None:
        old = self.window
        images, videos = old.editor.project, old.tabs.tracks.state.project
        self._show(old.projects.annotator, old.tabs.tracks.annotator)
        old.hide()
        old.deleteLater()
        new = self.window
        if images:
            new.projects.reopen(images)
        if videos:
            new.tabs.tracks.open(videos.path, videos.store.folder)
        if new.preferences.was_in_tracks:
            new.tabs.setCurrentWidget(new.tabs.tracks)


def keep_responsive() -> None:
    """Makes background threads hand Python's lock back ten times sooner.

    Painting a list takes that lock hundreds of times, and would wait 5 ms for it each time.
    """
    sys.setswitchinterval(0.0005)


def watch(window: MainWindow) -> BugReporter:
    sam, editors = window.service, (window.editor, window.tabs.tracks.state)

    def log_sam() -> None:
        write = log.warning if sam.problem else log.info
        write("%s: %s", english(sam.title), english(str(sam.problem or sam.state)))

    sam.changed.connect(log_sam)
    reporter = BugReporter(
        window, lambda: [each for x in editors if x.project for each in x.project.unsaved]
    )
    reporter.refused.connect(
        partial(window.notices.post, "outcome"), Qt.ConnectionType.QueuedConnection
    )
    return reporter


def application_icon() -> QIcon:
    return QIcon(str(resources.files("skyloupe_resources") / "icons" / "skyloupe.svg"))


def _start_qt() -> QApplication:
    qInstallMessageHandler(_on_start_up_message)
    QApplication.setApplicationName("Skyloupe")
    QApplication.setDesktopFileName("skyloupe")  # Wayland finds the icon by it
    app = QApplication(sys.argv[:1])
    qInstallMessageHandler(None)
    app.setWindowIcon(application_icon())
    return app


def _on_start_up_message(kind: QtMsgType, _: QMessageLogContext, text: str) -> None:
    fatal = kind == QtMsgType.QtFatalMsg
    if fatal:  # Qt's own advice is to reinstall, which seldom helps, and then it aborts
        text = "Error: Qt cannot open a window. `skyloupe doctor` says why, and what to do."
    log.warning("%s", text)
    print(text, file=sys.stderr, flush=True)
    if fatal:
        os._exit(1)
