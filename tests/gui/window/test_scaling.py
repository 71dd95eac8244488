"""The window on a laptop's screen at 125% and 150%."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication, QWidget

from skyloupe.gui.canvas.canvas import Canvas
from skyloupe.media.display import Display
from skyloupe.media.picture import read_picture

LEAST_HEIGHT = 545  # of 1366 × 768 at 125%, less Windows' task bar and title bar


def test_the_window_is_no_higher_than_the_smallest_screen(launch, team):
    user = launch(team)
    user.keys("Ctrl+I")  # the highest tab sets the window's least height, even out of view
    for topic in list(user.window.notices.texts):
        user.window.notices.withdraw(topic)
    QApplication.processEvents()
    assert user.window.minimumSizeHint().height() <= LEAST_HEIGHT


@pytest.mark.slow
@pytest.mark.parametrize("scale", ["1.25", "1.5"])
def test_the_cursor_is_on_the_pixel_that_the_screen_shows(tmp_path, scale):
    y, x = np.mgrid[:200, :200]
    Image.fromarray(np.dstack([x, y, (x + y) % 2 * 255]).astype(np.uint8)).save(tmp_path / "a.png")
    settings = os.environ | {"QT_SCALE_FACTOR": scale}  # which Qt reads only as it starts
    subprocess.run([sys.executable, Path(__file__), tmp_path / "a.png"], env=settings, check=True)


def compare_cursor_with_screen(picture):
    """Each pixel's red and green are its place. A blend of two would have another blue."""
    window, pointers = QWidget(), []
    window.resize(400, 300)
    (canvas := Canvas()).setParent(window)
    canvas.moved.connect(pointers.append)
    window.show()
    ratio = window.devicePixelRatioF()
    assert ratio > 1
    for offset in range(4):  # so that the canvas begins at each fraction of a screen pixel
        canvas.setGeometry(offset, offset, 300 + offset, 200 + offset)
        canvas.show_picture(Display(read_picture(picture)))
        canvas.look_at((100.3, 100.6), 5.3)
        screen = window.grab().toImage()
        for pixel in (QPoint(each, each) for each in range(20, 200)):
            place = QPointF(pixel) / ratio - QPointF(offset, offset)
            move = QEvent.MouseMove, place, place, Qt.NoButton, Qt.NoButton, Qt.NoModifier
            QApplication.sendEvent(canvas, QMouseEvent(*move))
            x, y = pointers[-1].pixel
            assert screen.pixelColor(pixel).getRgb()[:3] == (x, y, (x + y) % 2 * 255)


if __name__ == "__main__":
    app = QApplication([])
    compare_cursor_with_screen(Path(sys.argv[1]))
