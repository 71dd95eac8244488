import json
import threading
import time
from contextlib import closing

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from skyloupe.core.keyframes import TARGET
from skyloupe.formats import track_files
from skyloupe.media import video
from skyloupe.media.video import Video
from skyloupe.project.sequences import track_edits
from skyloupe.project.sequences.sequence_set import SequenceSet
from tests.benchmark_files import cvat, cvat_task, cvat_track, lay_out, mot_rows, rows
from tests.footage import gliding, number_on, write_label_json, write_rows, write_video
from tests.gui.user import LEFT, choose, enter, stored_video, turn_wheel
from tests.support import files_in

ROWS, ASTRAY = gliding(60), [120, 10, 20, 10]


@pytest.fixture
def root(tmp_path):
    """`poor` loses the target on frames 21 to 40 of b, and says absent on 11 to 15 of a."""
    for name in "ab":
        write_label_json(tmp_path / f"set/{name}/IR_label.json", ROWS)
        write_video(tmp_path / f"set/{name}/IR.mp4", 60)
        write_rows(tmp_path / f"good/{name}.txt", ROWS)
    write_rows(tmp_path / "poor/a.txt", ROWS[:10] + [[]] * 5 + ROWS[15:])
    write_rows(tmp_path / "poor/b.txt", ROWS[:20] + [ASTRAY] * 20 + ROWS[40:])
    return tmp_path / "set"


@pytest.fixture
def user(review, root):
    return review(root, root.parent / "good", root.parent / "poor")


def wait_for_frame(user, number, sequence=None):
    player, state = user.tab.video_view.player, user.tab.state
    user.wait(lambda: player.display and player.frame == number and state.tracks)
    assert sequence in (None, state.sequence.name)
    if player.has_pixels:
        assert number_on(user.canvas.display.picture.rgb) == number


def click_row(view, row=0):
    QTest.mouseClick(
        view.viewport(), LEFT, pos=view.visualRect(view.model().index(row, 0)).center()
    )


def seek(user, frame, modifier=Qt.NoModifier, to=None):
    lanes = user.tab.lanes
    start, end = (QPoint(lanes.x_of(x), 20) for x in (frame, frame if to is None else to))
    QTest.mousePress(lanes.viewport(), LEFT, modifier, start)
    QTest.mouseMove(lanes.viewport(), end)
    QTest.mouseRelease(lanes.viewport(), LEFT, modifier, end)
    wait_for_frame(user, frame if to is None else to)


def keyframes(root):
    return stored_video(root).keyframes[TARGET].at


def absences(root):
    return stored_video(root).tracks[TARGET].absent


def sa_of(user, name):
    return next(row["sa"] for row in user.tab.results.tables[0].rows if row["tracker"] == name)


def test_two_clicks_lead_from_the_leaderboard_to_the_frame(user):
    user.keys("J")
    board = user.tab.results.tables[0]
    user.tab.results.setCurrentWidget(board)
    click_row(board, 1)
    click_row(user.tab.lists.failures)
    wait_for_frame(user, 20, "b")
    assert user.tab.lanes.isVisible()
    assert "Lost on frames 21–40" in user.tab.failure.title.text()
    user.keys("N")
    wait_for_frame(user, 10, "a")
    assert [line[2] for line in user.tab.video_view.side.figures.lines] == [
        "20 × 10 px",
        "IoU 1.00, 0 px",
        "absent",
    ]


def test_keys_and_lanes_seek_and_the_cursor_follows(user):
    user.keys("D", "D", "Right", "A")
    wait_for_frame(user, 2)
    seek(user, 47)
    assert user.tab.lanes.cursor_line.x() == user.tab.lanes.x_of(47)
    assert user.tab.video_view.side.magnifier.view.centre == (10 + 2 * 47 + 10, 45)


def test_zoomed_lanes_are_redrawn_and_keep_the_cursor_in_view(user):
    lanes = user.tab.lanes
    before, step = lanes.viewport().grab().toImage(), lanes.x_of(11) - lanes.x_of(10)
    turn_wheel(lanes.viewport(), QPoint(lanes.x_of(3), 20), 5)
    assert lanes.x_of(11) - lanes.x_of(10) > 3 * step
    user.wait(lambda: lanes.viewport().grab().toImage() != before)
    QTest.keyClick(user.tab.video_view.playback_bar.scrubber, Qt.Key_End)
    wait_for_frame(user, 59)
    assert lanes.cursor_line.isVisible()


@pytest.mark.slow
def test_playing_stops_at_the_end_and_a_loop_stays_in_its_range(user):
    player, seen = user.tab.video_view.player, []
    seek(user, 52)
    user.keys("Space")
    user.wait(lambda: not player.playing)
    wait_for_frame(user, 59)
    seek(user, 10, Qt.ShiftModifier, to=14)
    player.shown.connect(lambda: seen.append(player.frame))
    user.keys("Shift+L", "Space")
    user.wait(lambda: len(seen) > 12)
    assert set(seen) <= set(range(10, 15))


