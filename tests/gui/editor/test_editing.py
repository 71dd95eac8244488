import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from skyloupe import Annotation, Status
from tests.gui.user import MIDDLE, RIGHT, enter
from tests.support import block


def screen_pixels(widget):
    image = widget.grab().toImage()
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), image.width(), 4)
    return pixels[..., 2::-1].copy()


def test_a_one_pixel_drag_is_exact_saved_and_undone_at_once(user):
    user.keys("B", "[", "[")
    user.drag((10, 20), (25, 20), (40, 20))
    assert user.on_disk().mask == block(10, 20, 31, 1)
    user.keys("X")
    user.click(12, 20)
    assert user.masks == [block(10, 20, 31, 1) - block(12, 20, 1, 1)]
    user.keys("Ctrl+Z", "Ctrl+Z")
    assert user.on_disk() == Annotation()
    user.keys("Ctrl+Shift+Z")
    assert user.on_disk().mask == block(10, 20, 31, 1)


def test_polygons_add_and_cut_and_holes_can_be_filled(user):
    user.keys("C")
    user.polygon(10, 10, 40, 40)
    user.keys("Shift+C")
    user.polygon(20, 20, 24, 24)
    user.keys("B", "[", "[")
    user.click(90, 90)
    assert user.masks == [(block(10, 10, 30, 30) - block(20, 20, 4, 4)) | block(90, 90, 1, 1)]
    user.keys("H", "K")
    assert user.on_disk().mask == block(10, 10, 30, 30)


def test_undo_takes_back_a_corner_and_escape_the_polygon(user):
    user.keys("C")
    user.click(100, 100)
    user.keys("Esc")
    user.click(100, 100)
    user.keys("Ctrl+Z")
    user.polygon(10, 10, 20, 20)
    assert user.masks == [block(10, 10, 10, 10)]


def test_instances_have_classes_and_can_be_merged_and_deleted(user):
    user.keys("B")
    user.click(10, 10)
    with user.answering(enter("<b>dog")):
        user.press("Class")
    user.click(50, 50)
    user.keys("Esc")
    user.click(90, 90)
    assert [each.class_name for each in user.on_disk().instances] == ["person", "<b>dog", "<b>dog"]
    user.keys("S")
    user.click(10, 10)
    user.click(50, 50, modifier=Qt.ShiftModifier)
    user.keys("M")
    assert user.masks == [block(9, 9, 3, 3) | block(49, 49, 3, 3), block(89, 89, 3, 3)]
    user.keys("Del")
    QTest.mouseClick(
        user.panels.instances.view.viewport(),
        Qt.LeftButton,
        pos=user.panels.instances.view.visualRect(
            user.panels.instances.view.model().index(0, 0)
        ).center(),
    )
    QTest.keyClick(user.panels.instances.classes, Qt.Key_Up)
    assert [(each.class_name, each.mask.area) for each in user.on_disk().instances] == [
        ("person", 9)
    ]


def test_typing_is_saved_as_typed_and_triggers_no_commands(user):
    user.type_into(user.panels.image.note, "a bad day")
    user.type_into(user.panels.image.attributes["scene"], "dead wood")
    stored = user.on_disk("a.png")
    assert (stored.note, stored.attributes) == ("a bad day", {"scene": "dead wood"})
    user.keys("Esc", "D")
    user.wait_for_image("b.png")
    assert user.panels.image.note.toPlainText() == ""
    user.keys("A")
    user.wait_for_image("a.png")
    user.keys("Ctrl+Z")
    assert (user.on_disk().note, user.on_disk().attributes) == ("a bad day", {})


def test_finishing_tells_done_from_empty_and_keeps_an_open_polygon(user):
    user.keys("C")
    for corner in ((10, 10), (40, 10), (40, 40)):
        user.click(*corner)
    user.keys("Shift+D")
    user.wait_for_image("b.png")
    user.press("Confirm empty, next (Shift+D)")
    user.wait_for_image("c.png")
    statuses = [user.on_disk(item).status for item in ("a.png", "b.png", "c.png")]
    assert statuses == [Status.DONE, Status.CONFIRMED_EMPTY, Status.TODO]
    user.wait(lambda: user.panels.items.progress.text() == "2 of 3 finished")


def test_the_wheel_zooms_about_the_cursor_and_panning_draws_nothing(user):
    user.keys("B")
    before, zoom = user.at(30, 40), user.canvas.view.zoom
    user.wheel(30, 40, 4)
    assert user.canvas.view.zoom > 2 * zoom
    assert (user.at(30, 40) - before).manhattanLength() <= 3
    target = user.at(40, 45)
    user.drag((30, 40), (40, 45), button=MIDDLE)
    assert (user.at(30, 40) - target).manhattanLength() <= 2
    user.keys("F")
    assert (user.canvas.view.zoom, user.masks) == (zoom, [])


def test_outlines_lie_outside_the_mask_and_v_hides_them(user):
    user.wait(lambda: user.window.service.problem)  # its notice resizes the canvas
    user.keys("C")
    user.polygon(40, 40, 50, 50)
    shown = screen_pixels(user.canvas)
    QTest.keyPress(user.canvas, Qt.Key_V)
    bare = screen_pixels(user.canvas)
    QTest.keyRelease(user.canvas, Qt.Key_V)
    assert np.array_equal(screen_pixels(user.canvas), shown)

    inside, row = user.canvas.view.screen_box(user.masks[0].box), user.at(45, 45).y()
    changed = np.flatnonzero((shown[row] != bare[row]).any(axis=1))
    assert changed.tolist() == list(range(inside.left - 2, inside.right + 2))
    outline = np.flatnonzero((shown[row] == (0xF0, 0xE4, 0x42)).all(axis=1))
    assert outline.tolist() == [inside.left - 1, inside.right]


def test_the_right_button_erases_while_brushing(user):
    user.keys("B")
    user.click(10, 10)
    user.click(12, 10, RIGHT)
    assert user.masks == [block(9, 9, 2, 3)]


def test_contrast_and_the_magnifier_show_more_of_the_image(user):
    user.hover(80, 60)
    assert user.panels.magnifier.view.zoom > 2 * user.canvas.view.zoom
    plain = screen_pixels(user.panels.magnifier).std()
    user.keys("L")
    assert screen_pixels(user.panels.magnifier).std() > 1.5 * plain


def test_the_sweep_resumes_at_the_first_tile_not_yet_seen(launch, dataset):
    user = launch(dataset)
    user.keys("T", "T", "D")
    user.wait_for_image("Imgs/b.jpg")
    user.keys("A")
    user.wait_for_image("Imgs/a.jpg")
    user.keys("T")
    assert user.canvas.view.centre == (1200, 180)
    assert len(user.on_disk().inspected) == 3
    assert user.window.status.hint.text() == "3 of 12 tiles inspected"
