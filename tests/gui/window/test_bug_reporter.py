import sys
import threading
from pathlib import Path

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from skyloupe.core.log import on_unexpected_error
from skyloupe.gui.window.application import application_icon, watch
from skyloupe.gui.window.bug_reporter import BugDialog
from tests.processes import linux_only

pytestmark = pytest.mark.qt_no_exception_capture


@pytest.fixture
def reporter(user, monkeypatch):
    for module in (sys, threading):
        monkeypatch.setattr(module, "excepthook", module.excepthook)  # put back afterwards
    reporter = watch(user.window)
    on_unexpected_error(reporter.report)
    return reporter


def fail_in_slots(user, bug, times=1):
    passed = []
    for _ in range(times):
        QTimer.singleShot(0, bug)
    QTimer.singleShot(0, lambda: QTimer.singleShot(0, lambda: passed.append(True)))
    user.wait(lambda: passed)
    QApplication.processEvents()


def divide():
    return 1 / 0


def test_a_storm_of_errors_is_one_dialog_whose_details_can_be_copied(user, reporter):
    user.keys("C")
    user.polygon(10, 10, 30, 40)
    fail_in_slots(user, divide, 50)
    fail_in_slots(user, lambda: {}[(Path.home() / "flight").as_posix()])
    (dialog,) = user.window.findChildren(BugDialog)
    assert "Every finished edit is saved" in dialog.message.text()
    assert len(user.on_disk().instances) == 1
    user.press("Copy the details", dialog)
    copied = QApplication.clipboard().text()
    assert [copied.count(x) for x in ("Skyloupe 0", "ZeroDivisionError", "KeyError")] == [1, 1, 1]
    assert "KeyError: 'flight'" in copied

    user.press("Carry on", dialog)
    fail_in_slots(user, divide)
    assert not reporter.dialog.isVisible()


def test_an_error_on_a_thread_is_shown_too(user, reporter):
    threading.Thread(target=divide).start()
    user.wait(lambda: reporter.dialog)
    assert "ZeroDivisionError" in reporter.dialog.message.text()


def test_a_bug_while_saving_is_not_called_saved(user, reporter, monkeypatch):
    monkeypatch.setattr("skyloupe.project.record_file.write_atomically", lambda *_: divide())
    user.keys("C")
    user.polygon(10, 10, 30, 40)
    user.wait(lambda: reporter.dialog)
    assert "Edits to 1 file are not saved" in reporter.dialog.message.text()
    assert user.window.status.saved.text() == "Not saved"


def test_sams_problem_is_logged_in_english(chinese, user, reporter, tmp_path, caplog):
    user.window.service.load(str(tmp_path / "gone.pth"))
    user.wait(lambda: "gone.pth" in user.notices)
    logged = [x.getMessage() for x in caplog.records if x.levelname == "WARNING"]
    assert not user.notices.isascii()
    assert "gone.pth" in logged[-1]
    assert logged[-1].replace(str(tmp_path), "").isascii()


def test_the_icon_is_drawn(qapp):
    picture = application_icon().pixmap(64, 64).toImage()
    assert [picture.pixelColor(at, at).alpha() for at in (0, 32)] == [0, 255]


@linux_only
@pytest.mark.parametrize("name", ["x" * 300, "x" * 300 + ".zip", "loop", "loop/a.png"], ids=len)
def test_a_path_that_the_system_refuses_is_a_notice_in_every_tab(user, reporter, tmp_path, name):
    (tmp_path / "loop").symlink_to("loop")
    for tab in range(user.window.tabs.count()):
        user.window.tabs.setCurrentIndex(tab)
        user.window.notices.withdraw("outcome")
        user.drop(tmp_path / name)
        user.wait(lambda: reporter.dialog or name[:4] in user.notices)
        assert not reporter.dialog


@linux_only
def test_a_deleted_working_folder_is_a_notice(user, reporter, tmp_path, monkeypatch):
    (gone := tmp_path / "gone").mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    user.window.projects.open(Path("images"))
    user.wait(lambda: "the working folder was deleted" in user.notices)
    assert not reporter.dialog


@linux_only
def test_an_image_whose_name_is_not_utf8_is_annotated(launch, folder):
    (folder / "a.png").rename(folder / "a\udce9.png")
    user = launch(folder)
    user.keys("C")
    user.polygon(10, 10, 30, 40)
    assert len(user.on_disk("a\udce9.png").instances) == 1
    for tab in range(user.window.tabs.count()):
        user.window.tabs.setCurrentIndex(tab)
        assert not user.window.grab().isNull()
