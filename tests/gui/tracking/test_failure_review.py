import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from skyloupe.core.keyframes import TARGET
from tests.footage import gliding, write_label_json, write_rows, write_video
from tests.gui.tracking.test_tracks_tab import click_row, sa_of, wait_for_frame
from tests.gui.user import LEFT, stored_video

TRUE, ASTRAY = gliding(60), [120, 10, 20, 10]
LONG = "3700000000002_132726_2"


@pytest.fixture
def root(tmp_path):
    """The label freezes on frames 41 to 50 of `b`, and is absent on 6 and 56. `net` is lost too."""
    labels = TRUE[:40] + [TRUE[39]] * 10 + TRUE[50:]
    labels[5] = labels[55] = []
    for name, rows in ((LONG, TRUE), ("b", labels)):
        write_label_json(tmp_path / f"set/{name}/IR_label.json", rows)
        write_video(tmp_path / f"set/{name}/IR.mp4", 60)
        write_rows(tmp_path / f"other/{name}.txt", [[x + 1, *rest] for x, *rest in TRUE])
    write_rows(tmp_path / f"net/{LONG}.txt", TRUE[:20] + [ASTRAY] * 20 + TRUE[40:])
    write_rows(tmp_path / "net/b.txt", TRUE)
    return tmp_path / "set"


@pytest.fixture
def user(review, root):
    return review(root, root.parent / "other", root.parent / "net")


def lost_to(user, cause):
    table = next(x for x in user.tab.results.tables if x.table.title == "SA lost")
    return next(row.get(cause) for row in table.rows if row["tracker"] == "net")


def test_the_failures_fit_their_panel_with_whole_names(user):
    failures = user.tab.lists.failures
    assert failures.rows[0]["sequence"] == LONG
    assert failures.horizontalScrollBar().maximum() == 0
    assert failures.columnWidth(1) > failures.fontMetrics().horizontalAdvance(LONG)
    assert {"frames", "evidence"} < {column.key for column in user.tab.lists.table.columns}
    user.tab.lists.setCurrentWidget(sequences := user.tab.lists.sequences)
    user.wait(lambda: sequences.horizontalScrollBar().maximum() == 0)
    assert [x.key for x in sequences.table.columns].index("sa") == 4
    assert not sequences.isColumnHidden(4)


def test_a_crop_of_the_evidence_is_drawn_and_leads_to_its_frame(user):
    user.keys("N")
    wait_for_frame(user, 20, LONG)
    crops = user.tab.failure.crops
    user.wait(lambda: not user.tab.state.failure.is_provisional and len(crops.drawn) == 3)
    assert [x.caption.split(",")[0] for x in crops.cells] == ["Before", "Failure", "Followed"]
    assert "provisional" not in user.tab.failure.cause.text()
    QTest.mouseClick(crops.viewport(), LEFT, pos=crops.visualRect(crops.model().index(0)).center())
    assert crops.cells[0].source.frame < 20
    wait_for_frame(user, crops.cells[0].source.frame)


def test_a_corrected_cause_is_saved_counted_and_undone(user, root):
    user.keys("N")
    wait_for_frame(user, 20, LONG)
    user.pick(user.tab.failure.correct, "Thermal crossover")
    assert [(x.frames, x.cause) for x in stored_video(root, LONG).causes] == [
        (range(20, 40), "thermal crossover")
    ]
    user.wait(lambda: lost_to(user, "thermal crossover") == pytest.approx(100 / 6))
    assert user.tab.failure.cause.text() == "Thermal crossover (corrected)"
    assert user.tab.failure.evidence.toPlainText().startswith("Measured as ")
    assert user.tab.lists.failures.rows[0]["cause"] == "thermal crossover"
    assert not user.tab.sources.corrected.isVisible()
    user.keys("Ctrl+Z")
    assert stored_video(root, LONG).causes == ()
    user.wait(lambda: "corrected" not in user.tab.failure.cause.text())


