"""In Chinese, no tab or dialog shows an English sentence."""

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QFileDialog, QLabel, QProgressDialog

from skyloupe.gui.commands.catalogue import COMMANDS
from tests.footage import gliding, write_label_json, write_video
from tests.gui.untranslated import untranslated, words_in

pytestmark = pytest.mark.usefixtures("chinese")

NAMES = (
    "kim lee images videos person target scene English",
    "no such model, tiny small large, DETR csrt kcf lite sinet bgnet prnet sdrnet zoomnet",
    "challenge card",  # protocols
    "Export Scene",  # pyqtgraph's own menu, which is switched off
)
TABS = [name for name in COMMANDS if name.endswith("_tab")]


def test_an_english_sentence_is_noticed(qapp):
    assert untranslated(QLabel("未保存 Not saved")) == ["未保存 Not saved"]
    assert untranslated(QLabel("IoU 为 0.5，见 Imgs/a.png")) == []  # noqa: RUF001


@pytest.mark.slow
def test_every_tab_and_dialog(launch, team, tmp_path):
    write_video(tmp_path / "videos/a/IR.mp4", 6)
    write_label_json(tmp_path / "videos/a/IR_label.json", gliding(6))
    user = launch(team)
    window, found, titles = user.window, set(), set()
    window.tabs.open_sequences(tmp_path / "videos", None)
    user.wait(lambda: window.tabs.tracks.state.tracks)

    def read_and_cancel():
        if (dialog := QApplication.activeModalWidget()) and not isinstance(dialog, QProgressDialog):
            titles.add(dialog.windowTitle())
            if isinstance(dialog, QFileDialog):  # its lists hold this machine's files
                found.update(filter(words_in, map(dialog.labelText, QFileDialog.DialogLabel)))
            else:
                found.update(untranslated(dialog, NAMES))
            dialog.reject()

    (timer := QTimer(interval=20, timeout=read_and_cancel)).start()
    for tab in TABS:
        for name in (x for x in COMMANDS if COMMANDS[x].text.endswith("…") or x == "keys"):
            window.commands[tab].trigger()
            window.commands[name].trigger()
            user.wait(lambda: not QApplication.activeModalWidget())
    timer.stop()
    found.update(untranslated(window, NAMES))
    assert len(titles) >= 20
    assert sorted(found) == []
