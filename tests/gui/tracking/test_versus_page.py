import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from tests.footage import write_label_json, write_rows, write_video
from tests.gui.tracking.test_tracks_tab import ASTRAY, ROWS, click_row, wait_for_frame
from tests.gui.user import LEFT, choose, open_versus_page, select


@pytest.fixture
def root(tmp_path):
    """`one` says absent on frames 11 to 15 of a. `two` is lost on 21 to 40 and 51 to 55 of b."""
    for name in "ab":
        write_label_json(tmp_path / f"set/{name}/IR_label.json", ROWS)
        write_video(tmp_path / f"set/{name}/IR.mp4", 60)
        write_rows(tmp_path / f"blind/{name}.txt", ROWS[:3] + [[]] * 57)
    write_rows(tmp_path / "one/a.txt", ROWS[:10] + [[]] * 5 + ROWS[15:])
    write_rows(tmp_path / "one/b.txt", ROWS)
    write_rows(tmp_path / "two/a.txt", ROWS)
    lost = ROWS[:20] + [ASTRAY] * 20 + ROWS[40:50] + [[]] * 5 + ROWS[55:]
    write_rows(tmp_path / "two/b.txt", lost)
    return tmp_path


def listed(view, *keys):
    return [tuple(row[key] for key in keys) for row in view.rows]


def test_a_click_on_a_sequence_leads_to_where_they_part(review, root):
    user = review(root / "set", root / "one", root / "blind", root / "two")
    page = open_versus_page(user)
    assert (page.a.currentText(), page.b.currentText()) == ("one", "two")
    assert listed(page.items, "sequence", "better", "apart") == [("b", "A", 25), ("a", "B", 5)]
    click_row(page.items)
    wait_for_frame(user, 20, "b")
    assert user.tab.video_view.player.span == range(20, 40)
    assert listed(page.stretches, "frames", "right") == [("21–40", "A"), ("51–55", "A")]
    user.keys("N")
    wait_for_frame(user, 50, "b")
    user.keys("N")
    wait_for_frame(user, 10, "a")
    assert listed(page.stretches, "frames", "right") == [("11–15", "B")]
    header = page.items.horizontalHeader()
    QTest.mouseClick(header.viewport(), LEFT, pos=QPoint(header.sectionPosition(3) + 12, 8))
    assert listed(page.items, "sequence") == [("a",), ("b",)]

    select(page.a, "two")  # which was B
    select(page.measure, "SA")
    user.wait(lambda: "SA: A has 79.17 and B has 95.83" in page.summary.text())
    with user.answering(choose(root / "report.html")):
        user.tab._actions["save_report"].trigger()
    user.wait((root / "report.html").exists)
    assert "--versus two one --versus-by sa" in (root / "report.html").read_text(encoding="utf-8")


def test_disagreements_need_no_truth_and_no_more_than_a_second_tracker(review, root):
    for name in "ab":
        (root / "set" / name / "IR_label.json").unlink()
    user = review(root / "set", root / "one")
    user.tab.results.setCurrentWidget(page := user.tab.versus)
    assert not page.items.isVisible()
    user.drop(root / "two")
    user.wait(lambda: page.items.rows)
    assert listed(page.items, "sequence", "difference") == [("b", None), ("a", None)]
    click_row(page.items)
    wait_for_frame(user, 20, "b")
    assert listed(page.stretches, "right") == [("no truth",)] * 2
