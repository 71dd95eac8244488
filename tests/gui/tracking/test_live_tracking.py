"""Trackers run from the window, and labels carried forward."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from skyloupe.core.keyframes import TARGET
from skyloupe.gui.canvas.painting import Outline, ScoreMap
from skyloupe.gui.datasets.document_viewer import DocumentViewer
from skyloupe.project.sequences.run_folder import RunFolder
from tests.flights import FATAL_FRAME, install_plug_ins, write_flight
from tests.gui.user import LEFT, stored_video

pytestmark = pytest.mark.slow

LENGTH, JERK = 40, 20


@pytest.fixture
def root(tmp_path, monkeypatch):
    install_plug_ins(tmp_path / "site", monkeypatch)
    write_flight(tmp_path / "set/a", LENGTH, jerks={JERK: (-90, 50)})
    write_flight(tmp_path / "set/b", LENGTH, seed=1)
    return tmp_path / "set"


@pytest.fixture
def user(review, root):
    return review(root)


@pytest.fixture
def unlabelled(tmp_path):
    """A bare video, in which the drone fades from frame 26 on, and its true boxes."""
    flight = write_flight(tmp_path / "new", LENGTH, faint=range(25, LENGTH))
    (tmp_path / "new/IR_label.json").unlink()
    return tmp_path / "new", flight.truth().boxes


def start(user, tracker, scope=None, *, key="Ctrl+R", **settings):
    def answer(dialog):
        dialog.trackers.setCurrentText(tracker)
        if scope:
            dialog.scope.setCurrentIndex(dialog.scope.findText(scope, Qt.MatchContains))
        for name, value in settings.items():
            field = dialog.fields[name]
            field.setChecked(value) if isinstance(value, bool) else field.setValue(value)
        user.press("Run", dialog)

    with user.answering(answer):
        user.keys(key)


def wait_for_end(user, name):
    tab = user.tab
    user.wait(lambda: not tab.live.experiment and tab.state.run)
    user.wait(lambda: tab.state.tracker.name == name and tab.state.run.track)
    tab.video_view.player.pause()


def go_to(user, frame):
    player = user.tab.video_view.player
    player.pause()
    player.seek(frame)
    user.wait(lambda: player.frame == frame)


def drag_box(user, box):
    x, y, width, height = box
    user.drag((x - 0.5, y - 0.5), (x + 3, y + 3), (x + width - 0.5, y + height - 0.5))


def keyframes(root):
    video = stored_video(root)
    return {frame: video.at(frame).objects[0] for frame in video.keyframes[TARGET].frames}


def proposed(root):
    return sorted(stored_video(root).proposed[TARGET])


def test_a_run_shows_its_reasons_and_is_there_next_time(user, review, root):
    start(user, "focustrack-nano", "Every sequence", score_threshold=0.25)
    wait_for_end(user, "focustrack-nano")
    user.wait(lambda: [x["sequences"] for x in user.tab.results.tables[0].rows] == [2])
    assert user.tab.state.run.score.figures["sa"] > 70
    assert not keyframes(root)

    again = review(root)
    again.wait(lambda: again.tab.state.trace)
    assert "Score threshold 0.25" in again.tab.runs.about.text()
    go_to(again, 5)
    figures, reasons = (
        again.tab.video_view.side.reasons.figures(),
        again.tab.video_view.side.reasons,
    )
    assert reasons.isVisible()
    assert float(dict(figures)["Presence"]) > 0.8
    region = reasons.frame_result.region

    def maps():
        return [x for x in again.canvas.overlays if isinstance(x, ScoreMap)]

    assert region in [x.rect for x in again.canvas.overlays if isinstance(x, Outline)]
    assert [x.rect for x in maps()] == [region]
    plain = again.canvas.grab().toImage()
    again.keys("Shift+M")
    assert len(maps()) == 2
    assert again.canvas.grab().toImage() != plain
    again.keys("Shift+S", "Shift+M")
    assert not maps()


def test_playback_waits_for_a_slow_tracker_and_a_stopped_run_keeps_its_frames(user, root):
    tab, shown = user.tab, []
    player = tab.video_view.player
    start(user, "slow")
    player.shown.connect(lambda: shown.append((player.frame, len(tab.state.trace))))
    user.wait(lambda: player.frame >= 5)
    assert all(frame < max(done, 1) for frame, done in shown)
    assert "up to frame" in tab.video_view.title.text()
    user.wait(lambda: tab.lanes.plots[0].listDataItems())
    user.press("Stop")
    wait_for_end(user, "slow")
    trace = RunFolder(root / "skyloupe/runs/slow").read_trace("a")
    assert 5 < len(trace) < LENGTH
    assert [x.presence for x in trace[1:6]] == [0.001, 0.002, 0.003, 0.004, 0.005]
    user.wait(lambda: len(tab.state.run.track) == len(trace))
    assert tab.state.run.score is None
    assert not tab.state.review.problems


@pytest.mark.parametrize(
    ("tracker", "cause"), [("raising", "ValueError: out of particles"), ("dying", "exit code 7")]
)
def test_the_window_and_the_frames_so_far_outlive_a_tracker(user, tracker, cause):
    start(user, tracker)
    wait_for_end(user, tracker)
    assert f"frame 11: {tracker} failed" in user.notices
    assert cause in user.notices
    user.wait(lambda: len(user.tab.state.run.track) == FATAL_FRAME)
    start(user, "kcf")
    wait_for_end(user, "kcf")
    assert not user.notices


OWN = """
class Helper:
    pass

