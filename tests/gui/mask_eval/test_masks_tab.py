import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest

from skyloupe.core import colours
from skyloupe.core.box import Box
from skyloupe.formats import mask_png
from tests.foreign import save, write_boxes
from tests.gui.user import choose
from tests.support import FRAME, LEFT_PERSON, RIGHT_PERSON, annotate, block, write_masks


@pytest.fixture
def maps(tmp_path):
    write_masks(tmp_path / "GT", a=LEFT_PERSON, b=RIGHT_PERSON, c=block(60, 60, 30, 30))
    write_masks(tmp_path / "good", a=LEFT_PERSON, b=RIGHT_PERSON, c=block(60, 60, 30, 27))
    write_masks(tmp_path / "poor", b=block(30, 90, 6, 12), c=block(60, 60, 30, 30))
    # Flat regions would be labels, so the probabilities rise from row to row, as a model's vary.
    slope = np.arange(FRAME.height, dtype=np.uint8)[:, None].clip(max=40)
    sure, unsure = block(14, 10, 10, 20).within(FRAME), LEFT_PERSON.within(FRAME)
    soft = np.maximum(sure * (slope + 175), unsure * (slope + 55))
    mask_png.write_map(tmp_path / "poor/a.png", soft)
    return tmp_path


@pytest.fixture
def user(launch, maps):
    """With no project open, and no images."""
    user = launch()
    user.keys("Ctrl+3")
    with user.answering(choose(maps / "GT")):
        user.pick(user.window.tabs.masks.truth_button, "Folder…")
    user.drop(maps / "good", maps / "poor")
    user.wait_for_comparison("b.png")
    return user


def names(user):
    return [row["image"] for row in user.tab.images.rows]


def colour_at(canvas, x, y):
    point = (int(value) for value in canvas.view.to_screen(x + 0.5, y + 0.5))
    return canvas.grab().toImage().pixelColor(*point)


def test_the_worst_image_comes_first_zoomed_to_its_target(user):
    assert names(user) == ["b.png", "a.png", "c.png"]
    assert user.tab.viewer.canvas.view.centre == RIGHT_PERSON.box.centre
    assert "Good MAE and E, yet nobody found" in user.tab.viewer.panes[0].caption
    user.keys("Tab")
    assert user.tab.viewer.canvas.view.centre == (33, 96)
    user.click_row(1)
    user.wait_for_comparison("a.png")
    assert user.tab.viewer.canvas.view.centre == LEFT_PERSON.box.centre


def test_a_heading_sorts_and_the_keys_follow_the_order(user):
    header = user.tab.images.horizontalHeader()
    QTest.mouseClick(header.viewport(), Qt.LeftButton, pos=QPoint(15, 12))
    assert names(user) == ["a.png", "b.png", "c.png"]
    user.keys("D")
    user.wait_for_comparison("c.png")
    user.keys("N")
    user.wait_for_comparison("b.png")
    user.keys("J")
    assert [row["iou"] for row in user.tab.images.rows] == [1, 1, 0.9]


def test_errors_are_coloured_and_follow_the_threshold(user):
    user.keys("D")
    user.wait_for_comparison("a.png")
    canvas = user.tab.viewer.canvas
    for x, wanted in ((11, colours.MISS), (16, colours.HIT), (22, colours.FALSE_ALARM)):
        assert abs(colour_at(canvas, x, 25).hue() - QColor(wanted).hue()) < 4
    QTest.keyClick(user.tab.view_bar.threshold, Qt.Key_Home)
    assert abs(colour_at(canvas, 11, 25).hue() - QColor(colours.HIT).hue()) < 4
    assert "IoU 0.714" in user.tab.viewer.panes[0].caption
    user.keys("P")
    assert colour_at(canvas, 16, 25).lightness() > colour_at(canvas, 11, 25).lightness() + 20


