"""Trackers run from the window."""

import numpy as np
import pytest
from PySide6.QtTest import QTest

from skyloupe.gui.canvas.painting import Outline, ScoreMap
from skyloupe.gui.datasets.document_viewer import DocumentViewer
from skyloupe.project.sequences.run_folder import RunFolder
from tests.flights import FATAL_FRAME
from tests.gui.tracking.live.steps import (
    JERK,
    LENGTH,
    drag_box,
    go_to,
    keyframes,
    start,
    wait_for_end,
)
from tests.gui.user import LEFT

pytestmark = pytest.mark.slow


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
