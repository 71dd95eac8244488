import re

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from skyloupe import SkyloupeError
from skyloupe.core.files import read_bytes
from skyloupe.core.translation import ENGLISH, set_language
from skyloupe.features.propagation import doubts
from skyloupe.gui.commands.command_list import CommandList
from skyloupe.gui.commands.keymap import KEYMAP

pytestmark = pytest.mark.usefixtures("chinese")

IDS_AND_TIMES = re.compile(r'"[0-9a-f]{12}"|"\d{4}-\d\d-\d\dT[^"]+"')


@pytest.mark.parametrize("typed", ["橡皮", "eraser", "工具 eraser", "x"])
def test_a_command_is_found_by_either_of_its_names(qapp, typed):
    commands = CommandList(KEYMAP, lambda _: True)
    commands.search.setText(typed)
    assert commands.chosen == "eraser"
    assert [commands.view.currentItem().text(x) for x in range(3)] == ["橡皮擦", "工具", "X"]


def test_undo_names_and_filters_are_translated_and_still_work(user):
    items = user.panels.items
    user.keys("C")
    user.polygon(10, 10, 20, 30)
    assert user.window.commands["undo"].text().endswith("多边形")
    user.wait(lambda: items.model.surveyed)
    for _ in range(3):
        QTest.keyClick(items.filter, Qt.Key_Down)
    assert (items.filter.currentText(), items.model.rows) == ("进行中", ["a.png"])


def test_saved_work_is_the_same_in_both_languages(launch, folder, tmp_path, monkeypatch):
    def saved_files(store):
        user = launch(folder, project=store)
        user.wait_for_image()
        user.editor.go_to("a.png")
        user.wait_for_image("a.png")
        user.keys("C")
        user.polygon(10, 10, 20, 30)
        user.keys("Shift+D")
        user.wait_for_image("b.png")
        user.keys("Shift+D")
        return {
            path.relative_to(store): IDS_AND_TIMES.sub("", path.read_text(encoding="utf-8"))
            for path in store.rglob("*.png.json")
        }

    in_chinese = saved_files(tmp_path / "chinese")
    monkeypatch.setenv("SKYLOUPE_LANGUAGE", ENGLISH)
    set_language(ENGLISH)
    (tmp_path / "preferences.json").unlink()
    assert len(in_chinese) == 2
    assert saved_files(tmp_path / "english") == in_chinese


def test_a_stored_doubt_is_shown_in_chinese():
    assert doubts.describe_doubt("Found again") == "重新找到"
    assert doubts.describe_doubt("It goes on as track 12") == "并入轨迹 12 继续"
    assert doubts.describe_doubt("From a later {release}") == "From a later {release}"


def test_the_systems_cause_is_translated(tmp_path):
    with pytest.raises(SkyloupeError, match=r"missing\.json.无法读取[^a-z]+$"):
        read_bytes(tmp_path / "missing.json", 100)
