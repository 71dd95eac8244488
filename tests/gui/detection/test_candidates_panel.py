"""The Candidates panel. Most tests use a tiny segmenter, and two go through the real detector."""

import csv
import os

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import skyloupe
from skyloupe import iou
from skyloupe.core.annotation import Source
from skyloupe.core.box import Box
from skyloupe.core.events import DownloadError
from skyloupe.features.detection.remote import RemoteFinder
from tests.detectors import WALKERS, write_lawn, write_yolos
from tests.figures import figure, photograph
from tests.gui.detection.conftest import OTHER
from tests.gui.user import LEFT, choose, select
from tests.segmenter_helpers import spotted, write_trained
from tests.support import LEFT_PERSON, RIGHT_PERSON, annotate, block

pytestmark = pytest.mark.slow


def settle(user):
    review = user.panels.detection_review
    user.wait(lambda: not (review.search.is_running or review.candidates.is_ranking))
    return review


def find_with(user, weights):
    user.panels.lists.setCurrentWidget(sheet := user.panels.sheet)
    if user.panels.search.own_segmenter != weights:
        with user.answering(choose(weights)):
            user.pick(sheet.models, "A segmenter from a file…")
    user.pick(sheet.models, f"Only {weights.stem}")
    user.keys("Ctrl+F")
    return settle(user)


def in_hand(user):
    user.wait(lambda: user.panels.detection_review.in_hand)
    return user.editor.item, user.panels.detection_review.in_hand.mask


def click_crop(user, number, modifier=Qt.NoModifier):
    view = user.panels.sheet.view
    user.wait(lambda: len(view.drawn) > number)
    place = view.visualRect(view.model().index(number)).center()
    QTest.mouseClick(view.viewport(), LEFT, modifier, place)


def test_one_key_each_goes_to_accepts_rejects_and_undoes(launch, user, folder, redness):
    review = find_with(user, redness)
    user.keys("Tab")
    assert in_hand(user) == ("b.png", OTHER)
    user.keys("E")
    (accepted,) = user.on_disk("b.png").instances
    assert (accepted.mask, accepted.origin.source) == (OTHER, Source.PROPOSAL)
    assert (accepted.origin.model, in_hand(user)) == ("redness", ("a.png", LEFT_PERSON))
    user.keys("Del")
    assert in_hand(user) == ("a.png", RIGHT_PERSON)
    user.keys("Ctrl+Z")
    assert in_hand(user) == ("a.png", LEFT_PERSON)
    user.keys("Ctrl+Z")
    assert (in_hand(user), user.on_disk("b.png").instances) == (("b.png", OTHER), ())
    QTest.keyClick(user.panels.sheet.goes_on, Qt.Key_Space)
    user.keys("E")
    assert (user.editor.item, review.in_hand) == ("b.png", None)
    user.keys("Tab")
    assert in_hand(user) == ("a.png", LEFT_PERSON)
    select(user.panels.sheet.kinds, "Missed in finished images?")
    user.activate()
    click_crop(user, 0)
    assert in_hand(user) == ("c.png", RIGHT_PERSON)
    user.press("Accept (E)")
    assert user.on_disk().mask == RIGHT_PERSON
    settle(user)
    assert "does not mean that nobody is there" in user.panels.sheet.view.hint


def test_sam_outlines_one_or_several_and_one_undo_takes_several_back(launch, folder, redness):
    user = launch(folder, model="tiny")
    review = find_with(user, redness)
    user.wait(lambda: user.window.service.sam)
    click_crop(user, 0)
    click_crop(user, 2, Qt.ControlModifier)
    user.press("Accept 2")
    user.wait(lambda: len(review.listed) == 1 and not user.editor.changes.busy)
    (accepted,) = user.on_disk("b.png").instances
    assert iou(accepted.mask, OTHER) > 0.8
    assert accepted.origin.model.startswith("redness and SAM")
    user.wait_for_image()
    user.keys("Ctrl+Z")
    user.wait(lambda: len(review.listed) == 3 and not user.editor.changes.busy)
    assert user.on_disk("a.png").objects + user.on_disk("b.png").objects == ()

    user.wait(lambda: len(user.panels.sheet.view.drawn) == 3)
    user.keys("Ctrl+A", "Del")
    user.wait(lambda: not (review.listed or user.editor.changes.busy))
    user.keys("Ctrl+Z")
    user.wait(lambda: len(review.listed) == 3 and not user.editor.changes.busy)

    click_crop(user, 1)
    assert in_hand(user) == ("a.png", LEFT_PERSON)
    user.keys("E")
    user.wait_for_sam()
    assert iou(user.on_disk("a.png").mask, LEFT_PERSON) > 0.8
    assert in_hand(user) == ("a.png", RIGHT_PERSON)  # the late mask has not taken the keys


