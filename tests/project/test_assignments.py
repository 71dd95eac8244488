import shutil

import pytest
from PIL import Image

import skyloupe
from skyloupe.core.translation import english
from skyloupe.project.dataset_rule import DatasetRule, HeldBackError
from skyloupe.project.store import Store
from tests.support import LEFT_PERSON, RIGHT_PERSON, annotate, files_in, rename
from tests.teams import add_frames, assign, assignees, assignments_of, frames, write_flights


@pytest.fixture
def root(tmp_path):
    """Kim has the first half of the ridge, and nobody has the rest or the valley."""
    root = write_flights(tmp_path / "flights", ridge=4, valley=2)
    assign(root, frames("ridge", 10, 20), "kim")
    return root


def test_a_later_change_wins_and_rewrites_no_file(root):
    before = files_in(root)
    assign(root, frames("ridge", 20, 30), "Lee", "max")
    assign(root, frames("ridge", 10))
    assert list(assignees(root).values()) == ["", "Lee+max", "Lee+max", "", "", ""]
    assert before.items() <= files_in(root).items()
    assert (assignments_of(root).assignees, assignments_of(root).leads) == (
        ("Lee", "max"),
        ("pat",),
    )


def test_a_new_frame_goes_with_the_frame_before_it(root):
    add_frames(root, "ridge", 5, 25, 50)
    assert list(assignees(root).values())[:7] == ["kim"] * 4 + [""] * 3
    assign(root, frames("ridge", 20), "lee")
    assert list(assignees(root).values())[:4] == ["kim", "kim", "lee", "kim"]


def test_assignments_follow_images_that_are_renamed_or_converted(root):
    assign(root, frames("ridge", 30), "lee")
    names = "ridge_010.png", "ridge_030.png", "ridge_040.png"
    rename(root, dict(zip(names, ("ridge_040.png", "day 2/hut.png", "ridge_030.png"), strict=True)))
    Image.open(old := root / "ridge_020.png").save(old.with_suffix(".jpg"))
    old.unlink()
    assert {x: y for x, y in assignees(root).items() if y} == {
        "ridge_020.jpg": "kim",
        "ridge_040.png": "kim",
        "day 2/hut.png": "lee",
    }


def test_two_leads_on_a_synced_folder_both_keep_their_changes(root, tmp_path):
    other = shutil.copytree(root, tmp_path / "other")
    assign(root, frames("valley", 10), "lee")
    assign(other, frames("valley", 20), "max")
    shutil.copytree(other, root, dirs_exist_ok=True)
    assert list(assignees(root).values())[4:] == ["lee", "max"]


def test_names_are_listed_with_the_languages_own_comma(root, chinese):
    (item,) = frames("ridge", 40)  # which is assigned to nobody
    annotate(root, "Kim", {item: (LEFT_PERSON,)})
    annotate(root, "lee", {item: (RIGHT_PERSON,)})
    with pytest.raises(HeldBackError, match="Kim、lee") as raised:
        DatasetRule(Store.open(root)).select(item)
    assert "different masks by Kim, lee" in english(str(raised.value))


def test_the_dataset_takes_the_assignees_pass_and_holds_back_an_overlap(root, tmp_path):
    own, overlap, stray, nobodys = items = frames("ridge", 10, 20, 30, 40)
    assign(root, [overlap], "kim", "lee")
    assign(root, [stray], "max")
    annotate(root, "Kim", dict.fromkeys(items, (LEFT_PERSON,)))
    annotate(root, "lee", dict.fromkeys([own, overlap, nobodys], (RIGHT_PERSON,)))
    rule = DatasetRule(Store.open(root))
    assert (rule.select(own).annotator, rule.select(stray).annotator) == ("Kim", "Kim")
    assert "the assignee's pass is used" in rule.select(own).remarks[0]
    for item in (overlap, nobodys):
        with pytest.raises(HeldBackError, match="different masks by Kim, lee"):
            rule.select(item)
    skyloupe.export(root, tmp_path / "out")
    assert skyloupe.read_mask(tmp_path / "out/GT" / own) == LEFT_PERSON


def test_a_damaged_assignment_decides_nothing(root):
    for name, mask in (("kim", LEFT_PERSON), ("lee", RIGHT_PERSON)):
        annotate(root, name, {"ridge_010.png": [mask]})
    (root / "skyloupe/assignments/0002-x.json").write_text("{")
    assert "0002-x.json: the file is damaged" in str(assignments_of(root).problems[0])
    with pytest.raises(HeldBackError):
        DatasetRule(Store.open(root)).select("ridge_010.png")
