"""The window with the real SAM, in its real process."""

import shutil

import pytest

import skyloupe
from skyloupe import Status, iou
from skyloupe.core.mask import union
from skyloupe.inference.sam.weights import HUB_MODELS, find_weights
from tests.gui.user import RIGHT, choose
from tests.support import block, middle_of

pytestmark = pytest.mark.slow


@pytest.fixture
def user(launch, dataset):
    return launch(dataset, model="tiny")


def drag_round(user, person):
    box = person.box
    user.wheel(*box.centre, 8)
    user.drag((box.left - 1, box.top - 1), (box.right, box.bottom))


def test_the_main_job_from_first_click_to_export(launch, user, dataset, scene, tmp_path):
    person, click = scene.people[2], middle_of(scene.people[2])
    user.wheel(click.x, click.y, 6)
    user.click(click.x, click.y)  # while the model is still loading
    user.wait_for_sam()
    seen = []
    for _ in user.sam_controller.session.proposal.candidates:
        seen.append(user.sam_controller.session.shown.mask)
        user.keys("Tab")
    assert len(set(seen)) == len(seen) > 1
    best = max(seen, key=lambda mask: iou(mask, person))
    user.keys(*["Tab"] * seen.index(best), "B")
    assert user.masks == [best]
    assert iou(best, person) > 0.7
    user.click(click.x + 40, click.y)
    fixed = best | block(click.x + 39, click.y - 1, 3, 3)
    user.keys("Shift+D", "Ctrl+Q")

    user = launch(dataset)
    user.keys("A")
    user.wait_for_image("Imgs/a.jpg")
    (instance,) = user.editor.annotation.instances
    assert (instance.mask, instance.origin.model) == (fixed, "SAM 2.1 tiny")
    assert user.panels.reference.figure.text() == f"IoU {iou(fixed, union(scene.people)):.3f}"
    with user.answering(lambda dialog: user.press("Export", dialog)):
        user.keys("Ctrl+Shift+E")
    user.wait(lambda: "1 exported" in user.notices)
    assert skyloupe.read_mask(tmp_path / "flight-export/GT/a.png") == fixed


def test_a_box_and_points_combine_and_an_instance_can_be_refined(user, scene):
    person, click = scene.people[2], middle_of(scene.people[2])
    user.keys("W")
    drag_round(user, person)
    user.wait_for_sam()
    boxed = user.sam_controller.session.shown.mask
    user.keys("Q")
    user.click(click.x, click.y)
    user.wait_for_sam()
    prompt = user.sam_controller.session.prompt
    assert (prompt.clicks, prompt.box is not None) == ((click,), True)
    user.keys("Ctrl+Z", "E")
    (first,) = user.on_disk().instances
    assert first.mask == boxed

    user.keys("R")
    user.click(click.x, click.y, RIGHT)
    user.wait_for_sam()
    user.keys("Return")
    (refined,) = user.on_disk().instances
    assert refined.id == first.id
    assert refined.mask
    assert not refined.mask.contains(click.x, click.y)


def test_a_resting_cursor_is_previewed_and_its_click_needs_no_wait(user, scene):
    click = middle_of(scene.people[2])
    user.wait(lambda: user.window.service.sam)
    user.wheel(click.x, click.y, 6)
    user.hover(click.x, click.y)
    user.wait(lambda: user.sam_controller.preview)
    previewed = user.sam_controller.preview.best.mask
    assert previewed in [overlay.mask for overlay in user.canvas.overlays]
    user.click(click.x, click.y)
    user.keys("E")
    assert user.masks == [previewed]


def test_a_mask_accepted_early_lands_on_its_own_image(user, scene):
    drag_round(user, scene.people[2])
    user.keys("E")
    user.click(*scene.people[2].box.centre)
    user.keys("E", "Ctrl+Z", "D")
    user.wait_for_image("Imgs/b.jpg")
    user.wait_for_sam()
    (instance,) = user.on_disk("Imgs/a.jpg").instances
    assert iou(instance.mask, scene.people[2]) > 0.7
    assert (user.masks, user.canvas.overlays) == ([], [])


def test_holding_next_while_sam_encodes_puts_each_mask_on_its_own_image(launch, dataset, scene):
    for name in "cdefgh":
        shutil.copy(dataset / "Imgs/b.jpg", dataset / f"Imgs/{name}.jpg")
    user = launch(dataset, model="tiny")
    user.wait(lambda: user.window.service.sam)
    drag_round(user, scene.people[2])
    for _ in range(20):
        user.keys("D")
        user.qtbot.wait(15)
    user.wait_for_image("Imgs/h.jpg")
    user.wait_for_sam()
    saved = skyloupe.read_annotations(dataset)
    assert [item for item, each in saved.items() if each.proposals] == ["Imgs/a.jpg"]
    assert iou(saved["Imgs/a.jpg"].proposals[0].mask, scene.people[2]) > 0.7


def test_a_pending_prompt_outlasts_a_change_of_model(user, scene):
    user.wait(lambda: user.window.service.sam)
    first = user.window.service.sam
    drag_round(user, scene.people[2])
    user.window.service.load(str(find_weights("tiny")))
    user.keys("E", "D")
    user.wait_for_image("Imgs/b.jpg")
    user.wait_for_sam()
    assert (user.window.service.sam is first, user.masks) == (False, [])
    assert iou(user.on_disk("Imgs/a.jpg").mask, scene.people[2]) > 0.7


