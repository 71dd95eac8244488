"""Carrying in the window, with the real SAM."""

import pytest
from PySide6.QtTest import QTest

from skyloupe.core import carried
from skyloupe.features.propagation.jobs import has_saved_jobs
from skyloupe.gui.carrying import review_grid
from skyloupe.metrics.masks import iou
from tests.carried import person, tracks_of, write_stills
from tests.gui.carrying.test_review import click, open_review, settled, states
from tests.gui.user import LEFT, stored_video

pytestmark = pytest.mark.slow


def drag_round(user, mask):
    user.drag((mask.box.left, mask.box.top), (mask.box.right, mask.box.bottom))


def wait_for_carrying(user):
    user.wait(lambda: not user.window.tabs.carrying.busy)


def test_flights_queue_beside_the_users_work_and_go_on_after_a_restart(launch, tmp_path):
    write_stills(root := tmp_path / "images", 3, "north_{:03d}.png")
    user = launch(write_stills(root, 3, "south_{:03d}.png"), model="tiny")
    drag_round(user, person(0, 0))  # it is left open
    user.keys("Shift+W")
    drag_round(user, person(1, 0))  # it is only a box
    user.keys("Shift+E", "D")
    user.wait_for_image("north_001.png")
    user.keys("B")
    QTest.mousePress(user.canvas, LEFT, pos=user.at(20, 250))
    view = user.canvas.view
    user.wait(lambda: user.editor.annotation.proposals)
    assert (user.canvas.view, user.panels.toolbox.tool.busy) == (view, True)
    QTest.mouseRelease(user.canvas, LEFT, pos=user.at(30, 250))
    user.keys("Ctrl+Z")
    annotation = user.editor.annotation
    assert (len(annotation.proposals), annotation.instances) == (2, ())

    user.editor.go_to("south_002.png")
    user.wait_for_image("south_002.png")
    user.keys("C")
    user.polygon(130, 84, 150, 116)
    user.keys("Ctrl+E")
    user.wait(lambda: any(x.step < 0 for x in user.window.tabs.carrying.queue.jobs))
    store = user.editor.project.store
    user.window.shut_down()
    assert has_saved_jobs(store, "kim")

    user = launch(root, model="tiny")
    user.wait(lambda: not has_saved_jobs(store, "kim"))
    first, last = user.on_disk("north_000.png"), user.on_disk("north_002.png")
    assert tracks_of(first.instances) == tracks_of(last.proposals)
    assert [carried.number_in(x) for x in tracks_of(first.instances)] == [1, 2]
    assert all(max(iou(x.mask, person(n, 2)) for x in last.proposals) > 0.7 for n in (0, 1))
    assert carried.number_in(user.on_disk("south_000.png").proposals[0].track) == 1


def test_the_job_on_a_video(review, tmp_path, monkeypatch):
    monkeypatch.setattr(review_grid, "SEEN_SECONDS", 0)
    root = write_stills(tmp_path / "set/walk", 5, "{:06d}.png").parent
    (root / "walk/IR_label.json").write_text('{"exist": [0], "gt_rect": [[]]}')
    user = review(root, model="tiny")
    user.keys("Ctrl+N", "W")
    drag_round(user, person(0, 0))
    user.keys("Shift+E")
    wait_for_carrying(user)
    (track,) = open_review(user).grid.rows
    assert states(user, track) == ["accepted", *["carried"] * 4]

    click(user, track, 2)
    user.wait(lambda: user.editor.wanted_track(user.editor.document))
    drag_round(user, person(0, 2))
    open_review(user)
    user.wait_for_sam()
    wait_for_carrying(user)
    assert states(user, track) == ["accepted", "carried", "accepted", "carried", "carried"]
    user.keys("Esc", "End", "Shift+A")
    assert states(user, track)[4] == "absent"
    user.keys("E", "Shift+D")
    user.wait(settled(user).outcome.isVisible)
    video = stored_video(root)
    assert (video.finished, video.tracks[track].absent) == (set(range(5)), (range(4, 5),))
    assert iou(video.at(3).instances[0].mask, person(0, 3)) > 0.8
    user.keys("Ctrl+Z", "Ctrl+Z", "Ctrl+Z")
    assert states(user, track) == ["accepted", "carried", "accepted", "carried", "carried"]


