"""Opens the frames dialog, which is built only when it is first needed."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from skyloupe.gui.datasets.frames_dialog import FramesDialog


class FrameExtractor:
    def __init__(self, parent: QWidget, open_folder: Callable[[Path], object]) -> None:
        self._parent, self._open_folder = parent, open_folder
        self.dialog: FramesDialog | None = None

    def show(self) -> None:
        """Shows the dialog. It is not modal, so the user can annotate during screening."""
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
