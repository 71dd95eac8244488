"""Starts the window."""

import signal
import sys
from pathlib import Path

import platformdirs
import qtawesome
from PySide6.QtWidgets import QApplication

from skyloupe.gui.main_window import MainWindow
from skyloupe.gui.theme import PROPOSAL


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
    app = QApplication(sys.argv[:1])
    app.setApplicationName("Skyloupe")
    app.setWindowIcon(qtawesome.icon("mdi6.magnify-scan", color=PROPOSAL))
    preferences = platformdirs.user_config_path("skyloupe", appauthor=False) / "preferences.json"
    window = MainWindow(preferences, model, device)
    window.projects.annotator = annotator
    window.show()
    if demo:
        window.projects.open_demo()
    elif path:
        window.projects.open(path, project)
    elif project:
        window.projects.open(project)
    return app.exec()