def test_undoing_the_first_mask_stops_carrying_and_a_new_one_takes_over(launch, tmp_path):
    user = launch(write_stills(tmp_path / "images", 30), model="tiny")
    bar = user.panels.carry_bar.text
    drag_round(user, person(0, 0))
    user.keys("Shift+E")
    user.wait(lambda: "frame 4 " in bar.text())
    (old,) = user.on_disk("ridge_002.png").proposals
    while user.editor.annotation.objects or user.editor.annotation.proposals:
        user.keys("Ctrl+Z")
    user.wait(lambda: bar.text() == "Carrying stopped, since its first mask was removed.")

    drag_round(user, person(0, 0))
    user.keys("Shift+E")
    user.wait(lambda: "frame 4 " in bar.text())
    user.keys("Shift+Esc")
    (new,) = user.on_disk("ridge_002.png").proposals
    assert old.track != new.track == user.editor.annotation.instances[0].track


def test_bad_frames_are_named_and_a_stop_keeps_what_was_carried(launch, tmp_path):
    root = write_stills(tmp_path / "images", 30)
    (root / "ridge_001.png").write_bytes(b"not a picture")
    user = launch(root, model="tiny")
    drag_round(user, person(0, 0))
    user.keys("Shift+E", "Shift+G")
    tab = user.window.tabs.review
    user.wait(lambda: tab.grid.rows)
    user.keys("Shift+Esc")
    assert "ridge_001.png: not a JPEG" in tab.skipped.text()
    assert user.panels.carry_bar.text.text() == "Carrying was stopped. Skipped 2 (ridge_001.png)."
    assert user.on_disk("ridge_002.png").proposals
    assert not has_saved_jobs(user.editor.project.store, "kim")


def test_carrying_outlasts_a_killed_worker_a_change_of_annotator_and_the_users_edits(
    launch, tmp_path
):
    user = launch(root := write_stills(tmp_path / "images", 9), model="tiny")
    queue = user.window.tabs.carrying.queue

    def wait_for_frame(frame):
        user.wait(lambda: queue.current and queue.current[1] >= frame)

    drag_round(user, person(0, 0))
    user.keys("Shift+E", "Shift+E")
    wait_for_frame(2)
    assert len(queue.jobs) == 1
    user.window.service.sam.process.kill()
    wait_for_frame(3)
    user.window.projects.reopen_as("lee")
    user.wait(lambda: user.editor.project.annotator == "lee" and user.editor.document)
    assert (queue.jobs, user.panels.carry_bar.text.text()) == ([], "")
    assert not any(user.editor.project.read(x)[0].proposals for x in user.editor.project.items)

    user.window.projects.reopen_as("kim")
    user.wait(lambda: user.editor.project.annotator == "kim" and user.editor.document)
    user.editor.go_to("ridge_007.png")
    user.wait_for_image("ridge_007.png")
    user.keys("C")
    user.polygon(106, 84, 124, 116)
    drawn = user.masks
    user.keys("Shift+D")
    (root / "ridge_006.png").rename(root / "other.png")
    user.wait(lambda: not has_saved_jobs(user.editor.project.store, "kim"))
    saved = [user.on_disk(f"ridge_{x:03d}.png") for x in (0, 1, 2, 3, 4, 5, 7, 8)]
    assert [len(x.proposals) for x in saved] == [0, 1, 1, 1, 1, 1, 0, 1]
    assert ([x.mask for x in saved[6].instances], saved[6].status.finished) == (drawn, True)
    assert len({x.track for y in saved for x in y.instances + y.proposals}) == 1
