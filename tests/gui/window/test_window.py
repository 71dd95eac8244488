import numpy as np
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from skyloupe.core import edits
from skyloupe.formats import mask_png
from skyloupe.gui.commands.catalogue import COMMANDS
from skyloupe.gui.commands.key_sheet import KeySheet
from skyloupe.project.project import Project
from tests.gui.user import LEFT, choose, enter
from tests.support import FRAME, block, files_in, noise_image, open_document, person


def test_a_dropped_image_opens_its_folder_and_writes_nothing(launch, folder):
    user, before = launch(), files_in(folder)
    user.drop(folder / "b.png")
    user.wait_for_image("b.png")
    assert user.panels.items.model.rows == ["a.png", "b.png", "c.png"]
    user.window.close()
    assert files_in(folder) == before


def test_no_command_fails_before_a_project_is_open(launch):
    user = launch()
    asking = {
        "open_folder",
        "open_image",
        "open_video",
        "open_package",
        "open_labels",
        "frames",
        "palette",
        "shortcuts",
        "add_folder",
        "choose_columns",
        "demo",
        "models",
        "quit",
    }
    for tab in ("Ctrl+1", "Ctrl+2", "Ctrl+3", "Ctrl+4"):
        for name in COMMANDS.keys() - asking:
            user.keys(tab)
            user.window.commands[name].trigger()
    assert user.editor.project is None


def test_a_folder_without_images_says_so(launch, tmp_path):
    user = launch()
    (tmp_path / "empty").mkdir()
    with user.answering(choose(tmp_path / "empty")):
        user.keys("Ctrl+O")
    user.wait(lambda: "empty: no JPEG" in user.notices)


def test_the_place_and_the_layout_are_remembered(launch, folder, tmp_path):
    user = launch(folder, project=tmp_path / "work")
    user.keys("D")
    user.wait_for_image("b.png")
    user.keys("B")
    user.click(30, 40)
    user.wheel(30, 40, 5)
    user.panels.moveSplitter(330, 1)
    view = user.canvas.view
    user.keys("Ctrl+Q")

    user = launch()
    user.window.projects.annotator = None
    user.press(user.window.fontMetrics().elidedText(str(folder), Qt.ElideLeft, 520))
    user.wait_for_image("b.png")
    assert (user.canvas.view.centre, user.canvas.view.zoom) == (view.centre, view.zoom)
    assert user.masks == [block(29, 39, 3, 3)]
    assert abs(user.panels.sizes()[0] - 330) < 5


def test_unreadable_images_are_marked_and_can_be_filtered(launch, folder):
    (folder / "b.png").write_bytes((folder / "b.png").read_bytes()[:999])
    (folder / "c.png").write_text("not found")
    user = launch(folder)
    items = user.panels.items
    user.wait(lambda: items.model.summary("b.png").problem and items.model.thumbnail("a.png"))
    user.wait(lambda: items.model.surveyed)
    assert "truncated" in items.model.summary("b.png").problem
    QTest.keyClick(items.filter, Qt.Key_End)
    assert items.model.rows == ["b.png", "c.png"]
    QTest.mouseClick(items.view.viewport(), Qt.LeftButton, pos=QPoint(50, 70))
    user.wait_for_image("c.png")
    assert "c.png: not a JPEG" in user.canvas.message
    user.keys("B")
    user.click(5, 5)
    assert not (folder / "skyloupe").exists()


def test_the_raw_16_bit_value_is_under_the_cursor(launch, tmp_path):
    raw = np.full((60, 80), 7500, np.uint16)
    raw[20, 30] = 19871
    Image.fromarray(raw).save(tmp_path / "thermal.tif")
    user = launch(tmp_path / "thermal.tif")
    user.hover(30, 20)
    assert "x 30  y 20 · value 19,871" in user.window.status.readout.text()