def test_a_drawn_box_is_saved_scored_and_undone(user, root):
    originals = files_in(root / "a")
    seek(user, 30)
    user.keys("Shift+W")
    user.drag((100.5, 70.5), (120.5, 80.5))
    assert keyframes(root)[30].rect == (101, 71, 20, 10)
    user.wait(lambda: sa_of(user, "good") == pytest.approx(100 - 50 / 60))
    assert user.tab.results.tables[0].rows[0]["protocol"] == "focustrack, corrected truth"
    user.drag((110, 75), (100, 70))
    user.drag((110.2, 75.2), (114.2, 77.2))
    assert keyframes(root)[30].rect == (91, 66, 24, 12)
    seek(user, 5)
    user.keys("Ctrl+Z", "Ctrl+Z", "Ctrl+Z")
    wait_for_frame(user, 30)
    user.wait(lambda: sa_of(user, "good") == 100)
    assert (keyframes(root), files_in(root / "a")) == ({}, originals)


def test_a_bare_video_is_labelled_with_keyframes_and_exported(review, tmp_path):
    user = review(write_video(tmp_path / "video/flight.avi", 30, "mpeg4"))
    user.keys("Shift+W")
    user.drag((9.6, 9.6), (29.6, 19.6))
    seek(user, 20)
    user.drag((49.6, 9.6), (69.6, 19.6))
    user.keys("U")
    seek(user, 21, Qt.ShiftModifier, to=29)
    user.keys("Shift+A")
    with user.answering(choose(path := tmp_path / "IR_label.json")):
        user.window.commands["save_labels"].trigger()
    user.wait(lambda: "Saved" in user.notices)
    labels = json.loads(path.read_text())
    assert labels["exist"] == [1] * 21 + [0] * 9
    assert labels["gt_rect"][:21] == [[10 + 2 * frame, 10, 20, 10] for frame in range(21)]


@pytest.mark.slow
def test_a_click_with_sam_boxes_its_own_frame_though_the_user_moves_on(with_sam, tmp_path):
    user, (x, y, width, height) = with_sam
    user.keys("W")
    user.drag((x - 3, y - 3), (x + width + 3, y + height + 3))
    user.keys("E", "D", "Ctrl+Q")  # which waits for the answer
    ((frame, key),) = keyframes(tmp_path / "set").items()
    assert (frame, key.rect) == (0, pytest.approx((x, y, width, height), abs=4))
    assert stored_video(tmp_path / "set").at(0).mask.box.rect == key.rect


@pytest.mark.slow
def test_a_killed_sam_restarts_and_boxes_the_frame(with_sam, tmp_path):
    user, (x, y, width, height) = with_sam
    service = user.window.service
    user.keys("W")
    user.wait(lambda: service.sam)
    service.sam.process.kill()
    user.drag((x - 3, y - 3), (x + width + 3, y + height + 3))
    user.keys("E")
    user.wait(lambda: service.problem or not user.sam_controller.backlog)
    assert service.problem is None
    assert keyframes(tmp_path / "set")[0].rect == pytest.approx((x, y, width, height), abs=4)


def test_a_flag_is_listed_and_leads_back_to_its_frame(user, root):
    seek(user, 33)
    with user.answering(enter("=bird")):
        user.keys("Shift+F")
    assert stored_video(root).notes == {33: "=bird"}
    user.keys("PgDown")
    wait_for_frame(user, 0, "b")
    user.tab.lists.setCurrentWidget(user.tab.lists.flags)
    click_row(user.tab.lists.flags)
    wait_for_frame(user, 33, "a")


def test_everything_works_with_no_frames(review, root, tmp_path):
    for name in "ab":
        write_rows(tmp_path / f"labels/{name}.txt", ROWS)
    user = review(tmp_path / "labels", tmp_path / "poor")
    user.keys("N")
    wait_for_frame(user, 20, "b")
    assert [overlay.rect for overlay in user.canvas.overlays] == [tuple(ASTRAY), tuple(ROWS[20])]
    assert "provisional" in user.tab.failure.cause.text()


def test_a_failure_is_saved_as_a_clip_with_its_boxes(user, tmp_path):
    user.keys("N", "N")
    wait_for_frame(user, 10, "a")
    with user.answering(choose(tmp_path / "clip.mp4")):
        user.window.commands["save_clip"].trigger()
    user.wait(lambda: "Saved" in user.notices)
    with closing(Video(tmp_path / "clip.mp4")) as clip:
        assert len(clip) == 40
        assert number_on(clip[35][::4, ::4]) == 35
        red, _, blue = clip[35][4 * 45, 4 * 80 - 1].tolist()
        assert blue > red + 20


def test_the_protocol_and_a_trackers_tag_can_be_changed(user):
    QTest.keyClick(user.tab.sources.protocols, Qt.Key_End)
    user.wait(lambda: user.tab.results.tables[0].rows[0]["protocol"] == "card")
    user.pick(user.tab.sources.options, "Trained on this benchmark")
    user.wait(lambda: "Trained on this benchmark: poor" in user.tab.results.notes.toPlainText())