class Mine:
    def __init__(self, step=0):
        self.step = step

    def start(self, frame, box):
        self.box = box

    def update(self, frame):
        return self.box[0] + self.step, *self.box[1:]
"""


def run_own(user, file):
    def answer(dialog):
        dialog.trackers.setCurrentText("Your own class…")
        QTest.keyClicks(dialog.source, f'"{file}"')
        QTest.keyClicks(dialog.arguments, "step = 2")
        user.press("Run", dialog)

    with user.answering(answer):
        user.keys("Ctrl+R")
    wait_for_end(user, "Mine step=2")


def run_again(user):
    with user.answering(lambda dialog: user.press("Run", dialog)):
        user.keys("Ctrl+R")


def test_an_edited_file_makes_its_run_stale_and_runs_afresh(user, tmp_path):
    (file := tmp_path / "mine.py").write_text(OWN)
    run_own(user, file)
    assert "mine.py:Mine; step=2" in user.tab.runs.about.text()

    file.write_text(OWN.replace("+ self.step", "+ self.stop"))
    user.wait(lambda: [x["stale"] for x in user.tab.results.tables[0].rows] == ["yes"])
    assert "Mine step=2 is stale: mine.py changed" in user.tab.state.review.notices[0]
    file.write_text(OWN.replace("pass", "1 / 0"))
    run_again(user)
    user.wait(lambda: "ZeroDivisionError: division by zero (mine.py, line 3)" in user.notices)
    assert "1 / 0" in user.notices
    user.press("Whole traceback…")
    assert "line 2, in <module>" in user.window.findChild(DocumentViewer).text.toPlainText()
    user.window.findChild(DocumentViewer).close()

    file.write_text(OWN.replace("+ self.step", "- self.step"))
    run_again(user)
    wait_for_end(user, "Mine step=2 (2)")
    boxes = user.tab.state.run.track.boxes
    assert boxes[1, 0] == pytest.approx(boxes[0, 0] - 2)
    assert [x.name for x in user.tab.state.review.stale] == ["Mine step=2"]
    assert not user.notices


def test_a_colleagues_run_offers_no_code(user, review, root, monkeypatch):
    (file := root / "mine.py").write_text(OWN)
    run_own(user, file)
    file.write_text(f"open({str(root / 'ran')!r}, 'w')\n{OWN}")
    monkeypatch.setenv("XDG_STATE_HOME", str(root.parent / "another computer"))
    monkeypatch.chdir(root)
    other = review(root)
    other.wait(lambda: other.tab.state.trace)

    def answer(dialog):
        other.press("Run", dialog)
        assert "Choose the file" in dialog.problem.text()
        assert "your copy of mine.py" in dialog.source.placeholderText()
        dialog.reject()

    with other.answering(answer):
        other.keys("Ctrl+Shift+R")
    assert not (root / "ran").exists()


def test_a_restart_beyond_a_failed_run_says_what_was_never_tracked(user):
    start(user, "raising")
    wait_for_end(user, "raising")
    user.wait(lambda: "raising has not reached the end of a" in str(user.tab.state.review.notices))
    go_to(user, 30)
    start(user, "kcf", key="Ctrl+Shift+R")
    wait_for_end(user, "kcf from 31")
    assert "absent on 20 earlier frames" in str(user.tab.state.review.notices)


def test_a_removed_run_stops_and_stays_off_the_list(user):
    tab = user.tab
    start(user, "slow")
    user.wait(lambda: tab.state.trace)
    user.press("Remove")
    assert not tab.live.experiment
    before = tab.state.sequence
    user.keys("F5")
    user.wait(lambda: tab.state.sequence is not before)
    assert not tab.state.runs


def test_the_published_tracker_asks_for_its_weights(user, root):
    def answer(dialog):
        dialog.trackers.setCurrentText("focustrack")
        user.press("Run", dialog)
        assert "needs a weights file" in dialog.problem.text()
        QTest.keyClicks(dialog.weights, str(root / "a/IR.mp4"))
        user.press("Run", dialog)

    with user.answering(answer):
        user.keys("Ctrl+R")
    user.wait(lambda: "IR.mp4: not a weights file" in user.notices)
    assert not (root / "skyloupe").exists()


def test_a_failure_is_run_again_with_other_settings_beside_the_old_run(user, root):
    start(user, "focustrack-nano", sra=False, whole_frame=False, camera_motion=False)
    wait_for_end(user, "focustrack-nano")
    user.wait(lambda: user.tab.lists.failures.rows)
    old = (root / "skyloupe/runs/focustrack-nano/a.txt").read_bytes()
    user.keys("N")
    user.wait(lambda: user.tab.video_view.player.frame == JERK)
    start(user, "focustrack-nano", key="Ctrl+Shift+R", sra=True)
    wait_for_end(user, "focustrack-nano from 21")
    user.wait(lambda: user.tab.state.run.score)

    first, second = user.tab.state.runs
    assert np.array_equal(first.track.boxes[:JERK], second.track.boxes[:JERK])
    assert second.score.figures["sa"] > first.score.figures["sa"] + 30
    settings, restart = second.record.setup.settings, second.record.restart
    assert (settings.sra, settings.whole_frame) == (True, False)
    assert (restart.frame, restart.drawn, restart.after) == (21, False, "focustrack-nano")
    assert any("not those of one pass" in x for x in user.tab.state.review.notices)
    assert (root / "skyloupe/runs/focustrack-nano/a.txt").read_bytes() == old


def test_a_drawn_box_starts_a_run_on_a_bare_video_and_is_no_label(review, unlabelled):
    folder, truth = unlabelled
    user = review(folder)
    go_to(user, 4)
    start(user, "focustrack-nano")
    QTest.mousePress(user.canvas, LEFT, pos=user.at(10, 10))
    user.keys("Escape")
    QTest.mouseRelease(user.canvas, LEFT, pos=user.at(40, 40))
    assert not user.tab.live.experiment
    assert not user.sam_controller.active

    start(user, "focustrack-nano")
    drag_box(user, truth[4])
    wait_for_end(user, "focustrack-nano from 5")
    user.wait(lambda: user.tab.state.run.path)
    track = user.tab.state.run.track
    assert not track.present[:4].any()
    assert np.abs(track.boxes[4:25] - truth[4:25]).max() < 4
    assert not keyframes(folder)


def carry(user):
    """Returns what the bar above the video says when carrying has ended."""
    user.keys("Shift+E")
    user.wait(lambda: not user.window.tabs.carrying.busy)
    return user.tab.video_view.carry_bar.text.text()


def test_a_carried_box_stops_where_the_target_fades_and_waits_to_be_accepted(review, unlabelled):
    folder, truth = unlabelled
    user = review(folder)
    state = user.tab.state
    user.keys("Shift+W")
    drag_box(user, truth[0])
    assert carry(user) == "The tracker is not sure of frame 26."
    assert proposed(folder) == list(range(1, 25))
    assert list(keyframes(folder)) == [0]

    go_to(user, 10)
    user.keys("E")
    saved = keyframes(folder)
    assert list(saved) == list(range(11))
    assert [saved[x].origin.model for x in (0, 10)] == [None, "focustrack-nano"]
    assert saved[10].bounds == pytest.approx(truth[10], abs=3)

    go_to(user, 15)
    user.keys("Shift+A")
    go_to(user, 30)
    user.keys("E")
    assert sorted(keyframes(folder)) == [*range(11), *range(16, 25)]
    user.keys("Ctrl+Z")
    assert len(keyframes(folder)) == 11
    waiting, before = [x for x in range(11, 25) if x != 15], state.sequence
    assert proposed(folder) == waiting
    user.keys("F5")
    user.wait(lambda: state.sequence is not before and state.tracks)
    assert proposed(folder) == waiting

    go_to(user, 10)
    assert carry(user) == "You have labelled frame 16 yourself."
    user.keys("Shift+G")
    user.wait(lambda: user.window.tabs.review.grid.rows)
    user.press("Discard the proposals")
    assert not proposed(folder)
    assert len(keyframes(folder)) == 11


def test_a_box_is_carried_back_and_on_from_a_fix(review, unlabelled):
    folder, truth = unlabelled
    user = review(folder)
    go_to(user, 10)
    user.keys("Shift+W")
    drag_box(user, truth[10])
    user.keys("Ctrl+E")
    user.wait(lambda: not user.window.tabs.carrying.busy)
    before = stored_video(folder)
    assert proposed(folder) == list(range(10))
    assert before.stored(0).proposals[0].bounds == pytest.approx(truth[0], abs=3)

    go_to(user, 5)
    x, y, width, height = before.stored(5).proposals[0].bounds
    user.drag((x + width / 2, y + height / 2), (x + width / 2 + 3, y + height / 2 + 3))
    user.wait(lambda: not user.window.tabs.carrying.busy)
    after = stored_video(folder)
    renewed = [x for x in proposed(folder) if after.records[x] != before.records[x]]
    assert (list(keyframes(folder)), renewed) == ([5, 10], [0, 1, 2, 3, 4])


def test_accepting_leaves_the_proposals_of_an_earlier_carry_alone(user, root):
    video_view = user.tab.video_view
    for frames in (range(4), range(10, 15)):
        video_view.player.set_span(frames)
        go_to(user, frames.start)
        carry(user)
    go_to(user, 12)
    user.keys("E")
    assert list(keyframes(root)) == [11, 12]
    assert proposed(root) == [1, 2, 3, 13, 14]


def test_proposals_do_not_pass_to_another_video_of_the_same_name(user, root):
    state, video_view = user.tab.state, user.tab.video_view
    video_view.player.set_span(range(4))
    carry(user)
    assert proposed(root)
    (root / "b/IR.mp4").replace(root / "a/IR.mp4")
    before = state.sequence
    user.keys("F5")
    user.wait(lambda: state.sequence is not before and state.tracks)
    assert not any(video_view.editor.video.proposed.values())


def test_a_run_is_repeated_with_its_own_weights_and_never_shown_on_another_video(
    run, review, root, tmp_path
):
    (weights := tmp_path / "models/mine.bin").parent.mkdir()
    weights.write_text("0.5")
    run("track", root / "a", "-o", tmp_path / "out", "--tracker", "still", "--weights", weights)
    user = review(root, tmp_path / "out")
    assert "still with mine.bin" in user.tab.runs.about.text()
    go_to(user, 5)
    start(user, "still", key="Ctrl+Shift+R")
    wait_for_end(user, "still from 6")
    user.wait(lambda: len(user.tab.state.trace) == LENGTH)
    assert user.tab.state.trace[7].score == 0.5
    assert tmp_path.name not in (root / "skyloupe/runs/still from 6/skyloupe-run.json").read_text()

    (root / "a/IR.mp4").write_bytes((root / "b/IR.mp4").read_bytes())
    user.keys("F5")
    user.wait(lambda: all("another video" in str(x.problem) for x in user.tab.state.runs))
    user.wait(lambda: [x.name for x in user.tab.state.tracks] == ["truth"])
    assert not user.tab.state.trace