def test_side_by_side_panes_zoom_and_pan_together(user):
    user.keys("Y")
    first, second = user.tab.viewer.canvases
    user.wait(lambda: first.width() == pytest.approx(second.width(), abs=1) and second.isVisible())
    user.canvas, before = second, second.view
    user.wheel(100, 60, -3)
    user.drag((100, 60), (90, 55))
    assert (first.view.centre, first.view.zoom) == (second.view.centre, second.view.zoom)
    assert (second.view.zoom < before.zoom, second.view.centre != before.centre) == (True, True)


def test_a_click_on_a_point_opens_its_image_and_model(user, qtbot):
    charts = user.tab.results.charts
    user.tab.results.setCurrentWidget(charts)
    qtbot.wait(100)
    place = QPointF(np.log10(100 * 900 / FRAME.area), 0.9)
    point = charts.view.mapFromScene(charts.plots[3].vb.mapViewToScene(place))
    QTest.mouseClick(charts.view.viewport(), Qt.LeftButton, pos=point)
    user.wait_for_comparison("c.png")
    assert user.tab.model.name == "good"


@pytest.mark.parametrize(
    ("command", "name", "content"),
    [
        ("save_table", "t.tex", r"good & \textbf{"),
        ("save_table", "t.md", "| Blank map |"),
        ("save_table", "t.csv", "model,s,e_adaptive"),
        ("save_images", "i.csv", "b.png,poor,0.0"),
        ("save_report", "r.html", "Worst for poor"),
    ],
)
@pytest.mark.slow
def test_results_can_be_saved(user, tmp_path, command, name, content):
    with user.answering(choose(tmp_path / name)):
        user.window.commands[command].trigger()
    user.wait(lambda: "Saved" in user.notices)
    assert content in (tmp_path / name).read_text(encoding="utf-8")


def test_a_map_of_another_size_is_named_until_resize_is_ticked(user, maps):
    write_masks(maps / "poor", Box.of_size(80, 60), c=block(30, 30, 15, 15))
    user.keys("F5")
    user.wait_for_comparison("b.png")
    assert "1 could not be used" in user.tab.headline.text()
    assert "c.png: 80 × 60" in user.tab.results.notes.toPlainText()
    user.press("Resize")
    user.wait_for_comparison("b.png")
    assert user.tab.images.rows[-1]["iou"] == 1


@pytest.mark.slow
def test_an_annotator_as_a_layer_follows_their_edits_and_folders_are_remembered(
    launch, folder, maps
):
    annotate(folder, "kim", {"a.png": [block(10, 10, 10, 10)]})
    user = launch(folder)
    user.keys("Ctrl+3")
    assert user.tab.truth == maps / "GT"
    user.drop(maps / "good")
    user.wait_for_comparison("c.png")
    user.pick(user.tab.layers.add_button, "kim")
    user.wait_for_comparison("a.png")
    assert [row["iou"] for row in user.tab.images.rows] == [0.5, None, None]
    user.keys("B", "Del", "Ctrl+1", "C")
    user.polygon(10, 20, 20, 30)
    user.keys("Ctrl+3")
    user.wait_for_comparison("a.png")
    assert user.tab.images.rows[0]["iou"] == 1
    user.keys("Ctrl+Q")
    assert launch(folder).window.tabs.masks.layers.sources == [maps / "good"]


def test_a_file_of_boxes_is_the_truth_for_a_dropped_list_of_results(launch, tmp_path):
    truth = write_boxes(tmp_path / "truth", "coco", (10, 8, 6, 10), (40, 30, 8, 5)) / "x.json"
    results = save(tmp_path / "results.json", [{"image_id": 0, "bbox": [10, 8, 6, 10]}])
    user = launch()
    user.keys("Ctrl+3")
    with user.answering(choose(truth)):
        user.pick(user.window.tabs.masks.truth_button, "File of labels or boxes…")
    user.drop(results)
    user.wait_for_comparison("a.png")
    assert user.tab.viewer.panes[0].caption == "results.json\nFound 1 of 2, 0 false alarms"
    assert user.tab.viewer.canvas.view.centre == (44, 32.5)
