"""`skyloupe find`, with the real detector and SAM."""

import csv
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import skyloupe
from skyloupe.core.box import Box
from skyloupe.core.errors import CancelledError
from skyloupe.features.detection import search
from tests.detectors import WALKERS, write_lawn, write_yolos
from tests.segmenter_helpers import write_trained
from tests.support import LEFT_PERSON, annotate, files_in

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    """Two flights that use one file name. Nobody is in the second."""
    monkeypatch.chdir(tmp_path)
    write_lawn(Path("photos/one/a.jpg"))
    write_lawn(Path("photos/two/a.jpg"), people=())


@pytest.fixture
def find(run):
    def find(*words, code=0, source="photos", output="out"):
        result = run("find", source, "-o", output, "--json", *words)
        assert result[0] == code, result[2]
        return json.loads(result[1]) if result[1] else result[2]

    return find


@pytest.fixture
def quick(find, tmp_path):
    """The command with a tiny detector, which sees one person in each photo."""
    folder = write_yolos(tmp_path / "mine")
    return lambda *words, **options: find("--detector", folder, *words, **options)


def rows_of(table="out/boxes.csv"):
    return list(csv.DictReader(Path(table).read_text(encoding="utf-8-sig").splitlines()))


def box_of(row):
    x, y, width, height = (int(row[key]) for key in "xywh")
    return Box(x, y, x + width, y + height)


def outcomes(report):
    return [item["outcome"] for item in report["items"]]


def test_people_get_boxes_and_then_masks_which_segment_makes_too(find, run):
    code, text, _ = run("find", "photos", "-o", "out")
    assert (code, "ground with no candidate still needs your own search" in text) == (0, True)
    rows = sorted(rows_of(), key=lambda row: int(row["x"]))
    assert [list(row) for row in rows] == [["image", "x", "y", "w", "h", "score"]] * 2
    assert {row["image"] for row in rows} == {"../photos/one/a.jpg"}
    assert all(box_of(row).iou(box) > 0.6 for row, box in zip(rows, WALKERS, strict=True))

    report = find("--masks")
    assert report["summary"]["models"] == {"detr-resnet-50": 2}
    assert [item["candidates"] for item in report["items"]] == [2, 0]
    mask = skyloupe.read_mask("out/one/a.png")
    assert mask.box.iou(Box.hull_of(WALKERS)) > 0.8
    assert not skyloupe.read_mask("out/two/a.png")
    assert run("segment", "out/boxes.csv", "-o", "again")[0] == 0
    assert skyloupe.read_mask("again/a.png") == mask
    assert outcomes(find("--masks")) == ["kept", "kept"]


def test_workers_write_the_same_table(find):
    find("--workers", 1)
    shutil.rmtree(search.FOLDER)
    find("--workers", 2, output="two")
    assert rows_of() == rows_of("two/boxes.csv") != []


def test_a_thermal_picture_goes_to_the_segmenter(quick):
    Image.fromarray(np.full((64, 80), 3000, np.uint16)).save("photos/heat.tif")
    models = {Path(x["image"]).name: x["model"] for x in quick()["items"]}
    assert models == {"heat.tif": "rgam-starter", "a.jpg": "mine"}


def test_the_projects_segmenter_can_be_left_out_or_another_named(quick):
    def models(*words):
        return set(quick(*words, source="photos/one")["summary"]["models"])

    other = write_trained(Path("other.safetensors"), 0.01)
    assert models("--segmenter", other) == {"mine and other"}
    assert "Add --force" in quick(source="photos/one", code=1)
    store = annotate(Path("photos/one"), "kim", {"a.jpg": [LEFT_PERSON]}, finish=False).store
    write_trained(store.models / "trained.safetensors", 0.3)
    assert models("--force") == {"mine and trained"}
    assert models("--force", "--no-segmenter") == {"mine"}
    assert models("--force", "--segmenter", other) == {"mine and other"}
    assert "not both" in quick("--segmenter", other, "--no-segmenter", code=1)
    assert "gone.pt2: cannot be read" in quick("--segmenter", "gone.pt2", code=1)