def test_one_key_repairs_a_suspect_label_and_one_undoes_it(user, root):
    lists, before = user.tab.lists, sa_of(user, "net")
    lists.setCurrentWidget(lists.suspects)
    assert [row["frames"] for row in lists.suspects.rows] == ["41–50", "6", "56"]
    click_row(lists.suspects)
    wait_for_frame(user, 40, "b")
    user.keys("Shift+U")
    assert stored_video(root, "b").target()[0].boxes[40:50].tolist() == TRUE[40:50]
    user.wait(lambda: len(lists.suspects.rows) == 2 and sa_of(user, "net") > before)
    assert not user.tab.suspect.isVisible()
    QTest.mouseClick(user.tab.sources.corrected, LEFT)
    user.wait(lambda: sa_of(user, "net") == before and len(lists.suspects.rows) == 3)
    user.keys("Ctrl+Z")
    assert not stored_video(root, "b").keyframes[TARGET].at


def test_after_a_repair_the_next_key_goes_on_from_there(user):
    lists = user.tab.lists
    lists.setCurrentWidget(lists.suspects)
    user.keys("N", "N")
    wait_for_frame(user, 5, "b")
    user.press("Repair")
    user.wait(lambda: len(lists.suspects.rows) == 2)
    user.keys("N")
    wait_for_frame(user, 55)


def test_a_dismissed_label_is_saved_skipped_and_restored(user, root):
    lists = user.tab.lists
    lists.setCurrentWidget(lists.suspects)
    user.keys("N", "N")
    wait_for_frame(user, 5, "b")
    user.keys("Ctrl+D")
    assert stored_video(root, "b").dismissed == (range(5, 6),)
    user.wait(lambda: [x["dismissed"] for x in lists.suspects.rows] == [None, "yes", None])
    user.keys("N", "Shift+N")
    wait_for_frame(user, 40)
    lists.go_to(lists.suspects.rows[1]["id"])
    user.press("Restore")
    assert stored_video(root, "b").dismissed == ()


def test_the_tab_returns_to_its_place_after_a_restart(user, launch):
    bar = user.tab.video_view.playback_bar
    QTest.keyClick(user.tab.sources.protocols, Qt.Key_End)
    QTest.keyClick(bar.palettes, Qt.Key_End)
    user.wait(lambda: user.tab.state.review.rules.protocol == "card")
    user.keys("PgDown", "D", "D", "D")
    user.wait(lambda: user.tab.video_view.player.frame == 3)
    look = user.tab.video_view.player.look
    user.window.close()
    again = launch()
    again.keys("Ctrl+4")
    state, player = again.tab.state, again.tab.video_view.player
    again.wait(lambda: player.display and state.tracks)
    assert (state.sequence.name, player.frame, state.tracker.name) == ("b", 3, "net")
    assert (state.review.rules.protocol, player.look) == ("card", look)
    assert again.tab.video_view.playback_bar.palettes.currentText() == look.palette != "White-hot"


def test_the_camera_and_the_pair_return_after_a_restart(review, root, launch):
    for name in (LONG, "b"):
        write_label_json(root / name / "RGB_label.json", TRUE)
        write_video(root / name / "RGB.mp4", 60)
    user = review(root, root.parent / "other", root.parent / "net")
    QTest.keyClick(user.tab.sources.channels, Qt.Key_End)
    user.wait(lambda: user.tab.state.review.truth.channel == "visible")
    user.tab.results.setCurrentWidget(versus := user.tab.versus)
    user.wait(lambda: versus.shown == ("other", "net"))
    QTest.keyClick(versus.a, Qt.Key_End)
    QTest.keyClick(versus.measure, Qt.Key_End)
    user.window.close()
    again = launch()
    again.keys("Ctrl+4")
    again.wait(lambda: again.tab.state.runs)
    again.tab.results.setCurrentWidget(versus := again.tab.versus)
    again.wait(lambda: versus.shown == ("net", "other"))
    assert (again.tab.sources.channel, versus.measure.currentText()) == ("visible", "SA")
