from functools import partial

import pytest
from PySide6.QtCore import QPointF
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QScrollArea

import skyloupe
from skyloupe import Mask, iou
from skyloupe.gui.datasets.document_viewer import DocumentViewer
from tests.foreign import coco, corners, isat, masks_in, save, voc
from tests.gui.user import LEFT, choose
from tests.landscapes import landscape, turned_photo
from tests.layouts import TARGETS, lay_out
from tests.support import (
    LEFT_PERSON,
    RIGHT_PERSON,
    annotate,
    block,
    files_in,
    noise_image,
    write_masks,
)


def click_plot(user, number, x, y):
    charts = user.window.tabs.statistics.tabs.charts
    place = charts.plots[number].vb.mapViewToScene(QPointF(x, y))
    QTest.mouseClick(charts.view.viewport(), LEFT, pos=charts.view.mapFromScene(place))


@pytest.mark.parametrize("orientation", [6, 3])
def test_an_isat_folder_opens_with_its_masks_on_a_turned_photo(launch, tmp_path, orientation):
    root = tmp_path / "theirs"
    turned_photo(root / "a.jpg", orientation)
    save(root / "a.json", isat([corners(0, 16, 15, 47)], (96, 64), "a.jpg"))
    before, user = files_in(root), launch(root)
    assert user.masks == [Mask(user.editor.display.picture.rgb[..., 0] > 128)]
    assert ("ISAT annotations of 1 image" in user.notices, files_in(root)) == (True, before)
    user.keys("Ctrl+A", "Del")
    assert not user.on_disk().instances
    user.keys("Ctrl+Z")
    user.window.commands["adopt"].trigger()
    user.wait(lambda: "Imported" in user.notices and user.editor.document)
    (root / "a.json").unlink()
    assert (user.on_disk().mask, "ISAT" in user.notices) == (user.masks[0], False)


def test_boxes_that_masks_are_preferred_to_are_named(launch, dataset):
    save(dataset / "Imgs/a.xml", voc(10, 10, 30, 30))
    user = launch(dataset)
    assert (user.editor.annotation.boxes, "a.xml and any files" in user.notices) == ((), True)


@pytest.mark.slow
def test_imported_boxes_are_outlined_by_sam_on_one_key(launch, dataset, scene):
    person = scene.people[2]
    (dataset / "GT/a.png").unlink()  # masks would be preferred to the boxes
    save(
        dataset / "Imgs/a.xml",
        voc(person.box.left, person.box.top, person.box.right, person.box.bottom),
    )
    user = launch(dataset, model="tiny")
    user.keys("Shift+D", "Shift+Q", "Shift+D")
    user.wait_for_image("Imgs/b.jpg")
    user.wait_for_sam()
    saved = user.on_disk("Imgs/a.jpg")
    assert (saved.status, saved.boxes, len(saved.instances)) == ("done", (), 1)
    assert iou(saved.mask, person) > 0.7


def test_a_file_is_imported_and_exported_in_another_format(user, tmp_path):
    file = save(tmp_path / "x/x.json", coco([{"segmentation": [[10, 10, 20, 10, 20, 30, 10, 30]]}]))
    with user.answering(choose(file)):
        user.window.commands["import_file"].trigger()
    user.wait(lambda: user.masks == [LEFT_PERSON] and user.panels.items.model.surveyed)

    def as_cvat(dialog):
        QTest.keyClicks(dialog.format, "CV")
        assert not dialog.edges.isEnabled()
        user.press("Export", dialog)

    with user.answering(as_cvat):
        user.keys("Ctrl+Shift+E")
    user.wait(lambda: "0 pixels changed" in user.notices)
    assert masks_in(tmp_path / "images-export/annotations.xml") == [LEFT_PERSON]


@pytest.mark.slow
def test_a_click_on_a_plot_or_a_check_opens_its_image(launch, folder):
    annotate(folder, "kim", {"a.png": [LEFT_PERSON | block(40, 10, 1, 1)]}, scene="snow")
    annotate(
        folder, "kim", {"b.png": [RIGHT_PERSON], "c.png": [block(60, 80, 40, 30)]}, scene="moor"
    )
    user = launch(folder)
    panel = user.window.tabs.statistics
    user.keys("Ctrl+I")
    user.wait(lambda: panel.result and panel.tabs.charts.isVisible())
    user.qtbot.wait(100)  # for the plots to be laid out
    click_plot(user, 1, 103 / 160, 66 / 120)
    user.wait_for_image("b.png")
    click_plot(user, 0, 0.5, 30)
    user.wait_for_image("c.png")
    panel.tabs.show_page("Checks")
    table = panel.tabs.currentWidget()
    QTest.mouseClick(
        table.viewport(), LEFT, pos=table.visualRect(table.model().index(0, 0)).center()
    )
    user.wait_for_image("a.png")
    user.keys("Ctrl+A", "K")
    user.wait(lambda: not panel.result.summary()["checks"])


