"""Drives the window with mouse and key events, aimed at image coordinates."""

import time
import warnings
from contextlib import contextmanager

from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QFileDialog,
    QLabel,
    QLineEdit,
    QProgressDialog,
)

import skyloupe
from skyloupe.project.sequences.sequence_set import SequenceSet

PATIENCE_MS = 180_000  # the first use of SAM downloads it
LEFT, RIGHT, MIDDLE = Qt.LeftButton, Qt.RightButton, Qt.MiddleButton


class User:
    def __init__(self, qtbot, window):
        self.qtbot, self.window = qtbot, window
        self.editor, self.panels = window.editor, window.annotate
        self.canvas, self.sam_controller = window.annotate.canvas, window.annotate.sam_controller

    @property
    def masks(self):
        return [instance.mask for instance in self.editor.annotation.instances]

    @property
    def tab(self):
        workspace = self.window.tabs.workspace
        return None if workspace is self.panels else workspace

    @property
    def notices(self):
        return "\n".join(self.window.notices.texts.values())

    def on_disk(self, item=None):
        store = self.editor.project.store
        return skyloupe.read_annotations(store.media, project=store.folder)[
            item or self.editor.item
        ]

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def wait_for_image(self, item=None):
        editor = self.editor
        self.wait(lambda: (editor.document or editor.load_problem) and item in (None, editor.item))

    def wait_for_comparison(self, image=None):
        self.wait(lambda: self.tab.preview and image in (None, self.tab.preview.image.row.name))

    def wait_for_sam(self):
        self.wait(lambda: not (self.sam_controller.session.waiting or self.sam_controller.backlog))

    def activate(self):
        # Asked again and again, since a progress dialog may take the focus in between.
        self.wait(lambda: self.window.isActiveWindow() or self.window.activateWindow())

    def keys(self, *sequences):
        if QApplication.activeWindow() is None:  # offscreen, a progress dialog gives no focus back
            self.activate()
        for sequence in sequences:
            QTest.keySequence(QApplication.focusWidget() or self.window, QKeySequence(sequence))

    def type_into(self, widget, text):
        QTest.mouseClick(getattr(widget, "viewport", lambda: widget)(), LEFT)
        QTest.keyClicks(QApplication.focusWidget(), text)

    def press(self, text, within=None):
        def found():
            buttons = (within or self.window).findChildren(QAbstractButton)
            return [each for each in buttons if each.text() == text and each.isVisible()]

        self.wait(found)
        QTest.mouseClick(found()[0], LEFT)

    def try_again(self, words):
        """On the banner with these words. SAM's may come at any time, and has the same button."""

        def found():
            labels = self.window.notices.findChildren(QLabel)
            return [each.parent() for each in labels if words in each.text() and each.isVisible()]

        self.wait(found)
        self.press("Try again", found()[0])

    def pick(self, button, text):
        """From a button's menu, which in some versions of Qt blocks while it is open."""

        def click():
            menu = button.menu()
            action = next(action for action in menu.actions() if action.text() == text)
            QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())

        QTimer.singleShot(50, click)
        QTest.mouseClick(button, LEFT)
        self.wait(lambda: not button.menu().isVisible())
        self.activate()

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(path) for path in paths])
        details = Qt.CopyAction, data, LEFT, Qt.NoModifier
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            QApplication.sendEvent(self.window, QDragEnterEvent(QPoint(9, 9), *details))
        QApplication.sendEvent(self.window, QDropEvent(QPointF(9, 9), *details))

    def click_row(self, row):
        table = self.tab.images
        cell = table.visualRect(table.model().index(row, 0))
        QTest.mouseClick(table.viewport(), LEFT, pos=cell.center())

    def at(self, x, y):
        """The middle of an image pixel, on the canvas."""
        return QPoint(*(int(value) for value in self.canvas.view.to_screen(x + 0.5, y + 0.5)))

    def hover(self, x, y):
        position = self.canvas.mapTo(self.window, self.at(x, y))
        QTest.mouseMove(self.window.windowHandle(), position)

    def click(self, x, y, button=LEFT, modifier=Qt.NoModifier):
        QTest.mouseClick(self.canvas, button, modifier, self.at(x, y))

    def drag(self, *points, button=LEFT):
        positions = [self.at(*point) for point in points]
        QTest.mousePress(self.canvas, button, pos=positions[0])
        for position in positions[1:]:
            QTest.mouseMove(self.canvas, position)
        QTest.mouseRelease(self.canvas, button, pos=positions[-1])

    def polygon(self, left, top, right, bottom):
        """Covers the pixels from (left, top) up to, but without, (right, bottom)."""
        for x, y in ((left, top), (right, top), (right, bottom), (left, bottom)):
            self.click(x - 0.5, y - 0.5)
        self.keys("Return")

    def wheel(self, x, y, notches):
        turn_wheel(self.canvas, self.at(x, y), notches)

    @contextmanager
    def answering(self, *answers):
        """Each answer is called with the next modal dialog that asks something."""
        pending, timer = list(answers), QTimer(interval=20)

        def answer():
            dialog = QApplication.activeModalWidget()
            if pending and dialog and not isinstance(dialog, QProgressDialog):
                pending.pop(0)(dialog)

        timer.timeout.connect(answer)
        timer.start()
        yield
        self.wait(lambda: not pending)
        timer.stop()
        if self.window.isVisible():
            self.activate()


class Waiter:
    """The part of pytest-qt's `qtbot` that `User` needs, for scripts."""

    def waitUntil(self, condition, timeout):  # noqa: N802
        deadline = time.monotonic() + timeout / 1000
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError("The window did not reach the expected state.")
            QApplication.processEvents()
            time.sleep(0.01)


def pause(user, seconds):
    end = time.monotonic() + seconds
    user.wait(lambda: time.monotonic() > end)


def stored_video(root, name=None):
    """What is on disk for a video, by default the first."""
    videos = SequenceSet(root)
    return videos.document(next(x for x in videos.sequences if name in (None, x.name))).video


def turn_wheel(widget, point, notches):
    turn = QPoint(), QPoint(0, 120 * notches), Qt.NoButton, Qt.NoModifier, Qt.NoScrollPhase
    QApplication.sendEvent(widget, QWheelEvent(QPointF(point), QPointF(point), *turn, False))


def choose(path):
    def answer(dialog):
        assert isinstance(dialog, QFileDialog)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()

    return answer


def enter(text):
    def answer(dialog):
        field = dialog.findChild(QLineEdit)
        field.selectAll()
        QTest.keyClicks(field, text)
        dialog.accept()

    return answer


def select(box, text):
    """Opens a combo box, and chooses an entry."""
    QTest.mouseClick(box, LEFT)
    view = box.view()
    view.setCurrentIndex(box.model().index(box.findText(text), 0))
    QTest.keyClick(view, Qt.Key_Return)


def open_versus_page(user):
    page, bar = user.tab.versus, user.tab.results.tabBar()
    QTest.mouseClick(bar, LEFT, pos=bar.tabRect(user.tab.results.indexOf(page)).center())
    user.wait(lambda: page.items.rows)
    return page
