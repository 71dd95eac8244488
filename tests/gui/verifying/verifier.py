"""Drives the Verify tab with real events."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from skyloupe.gui.commands.keymap import KEYMAP
from tests.gui.user import LEFT


class VerifyingUser:
    def __init__(self, user):
        self.user, self.tab = user, user.window.tabs.verifying
        self.grid, fixing = self.tab.crops.grid, self.tab.fixing
        user.canvas, user.editor = fixing.canvas, fixing.editor
        user.sam_controller = fixing.sam_controller

    @property
    def captions(self):
        """Each crop's state or doubt, without the name of its image."""
        lines = (cell.caption.split("\n") for cell in self.grid.cells)
        return [first if second else "" for first, second in lines]

    def wait(self):
        """Until the verdicts are saved and shown, and the page can be approved."""
        loader, changes = self.tab.loader, self.user.window.editor.changes

        def is_still():
            is_read = loader.is_loaded and not (loader.is_reading or changes.busy)
            return is_read and self.grid.drawn == self.grid.page and self.tab.crops.is_settled

        QTest.qWait(30)
        for _ in range(2):  # a crop that has just been painted starts the pause again
            self.user.wait(is_still)
            QTest.qWait(10)

    def come_back(self):
        self.user.keys(KEYMAP.first("verify_tab"))
        self.wait()

    def show(self, kind):
        box = self.tab.crops.filters.kind
        while steps := box.findText(kind) - box.currentIndex():
            QTest.keyClick(box, Qt.Key_Down if steps > 0 else Qt.Key_Up)
        self.wait()

    def middle_of(self, number):
        return self.grid.visualRect(self.grid.model().index(number)).center()

    def click(self, number):
        QTest.mouseClick(self.grid.viewport(), LEFT, pos=self.middle_of(number))

    def double_click(self, number):
        self.click(number)
        QTest.mouseDClick(self.grid.viewport(), LEFT, pos=self.middle_of(number))

    def open(self, number):
        self.double_click(number)
        self.user.wait(lambda: self.user.editor.document)


def open_verify_tab(launch, folder, **options):
    user = launch(**options)
    user.window.projects.annotator = "pat"
    user.window.projects.open(folder)
    user.wait_for_image()
    verifier = VerifyingUser(user)
    verifier.come_back()
    return verifier
