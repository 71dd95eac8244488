"""`skyloupe predict`, and the starter weights."""

import json

import numpy as np
import pytest
from PIL import Image

import skyloupe
from skyloupe.core.mask import Mask, union
from skyloupe.core.pieces import pieces
from skyloupe.formats import mask_png
from skyloupe.inference.segmenters.messages import STARTER
from skyloupe.metrics.masks import iou
from tests.segmenter_helpers import Redness, export, spotted, write_dataset
from tests.support import LEFT_PERSON, files_in


@pytest.fixture(scope="module")
def redness(tmp_path_factory):
    return export(Redness(), tmp_path_factory.mktemp("model") / "redness.pt2")


def outcomes(printed):
    return [item["outcome"] for item in json.loads(printed)["items"]]


def test_maps_keep_subfolders_and_are_not_stretched(run, tmp_path, redness):
    spotted(tmp_path / "in/one/a.png", {LEFT_PERSON: 230})
    spotted(tmp_path / "in/two/a.PNG", {})
    assert run("predict", tmp_path / "in", "-o", tmp_path / "out", "--weights", redness)[0] == 0
    first, second = (np.asarray(Image.open(tmp_path / f"out/{x}/a.png")) for x in ("one", "two"))
    assert Mask(first > 127) == LEFT_PERSON
    assert second.max() < 3
    assert np.array_equal(first, skyloupe.Predictor(redness).predict(tmp_path / "in/one/a.png"))


def test_it_goes_on_past_a_bad_image_and_replaces_only_when_forced(run, folder, tmp_path, redness):
    whole, command = (folder / "b.png").read_bytes(), ("predict", folder, "-o", tmp_path / "out")
    (folder / "b.png").write_bytes(whole[:60])
    code, printed, warned = run(*command, "--weights", redness, "--json")
    assert (code, outcomes(printed)) == (1, ["written", "failed", "written"])
    assert "b.png" in warned
    (folder / "b.png").write_bytes(whole)
    assert outcomes(run(*command, "--weights", redness, "--json")[1]) == ["kept", "written", "kept"]
    before = files_in(tmp_path / "out")
    code, _, warned = run(*command)
    assert (code, "--force" in warned, files_in(tmp_path / "out")) == (1, True, before)
    assert outcomes(run(*command, "--force", "--json")[1]) == ["written"] * 3


@pytest.mark.parametrize(
    ("source", "output"), [(".", "GT"), ("Imgs", "GT"), (".", "Imgs"), ("Imgs/a.png", "Imgs")]
)
def test_maps_never_replace_images_or_their_truth(run, tmp_path, source, output):
    write_dataset(tmp_path, "ab")
    before = files_in(tmp_path)
    code, _, warned = run("predict", tmp_path / source, "-o", tmp_path / output, "--force")
    assert (code, "another folder" in warned, files_in(tmp_path)) == (1, True, before)


@pytest.mark.parametrize(
    "words", [("--scale", "0"), ("--scale", "nan"), ("--scale", "1", "--whole-image")]
)
def test_a_wrong_scale_is_refused(run, folder, tmp_path, words):
    code, _, warned = run("predict", folder, "-o", tmp_path / "out", *words)
    assert (code, "scale" in warned) == (1, True)


def test_earlier_maps_are_not_taken_for_images(run, folder, tmp_path, redness):
    for output in (folder / "maps", folder / "maps", tmp_path / "out"):
        printed = run("predict", folder, "-o", output, "--weights", redness, "--json")[1]
        assert len(outcomes(printed)) == 3


def test_the_starter_is_small_and_has_a_card():
    assert STARTER.stat().st_size < 8_000_000
    assert "model-labelled" in STARTER.with_suffix(".md").read_text("utf-8")


def test_the_starter_finds_people_in_a_generated_scene(run, dataset, scene, tmp_path):
    assert run("predict", dataset / "Imgs/a.jpg", "-o", tmp_path / "maps")[0] == 0
    assert mask_png.read_map(tmp_path / "maps/a.png").shape == (1080, 1920)
    summary = skyloupe.score_masks(tmp_path / "maps", dataset / "GT")["summary"]
    assert summary["found"] == len(scene.people)
    assert summary["false_alarms_per_image"] <= 10
    marks = pieces(mask_png.read(tmp_path / "maps/a.png").mask)
    on_people = [x for x in marks if any(x.box.overlap(each.box) for each in scene.people)]
    assert iou(union(on_people), union(scene.people)) > 0.5
