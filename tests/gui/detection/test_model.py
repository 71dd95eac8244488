"""The overlay and training, through the real processes."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from skyloupe import Mask
from skyloupe.gui.canvas.painting import HeatMap
from skyloupe.inference.segmenters.remote import RemotePredictor
from tests.flights import write_flight
from tests.gui.detection.conftest import OTHER
from tests.gui.user import choose
from tests.segmenter_helpers import write_dataset
from tests.support import LEFT_PERSON, RIGHT_PERSON, annotate

pytestmark = pytest.mark.slow


def overlay_with(user, weights):
    user.keys("Shift+P")
    with user.answering(choose(weights)):
        user.pick(user.panels.model_bar.models, "From a file…")


def marked(user):
    user.wait(lambda: user.panels.overlay.prediction is not None)
    (heat,) = (each for each in user.canvas.overlays if isinstance(each, HeatMap))
    return Mask(heat.values > heat.threshold)


def test_the_overlay_follows_the_image_and_is_scored_as_you_edit(user, redness):
    overlay_with(user, redness)
    assert marked(user) == LEFT_PERSON | RIGHT_PERSON
    user.keys("C")
    user.polygon(10, 10, 20, 30)
    user.wait(lambda: user.panels.model.figure.text() == "IoU 0.735")
    assert user.panels.model.detail.text() == "Finds 1 of 1, 1 other"
    user.panels.model_bar.threshold.setValue(240)
    assert marked(user) == LEFT_PERSON
    user.wait(lambda: user.panels.model.figure.text() == "IoU 1.000")
    first = user.panels.overlay.values
    user.keys("D")
    user.wait_for_image("b.png")
    assert marked(user) == OTHER
    user.wait(lambda: [each.mask for each in user.panels.detection_review.here] == [OTHER])
    user.keys("A")
    user.wait_for_image("a.png")
    assert user.panels.overlay.prediction is first
    user.keys("Shift+P")
    assert not any(isinstance(each, HeatMap) for each in user.canvas.overlays)


def test_a_bad_file_or_a_killed_model_is_reported_and_it_starts_again(user, folder, redness):
    overlay_with(user, folder / "b.png")
    user.wait(lambda: "b.png: not weights" in user.notices)
    marked(user)
    assert (user.window.predictors.name, "b.png" in user.notices) == ("rgam-starter", True)
    user.keys("Shift+P")
    overlay_with(user, redness)
    assert marked(user)
    assert "b.png" not in user.notices
    service = user.window.predictors
    (killed := service.predictor).close()
    user.keys("D")
    user.wait(lambda: service.problem or service.predictor not in (None, killed))
    assert not service.problem
    assert marked(user) == OTHER
    with pytest.MonkeyPatch.context() as patch:  # an image that kills it every time
        predict = RemotePredictor.predict
        patch.setattr(RemotePredictor, "predict", lambda x, *rest: x.close() or predict(x, *rest))
        user.keys("D")
        user.wait(lambda: "redness failed: its process" in user.notices)
    user.keys("Shift+P", "Shift+P")
    assert marked(user) == RIGHT_PERSON


def test_the_starter_shows_its_gates(user):
    user.keys("Shift+P")
    marked(user)
    bar = user.panels.model_bar
    QTest.keyClick(bar.layers, Qt.Key_Down)
    user.wait(lambda: user.panels.overlay.gains)
    assert bar.layers.currentText() == "RGAM 1: gate"
    assert 1.45 < min(user.panels.overlay.gains) <= max(user.panels.overlay.gains) <= 2


def test_a_video_frame_gets_its_own_map(review, tmp_path):
    write_flight(tmp_path / "set" / "a", 6)
    user = review(tmp_path / "set")
    video_view = user.tab.video_view
    for key in ("Shift+P", "Right"):
        before = video_view.overlay.values
        user.keys(key)
        user.wait(
            lambda old=before: video_view.overlay.done == 1 and video_view.overlay.values is not old
        )
        assert video_view.overlay.display is video_view.player.display
        assert user.canvas.overlays[0].values is video_view.overlay.values


def test_training_stops_resumes_and_lets_you_annotate(launch, folder, tmp_path):
    people = write_dataset(tmp_path / "set", "abcdef")
    annotate(tmp_path / "set", "kim", dict(list(people.items())[1:]))
    user = launch(tmp_path / "set")
    user.keys("Ctrl+T")
    dialog, run = user.window.models.dialog, user.window.models.run
    user.wait(lambda: "5 images done" in dialog.material.text())
    user.press("Train", dialog)
    user.wait(lambda: run.curves and run.curves.step)
    user.activate()
    user.keys("B")
    user.click(50, 100)
    assert user.on_disk().mask.contains(50, 100)
    user.press("Stop", dialog)
    user.wait(lambda: not run.running)
    assert (dialog.state.text(), run.completed) == ("Stopped.", False)
    stopped_at = run.curves.step
    dialog.minutes.setValue(0.1)
    user.press("Resume", dialog)
    user.wait(lambda: run.completed)
    assert run.curves.step >= stopped_at
    assert run.curves.scores
    if not run.useful:  # on a slow machine, six seconds teach it nothing
        user.press("Use it", dialog)
    marked(user)
    assert user.window.predictors.name == "segmenter-1"
    user.window.projects.open(folder)
    user.wait_for_image("a.png")
    marked(user)
    assert user.window.predictors.name == "rgam-starter"


def test_too_little_to_train_on_is_explained(user):
    user.keys("Ctrl+T")
    dialog = user.window.models.dialog
    user.wait(lambda: "0 images done and 1 confirmed empty. That is too" in dialog.material.text())
    user.press("Train", dialog)
    assert not user.window.models.run.running