def test_a_failed_save_is_shown_and_holds_up_quitting(user, root):
    (root / "skyloupe").touch()
    user.keys("Shift+A")
    assert ("Not saved" in user.notices, user.window.status.saved.text()) == (True, "Not saved")
    with user.answering(lambda dialog: user.press("Keep working", dialog)):
        user.keys("Ctrl+Q")
    (root / "skyloupe").unlink()
    user.try_again("Not saved")
    assert absences(root) == (range(1),)


def test_the_original_labels_cannot_be_saved_over(user, root):
    before = files_in(root)
    user.keys("Shift+A")
    with user.answering(
        lambda dialog: (
            dialog.setOption(dialog.Option.DontConfirmOverwrite),
            choose(root / "b/IR_label.json")(dialog),
        )
    ):
        user.window.commands["save_labels"].trigger()
    user.wait(lambda: "never changed" in user.notices)
    assert track_files.read_labels(root / "b/IR_label.json").track.present.all()
    assert before.items() <= files_in(root).items()


def test_a_range_that_is_out_of_sight_is_not_marked_absent(user, root):
    user.keys("N", "N")
    wait_for_frame(user, 10, "a")
    seek(user, 50)
    user.keys("Shift+A")
    assert absences(root) == (range(50, 51),)
    assert "False absence on frames 11–15" in user.tab.failure.title.text()
    user.keys("J")
    assert not user.tab.failure.isVisible()


def test_a_folder_of_trackers_adds_each_of_them(review, root, tmp_path):
    (tmp_path / "results").mkdir()
    for name in ("good", "poor"):
        (tmp_path / name).rename(tmp_path / "results" / name)
    user = review(root, tmp_path / "results")
    assert [run.tracker.name for run in user.tab.state.runs] == ["good", "poor"]


def test_corrections_that_were_saved_elsewhere_are_found_again(review, root, tmp_path):
    (root / "skyloupe").touch()
    (tmp_path / "usb").mkdir()
    user = review(root)
    user.keys("Shift+A")
    with user.answering(choose(tmp_path / "usb")):
        user.press("Save elsewhere…")
    user.keys("Ctrl+Q")
    assert review(root).editor.video.tracks[TARGET].absent == (range(1),)


def save_as(user, command, path):
    def answer(dialog):
        dialog.setOption(dialog.Option.DontConfirmOverwrite)
        choose(path)(dialog)

    user.window.notices.withdraw("outcome")
    with user.answering(answer):
        user.window.commands[command].trigger()
    user.wait(lambda: str(path) in user.notices)
    return "Saved" in user.notices


@pytest.mark.slow
def test_an_export_replaces_only_an_earlier_export(user, tmp_path):
    labels = write_label_json(tmp_path / "other/c/IR_label.json", ROWS)
    video, before = write_video(tmp_path / "other/flight.mp4", 2), files_in(tmp_path / "other")
    assert not save_as(user, "save_labels", labels)
    assert not save_as(user, "save_clip", video)
    assert files_in(tmp_path / "other") == before
    for command, name in (("save_labels", "a.xml"), ("save_clip", "clip.mp4")):
        assert [save_as(user, command, tmp_path / name) for _ in range(2)] == [True, True]
        assert tmp_path.name.encode() not in (tmp_path / name).read_bytes()
    write_video(tmp_path / "a.mp4", 60)
    assert not save_as(user, "save_labels", tmp_path / "a.xml")


def test_another_video_gets_the_old_corrections_only_when_asked(review, root):
    videos = SequenceSet(root, annotator="kim")
    document = videos.document(videos.sequences[0])
    document.edit("absent", lambda edit: track_edits.mark_absent(edit, TARGET, range(3)))
    write_video(root / "a/IR.mp4", 60, "mpeg4")
    (root / "b/IR.mp4").unlink()
    user = review(root)
    assert "a is not the video that was corrected" in user.notices
    assert user.editor.video.tracks[TARGET].absent == ()
    user.press("Use them for this video")
    assert (absences(root), user.notices) == ((range(3),), "")


@pytest.mark.parametrize(
    "labels",
    [
        {},
        {"txt": rows()},
        {"txt": mot_rows() + mot_rows(track=2, down=20)},
        {"xml": cvat(cvat_task(), cvat_track())},
    ],
    ids=["none", "boxes", "several tracks", "CVAT"],
)
def test_the_window_never_waits_for_a_videos_index(review, tmp_path, monkeypatch, labels):
    """For a recording with many losses, making it takes as long as decoding all of it."""
    threads, build_index = [], video.build_index

    def slow_index(stream):
        threads.append(threading.current_thread())
        time.sleep(0.1)
        return build_index(stream)

    monkeypatch.setattr(video, "build_index", slow_index)
    for name in "ab":
        lay_out(tmp_path / "set", {f"{name}.{x}": y for x, y in (labels | {"mp4": 12}).items()})
    user = review(tmp_path / "set")
    user.keys("PgDown")
    wait_for_frame(user, 0, "b")
    assert threads
    assert threading.main_thread() not in threads
