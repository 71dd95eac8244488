"""Stepping through a flight: the view, the ghosts and the filmstrip."""

from dataclasses import replace

import pytest
from PIL import Image
from PySide6.QtTest import QTest

from skyloupe.core import edits
from skyloupe.features.agreement.audit import start_audit
from skyloupe.project.project import Project
from tests.gui.user import LEFT
from tests.landscapes import ground, write_frames
from tests.support import annotate, block, open_document, person

PERSON = block(300, 200, 8, 16)
SHIFT = 40  # pixels to the left, by which the ground moves in each frame


def frames():
    """Three views of one ground, and one of another."""
    wide = ground(0, (800, 384))
    return [*(wide[:, x * SHIFT :][:, :640].copy() for x in range(3)), ground(1, (640, 384))]


@pytest.fixture
def stills(tmp_path):
    (folder := tmp_path / "ridge").mkdir()
    for index, frame in enumerate(frames()):
        Image.fromarray(frame).save(folder / f"ridge_{index}.png")
    return folder


@pytest.fixture(params=["stills", "video"])
def pilot(request, launch, review, stills, tmp_path):
    """A user who has drawn the person on the first frame, and zoomed in."""
    if request.param == "stills":
        user = launch(stills)
    else:
        user = review(write_frames(tmp_path / "video/ridge.mp4", frames()))
    user.view = user.tab.video_view if user.tab else user.panels
    user.wheel(290, 190, 8)
    user.keys("C")
    user.polygon(300, 200, 308, 216)
    assert user.masks == [PERSON]
    return user


def step(user, *keys):
    old = user.editor.document
    user.keys(*keys)
    user.wait(lambda: user.editor.document not in (None, old))


def settle(user):
    user.wait(lambda: not user.view.follower.busy)


def test_the_view_and_the_ghosts_move_with_the_ground(pilot):
    zoom, place = pilot.canvas.view.zoom, pilot.at(304, 208)
    pilot.keys("Ctrl+G")
    step(pilot, "D")
    settle(pilot)
    assert pilot.canvas.view.zoom == zoom
    assert (pilot.at(304 - SHIFT, 208) - place).manhattanLength() < zoom
    pilot.wait(lambda: pilot.view.ghosts.masks)
    assert pilot.view.ghosts.masks == [block(300 - SHIFT, 200, 8, 16)]
    assert (len(pilot.canvas.overlays), pilot.masks) == (1, [])
    pilot.keys("Ctrl+G")
    assert not pilot.canvas.overlays


def test_where_the_motion_is_unknown_there_are_no_ghosts(pilot):
    step(pilot, "D")
    step(pilot, "D")
    settle(pilot)
    pilot.polygon(220, 200, 228, 216)
    pilot.keys("Ctrl+G")
    step(pilot, "D")
    settle(pilot)
    pilot.wait(lambda: "motion is unknown" in pilot.view.ghosts.remark)
    assert not pilot.canvas.overlays
    assert pilot.canvas.fitted == (pilot.view is pilot.panels)


def test_the_view_stays_once_the_user_has_clicked(pilot):
    views = []

    def click():  # before the camera's motion can arrive
        pilot.click(300, 200)
        views.append(pilot.canvas.view)

    pilot.editor.loaded.connect(click)
    step(pilot, "D")
    settle(pilot)
    assert [pilot.canvas.view] == views


def test_the_view_follows_the_ground_though_the_canvas_changes_its_size(pilot):
    canvas, (x, y) = pilot.canvas, pilot.canvas.view.centre
    pilot.editor.loaded.connect(lambda: canvas.resize(canvas.width(), canvas.height() - 10))
    step(pilot, "D")
    settle(pilot)
    assert canvas.view.centre == pytest.approx((x - SHIFT, y), abs=1)


def test_a_tracked_person_is_followed_and_taken_up_again(launch, stills):
    project = Project(stills, annotator="kim")
    project.store.upgrade()
    for index, x, add in ((0, 300, edits.put), (2, 420, edits.propose)):
        document = open_document(project, f"ridge_{index}.png")
        for track, mask in (("2-b", block(340, 180, 8, 16)), ("1-a", block(x, 200, 8, 16))):
            document.apply("draw", add(document.annotation, replace(person(mask), track=track)))
    user = launch(stills)
    user.view = user.panels
    user.wheel(304, 208, 8)
    step(user, "D")
    settle(user)
    step(user, "D")
    assert user.canvas.view.centre == (424, 208)
    user.keys("E")
    assert user.masks == [block(420, 200, 8, 16)]


def test_the_whole_frame_stays_in_view_and_the_filmstrip_leads_to_others(launch, stills):
    user = launch(stills)
    strip = user.panels.filmstrip
    user.wait(lambda: strip.isVisible() and user.panels.items.model.thumbnail("ridge_3.png"))
    number, cell = strip.frames.cells()["ridge_2.png"]
    QTest.mouseClick(strip.frames, LEFT, pos=cell.center())
    user.wait_for_image("ridge_2.png")
    assert (number, user.canvas.fitted, strip.height() < user.canvas.height() / 8) == (3, 1, 1)
    user.window.commands["filmstrip"].trigger()
    assert not strip.isVisible()


def test_a_blind_audit_shows_no_neighbours(launch, stills):
    names = [f"ridge_{index}.png" for index in range(4)]
    start_audit(annotate(stills, "max", dict.fromkeys(names, (PERSON,))), "kim", count=4)
    user = launch(stills)
    user.wait(lambda: user.panels.items.model.surveyed)
    assert not user.panels.filmstrip.isVisible()
    assert not user.window.commands["set_attribute"].isEnabled()
    assert user.panels.items.model.lines == user.editor.project.blind_audit.items
    assert user.editor.flight_frame() is None