def test_a_reference_folder_gives_a_live_iou(user, tmp_path):
    mask_png.write(tmp_path / "truth/a.png", block(10, 10, 20, 20), FRAME)
    with user.answering(choose(tmp_path / "truth")):
        user.press("Choose…")
    user.wait(lambda: user.editor.reference)
    assert user.panels.reference.figure.text() == "IoU –"
    user.keys("C")
    user.polygon(10, 10, 30, 20)
    assert user.panels.reference.figure.text() == "IoU 0.500"
    assert block(10, 10, 20, 20) in [overlay.mask for overlay in user.canvas.overlays]


def test_each_annotator_has_their_own_masks(user):
    user.keys("B")
    user.click(10, 10)
    with user.answering(enter("Lee")):
        user.press("Annotator: kim ▾")
    user.wait(lambda: user.editor.project.annotator == "Lee" and user.editor.document)
    assert user.masks == []
    assert "To see those of kim" in user.notices


def test_a_failed_save_is_shown_and_the_work_can_go_elsewhere(user, folder, tmp_path):
    (folder / "skyloupe").touch()  # unlike a permission, this stops an administrator too
    user.keys("B")
    user.click(10, 10)
    user.keys("D")
    user.wait_for_image("b.png")
    assert "cannot be written" in user.notices
    assert user.window.status.saved.text() == "Not saved"
    with user.answering(lambda dialog: user.press("Keep working", dialog)):
        user.keys("Ctrl+Q")
    assert user.window.isVisible()
    (tmp_path / "usb").mkdir()
    with user.answering(choose(tmp_path / "usb")):
        user.press("Save elsewhere…")
    assert user.on_disk("a.png").mask == block(9, 9, 3, 3)
    assert user.window.status.saved.text() == "Saved"
    assert user.panels.items.model.summary("a.png").problem is None


def test_another_windows_edit_is_not_overwritten(user, folder):
    user.editor.poller.stop()  # as if the two edits came within the same seconds
    other = open_document(Project(folder, annotator="kim"), "a.png")
    other.apply("add", edits.put(other.annotation, person(block(50, 50, 2, 2))))
    user.keys("B")
    user.click(10, 10)
    assert "changed by someone else" in user.notices
    assert user.on_disk() == other.annotation
    user.press("Take theirs")
    assert user.masks == [block(50, 50, 2, 2)]
    user.keys("Ctrl+Z")
    assert user.on_disk().mask == block(9, 9, 3, 3)


def test_holding_next_ends_on_the_image_that_is_named(launch, folder):
    for index in range(30):
        pixels = noise_image(folder / f"z{index}.png", seed=index)
    user = launch(folder)
    user.keys(*"D" * 40)
    user.wait_for_image("z29.png")
    assert np.array_equal(user.canvas.display.picture.rgb, pixels)


def test_every_key_has_one_meaning_and_is_on_the_sheet(user):
    keys = [QKeySequence(key).toString() for each in COMMANDS.values() for key in each.keys]
    assert len(set(keys)) == len(keys)
    user.keys("?")
    texts = {label.text() for label in user.window.findChild(KeySheet).findChildren(QLabel)}
    assert {each.text.rstrip("…") for each in COMMANDS.values() if each.keys} <= texts


def test_the_keys_go_to_the_image_after_a_search(user):
    items = user.panels.items
    user.type_into(items.search, "b.")
    QTest.mouseClick(
        items.view.viewport(), LEFT, pos=items.view.visualRect(items.model.index(0)).center()
    )
    user.wait_for_image("b.png")
    user.keys("Shift+D")
    assert (items.search.text(), user.on_disk("b.png").status) == ("b.", "confirmed empty")


def test_only_edited_images_stay_in_memory(user):
    user.keys("B")
    user.click(20, 20)
    for item in ("b.png", "c.png"):
        user.keys("D")
        user.wait_for_image(item)
    project = user.editor.project
    assert [bool(project.open_document(item)) for item in project.items] == [True, False, True]
