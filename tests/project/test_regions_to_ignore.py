"""Another tool's regions to ignore, in a project that people work on."""

from dataclasses import replace

import pytest

import skyloupe
from skyloupe.core import edits
from skyloupe.core.mask import Mask
from skyloupe.features.datasets.export.importing import copy_linked
from skyloupe.project.project import Project
from skyloupe.project.project_dataset import dataset_of, open_dataset
from skyloupe.project.store import VERIFIED
from tests.foreign import corners, labelme, save
from tests.support import annotate, block, noise_image, open_document, person, write_masks

PERSON, REGION = block(10, 8, 6, 10), block(30, 20, 31, 31)
INSIDE, UNLABELLED = block(32, 22, 4, 10), block(50, 35, 5, 10)


@pytest.fixture
def photos(tmp_path):
    noise_image(tmp_path / "photos/a.png")
    region = {"points": corners(30, 20, 60, 50), "label": "__ignore__"}
    save(tmp_path / "photos/a.json", labelme([corners(10, 8, 15, 17), region]))
    annotate(tmp_path / "photos", "kim", {"a.png": [PERSON, INSIDE]})
    return tmp_path / "photos"


def verify(photos, people):
    project = Project(photos, annotator="kim").as_annotator(VERIFIED)
    document = open_document(project, "a.png")
    annotation = replace(document.annotation, instances=tuple(map(person, people)))
    document.apply("verify", edits.finish(annotation))


def counts(photos, marked):
    maps = write_masks(photos.parent / "maps", a=marked)
    summary = skyloupe.score_masks(maps, photos)["summary"]
    return [summary[key] for key in ("people", "found", "false_alarms", "iou")]


@pytest.mark.parametrize("step", ["edited", "verified", "redone", "copied"])
def test_they_outlast_all_work_and_a_person_drawn_inside_one_counts(photos, step):
    if step == "verified":
        verify(photos, [PERSON, INSIDE])
    elif step == "redone":
        annotate(photos, "kim", {"a.png": []}, finish=False)
        annotate(photos, "lee", {"a.png": [PERSON, INSIDE]})
    elif step == "copied":
        assert "so keep its files" in copy_linked(Project(photos, annotator="kim")).warnings[-1]
    loaded = open_dataset(photos).read("a.png")
    assert (loaded.ignored, loaded.verified) == (REGION, step == "verified")
    assert counts(photos, PERSON | INSIDE | UNLABELLED) == [2, 2, 0, 1]
    assert counts(photos, PERSON) == [2, 1, 0, 0.6]


def test_an_export_says_that_it_lacks_them(run, photos, tmp_path):
    code, _, warned = run("convert", photos, tmp_path / "out", "--to", "coco")
    assert (code, "Left out: regions to ignore (1)" in warned) == (0, True)


def test_agreement_compares_a_person_inside_one_in_full_if_both_labelled_them(photos):
    annotate(photos, "lee", {"a.png": [PERSON, block(32, 22, 8, 10), UNLABELLED]})
    summary = skyloupe.agree("kim", "lee", project=photos)["summary"]
    assert [summary[key] for key in ("matched", "mean_iou")] == [2, (60 + 40) / (60 + 80)]


def test_edited_work_does_not_need_the_other_tools_file_to_be_sound(photos):
    project = Project(photos, annotator="kim")
    save(photos / "a.json", "{")
    loaded = dataset_of(project).read("a.png")
    assert (loaded.annotation.mask, loaded.ignored) == (PERSON | INSIDE, Mask())
    assert "no region of it is ignored" in loaded.remarks[0]
