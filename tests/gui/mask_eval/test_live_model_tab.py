"""A model scored in the window, through its real process."""

import pytest

import skyloupe
from skyloupe.features.detection import saved_maps
from skyloupe.gui.mask_eval import truth_poller
from skyloupe.inference.segmenters.remote import RemotePredictor
from skyloupe.media.clips import write_clip
from tests.gui.detection.test_model import overlay_with
from tests.gui.user import choose
from tests.segmenter_helpers import Redness, export, spotted, write_dataset
from tests.support import LEFT_PERSON, RIGHT_PERSON, annotate, block, write_masks
from tests.videos import draw, open_video

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def redness(tmp_path_factory):
    return export(Redness(), tmp_path_factory.mktemp("model") / "redness.pt2")


def wait_for_scores(user, count):
    tab = user.tab
    user.wait(lambda: tab.is_settled and tab.result and len(tab.images.rows) == count)
    return tab.images.rows


def forbid_models(monkeypatch):
    monkeypatch.setattr(RemotePredictor, "__init__", lambda *_: pytest.fail("a model was run"))


def test_from_the_overlay_to_kept_scores_that_follow_the_reference(
    launch, tmp_path, redness, monkeypatch
):
    monkeypatch.setattr(truth_poller, "_PAUSE_MS", 50)
    data = tmp_path / "data"
    write_dataset(data, ["hill_1", "hill_2", "lake_1", "lake_2"])
    spotted(data / "Imgs/lake_1.png", {})
    user = launch(data)
    overlay_with(user, redness)
    user.wait(lambda: user.panels.model.figure.text() == "IoU 1.000")
    assert user.panels.model.measures.text().startswith("Against the reference\nS\xa0")
    user.press("Score on all images")
    rows = wait_for_scores(user, 4)
    user.wait_for_comparison("lake_1.png")
    assert [(row["found"], row["iou"]) for row in rows] == [(0, 0), (2, 1), (2, 1), (2, 1)]
    table = user.tab.images
    shown = [x.key for i, x in enumerate(table.table.columns) if not table.isColumnHidden(i)]
    assert {"s", "e_mean", "f_weighted", "mae", "iou", "found_share"} <= set(shown)
    assert table.horizontalScrollBar().maximum() == 0

    forbid_models(monkeypatch)
    write_masks(data / "GT", hill_2=block(0, 0, 3, 3))
    user.wait(lambda: table.rows and table.rows[1]["iou"] == 0)
    box = user.tab.subsets.box
    user.wait(lambda: box.findText("Flight lake (2)") >= 0)
    box.activated.emit(box.findText("Flight lake (2)"))
    before = wait_for_scores(user, 2)
    user.keys("Ctrl+Q")
    user = launch(data)
    user.keys("Ctrl+3")
    assert wait_for_scores(user, 2) == before


def test_a_cancelled_run_goes_on_and_follows_the_projects_edits(
    launch, tmp_path, redness, monkeypatch
):
    images = tmp_path / "images"
    for seed, name in enumerate("abc"):
        spotted(images / f"{name}.png", {LEFT_PERSON: 230}, seed=seed)
    annotate(images, "kim", {"a.png": [block(10, 10, 10, 10)], "b.png": [LEFT_PERSON]})
    user = launch(images)
    user.keys("Ctrl+3")
    with user.answering(choose(redness)):
        user.pick(user.tab.layers.add_button, "Run a model from a file…")
    user.wait(lambda: user.tab.result)
    user.press("Cancel")
    assert "0 of 2 images are scored" in user.tab.headline.text()
    assert not user.window.commands["save_table"].isEnabled()
    user.press("Go on")
    assert [row["iou"] for row in wait_for_scores(user, 3)] == [0.5, 1, None]
    assert user.window.commands["save_table"].isEnabled()

    forbid_models(monkeypatch)
    user.keys("Ctrl+1")
    annotate(images, "kim", {"b.png": [RIGHT_PERSON]})
    user.keys("Ctrl+3")
    user.wait(lambda: user.tab.images.rows and user.tab.images.rows[0]["image"] == "b.png")
    assert len(list(saved_maps.FOLDER.glob("*/*.png"))) == 2


def test_a_video_with_masks_has_lanes_with_the_commands_digits(review, tmp_path, redness):
    frames = [spotted(tmp_path / "frame.png", {LEFT_PERSON: 250}, seed=x) for x in range(4)]
    write_clip(video := tmp_path / "set/a.mp4", frames, (160, 120), 25)
    document = open_video(video)
    draw(document, 0, LEFT_PERSON)
    draw(document, 2, RIGHT_PERSON)
    user = review(video)
    page, tabs = user.tab.model_lanes, user.tab.results
    assert not tabs.isTabVisible(tabs.indexOf(page))
    user.tab.video_view.overlay.service.load(redness)
    user.keys("Shift+P")

    def found():
        return {frame: item["found"] for frame, item in page.scores.items.items()}

    user.wait(lambda: found() == {0: 1, 2: 0})
    assert tabs.currentWidget() is page
    assert page.frame_line.text().endswith("Found 1/1 · 0 false alarms")
    items = skyloupe.score_masks(redness, video)["items"]
    assert [x["s"] for x in items] == [x["s"] for x in page.scores.items.values()]
    user.keys("D")
    user.wait(lambda: user.editor.document and user.editor.document.frame == 1)
    user.keys("C")
    user.polygon(10, 10, 20, 30)
    user.wait(lambda: found() == {0: 1, 1: 1, 2: 0})
    user.keys("Shift+P")
    assert not tabs.isTabVisible(tabs.indexOf(page))