def test_a_new_ranking_leaves_the_page_in_place_until_it_is_sorted(launch, tmp_path, redness):
    bars = [block(20 + 70 * n, 20, 28, 6) for n in range(4)]
    people = [block(20 + 70 * n, 80, 8, 22) for n in range(3)]
    redness_of = dict.fromkeys(bars, 185) | dict.fromkeys(people, 178)
    spotted(tmp_path / "set/a.png", redness_of, (320, 120))
    user = launch(tmp_path / "set")
    review = find_with(user, redness)
    before = [each.mask for each in review.listed]
    assert set(before[:4]) == set(bars)
    user.keys("Tab", "Del")
    assert [each.mask for each in settle(user).listed] == before[1:]
    user.press("Sort")
    assert {each.mask for each in settle(user).listed[:3]} == set(people)


def test_one_key_carries_the_accepted_both_ways_and_they_are_not_asked_again(
    launch, tmp_path, redness
):
    for frame in range(4):
        person = figure(200 - 12 * frame, 80)
        photograph(tmp_path / f"flight/a_{frame}.png", [person], pan=12 * frame)
    (tmp_path / "flight/z.png").write_text("no picture")
    user = launch(tmp_path / "flight", model="tiny")
    review = find_with(user, redness)
    user.window.predictors.set_threshold(60)
    user.wait(lambda: len(review.listed) == 4)
    QTest.keyClick(user.panels.sheet.goes_on, Qt.Key_Space)
    for item in ("a_1.png", "a_2.png"):  # the same person, twice
        click_crop(user, [each.item for each in review.listed].index(item))
        assert in_hand(user)[0] == item
        user.keys("E")
        assert user.on_disk(item).waiting or user.on_disk(item).instances
    user.editor.go_to("z.png")  # with no picture, as while the next candidate's is being opened
    user.wait(lambda: user.editor.load_problem)
    user.keys("Shift+E")
    user.wait(lambda: not user.window.tabs.carrying.busy)
    frames = [user.on_disk(f"a_{frame}.png") for frame in range(4)]
    assert [(len(x.instances), len(x.proposals)) for x in frames] == [
        (0, 1),
        (1, 0),
        (1, 0),
        (0, 1),
    ]
    assert len({each.track for x in frames for each in x.instances + x.proposals}) == 1
    assert review.listed == []


def test_a_mixed_folder_gets_both_models_and_find_gives_the_same_boxes(launch, tmp_path):
    for seed, name in enumerate("ab"):
        write_lawn(tmp_path / f"set/{name}.jpg", seed=seed)
    spotted(tmp_path / "set/heat.png", {})
    user = launch(tmp_path / "set")
    user.keys("Ctrl+F")
    review = settle(user)
    assert user.panels.sheet.used.text() == "Colour: detr-resnet-50\nThermal: rgam-starter"
    assert all(any(x.box.iou(box) > 0.5 for x in review.here) for box in WALKERS)
    user.keys("Tab")
    in_hand(user)
    box, item = review.in_hand.box, review.in_hand.item
    user.keys("E")
    assert [each.box for each in user.on_disk(item).boxes] == [box]  # there is no SAM

    skyloupe.find(tmp_path / "set", tmp_path / "out")
    rows = csv.DictReader((tmp_path / "out/boxes.csv").read_text().splitlines())
    written = {
        (x["image"].split("/")[-1], *(float(x[key]) for key in ("x", "y", "score"))) for x in rows
    }
    ranks = settle(user).candidates.ranks
    assert written == {
        (x.item, x.box.left, x.box.top, round(ranks[x].score, 4)) for x in review.listed
    }


