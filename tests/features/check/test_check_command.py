import base64
import csv
import json
from functools import partial

import pytest

import skyloupe
from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.project.dismissals import set_dismissed
from skyloupe.project.store import Store
from tests import foreign
from tests.figures import figure, photograph
from tests.support import annotate, files_in, write_masks

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("engine")]

VIEW, PERSON = Box.of_size(384, 256), figure(100, 80)
MASKS = {"right": PERSON, "wrong": Mask.filling(PERSON.box), "nobody": Mask()}
check_masks = partial(skyloupe.check_masks, missed=False)


@pytest.fixture
def published(tmp_path):
    for seed, (name, mask) in enumerate(MASKS.items()):
        photograph(tmp_path / f"set/Imgs/{name}.jpg", [PERSON] * bool(mask), seed=seed)
    write_masks(tmp_path / "set/GT", VIEW, **MASKS)
    return tmp_path / "set"


def test_every_output_ranks_the_images_and_the_dataset_is_untouched(run, published, tmp_path):
    before, table, report = files_in(published), tmp_path / "a.csv", tmp_path / "a.html"
    code, printed, _ = run(
        "check", published, "--no-missed", "--json", "--csv", table, "--report", report
    )
    found = json.loads(printed)
    wrong, right, nobody = found["items"]
    assert (code, files_in(published)) == (0, before)
    assert (wrong["image"], wrong["reasons"]) == ("Imgs/wrong.jpg", ["filled rectangle"])
    assert 1 >= wrong["doubt"] > 0.5 > right["doubt"] > nobody["doubt"] == 0
    assert Box(*wrong["doubts"][0]["box"]) == PERSON.box
    assert [x["missed"] for x in found["items"]] == [None] * 3
    assert found["summary"]["reasons"] == {"filled rectangle": 1}
    assert check_masks(published) == found
    with table.open(encoding="utf-8-sig") as rows:
        assert [x["reasons"] for x in csv.DictReader(rows)] == ["filled rectangle", "", ""]
    assert "Imgs/wrong.jpg: filled rectangle" in report.read_text("utf-8")

    printed = run("check", published, "--no-missed")[1]
    assert ("wrong.jpg" in printed, "right.jpg" in printed) == (True, False)
    assert run("check", published, "--no-missed", "--csv", table)[0] == 1


@pytest.mark.parametrize("kind", foreign.FORMATS)
def test_every_format_is_checked(published, tmp_path, kind):
    skyloupe.convert(published, tmp_path / kind, kind)
    worst, *others = check_masks(tmp_path / kind)["items"]
    assert ("wrong" in worst["image"], worst["reasons"]) == (True, ["filled rectangle"])
    assert not any(each["reasons"] or each["problem"] for each in others)


def test_a_picture_inside_a_label_file_is_checked(published, tmp_path):
    outline = [[80, 60], [120, 60], [120, 140], [80, 140]]
    content = foreign.labelme([outline], (384, 256), "gone.jpg")
    content["imageData"] = base64.b64encode((published / "Imgs/right.jpg").read_bytes()).decode()
    (item,) = check_masks(foreign.save(tmp_path / "labels/a.json", content))["items"]
    assert item["reasons"] == ["filled rectangle"]


def test_a_damaged_picture_is_named_and_stops_no_other(run, published):
    path = published / "Imgs/right.jpg"
    path.write_bytes(path.read_bytes()[:2000])
    code, printed, warned = run("check", published, "--no-missed", "--json")
    wrong, _, damaged = json.loads(printed)["items"]
    assert (code, wrong["reasons"], damaged["doubt"]) == (1, ["filled rectangle"], None)
    assert "right.jpg" in damaged["problem"]
    assert "right.jpg" in warned


def test_a_project_has_its_dismissals_and_no_doubt_where_nobody_has_looked(published):
    folder = (published / "Imgs").rename(published.parent / "work")
    annotate(folder, "kim", {"wrong.jpg": [MASKS["wrong"]]})
    wrong, *unseen = check_masks(folder)["items"]
    assert [x["doubt"] for x in unseen] == [None, None]
    set_dismissed(Store.open(folder), "pat", [wrong["doubts"][0]["key"]])
    found = check_masks(folder)
    assert (found["summary"]["dismissed"], found["summary"]["doubtful"]) == (1, 0)


def test_boxes_are_not_called_filled_rectangles(run, tmp_path):
    source = foreign.write_boxes(tmp_path / "boxes", "coco", (10, 10, 10, 20))
    code, printed, warned = run("check", source, "--no-missed", "--json")
    assert (code, json.loads(printed)["items"][0]["doubt"]) == (0, None)
    assert "not checked" in warned