def test_a_split_is_drawn_checked_and_described(launch, tmp_path):
    root = tmp_path / "photos"
    for number in range(10):
        landscape(root / f"{number}.jpg", number)
    annotate(root, "kim", {f"{number}.jpg": [LEFT_PERSON] for number in range(10)})
    user = launch(root)
    user.keys("Ctrl+I")
    user.wait(lambda: user.window.tabs.statistics.result)
    with user.answering(lambda dialog: user.press("Split", dialog)):
        user.press("Split…")
    user.wait(lambda: "8 train, 1 val, 1 test" in user.notices and user.editor.document)
    assert user.panels.image.attributes["split"].currentText() == user.on_disk().attributes["split"]
    by_split = {x.attributes["split"]: item for item, x in skyloupe.read_annotations(root).items()}
    original = (root / by_split["test"]).read_bytes()
    (root / by_split["test"]).write_bytes((root / by_split["val"]).read_bytes())
    user.press("Leaks")
    user.wait(lambda: "1 leak" in user.notices)
    (root / by_split["test"]).write_bytes(original)
    user.press("Card")
    user.wait(lambda: user.window.findChild(DocumentViewer))
    with user.answering(choose(tmp_path / "card.md")):
        user.press("Save…", user.window.findChild(DocumentViewer))
    user.wait(lambda: "Saved" in user.notices)
    assert "| train | 8 | 80.0% |" in (tmp_path / "card.md").read_text()


def test_two_verified_flights_become_a_split_dataset_with_its_card(launch, tmp_path):
    root, names = tmp_path / "flights", []
    for seed, flight in enumerate(("ridge", "moor")):
        for frame in range(3):
            names.append(f"{flight}_{frame}.jpg")
            landscape(root / names[-1], seed)
    annotate(root, "kim", {name: [LEFT_PERSON] for name in names})
    for name in names[1:]:
        skyloupe.Verifier(root, "pat").approve(name)
    user = launch(root)

    def only_verified(dialog):
        assert "only two flights" in dialog.explanation.text()
        assert "Not verified: 1" in dialog.explanation.text()
        assert dialog.height() < 600
        dialog.verified_only.click()
        user.press("Export", dialog)

    steps = (partial(user.press, text) for text in ("Split first…", "Split"))
    with user.answering(*steps, only_verified):
        user.keys("Ctrl+Shift+E")
    user.wait(lambda: "1 finished image is not verified, and was left out" in user.notices)
    user.press("Open the card")
    assert "Verified: 5 of 5" in user.window.findChild(DocumentViewer).text.toPlainText()
    assert {x.name for x in (tmp_path / "flights-export").glob("*/")} == {"train", "test"}


def test_a_published_set_is_split_and_exported_from_its_reference_masks(launch, tmp_path):
    root = tmp_path / "set"
    for number in range(10):
        landscape(root / f"Imgs/{number}.jpg", number)
    write_masks(root / "GT", **dict.fromkeys("0123456789", LEFT_PERSON))
    user = launch(root)
    with user.answering(lambda dialog: user.press("Split", dialog)):
        user.window.commands["split"].trigger()
    user.wait(lambda: "8 train" in user.notices and user.panels.items.model.surveyed)
    with user.answering(lambda dialog: user.press("Export", dialog)):
        user.keys("Ctrl+Shift+E")
    user.wait(lambda: "10 exported" in user.notices)
    (tested,) = (tmp_path / "set-export/test/GT").iterdir()
    assert skyloupe.read_mask(tested) == LEFT_PERSON
    assert skyloupe.stats(root)["summary"]["splits"]["test"]["count"] == 1


def test_datasets_side_by_side_show_their_masks_whatever_their_format(launch, tmp_path):
    data = lay_out(tmp_path / "Test", "a", photos="A/Imgs/{}.jpg", masks="A/GT/{}.png")
    user = launch(lay_out(data, "b", photos="B/images/{}.jpg", yolo="B/labels/{}.txt"))
    user.wait(lambda: user.masks == [TARGETS["a"]])
    user.keys("D")
    user.wait(lambda: user.masks == [TARGETS["b"]])


def test_the_side_panel_is_whole_beside_its_scrollbar(launch, folder):
    user = launch(folder)
    user.window.resize(1366, 700)
    user.window.commands["statistics"].setChecked(True)
    [scroll] = user.window.annotate.findChildren(QScrollArea)
    user.wait(scroll.verticalScrollBar().isVisible)
    assert scroll.widget().width() <= scroll.viewport().width()


def test_reference_masks_join_a_teams_work_only_if_the_user_agrees(launch, folder):
    write_masks(folder / "GT", a=LEFT_PERSON, b=LEFT_PERSON)
    annotate(folder, "lee", {"a.png": [LEFT_PERSON]})
    user = launch(folder)
    with user.answering(partial(user.press, "Cancel")):
        user.window.commands["correct"].trigger()
    assert user.editor.project.store.link is None
    with user.answering(partial(user.press, "Take the masks")):
        user.window.commands["correct"].trigger()
    user.wait(lambda: user.editor.document and user.masks == [LEFT_PERSON])


def test_a_published_set_is_corrected_in_the_editor(launch, tmp_path):
    root = tmp_path / "set"
    for seed, stem in enumerate("ab"):
        noise_image(root / f"Imgs/{stem}.jpg", seed=seed)
    for maps in ("GT", "Edge"):
        write_masks(root / maps, a=LEFT_PERSON, b=LEFT_PERSON)
    before = files_in(root)
    user = launch(root)
    user.window.commands["correct"].trigger()
    user.wait(lambda: user.editor.document and user.masks == [LEFT_PERSON])
    assert "your first pass" in user.notices
    user.activate()
    user.keys("C")
    user.polygon(100, 60, 120, 90)
    with user.answering(partial(user.press, "Export")):
        user.keys("Ctrl+Shift+E")
    user.wait(lambda: "1 mask (1 added), in 1 of 2 images" in user.notices)
    user.press("Show the changes")
    assert "Imgs/a.jpg" in user.window.findChild(DocumentViewer).text.toPlainText()
    assert (tmp_path / "set-corrected/Edge/b.png").read_bytes() == before[root / "Edge/b.png"]
    assert files_in(root) == before
