"""Choosing the window's language, and typing with an input method."""

import pytest
from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QFocusEvent, QInputMethodEvent, QInputMethodQueryEvent, QTextLayout
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDialogButtonBox,
    QFileDialog,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from skyloupe.core.translation import language, tr
from skyloupe.gui.common.dialogs import ask_for_folder
from skyloupe.gui.window.application import WindowHost
from skyloupe.gui.window.language import first_offered
from skyloupe.workers.child import Child
from tests.footage import gliding, write_label_json, write_video
from tests.gui.user import LEFT, User


@pytest.fixture
def host(qtbot, tmp_path, launch):
    host = WindowHost(tmp_path / "preferences.json", "no such model", None, "kim")
    yield host
    host.window.shut_down()
    host.window.hide()
    host.window.deleteLater()


def choose_language(window, name):
    next(x for x in window.commands["language"].menu().actions() if x.text() == name).trigger()


def press(text):
    return lambda box: QTest.mouseClick(next(x for x in box.buttons() if x.text() == text), LEFT)


def first_menu(window):
    return window.menuBar().actions()[0].text()


def cancel_text():
    box = QDialogButtonBox(QDialogButtonBox.Cancel)
    return box.buttons()[0].text()


@pytest.mark.parametrize(
    ("preferred", "code"),
    [
        (["zh-Hans-CN", "en-US"], "zh_CN"),
        (["zh-SG"], "zh_CN"),
        (["", "zh"], "zh_CN"),
        (["en-GB", "zh-CN"], "en"),
        (["de-DE", "zh-CN"], "zh_CN"),
        (["zh-TW"], "en"),
        (["C"], "en"),
    ],
)
def test_the_systems_first_language_that_is_offered_is_used(preferred, code):
    assert first_offered(preferred) == code


def test_a_new_language_reopens_the_window_at_the_same_place(host, qtbot, folder, tmp_path):
    user = User(qtbot, host.window)
    host.window.projects.open(folder / "b.png", tmp_path / "work")
    user.wait_for_image("b.png")
    user.keys("B")
    user.click(30, 40)
    masks = user.masks
    with user.answering(press("立即重新打开")):
        choose_language(host.window, "简体中文")
        user.window = host.window
    user = User(qtbot, host.window)
    user.wait_for_image("b.png")
    assert (first_menu(host.window), cancel_text()) == ("文件(&F)", "取消")
    assert (len(masks), user.masks, user.editor.project.annotator) == (1, masks, "kim")

    with user.answering(press("Reopen now")):
        choose_language(host.window, "English")
        user.window = host.window
    assert (first_menu(host.window), cancel_text()) == ("&File", "Cancel")


def test_the_open_video_is_reopened_too(host, qtbot, tmp_path):
    write_video(tmp_path / "set/a/IR.mp4", 6)
    write_label_json(tmp_path / "set/a/IR_label.json", gliding(6))
    user = User(qtbot, host.window)
    user.drop(tmp_path / "set")
    user.wait(lambda: user.tab and user.tab.state.tracks)
    with user.answering(press("立即重新打开")):
        choose_language(host.window, "简体中文")
        user.window = host.window
    user.wait(lambda: user.tab and user.tab.state.tracks)
    assert user.tab.state.project.path == tmp_path / "set"


def test_the_change_can_wait_for_the_next_start(launch, folder):
    user = launch(folder)
    with user.answering(press("下次启动时")):
        choose_language(user.window, "简体中文")
    assert (language(), user.window.isVisible()) == ("en", True)
    assert first_menu(launch().window) == "文件(&F)"


def test_a_file_dialog_has_no_english_label(chinese, user):
    labels = []

    def read():
        dialog = QApplication.activeModalWidget()
        labels.extend(map(dialog.labelText, QFileDialog.DialogLabel))
        dialog.reject()

    QTimer.singleShot(0, read)
    assert ask_for_folder(user.window, "") is None
    assert len(labels) == 5
    assert [x for x in labels if x.isascii()] == []


def translate_in_child(_):
    return tr("Change the language")


def test_a_child_process_speaks_its_parents_language(chinese):
    child = Child("test")
    assert child.submit(translate_in_child).result() == "切换语言"
    child.close()


def test_the_windows_fonts_have_chinese(launch):
    layout = QTextLayout("伪装人员", launch().window.font())
    layout.beginLayout()
    layout.createLine()
    layout.endLayout()
    glyphs = [glyph for run in layout.glyphRuns() for glyph in run.glyphIndexes()]
    assert len(set(glyphs) - {0}) == 4


def takes_input_method(widget):
    QApplication.sendEvent(widget, QFocusEvent(QEvent.FocusIn))  # lists decide only then
    QApplication.sendEvent(widget, query := QInputMethodQueryEvent(Qt.ImEnabled))
    return bool(query.value(Qt.ImEnabled))


def is_typed_into(widget):
    if isinstance(widget, QLineEdit | QPlainTextEdit | QAbstractSpinBox):
        return not widget.isReadOnly()
    return isinstance(widget, QComboBox) and widget.isEditable()


def test_an_input_method_is_on_only_in_text_fields_so_that_letters_stay_commands(review, tmp_path):
    write_video(tmp_path / "set/a/IR.mp4", 6)
    write_label_json(tmp_path / "set/a/IR_label.json", gliding(6))
    window = review(tmp_path / "set").window
    widgets = [x for x in window.findChildren(QWidget) if x.window() is window]
    taking = [x for x in widgets if x.focusPolicy() != Qt.NoFocus and takes_input_method(x)]
    assert window.annotate.image.note in taking
    assert [x for x in taking if not is_typed_into(x)] == []


def test_a_composed_note_is_saved_and_the_keys_work_again_afterwards(user):
    QTest.mouseClick(user.panels.image.note.viewport(), LEFT)
    composed = QInputMethodEvent()
    composed.setCommitString("树林")
    for event in (QInputMethodEvent("shulin", []), composed):
        QApplication.sendEvent(QApplication.focusWidget(), event)
    user.click(30, 40, Qt.MiddleButton)
    assert not takes_input_method(QApplication.focusWidget())
    user.keys("D")
    user.wait_for_image("b.png")
    assert user.on_disk("a.png").note == "树林"
