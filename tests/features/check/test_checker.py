from dataclasses import replace
from threading import Event

import numpy as np
import pytest

from benchmarks.planted_mistakes import spoil
from skyloupe.core.box import Box
from skyloupe.core.errors import CancelledError
from skyloupe.core.mask import Mask
from skyloupe.features.check import cache
from skyloupe.features.check.checker import Checker
from skyloupe.features.check.doubts import Reason
from skyloupe.project.dismissals import set_dismissed
from skyloupe.project.project_dataset import open_dataset
from skyloupe.project.store import Store
from tests.figures import figure, photograph
from tests.support import annotate, block, open_document, write_masks

pytestmark = pytest.mark.slow

VIEW = Box.of_size(384, 256)
LEFT, RIGHT = figure(100, 80), figure(280, 120)


def checker_of(folder):
    return Checker(open_dataset(folder), Store.open(folder))


def reasons_in(folder, sam):
    return {x.item: x.reasons for x in checker_of(folder).run(sam) if x.reasons}


@pytest.fixture
def still(tmp_path):
    photograph(tmp_path / "images/a.jpg", [LEFT, RIGHT])
    return tmp_path / "images"


@pytest.fixture
def flight(tmp_path):
    """Five frames in which the camera pans unevenly past two walkers, and their right masks."""
    people = {}
    for number, pan in enumerate((0, 60, 20, 90, 50)):
        name = f"walk_{number}.jpg"
        people[name] = [figure(150 + 4 * number - pan, 40), figure(320 - 3 * number - pan, 150)]
        photograph(tmp_path / "flight" / name, people[name], pan)
    return tmp_path / "flight", people


@pytest.mark.parametrize(
    "kind",
    [
        Reason.SHIFTED,
        Reason.EMPTY_GROUND,
        Reason.RECTANGLE,
        Reason.HALF,
        Reason.HOLLOW,
        Reason.SHADOW,
        Reason.TOO_FAT,
        Reason.TOO_THIN,
    ],
)
def test_each_mistake_is_named_and_a_right_mask_is_not(still, sam, kind):
    wrong = spoil(RIGHT, VIEW, kind, np.random.default_rng(0))
    annotate(still, "kim", {"a.jpg": [LEFT, wrong]})
    (check,) = checker_of(still).run(sam)
    assert check.doubt_of(wrong).reasons == (kind,)
    assert not check.doubt_of(LEFT).reasons
    assert 0 < check.doubt_of(LEFT).value < 0.5 < check.doubt_of(wrong).value == check.doubt < 1
    assert len(sam.windows) == 4


def test_specks_and_duplicates_are_named(still, sam):
    speckled, again = LEFT | block(60, 60, 2, 2), RIGHT - block(280, 120, 9, 2)
    annotate(still, "kim", {"a.jpg": [speckled, RIGHT, again]})
    (check,) = checker_of(still).run(sam)
    assert Reason.SPECKS in check.doubt_of(speckled).reasons
    assert [check.doubt_of(x).reasons for x in (RIGHT, again)] == [(), (Reason.DUPLICATE,)]


def test_the_pieces_of_a_person_behind_a_branch_are_no_halves(tmp_path, sam):
    visible = RIGHT - block(0, 140, 384, 7)
    photograph(tmp_path / "set/Imgs/a.jpg", [visible])
    write_masks(tmp_path / "set/GT", VIEW, a=visible)
    (check,) = checker_of(tmp_path / "set").run(sam)
    assert (len(check.doubts), check.reasons) == (2, [])


@pytest.mark.parametrize(
    "mask",
    [block(0, 0, 1, 1), block(383, 0, 1, 256), Mask.filling(VIEW), Mask(np.eye(200, dtype=bool))],
    ids=["pixel", "edge", "everything", "diagonal"],
)
def test_any_mask_gets_a_doubt(still, sam, mask):
    annotate(still, "kim", {"a.jpg": [mask]})
    (check,) = checker_of(still).run(sam)
    assert 0 < check.doubt < 1


