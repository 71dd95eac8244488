import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from skyloupe.core.colours import model_colour
from tests.footage import gliding, write_label_json, write_rows, write_video
from tests.gui.user import LEFT, choose
from tests.support import LEFT_PERSON, RIGHT_PERSON, block, write_masks


@pytest.fixture
def masks_user(launch, tmp_path):
    for dataset in ("CAMO", "NC4K"):
        for folder in (f"Test/{dataset}/GT", f"good/{dataset}"):
            write_masks(tmp_path / folder, a=LEFT_PERSON, b=RIGHT_PERSON)
        write_masks(tmp_path / f"poor/{dataset}", a=block(10, 10, 10, 9), b=RIGHT_PERSON)
    user = launch()
    user.keys("Ctrl+3")
    with user.answering(choose(tmp_path / "Test")):
        user.pick(user.tab.truth_button, "Folder…")
    user.drop(tmp_path / "poor", tmp_path / "good")
    user.wait_for_comparison()
    return user


def save_when_drawn(user):
    def answer(dialog):
        user.wait(dialog.confirm.isEnabled)
        assert not dialog.preview.pixmap().isNull()
        QTest.mouseClick(dialog.confirm, LEFT)

    return answer


def test_the_plots_of_every_dataset_are_saved_and_replaced_only_after_asking(masks_user, tmp_path):
    user, earlier = masks_user, tmp_path / "p-f-NC4K.svg"
    charts = user.tab.results.charts
    assert [charts.groups.itemText(n) for n in range(charts.groups.count())] == ["CAMO", "NC4K"]
    first = charts.plots
    QTest.keyClick(charts.groups, Qt.Key_Down)
    assert (len(charts.plots), charts.plots == first) == (4, False)
    QTest.keyClick(user.tab.measure, Qt.Key_Home)
    assert charts.groups.currentText() == "NC4K"
    earlier.write_text("mine")
    for reply in ("Cancel", "Replace"):
        assert earlier.read_text() == "mine"
        with user.answering(choose(tmp_path / "p.svg"), lambda x, y=reply: user.press(y, x)):
            user.window.commands["save_plots"].trigger()
    user.wait(lambda: "Saved 10 plots" in user.notices)
    assert "] good<" in earlier.read_text()
    assert (tmp_path / "p-size-s-CAMO.svg").is_file()


def test_picked_images_become_a_figure_of_the_ticked_models(masks_user, tmp_path):
    user = masks_user
    for keys in (["Shift+Y"], ["Shift+Y", "Shift+Y"], ["Shift+Y"]):
        user.wait(lambda: user.tab.preview)
        user.keys(*keys, "D")
    first, _, third, _ = (row["image"] for row in user.tab.images.rows)
    user.wait(lambda: user.tab.preview)

    def untick_poor_and_save(dialog):
        assert list(dialog.picks) == [first, third]
        dialog.method_list.setCurrentRow(0)
        QTest.keyClick(dialog.method_list, Qt.Key_Space)
        save_when_drawn(user)(dialog)

    with user.answering(untick_poor_and_save, choose(tmp_path / "f.svg")):
        user.keys("Ctrl+Shift+Y")
    user.wait(lambda: "Saved" in user.notices)
    text = (tmp_path / "f.svg").read_text()
    assert (">good<" in text, ">poor<" in text, model_colour(1) in text) == (True, False, True)
    assert text.count("<image") == 2 * 2 * 2  # rows, columns, and an inset on each


def test_with_no_picks_the_figure_is_of_the_open_frame(review, tmp_path):
    write_label_json(tmp_path / "set/a/IR_label.json", gliding(9))
    write_video(tmp_path / "set/a/IR.mp4", 9)
    write_rows(tmp_path / "mine/a.txt", gliding(9))
    user = review(tmp_path / "set", tmp_path / "mine")
    user.keys("D", "D")
    user.wait(lambda: user.tab.video_view.player.frame == 2)
    with user.answering(save_when_drawn(user), choose(tmp_path / "f.svg")):
        user.keys("Ctrl+Shift+Y")
    user.wait(lambda: "Saved" in user.notices)
    assert all(f">{x}<" in (tmp_path / "f.svg").read_text() for x in ("#3", "Truth", "mine"))
    with user.answering(choose(tmp_path / "p.svg")):
        user.window.commands["save_plots"].trigger()
    user.wait(lambda: "plots as" in user.notices)
    assert "[100.00] mine" in (tmp_path / "p-precision.svg").read_text()
