"""The real window, driven by the tests' `User` with no pytest round it."""

import sys
import time
import traceback

from PySide6.QtCore import QEvent, QEventLoop, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

from skyloupe.core.errors import SkyloupeError
from skyloupe.gui.window.main_window import MainWindow
from tests.gui.user import User

PATIENCE_SECONDS = 120  # for a model to load on a busy machine


class WindowDriver(User):
    """`errors` has the exceptions that Qt would print and carry on from."""

    def __init__(self, scratch, *, sam=False, annotator="kim"):
        """Starts no thread, so the process can still be forked."""
        self.app = QApplication.instance() or QApplication([])
        qInstallMessageHandler(_print_unless_about_offscreen)
        self.errors = []
        sys.excepthook = lambda *error: self.errors.append(
            "".join(traceback.format_exception(*error))
        )
        super().__init__(None, MainWindow(scratch / "preferences.json"))
        self.tracks = self.window.tabs.tracks
        self.window.projects.annotator = self.tracks.annotator = annotator
        self.video_editor = self.tracks.video_view.editor
        if not sam:
            self.window.service.problem = SkyloupeError("SAM is not started")

    def show(self):
        self.window.showNormal()
        self.window.resize(1366, 740)
        self.activate()

    def open(self, images, videos=None):
        self.show()
        self.drop(images)
        self.wait_for_image()
        if videos:
            self.go_to_tab(4)
            self.drop(videos)
            self.wait_for_frame()
            self.go_to_tab(1)
        return self

    def go_to_tab(self, number):
        self.keys(f"Ctrl+{number}")
        self.canvas = self.tracks.video_view.canvas if number == 4 else self.panels.canvas

    def activate(self):
        """Again and again, since a dialog that opens late takes the focus and gives none back."""
        window = self.window
        self.wait(
            lambda: (
                not self.app.activeModalWidget()
                and (window.isActiveWindow() or window.activateWindow())
            )
        )

    def wait_for_frame(self):
        self.wait(lambda: self.tracks.state.tracks and self.video_editor.document)

    def breathe(self):
        self.app.processEvents(QEventLoop.ProcessEventsFlag.AllEvents)
        self.app.sendPostedEvents(None, QEvent.Type.DeferredDelete)  # as a running loop does

    def wait(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.breathe() or not condition():
            if time.monotonic() > deadline:
                raise TimeoutError(f"the window is stuck. {self.notices} {self.errors}")
            time.sleep(0.003)


def _print_unless_about_offscreen(_kind, _place, message):
    if not message.startswith("This plugin does not support"):
        print(message, file=sys.stderr)
