from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import skyloupe
from skyloupe import Mask, iou
from skyloupe.core.annotation import CarryNote, NoteKind
from skyloupe.core.carried import new_track
from skyloupe.features.agreement.audit import start_audit
from skyloupe.gui.commands.keymap import KEYMAP
from skyloupe.media.picture import read_fingerprint
from skyloupe.project.dismissals import dismissed_keys
from skyloupe.project.project import Project
from tests.gui.user import enter
from tests.gui.verifying.verifier import open_verify_tab
from tests.segmenter_helpers import spotted, write_dataset
from tests.support import LEFT_PERSON, RIGHT_PERSON, annotate, block, noise_image

MISSED = block(60, 90, 8, 8)


@pytest.fixture
def kims(folder):
    annotate(folder, "kim", {"a.png": [LEFT_PERSON, RIGHT_PERSON], "b.png": [], "c.png": []})
    return folder


def oval(x, y, scale=1):
    rows, columns = np.ogrid[:120, :160]
    return Mask(np.hypot((columns + 0.5 - x) / 9, (rows + 0.5 - y) / 16) < scale)


def stages(folder):
    return [each["stage"] for each in skyloupe.Verifier(folder, "sue").images()]


def verified(folder, item="a.png"):
    return [x.mask for x in skyloupe.read_annotations(folder, annotator="verified")[item].instances]


def test_one_key_approves_only_the_page_that_was_shown_as_one_undo_step(launch, tmp_path):
    folder, people = tmp_path / "many", [block(4 + 15 * n, 40, 8, 16) for n in range(10)]
    for number in range(7):
        noise_image(folder / f"{number}.png", seed=number)
    annotate(folder, "kim", {f"{number}.png": people for number in range(7)})
    pat = open_verify_tab(launch, folder)
    page = len(pat.grid.page)
    assert 30 <= page < 70
    assert pat.user.window.minimumSizeHint().width() <= 1366
    pat.user.keys("E", "E")
    pat.wait()
    assert pat.captions == ["Approved"] * page + [""] * (70 - page)
    assert stages(folder).count("verified") == page // 10
    pat.user.keys("Ctrl+Z")
    pat.wait()
    assert (set(pat.captions), set(stages(folder))) == ({""}, {"finished"})
    assert pat.grid.page[0] == pat.grid.cells[0]
    pat.user.keys("Ctrl+Y")
    pat.wait()
    for _ in range(4):  # how many pages are left depends on the rows that fit
        if set(stages(folder)) != {"verified"}:
            pat.user.keys("E")
            pat.wait()
    assert set(stages(folder)) == {"verified"}
    pat.user.keys("F5")
    assert "Every image is verified" in pat.grid.hint


def test_a_crop_that_cannot_be_shown_is_not_approved(launch, kims):
    pat = open_verify_tab(launch, kims)
    pat.user.keys("E")
    pat.wait()
    assert pat.captions == ["Nobody here?"] * 2
    (kims / "c.png").write_bytes(b"no picture")
    pat.grid.reload()
    pat.user.wait(lambda: len(pat.tab.crops.to_approve) == 1 == len(pat.grid.drawn))
    pat.user.keys("E")
    assert "1 crop has not been shown" in pat.user.window.status.hint.text()
    pat.user.wait(lambda: stages(kims)[:2] == ["verified", "verified"])
    assert not (kims / "skyloupe/verified/c.png.json").exists()


def test_a_mask_is_fixed_in_place_and_only_it_gets_a_verdict(launch, kims):
    pat = open_verify_tab(launch, kims)
    user = pat.user
    pat.open(0)
    user.keys("C")
    user.polygon(10, 28, 20, 34)
    fixed = LEFT_PERSON | block(10, 28, 10, 6)
    assert verified(kims) == [fixed]
    user.keys("Ctrl+Z")
    assert verified(kims) == []
    user.keys("Ctrl+Y", "Shift+D")
    pat.wait()
    assert pat.captions == ["Fixed", ""]
    pat.click(1)
    user.keys("Del")
    pat.wait()
    assert (verified(kims), stages(kims)[0], pat.captions[1]) == ([fixed], "verified", "Deleted")
    user.keys("Ctrl+Z", "Ctrl+Z")
    pat.wait()
    assert (verified(kims), pat.captions[:2]) == ([], ["", ""])
    own = skyloupe.read_annotations(kims, annotator="kim")["a.png"]
    assert own.mask == LEFT_PERSON | RIGHT_PERSON