def test_a_stopped_run_goes_on_and_new_images_are_added(quick):
    def stop(done, total):
        raise CancelledError

    with pytest.raises(CancelledError):
        skyloupe.find("photos", "out", detector="mine", on_progress=stop)
    steps = []
    skyloupe.find("photos", "out", detector="mine", on_progress=lambda *step: steps.append(step))
    assert steps == [(2, 2)]
    write_lawn(Path("photos/two/b.jpg"))
    assert outcomes(quick()) == ["kept", "kept", "written"]
    quick(output="whole")
    assert rows_of() == rows_of("whole/boxes.csv")
    assert len(rows_of()) == 3


def test_a_table_of_other_inputs_or_with_edits_is_replaced_only_by_force(quick):
    quick()
    before = files_in(Path("out"))
    assert "Add --force" in quick("--person-size", 20, code=1)
    assert "Add --force" in quick(source="photos/one", code=1)
    write_lawn(Path("photos/one/a.jpg"), seed=1)
    assert "Add --force" in quick(code=1)
    assert files_in(Path("out")) == before
    assert outcomes(quick("--force")) == ["written", "written"]
    Path("out/boxes.csv").write_text("image,x,y,w,h,score\n")
    assert "has been edited" in quick(code=1)


def test_a_table_of_the_truth_is_never_replaced(quick):
    Path("photos/boxes.csv").write_text(truth := "image,x,y,w,h\none/a.jpg,1,2,3,4\n")
    assert "never replaced" in quick("--force", output="photos", code=1)
    assert Path("photos/boxes.csv").read_text() == truth


def test_a_bad_image_and_a_damaged_record_stop_nothing(quick):
    Path("photos/one/b.jpg").write_bytes(Path("photos/one/a.jpg").read_bytes()[:900])
    report = quick(code=1)
    assert outcomes(report) == ["written", "failed", "written"]
    assert (report["items"][1]["candidates"], len(rows_of())) == (None, 2)
    assert "b.jpg" in report["items"][1]["problem"]
    next(x for x in Path("out/.skyloupe-find").iterdir() if b"boxes" in x.read_bytes()).write_text(
        "{"
    )
    assert sorted(outcomes(quick(code=1))) == ["failed", "kept", "written"]


def test_an_odd_name_is_no_formula_and_still_leads_to_its_image(quick):
    image = write_lawn(Path("odd/=1,é.jpg"))
    quick(source="odd", output="odd")
    assert [row["image"] for row in rows_of("odd/boxes.csv")] == [f"./{image.name}"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such name")
def test_a_name_that_the_table_cannot_hold_still_gets_its_mask(quick):
    write_lawn(Path("odd/flight\\a.jpg"))
    (item,) = quick("--masks", source="odd")["items"]
    assert item["candidates"] == 1
    assert skyloupe.read_mask(item["mask"])


def test_only_the_class_of_people_counts(find):
    report = find("--detector", write_yolos(Path("cars"), sees="car"), "--masks")
    assert (report["summary"]["candidates"], rows_of()) == (0, [])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (shutil.rmtree, "not a folder"),
        (lambda x: (x / "model.safetensors").unlink(), "no model.safetensors here"),
        (lambda x: (x / "model.safetensors").write_text("cut"), "cannot be read as an object"),
        (lambda x: (x / "preprocessor_config.json").unlink(), "cannot be read as an object"),
        (lambda x: (x / "config.json").write_text("[" * 10**5), "config.json: damaged"),
        (lambda x: write_yolos(x, ("car", "dog"), "dog"), "not a detector of people"),
    ],
)
def test_a_wrong_folder_is_refused_with_the_cause(quick, spoil, cause):
    spoil(Path("mine"))
    assert cause in quick(code=1)
    assert not Path("out").exists()


@pytest.mark.parametrize("option", ["--person-size=0", "--person-size=nan", "--threshold=50"])
def test_an_impossible_number_is_refused(find, option):
    assert "must be from" in find(option, code=1)
