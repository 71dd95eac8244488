"""The window's way to the frames dialog, which is built only when it is first wanted."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from skyloupe.gui.datasets.frames_dialog import FramesDialog


class FrameExtractor:
    def __init__(self, parent: QWidget, open_folder: Callable[[Path], object]) -> None:
        self._parent, self._open_folder = parent, open_folder
        self.dialog: FramesDialog | None = None

    def show(self) -> None:
        """It is not modal, so annotating can go on while a long video is screened."""
        if self.dialog is None:
            self.dialog = FramesDialog(self._parent)
            self.dialog.saved.connect(self._open_folder)
        self.dialog.show()
        self.dialog.raise_()
        self.dialog.activateWindow()
        if not self.dialog.video.text():
            self.dialog.choose_video()

    def close(self) -> None:
        if self.dialog:
            self.dialog.shut_down()
