"""Starts the window."""

import signal
import sys
from functools import partial
from pathlib import Path
from types import TracebackType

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
    sys.excepthook = partial(_report_bug, window)
    window.show()
    if demo:
        window.projects.open_demo()
    elif path:
        window.projects.open(path, project)
    elif project:
        window.projects.open(project)
    return app.exec()


def _report_bug(
    window: MainWindow, kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    """Qt carries on after an exception in a slot, and most users have no terminal to see it in."""
    sys.__excepthook__(kind, error, trace)
    window.notices.post("bug", f"Skyloupe met an error of its own ({kind.__name__}: {error}).")
