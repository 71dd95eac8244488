"""The count of unmarked people, and `find` on a project, with the real detector."""

import base64
import csv
import json
from dataclasses import replace

import pytest

import skyloupe
from skyloupe.core.box import Box
from skyloupe.core.events import DownloadError
from skyloupe.core.mask import Mask
from skyloupe.features.check.missed import MissedPeople
from skyloupe.features.detection.finder import Finder
from skyloupe.inference.hub import HubModel
from skyloupe.project.dismissals import set_dismissed
from skyloupe.project.project_dataset import open_dataset
from skyloupe.project.store import Store
from tests import foreign
from tests.detectors import WALKERS, write_lawn, write_yolos
from tests.segmenter_helpers import spotted
from tests.support import annotate, files_in, open_document

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("engine")]

FIRST, SECOND = map(Mask.filling, WALKERS)


@pytest.fixture
def folder(tmp_path):
    """Two people are in each photo. Kim has marked both, one and neither, and not seen the last."""
    for seed, name in enumerate(("both", "one", "neither", "unseen")):
        write_lawn(tmp_path / f"photos/{name}.jpg", seed=seed)
    people = {"both.jpg": [FIRST, SECOND], "one.jpg": [FIRST], "neither.jpg": []}
    annotate(tmp_path / "photos", "kim", people)
    return tmp_path / "photos"


def missed_in(report):
    return {item["image"]: item["missed"] for item in report["items"]}


def test_unmarked_people_are_counted_apart_from_the_doubts(run, folder, tmp_path, monkeypatch):
    before, report = files_in(folder), tmp_path / "a.html"
    code, printed, _ = run("check", folder, "--json", "--report", report)
    found, without = json.loads(printed), skyloupe.check_masks(folder, missed=False)
    assert missed_in(found) == {"both.jpg": 0, "one.jpg": 1, "neither.jpg": 2, "unseen.jpg": None}
    assert (code, found["summary"]["missed"], files_in(folder)) == (0, 3, before)
    assert set(missed_in(without).values()) == {without["summary"]["missed"]} == {None}
    for key in ("image", "doubt", "reasons", "doubts"):
        assert [x[key] for x in found["items"]] == [x[key] for x in without["items"]]
    assert "one.jpg: unmarked person" in report.read_text("utf-8")

    monkeypatch.delattr(Finder, "find_in")  # from here on, only the saved searches can answer
    assert "there may be more" in " ".join(run("check", folder)[1].split())
    ((place,),) = (x["unmarked"] for x in found["items"] if x["image"] == "one.jpg")
    assert Box(*place["box"]).iou(WALKERS[1]) > 0.5
    set_dismissed(Store.open(folder), "pat", [place["key"]])
    lee = open_document(annotate(folder, "lee", {}), "neither.jpg")
    lee.apply("reject", replace(lee.annotation, rejected=frozenset(WALKERS[:1])))
    counts = missed_in(skyloupe.check_masks(folder, annotator="kim"))
    assert (counts["one.jpg"], counts["neither.jpg"]) == (0, 1)


def test_weak_candidates_and_regions_to_ignore_do_not_count(folder, monkeypatch):
    dataset = open_dataset(folder)
    people, found = MissedPeople(dataset, dataset.project.store), Finder().find(folder / "one.jpg")
    assert len(people.in_image("one.jpg", found, ())) == 1
    weak = [replace(each, confidence=0.6) for each in found.detections]
    assert people.in_image("one.jpg", replace(found, detections=weak), ()) == []
    ignoring = replace(dataset.read("one.jpg"), ignored=Mask.filling(Box(120, 0, 240, 160)))
    monkeypatch.setattr(dataset, "read", lambda _: ignoring)
    assert people.in_image("one.jpg", found, ()) == []


def test_offline_the_masks_are_still_checked_and_thermal_images_counted(run, folder, monkeypatch):
    spotted(folder / "heat.png", {})
    annotate(folder, "kim", {"heat.png": []})
    fetch = HubModel.fetch

    def fetch_all_but_the_detector(model, *arguments, **options):
        if "detr" in model.repository:
            raise DownloadError("DETR: there is no network", model.repository)
        return fetch(model, *arguments, **options)

    monkeypatch.setattr(HubModel, "fetch", fetch_all_but_the_detector)
    code, printed, warned = run("check", folder, "--json", "--workers", 1)
    found = json.loads(printed)
    assert (code, found["summary"]["checked"], "no network" in warned) == (0, 4, True)
    assert [name for name, count in missed_in(found).items() if count is not None] == ["heat.png"]


def test_a_long_search_is_announced_with_the_way_to_leave_it_out(run, tmp_path):
    names = [write_lawn(tmp_path / f"set/{n}.jpg", (), (64, 64), n).name for n in range(10)]
    annotate(tmp_path / "set", "kim", dict.fromkeys(names, ()))
    command = "check", tmp_path / "set", "--workers", 1, "--detector"
    assert "not a folder" in run(*command, tmp_path / "gone")[2]
    assert "--no-missed" in run(*command, detector := write_yolos(tmp_path / "mine"))[2]
    assert "--no-missed" not in run(*command, detector)[2]


def test_a_picture_inside_a_label_file_is_searched(folder, tmp_path):
    content = foreign.labelme([[[50, 40], [78, 40], [78, 105], [50, 105]]], (240, 160), "gone.jpg")
    content["imageData"] = base64.b64encode((folder / "one.jpg").read_bytes()).decode()
    report = skyloupe.check_masks(foreign.save(tmp_path / "labels/a.json", content))
    assert list(missed_in(report).values()) == [1]


def test_find_on_a_project_leaves_out_what_is_marked_or_finished(folder, tmp_path):
    def proposed(**options):
        skyloupe.find(folder, tmp_path / "out", **options)
        rows = csv.DictReader((tmp_path / "out/boxes.csv").read_text().splitlines())
        return sorted((row["image"].rpartition("/")[2], int(row["x"]) > 100) for row in rows)

    assert proposed() == [("unseen.jpg", False), ("unseen.jpg", True)]
    annotate(folder, "kim", {"unseen.jpg": [FIRST]}, finish=False)
    with pytest.raises(skyloupe.SkyloupeError, match="--force"):
        proposed()
    assert proposed(force=True) == [("unseen.jpg", True)]
