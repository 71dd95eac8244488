from skyloupe.gui.agreement.track_dialog import TrackAgreementDialog
from tests.gui.user import choose
from tests.videos import annotate_twice


def test_the_worst_track_is_shown_and_leads_to_its_frame(review, tmp_path):
    user = review(annotate_twice(tmp_path / "videos") / "ridge.mp4")
    user.press("Compare annotators")
    user.wait(lambda: user.window.findChild(TrackAgreementDialog))
    dialog = user.window.findChild(TrackAgreementDialog)
    user.wait(lambda: len(dialog.viewer.panes) == 2)
    captions = [pane.caption.splitlines()[0] for pane in dialog.viewer.panes]
    assert captions == ["kim: track 3", "lee: no matching track"]
    assert "Mean IoU 0.600" in dialog.headline.text()
    assert dialog.height() < 700
    with user.answering(choose(report := tmp_path / "tracks.html")):
        user.press("Save the report…", dialog)
    user.wait(report.exists)
    user.press("Go to this frame", dialog)
    user.wait(lambda: user.tab.video_view.player.frame == 2)
