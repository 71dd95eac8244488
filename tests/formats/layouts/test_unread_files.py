"""Files that a folder holds, and that are not read, are named."""

from pathlib import Path

from skyloupe.formats.layouts.neighbours import truths_beside
from skyloupe.project.project import Project
from tests.foreign import coco, save
from tests.layouts import lay_out, report
from tests.support import link


def test_files_that_are_not_read_are_named(run, tmp_path):
    lay_out(tmp_path, "a", photos="images/{}.jpg")
    for name in ("images/c.DNG", "images/d.cr3", "annotations.json", "readme.txt"):
        save(tmp_path / name, "")
    save(tmp_path / "labels/export.json", [{"id": 1}])
    save(tmp_path / "settings.json", {})
    for notices in (report(run, "stats", tmp_path)[0]["notices"], Project(tmp_path).notices):
        named = {Path(x.partition(": ")[0]).name for x in notices}
        assert named == {"c.DNG", "d.cr3", "annotations.json", "export.json"}
    assert (
        "annotations.json: the file is empty"
        in run("convert", tmp_path, tmp_path / "out", "--to", "png")[2]
    )
    (tmp_path / "images/a.jpg").unlink()
    assert "c.DNG" in run("stats", tmp_path / "images")[2]


def test_a_table_of_annotations_that_is_no_dataset_is_named(run, tmp_path):
    lay_out(tmp_path, photos="train/{}.jpg")
    save(tmp_path / "train/_annotations.csv", "filename,xmin,ymin,xmax,ymax")
    (notice,) = report(run, "stats", tmp_path)[0]["notices"]
    assert notice.startswith("train/_annotations.csv: not read, since a table counts only if")


def test_an_empty_file_among_good_ones_is_named(run, tmp_path):
    lay_out(tmp_path, photos="images/{}.jpg")
    save(tmp_path / "annotations/instances_train.json", coco([], (64, 48), "a.jpg"))
    save(tmp_path / "annotations/instances_val.json", "")
    assert "instances_val.json" in report(run, "stats", tmp_path)[0]["notices"][0]


def test_a_link_that_cannot_be_followed_does_not_hide_the_truth_beside_it(tmp_path):
    for name in ("Imgs", "GT"):
        (tmp_path / name).mkdir()
    for loop in (tmp_path / f"loop {number}" for number in range(50)):  # listed in any order
        link(loop, loop)
    assert truths_beside(tmp_path / "Imgs") == [tmp_path / "GT"]