def test_a_detector_folder_is_joined_by_the_segmenter_and_remembered(launch, tmp_path, redness):
    write_lawn(tmp_path / "set/a.jpg", [Box(20, 20, 48, 85)])
    user = launch(tmp_path / "set")
    user.panels.lists.setCurrentWidget(sheet := user.panels.sheet)
    with user.answering(choose(write_yolos(tmp_path / "mine"))):
        user.pick(sheet.models, "A detector from a folder…")
    user.keys("Ctrl+F")
    assert [each.model for each in settle(user).listed] == ["mine"]
    user.keys("Tab")
    user.window.predictors.load(redness)  # as at the end of a training
    review = settle(user)
    assert [each.model for each in review.listed] == ["mine", "redness"]
    assert (review.in_hand.model, sheet.used.text()) == ("mine", "Colour: mine + redness")
    user.keys("Ctrl+Q")
    assert launch().window.finder.model == tmp_path / "mine"


def test_a_projects_trained_segmenter_joins_in_for_the_window_and_for_find(launch, tmp_path):
    write_lawn(tmp_path / "set/a.jpg")
    models = annotate(tmp_path / "set", "kim", {"a.jpg": [LEFT_PERSON]}, finish=False).store.models
    os.utime(write_trained(models / "trained.safetensors", 0.3), (1e9, 1e9))
    write_trained(models / "newer but useless.safetensors", 0.01)
    user = launch()
    user.panels.search.choose_detector(detector := write_yolos(tmp_path / "mine"))
    user.window.projects.open(tmp_path / "set")
    user.wait_for_image()
    user.keys("Ctrl+F")
    settle(user)
    assert user.panels.sheet.used.text() == "Colour: mine + trained"
    (item,) = skyloupe.find(tmp_path / "set", tmp_path / "out", detector=detector)["items"]
    listed = user.panels.detection_review.listed
    assert (item["model"], item["candidates"]) == ("mine and trained", len(listed))


def test_offline_the_starter_stands_in_and_the_panel_says_so(launch, tmp_path, monkeypatch):
    def fail(*_):
        raise DownloadError("DETR: there is no network", "facebook/detr-resnet-50")

    monkeypatch.setattr(RemoteFinder, "find", fail)
    write_lawn(tmp_path / "set/a.jpg")
    (tmp_path / "set/b.jpg").write_text("no picture")
    user = launch(tmp_path / "set")
    user.keys("Ctrl+F")
    settle(user)
    sheet = user.panels.sheet
    assert sheet.used.text() == "Colour: rgam-starter\nThe detector is unavailable."
    assert ("no network" in user.notices, "Left out: b.jpg" in sheet.count.text()) == (True, True)


def test_the_verifier_gets_a_crop_of_an_unmarked_person(launch, tmp_path):
    write_lawn(tmp_path / "set/a.jpg")
    annotate(tmp_path / "set", "lee", {"a.jpg": [block(*WALKERS[0].rect)]})
    user = launch(tmp_path / "set")
    user.keys("Ctrl+6")
    crops = user.tab.crops
    QTest.keyClick(crops.missed.switch, Qt.Key_Space)
    user.wait(lambda: "1 crop says “Missed?”" in crops.missed.text.text())

    def captions():
        return {cell.caption.split("\n")[0] for cell in crops.grid.cells}

    user.wait(lambda: len(crops.grid.drawn) == 2 and crops.to_approve)
    user.keys("E")
    user.wait(lambda: captions() == {"Approved", "Missed?"} and crops.has_only_gaps)
    assert "nobody is there" in user.tab.hint
    user.keys("E")
    user.wait(lambda: captions() == {"Approved", "Nobody there"})
    assert "Missed?" not in crops.missed.text.text()
    assert skyloupe.check_masks(tmp_path / "set")["summary"]["missed"] == 0
