"""The Tracks tab is shown in Chinese, and saves what it saves in English."""

import shutil

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from skyloupe.core.translation import ENGLISH, set_language
from skyloupe.media.palettes import Palette
from tests.footage import gliding, write_label_json, write_rows, write_video
from tests.gui.tracking.test_tracks_tab import wait_for_frame
from tests.gui.user import choose, stored_video
from tests.support import files_in

TRUE, ASTRAY = gliding(60), [120, 10, 20, 10]


@pytest.fixture
def root(tmp_path):
    """The label of `b` freezes. `net` is lost on `a`, and `short` lacks a frame and a file."""
    for name, rows in (("a", TRUE), ("b", TRUE[:40] + [TRUE[39]] * 10 + TRUE[50:])):
        write_label_json(tmp_path / f"set/{name}/IR_label.json", rows)
        write_video(tmp_path / f"set/{name}/IR.mp4", 60)
    write_rows(tmp_path / "net/a.txt", TRUE[:20] + [ASTRAY] * 20 + TRUE[40:])
    write_rows(tmp_path / "net/b.txt", TRUE)
    write_rows(tmp_path / "short/a.txt", TRUE[1:])
    write_rows(tmp_path / "short/stray.txt", TRUE)
    return tmp_path / "set"


def open_failure(review, root):
    user = review(root, root.parent / "short", root.parent / "net")
    user.wait(lambda: not any(x.is_provisional for _, x in failures_of(user)))
    user.keys("N")
    wait_for_frame(user, 20, "a")
    return user


def failures_of(user):
    review = user.tab.state.review
    return review.failures(review.runs)


def save(user, command, path):
    with user.answering(choose(path)):
        user.window.commands[command].trigger()
    user.wait(lambda: path.name in user.notices)


def save_everything(user, folder):
    folder.mkdir()
    lists, results = user.tab.lists, user.tab.results
    save(user, "save_report", folder / "report.html")
    save(user, "save_images", folder / "sequences.csv")
    for name in ("failures", "suspects"):
        lists.setCurrentWidget(getattr(lists, name))
        save(user, "save_list", folder / f"{name}.csv")
    for number, view in enumerate(results.tables):
        results.setCurrentWidget(view)
        save(user, "save_table", folder / f"{number}.md")
    return files_in(folder)


def test_a_cause_and_a_palette_are_chosen_in_chinese_and_kept_in_english(chinese, review, root):
    user = open_failure(review, root)
    user.pick(user.tab.failure.correct, "热交叉")
    assert [x.cause for x in stored_video(root, "a").causes] == ["thermal crossover"]
    user.wait(lambda: "已修正" in user.tab.failure.cause.text())
    palettes = user.tab.video_view.playback_bar.palettes
    QTest.keyClick(palettes, Qt.Key_Down)
    assert (palettes.currentText(), user.editor.player.look.palette) == ("黑热", Palette.BLACK_HOT)
    assert (user.tab.sources.channels.currentText(), user.tab.sources.channel) == (
        "热红外",
        "thermal",
    )


@pytest.mark.slow
def test_reports_and_tables_are_the_same_in_both_languages(chinese, review, root, tmp_path):
    user = open_failure(review, root)
    assert "真值有 60 帧" in user.tab.state.review.problems[0]
    saved = save_everything(user, tmp_path / "out")
    user.window.close()
    shutil.rmtree(tmp_path / "out")
    (tmp_path / "preferences.json").unlink()
    set_language(ENGLISH)
    assert saved == save_everything(open_failure(review, root), tmp_path / "out")