def test_finishing_before_sam_has_answered_never_means_empty(user, scene):
    drag_round(user, scene.people[2])
    user.keys("Shift+D")
    assert user.panels.items.model.summary("Imgs/a.jpg").status is Status.TODO
    user.wait_for_sam()
    stored = user.on_disk("Imgs/a.jpg")
    assert (stored.status, len(stored.instances)) == (Status.DONE, 1)


def test_prompts_that_sam_has_not_answered_outlast_a_crash(launch, dataset, scene):
    first = launch(dataset, model="tiny")
    drag_round(first, scene.people[2])  # while SAM is still loading
    first.keys("Shift+D")
    assert first.panels.items.model.summary("Imgs/a.jpg").waiting
    first.window.shut_down()
    user = launch(dataset / "Imgs/a.jpg", model="tiny")
    user.wait_for_sam()
    stored = user.on_disk()
    assert (stored.status, stored.waiting, len(stored.instances)) == (Status.DONE, (), 1)
    assert iou(stored.mask, scene.people[2]) > 0.7
    user.keys("Ctrl+Z", "Ctrl+Z")
    assert (user.masks, user.on_disk().waiting) == ([], ())


def test_quitting_waits_for_the_answer_to_an_open_prompt(user, scene):
    drag_round(user, scene.people[2])
    user.keys("Ctrl+Q")
    assert not user.window.isVisible()
    (proposal,) = user.on_disk().proposals
    assert iou(proposal.mask, scene.people[2]) > 0.7


def test_a_stray_click_is_in_no_export_until_it_is_accepted(user, dataset, scene, tmp_path):
    user.keys("Shift+D", "A")
    user.wait_for_image("Imgs/a.jpg")
    drag_round(user, scene.people[2])
    user.wait_for_sam()
    user.keys("D")
    user.wait_for_image("Imgs/b.jpg")
    result = skyloupe.export(dataset, tmp_path / "before")
    assert result.skipped == {"proposals that nobody has accepted": 1}
    assert not skyloupe.read_mask(tmp_path / "before/GT/a.png")
    user.keys("A")
    user.wait_for_image("Imgs/a.jpg")
    user.keys("E", "Shift+D")
    skyloupe.export(dataset, tmp_path / "after")
    assert iou(skyloupe.read_mask(tmp_path / "after/GT/a.png"), scene.people[2]) > 0.7


def test_a_drawn_box_is_an_instance_until_sam_outlines_it(user, scene):
    user.keys("Shift+W")
    drag_round(user, scene.people[2])
    (box,) = user.on_disk().boxes
    assert (box.box.covers(scene.people[2].box), user.on_disk().instances) == (True, ())
    user.keys("Esc", "B")
    user.click(*user.canvas.view.to_image(20, 20))
    user.keys("Shift+D")
    user.wait_for_sam()
    assert user.on_disk().status is Status.IN_PROGRESS
    _stroke, instance = user.on_disk().instances
    assert (instance.id, iou(instance.mask, scene.people[2]) > 0.7) == (box.id, True)


def test_a_killed_worker_restarts_and_answers(user, scene):
    user.wait(lambda: user.window.service.sam)
    user.window.service.sam.process.kill()
    drag_round(user, scene.people[2])
    user.wait_for_sam()
    assert iou(user.sam_controller.session.shown.mask, scene.people[2]) > 0.7


def test_with_no_network_the_window_says_so_and_takes_a_folder(
    launch, dataset, scene, engine, default_models, hub, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))  # for the export of the copy
    hub.blocked, weights = 403, default_models[HUB_MODELS["tiny"]]
    user = launch(dataset, model="tiny")
    user.wait(lambda: "could not be downloaded" in user.notices)
    user.keys("B")
    user.click(500, 500)
    assert user.on_disk().mask.area == 9
    with user.answering(choose(weights)):
        user.press("Choose a folder…")
    user.wait(lambda: "Now on this machine: SAM 2.1 tiny" in user.notices)
    user.press("Dismiss")
    user.keys("W")
    drag_round(user, scene.people[2])
    user.wait_for_sam()
    assert iou(user.sam_controller.session.shown.mask, scene.people[2]) > 0.7
    assert user.notices == ""


def test_a_mask_that_was_never_seen_is_not_accepted_by_a_change_of_tool(user, scene):
    drag_round(user, scene.people[2])  # while SAM is still loading
    user.keys("B")
    user.wait_for_sam()
    assert (user.masks, len(user.on_disk().proposals)) == ([], 1)


def test_finishing_with_a_prompt_under_way_does_not_leave_out_a_drawn_box(user, scene):
    box = scene.people[0].box
    user.keys("Shift+W")
    user.drag((box.left - 3, box.top - 3), (box.right + 3, box.bottom + 3))
    user.keys("W")
    drag_round(user, scene.people[2])  # while SAM is still loading
    user.keys("Shift+D")
    user.wait_for_sam()
    saved = user.on_disk("Imgs/a.jpg")
    assert (saved.boxes, len(saved.instances), saved.status) == ((), 2, Status.IN_PROGRESS)