def test_a_mask_drawn_over_the_opened_one_replaces_it_and_one_beside_it_does_not(launch, kims):
    pat = open_verify_tab(launch, kims)
    user, box = pat.user, LEFT_PERSON.box
    pat.open(0)
    user.keys("Esc", "C")
    user.polygon(box.left + 2, box.top, box.right + 2, box.bottom)
    moved = block(box.left + 2, box.top, box.width, box.height)
    assert set(user.masks) == {moved, RIGHT_PERSON}
    user.keys("Ctrl+Z")
    user.polygon(box.right - 1, box.top, box.right + 9, box.bottom)
    assert (len(user.masks), LEFT_PERSON in user.masks) == (3, True)


def test_the_last_page_of_masks_leads_to_the_empty_images_and_undo_leads_back(launch, kims):
    pat = open_verify_tab(launch, kims)
    for key, captions, verified_images in (
        ("E", ["Nobody here?"] * 2, 1),
        ("Ctrl+Z", ["", ""], 0),
        ("E", ["Nobody here?"] * 2, 1),
        ("E", ["Approved"] * 2, 3),
    ):
        pat.user.keys(key)
        pat.wait()
        assert (pat.captions, stages(kims).count("verified")) == (captions, verified_images)


def test_a_long_list_gets_its_crops_as_it_is_scrolled(launch, folder):
    people = [block(4 + 5 * (n % 30), 4 + 5 * (n // 30), 3, 3) for n in range(160)]
    annotate(folder, "kim", dict.fromkeys(("a.png", "b.png", "c.png"), people))
    pat = open_verify_tab(launch, folder)
    assert len(pat.grid.cells) < 480
    pat.user.wait(lambda: pat.user.keys("End") or len(pat.grid.cells) == 480)
    assert len({cell.key for cell in pat.grid.cells}) == 480


def test_empty_images_open_large_in_a_row_and_a_missed_person_is_added(launch, kims):
    pat = open_verify_tab(launch, kims)
    user = pat.user
    pat.show("Empty images")
    assert pat.grid.visualRect(pat.grid.model().index(0)).width() > 400
    pat.open(0)
    user.keys("Esc")
    pat.wait()
    assert stages(kims) == ["finished"] * 3
    pat.open(0)
    assert user.canvas.fitted
    user.keys("Shift+D")
    user.wait(lambda: user.editor.document and user.editor.document.item == "c.png")
    user.keys("C")
    user.polygon(60, 90, 68, 98)
    user.keys("Shift+D")
    pat.wait()
    assert stages(kims) == ["finished", "verified", "verified"]
    assert (verified(kims, "b.png"), verified(kims, "c.png")) == ([], [MISSED])


def test_a_person_who_was_missed_beside_approved_masks_is_found_and_added(launch, kims):
    annotate(kims, "kim", {"b.png": [LEFT_PERSON]})
    pat = open_verify_tab(launch, kims)
    user = pat.user
    pat.user.keys("E")
    pat.wait()
    pat.show("Images with masks")
    assert pat.captions == ["2 masks", "1 mask"]
    pat.open(0)
    assert user.canvas.fitted
    user.keys("Shift+D")
    user.wait(lambda: user.editor.document and user.editor.document.item == "b.png")
    user.keys("C")
    user.polygon(60, 90, 68, 98)
    user.keys("Shift+D")
    pat.wait()
    assert (pat.captions, verified(kims, "b.png")) == (["2 masks"] * 2, [LEFT_PERSON, MISSED])
    assert stages(kims) == ["verified", "verified", "finished"]


def test_the_annotator_sees_the_pins_and_the_correction_comes_back(launch, kims):
    pat = open_verify_tab(launch, kims)
    pat.click(0)
    with pat.user.answering(enter("Too <b>thin")):
        pat.user.keys("Shift+B")
    pat.wait()
    pat.open(1)
    pat.user.keys("F", "Shift+B")
    with pat.user.answering(enter("Who is this?")):
        pat.user.click(64, 94)
    pat.wait()
    assert (pat.captions[:2], stages(kims)[0]) == (["Sent back", ""], "sent back")
    for _ in ("masks", "empty images"):
        pat.user.keys("E")
        pat.wait()
    pat.show("Masks to verify")

    kim = launch(kims)
    (first, note), (second, _) = kim.panels.pins.notes
    assert (first, note) == (LEFT_PERSON.box, "pat: Too <b>thin")
    assert second.covers(MISSED.box)
    pinned = kim.canvas.grab().toImage()
    kim.keys("C")
    kim.polygon(60, 90, 68, 98)
    kim.keys("Shift+D", "A")
    kim.wait_for_image("a.png")
    assert (kim.panels.pins.notes, stages(kims)[0]) == ([], "finished")
    assert pinned != kim.canvas.grab().toImage()

    pat.user.activate()
    pat.user.wait(lambda: "Corrected" in pat.captions)
    assert pat.captions == ["Returned", "Corrected"]
    pat.wait()
    pat.user.keys("E")
    pat.wait()
    assert verified(kims) == [LEFT_PERSON, RIGHT_PERSON, MISSED]
    assert stages(kims) == ["verified"] * 3


def test_filters_and_the_way_to_the_agreement_tab(launch, team):
    pat = open_verify_tab(launch, team)
    assert pat.captions == ["Passes differ", "Passes differ"]
    QTest.keyClick(pat.tab.crops.filters.annotator, Qt.Key_Down)
    assert "E goes on to the empty images" in pat.grid.hint
    pat.user.keys("E")
    assert pat.captions == ["Nobody here?"]
    pat.tab.show_items(["b.png"], "One image")
    pat.wait()
    pat.double_click(0)
    pat.user.wait_for_comparison("b.png")
    assert not pat.grid.selected
    assert pat.user.window.minimumSizeHint().height() <= 700
    pat.user.keys("1")
    pat.come_back()
    pat.show("Everything")
    pat.user.wait(lambda: pat.captions == ["Verified"])


def test_the_masks_of_a_published_dataset_are_verified_and_stay_as_they_are(launch, tmp_path):
    people = write_dataset(folder := tmp_path / "published", ["one", "two"])
    files = {path: path.read_bytes() for path in folder.rglob("*.png")}
    pat = open_verify_tab(launch, folder)
    assert "Start correcting this dataset" in pat.grid.hint
    pat.user.window.commands["correct"].trigger()
    pat.user.wait(lambda: len(pat.grid.cells) == 4)
    pat.come_back()
    pat.click(0)
    (item, _), deleted = pat.grid.cells[0].key, pat.grid.cells[0].place
    for key in ("Del", "E"):
        pat.user.keys(key)
        pat.wait()
    assert stages(folder) == ["verified"] * len(people)
    assert [mask.box != deleted for mask in verified(folder, item)] == [True]
    assert files == {path: path.read_bytes() for path in folder.rglob("*.png")}


def test_an_auditor_cannot_verify_until_the_pass_is_handed_in(launch, kims):
    pat = open_verify_tab(launch, kims)
    start_audit(Project(kims, annotator="kim"), "lee", count=2, seed=0)
    pat.user.window.projects.reopen_as("lee")
    pat.user.wait(lambda: pat.user.window.editor.project.blind_audit)
    pat.user.keys(KEYMAP.first("verify_tab"))
    assert (pat.user.tab, pat.grid.cells) == (None, [])


@pytest.fixture
def hollowed(tmp_path):
    """Four people. Kim's masks of the last two are hollow."""
    folder, people = tmp_path / "spotted", [oval(20 + 40 * n, 30 + 20 * n) for n in range(4)]
    hollow = [each - oval(*each.box.centre, scale=0.8) for each in people[2:]]
    spotted(folder / "a.png", dict.fromkeys(people, 200))
    annotate(folder, "kim", {"a.png": people[:2] + hollow})
    return folder, people, hollow


@pytest.mark.slow
def test_an_untouched_page_is_sorted_and_a_failed_approval_dismisses_no_doubt(launch, hollowed):
    folder, *_ = hollowed
    pat = open_verify_tab(launch, folder, model="tiny")
    assert pat.captions == [""] * 4
    pat.user.wait(lambda: pat.captions == ["Hollow", "Hollow", "", ""])
    assert not pat.tab.crops.is_settled
    pat.wait()
    (folder / "skyloupe/verified").mkdir()
    (folder / "skyloupe/verified/a.png.json").write_text('{"version": 99}')
    pat.user.keys("E")
    pat.user.wait(lambda: "left out" in str(pat.user.notices))
    assert dismissed_keys(pat.tab.loader.project.store)[0] == set()


@pytest.mark.slow
def test_doubtful_masks_come_first_but_never_move_under_the_verifiers_hand(launch, hollowed):
    folder, people, _ = hollowed
    pat = open_verify_tab(launch, folder, model="tiny")
    order = [cell.key for cell in pat.grid.cells]
    pat.click(0)
    pat.user.wait(lambda: not pat.tab.loader.review.unchecked)
    pat.wait()
    assert [cell.key for cell in pat.grid.cells] == order
    pat.user.press("Doubtful first: 2 (F5)")
    pat.wait()
    assert {cell.key for cell in pat.grid.cells[:2]} == set(order[2:])
    assert pat.captions == ["Hollow", "Hollow", "", ""]
    assert "The mask is hollow." in pat.grid.cells[0].tooltip

    box = pat.grid.cells[0].place
    pat.open(0)
    pat.user.drag((box.left - 1, box.top - 1), (box.right, box.bottom))
    pat.user.keys("Shift+D")  # before SAM has answered
    pat.user.wait(lambda: pat.captions[0] == "Fixed")
    (fixed,) = verified(folder)
    assert max(iou(fixed, each) for each in people[2:]) > 0.85

    store = pat.tab.loader.project.store
    before = dismissed_keys(store)[0]
    pat.wait()
    pat.user.keys("E")
    pat.wait()
    assert len(dismissed_keys(store)[0] - before) == 1
    pat.user.keys("Ctrl+Z", "Ctrl+Z")
    pat.wait()
    assert (dismissed_keys(store)[0], verified(folder)) == (set(), [])


@pytest.mark.slow
def test_the_check_goes_on_out_of_view_and_a_dismissal_lasts_until_the_mask_changes(
    launch, hollowed
):
    folder, people, hollow = hollowed
    pat = open_verify_tab(launch, folder, model="tiny")
    pat.user.keys("Ctrl+1")
    pat.user.wait(lambda: not pat.tab.loader.review.unchecked)
    pat.come_back()
    assert pat.captions == ["Hollow", "Hollow", "", ""]
    pat.click(0)
    pat.user.keys("Ctrl+D")
    dismissed = next(each for each in hollow if each.box == pat.grid.cells[0].place)
    pat.user.window.shut_down()

    again = open_verify_tab(launch, folder, model="tiny")
    assert again.captions[0] == "Hollow"  # on the first page, so the results were kept
    assert sorted(again.captions) == ["", "", "Doubt dismissed", "Hollow"]
    thinner = dismissed - oval(*dismissed.box.centre, scale=0.85)
    masks = [thinner if each == dismissed else each for each in hollow]
    annotate(folder, "kim", {"a.png": people[:2] + masks})
    again.user.wait(lambda: again.captions.count("Hollow") == 2)


def test_a_missed_person_joins_the_track_that_was_carried_there(launch, kims):
    project, track = Project(kims, annotator="kim"), new_track(1)
    project.store.upgrade()
    document = project.document("a.png", read_fingerprint(kims / "a.png"))
    note = CarryNote(track=track, kind=NoteKind.LOST, box=MISSED.box)
    document.update(replace(document.annotation, carried=(note,)))
    pat = open_verify_tab(launch, kims)
    pat.show("Images with masks")
    pat.open(0)
    pat.user.keys("C")
    pat.user.polygon(60, 90, 68, 98)
    (added,) = skyloupe.read_annotations(kims, annotator="verified")["a.png"].instances
    assert (added.mask, added.track) == (MISSED, track)