def test_a_dismissed_doubt_stays_so_until_the_mask_changes(still, sam):
    filled = Mask.filling(RIGHT.box)
    annotate(still, "kim", {"a.jpg": [LEFT, filled]})
    (check,) = checker_of(still).run(sam)
    set_dismissed(Store.open(still), "pat", [check.doubt_of(filled).key])
    (check,) = checker_of(still).stored()
    assert (check.doubt, check.reasons) == (check.doubt_of(LEFT).value, [])

    annotate(still, "kim", {"a.jpg": [filled]})
    assert not reasons_in(still, sam)
    annotate(still, "kim", {"a.jpg": [Mask.filling(RIGHT.box.grown(1, VIEW))]})
    assert reasons_in(still, sam) == {"a.jpg": [Reason.RECTANGLE]}


def test_a_check_resumes_and_measures_only_what_has_changed(still, sam):
    photograph(still / "b.jpg", [LEFT], pan=200)
    annotate(still, "kim", {"a.jpg": [LEFT, RIGHT], "b.jpg": [LEFT]})
    assert not list(checker_of(still).stored())
    checks = list(checker_of(still).run(sam))
    assert list(checker_of(still).stored()) == checks

    sam.windows.clear()
    annotate(still, "kim", {"a.jpg": [LEFT, figure(283, 120)]})
    assert [x.item for x in checker_of(still).stored()] == ["b.jpg"]
    checks = list(checker_of(still).run(sam))
    assert len(sam.windows) == 2

    for path in cache.FOLDER.glob("*/*"):
        path.write_text("{")
    assert list(checker_of(still).run(sam)) == checks


def test_a_check_can_be_stopped(still, sam):
    annotate(still, "kim", {"a.jpg": [LEFT]})
    (stop := Event()).set()
    with pytest.raises(CancelledError):
        list(checker_of(still).run(sam, stop))


def test_a_flight_is_compared_across_the_cameras_motion(flight, sam):
    folder, people = flight
    annotate(folder, "kim", people)
    assert not reasons_in(folder, sam)

    first, second = people["walk_2.jpg"]
    annotate(folder, "kim", {"walk_2.jpg": [first]})
    assert reasons_in(folder, sam) == {"walk_2.jpg": [Reason.MISSING]}
    gap = next(checker_of(folder).stored(["walk_2.jpg"])).doubts[0]
    assert gap.instance is None
    assert gap.box.rect == pytest.approx(second.box.rect, abs=2)
    set_dismissed(Store.open(folder), "pat", [gap.key])
    assert not reasons_in(folder, sam)

    annotate(folder, "kim", {"walk_2.jpg": [first, figure(200, 170)]})
    assert Reason.PLACE_JUMP in reasons_in(folder, sam)["walk_2.jpg"]


def test_tracks_that_are_swapped_in_a_project_are_found(flight, sam):
    folder, people = flight
    project = annotate(folder, "kim", people)
    project.store.upgrade()
    for item in people:
        document, tracks = open_document(project, item), "ba" if item == "walk_3.jpg" else "ab"
        pairs = zip(document.annotation.instances, tracks, strict=True)
        tracked = tuple(replace(each, track=track) for each, track in pairs)
        document.apply("track", replace(document.annotation, instances=tracked))
    assert reasons_in(folder, sam) == {"walk_3.jpg": [Reason.SWAPPED_TRACK]}


def test_one_frame_is_judged_alone_as_in_its_whole_flight(flight, sam):
    folder, people = flight
    annotate(folder, "kim", people | {"walk_2.jpg": []})
    (alone,) = checker_of(folder).run(sam, items=["walk_2.jpg"])
    assert len(alone.doubts) == 2
    assert alone in list(checker_of(folder).run(sam))


def test_pictures_of_other_ground_are_not_compared(flight, sam):
    folder, people = flight
    photograph(folder / "walk_2.jpg", [], seed=1)
    annotate(folder, "kim", people | {"walk_2.jpg": []})
    assert not reasons_in(folder, sam)
