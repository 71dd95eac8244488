"""A model's file scored like a folder of maps."""

import json
import os
import shutil
from threading import Event

import pytest
from PIL import Image
from safetensors.torch import load_file, save_file
from typer.testing import CliRunner

import skyloupe
from skyloupe.cli.main import create_app
from skyloupe.core.errors import CancelledError, SkyloupeError
from skyloupe.features.comparison.opening import default_truth, open_scored_layers
from skyloupe.features.detection import saved_maps
from skyloupe.features.detection.image_keys import file_key, image_keys
from skyloupe.features.detection.saved_maps import Background
from skyloupe.features.mask_eval import images, live, score_cache
from skyloupe.features.mask_eval.live import Watcher
from skyloupe.features.mask_eval.results import score_layers
from skyloupe.features.mask_eval.score_cache import ScoreCache
from skyloupe.inference.segmenters.engine import PredictorEngine
from skyloupe.inference.segmenters.messages import STARTER
from skyloupe.inference.segmenters.training_record import TRAINING_IMAGES, read_training_images
from skyloupe.media.clips import write_clip
from skyloupe.media.frame_origin import FrameOrigin, exif_with, read_origin
from skyloupe.media.frames import video_digest
from skyloupe.media.picture import read_fingerprint, sha256_of
from skyloupe.project.project import Project
from skyloupe_models.weight_files import read_metadata
from tests.segmenter_helpers import Redness, export, spotted, write_dataset
from tests.support import LEFT_PERSON, RIGHT_PERSON, annotate, block, write_masks
from tests.videos import draw, open_video

NAMES = "train/hill_1", "train/hill_2", "test/lake_1", "test/lake_2", "test/wood_1", "test/wood_2"


@pytest.fixture(scope="module")
def redness(tmp_path_factory):
    return export(Redness(), tmp_path_factory.mktemp("model") / "redness.pt2")


@pytest.fixture
def data(tmp_path):
    write_dataset(tmp_path / "data", NAMES)
    return tmp_path / "data"


@pytest.fixture
def tiles(monkeypatch):
    """Lists the tiles that a model is run on. Each image here is one tile."""
    seen, predict = [], PredictorEngine.predict
    monkeypatch.setattr(PredictorEngine, "predict", lambda *x: seen.append(x) or predict(*x))
    return seen


def run(*words):
    result = CliRunner().invoke(create_app(), [*map(str, words), "--json"])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def scored(result):
    return [x["image"] for x in result["items"] if x["s"] is not None]


@pytest.mark.slow
@pytest.mark.parametrize("settings", [[], ["--scale", "0.5"], ["--whole-image"]])
def test_it_has_the_digits_of_predict_and_then_score(data, tmp_path, settings):
    run("predict", data, "-o", tmp_path / "maps", *settings)
    result = run("score", "masks", "rgam-starter", tmp_path / "maps", data, *settings)
    own, folder = result["summary"]["models"].values()
    assert own == folder
    assert own["images"] == 6


def test_maps_are_kept_until_the_image_the_settings_or_the_model_change(
    data, redness, tmp_path, tiles
):
    model = shutil.copy(redness, tmp_path / "mine.pt2")
    first = skyloupe.score_masks(model, data)
    assert (first["summary"]["iou"], len(tiles)) == (1, 6)
    assert (skyloupe.score_masks(model, data), len(tiles)) == (first, 6)
    write_masks(data / "GT/test", lake_1=block(0, 0, 3, 3))
    assert (skyloupe.score_masks(model, data)["summary"]["missed"], len(tiles)) == (1, 6)
    spotted(data / "Imgs/test/lake_2.png", {})
    assert (skyloupe.score_masks(model, data)["summary"]["missed"], len(tiles)) == (3, 7)
    skyloupe.score_masks(model, data, scale=0.5)
    assert len(tiles) == 13
    blind = Redness()
    blind.mix.bias.data.fill_(-50)
    export(blind, model)
    assert skyloupe.score_masks(model, data)["summary"]["found"] == 0


def test_a_damaged_saved_map_is_made_again(data, redness, tiles):
    first = skyloupe.score_masks(redness, data)
    next(saved_maps.FOLDER.glob("*/*.png")).write_bytes(b"\x89PNG")
    assert (skyloupe.score_masks(redness, data), len(tiles)) == (first, 7)


def test_only_maps_that_are_long_unused_make_room(data, redness, monkeypatch):
    monkeypatch.setattr(saved_maps, "MAX_BYTES", 1)
    skyloupe.score_masks(redness, data, scale=0.5)
    (old,) = saved_maps.FOLDER.iterdir()
    skyloupe.score_masks(redness, data)
    os.utime(old, (0, 0))
    skyloupe.score_masks(redness, data, scale=0.75)
    assert (old.exists(), len(list(saved_maps.FOLDER.iterdir()))) == (False, 2)


def test_a_split_or_a_flight_is_scored_alone(data, redness, tiles):
    flight = skyloupe.score_masks(redness, data, flight="lake")
    assert (scored(flight), len(tiles)) == (["GT/test/lake_1.png", "GT/test/lake_2.png"], 2)
    assert len(scored(run("score", "masks", redness, data, "--split", "Testing"))) == 4
    with pytest.raises(SkyloupeError, match=r"no split called val\. Its splits: test, train"):
        skyloupe.score_masks(redness, data, split="val")
    with pytest.raises(SkyloupeError, match="no image that is in train and lake at once"):
        skyloupe.score_masks(redness, data, split="train", flight="lake")


def test_beside_the_maps_of_one_split_it_is_scored_on_that_split(data, redness, tmp_path):
    maps = shutil.copytree(data / "GT/test", tmp_path / "maps")
    models = skyloupe.score_masks([redness, maps], data)["summary"]["models"]
    assert [(x["images"], x["failed"]) for x in models.values()] == [(4, 0), (4, 0)]


def test_it_does_not_run_on_a_projects_unfinished_images(tmp_path, redness, tiles):
    for name in "ab":
        spotted(tmp_path / f"images/{name}.png", {LEFT_PERSON: 230})
    annotate(tmp_path / "images", "kim", {"a.png": [LEFT_PERSON, RIGHT_PERSON]})
    summary = skyloupe.score_masks(redness, tmp_path / "images")["summary"]
    assert (summary["found"], summary["missed"], summary["unfinished"], len(tiles)) == (1, 1, 1, 1)


def test_the_reference_stays_the_truth_once_the_project_has_work(tmp_path, redness):
    for split in ("train", "test"):
        write_dataset(tmp_path / "set" / split, "ab")
    source = default_truth(Project(tmp_path / "set"))
    annotate(tmp_path / "set", "kim", {"test/Imgs/a.png": [block(0, 0, 3, 3)]})
    reference = skyloupe.score_masks(redness, source, project=tmp_path / "set")["summary"]
    own = skyloupe.score_masks(redness, tmp_path / "set")["summary"]
    assert [(x["images"], x["iou"]) for x in (reference, own)] == [(4, 1), (1, 0)]


def test_it_is_scored_on_each_dataset_even_one_that_a_folder_lacks(tmp_path, redness):
    for name in ("CAMO", "NC4K"):
        write_dataset(tmp_path / "Test" / name, "ab")
    shutil.copytree(tmp_path / "Test/CAMO/GT", tmp_path / "Results/A/CAMO")
    result = skyloupe.score_masks([redness, tmp_path / "Results"], tmp_path / "Test")
    own, folder = (x["datasets"] for x in result["summary"]["models"].values())
    assert [x["iou"] for x in own.values()] == [1, 1]
    assert (folder["CAMO"]["iou"], folder["NC4K"]) == (1, None)


def test_a_videos_masks_are_a_truth_wherever_they_are_kept(tmp_path, redness):
    frames = [spotted(tmp_path / "frame.png", {LEFT_PERSON: 250}, seed=x) for x in range(3)]
    write_clip(video := tmp_path / "set/a.mp4", frames, (160, 120), 25)
    with pytest.raises(SkyloupeError, match="no frame has a mask"):
        skyloupe.score_masks(redness, video)
    document = open_video(video, project=tmp_path / "work")
    draw(document, 0, LEFT_PERSON)
    draw(document, 2, RIGHT_PERSON)
    report = "--report", tmp_path / "report.html"
    items = run("score", "masks", redness, video, "--project", tmp_path / "work", *report)["items"]
    assert [(x["image"], x["found"]) for x in items] == [("a_000000.png", 1), ("a_000002.png", 0)]


def test_a_bad_model_or_image_is_named_and_stops_no_other(data, redness, tmp_path):
    (tmp_path / "bad.onnx").write_text("no model")
    image = data / "Imgs/test/lake_1.png"
    image.write_bytes(image.read_bytes()[:900])
    result = skyloupe.score_masks([tmp_path / "bad.onnx", redness], data)
    assert [x["failed"] for x in result["summary"]["models"].values()] == [6, 1]
    assert {x["problem"].split(": ")[0] for x in result["items"] if x["problem"]} == {
        str(tmp_path / "bad.onnx"),
        str(image),
    }
    with pytest.raises(SkyloupeError, match=r"gone\.pt2: there is no such file"):
        skyloupe.score_masks(tmp_path / "gone.pt2", data)


def test_a_truth_with_no_images_says_what_to_give(tmp_path, redness):
    write_masks(tmp_path / "alone/GT", a=LEFT_PERSON)
    (item,) = skyloupe.score_masks(redness, tmp_path / "alone/GT")["items"]
    assert "holds both the images and their masks" in item["problem"]


@pytest.mark.slow
def test_training_images_are_left_out_under_any_name_and_after_more_training(tmp_path):
    def train(folder, output, *more):
        words = "train", "segmenter", tmp_path / folder, "-o", tmp_path / output, "--steps", 1
        return run(*words, "--batch-size", 2, *more)

    write_dataset(tmp_path / "first", [f"train/{x}" for x in "abcd"] + ["val/e"])
    train("first", "one.safetensors", "--from-scratch")
    other = tmp_path / "other"
    write_dataset(other, ["renamed", "saved_again", "painted", "x", "held_out", "new"])
    shutil.copy(tmp_path / "first/Imgs/train/a.png", other / "Imgs/renamed.png")
    Image.open(other / "Imgs/saved_again.png").save(other / "Imgs/saved_again.bmp")
    (other / "Imgs/saved_again.png").unlink()
    for name in ("painted", "x"):
        spotted(other / f"Imgs/{name}.png", {LEFT_PERSON: 200}, seed=len(name))
    result = skyloupe.score_masks(tmp_path / "one.safetensors", other)
    marked = [x["image"] for x in result["items"] if x["trained_on"]]
    assert marked == ["GT/renamed.png", "GT/saved_again.png"]
    counted = [x["mae"] for x in result["items"] if not x["trained_on"]]
    assert (result["summary"]["images"], result["summary"]["trained_on"]) == (4, 2)
    assert result["summary"]["mae"] == pytest.approx(sum(counted) / 4)
    train("other", "two.safetensors", "--weights", tmp_path / "one.safetensors")
    again = skyloupe.score_masks(tmp_path / "two.safetensors", tmp_path / "first", split="train")
    assert (again["summary"]["trained_on"], again["summary"]["s"]) == (4, None)


@pytest.mark.slow
def test_a_frame_that_was_trained_on_as_a_jpeg_is_known_in_its_video(tmp_path):
    frames = [spotted(tmp_path / "frame.png", {LEFT_PERSON: 250}, seed=x) for x in range(3)]
    write_clip(video := tmp_path / "set/a.mp4", frames, (160, 120), 25)
    document = open_video(video)
    for frame in range(3):
        draw(document, frame, LEFT_PERSON)
    still, origin = tmp_path / "taken.jpg", FrameOrigin("renamed", 1, video_digest(video))
    Image.fromarray(frames[1]).save(still, exif=exif_with(origin))
    keys = sorted(image_keys(read_fingerprint(still), read_origin(still)))
    metadata = json.dumps(read_metadata(STARTER) | {TRAINING_IMAGES: keys})
    save_file(load_file(STARTER), model := tmp_path / "mine.safetensors", {"skyloupe": metadata})
    items = skyloupe.score_masks(model, video)["items"]
    assert [item["trained_on"] for item in items] == [False, True, False]


def watched(sources, cache, stop=None, on_partial=print):
    *models, truth = open_scored_layers(sources, None)
    watcher = Watcher(cache, Background(stop or Event()), on_partial)
    return score_layers(models, truth, images.ScoringOptions(), watcher=watcher)


def test_a_new_folder_or_an_edited_truth_scores_only_what_changed(data, tmp_path, monkeypatch):
    calls, score, cache = [], images.score, ScoreCache()
    for module in (images, score_cache):
        monkeypatch.setattr(module, "score", lambda *x: calls.append(x) or score(*x))
    one, two = (shutil.copytree(data / "GT", tmp_path / name) for name in ("one", "two"))
    write_masks(one / "test", lake_1=block(0, 0, 3, 3))
    write_masks(two / "test", lake_2=block(0, 0, 3, 3))
    watched([one, data], cache)
    calls.clear()
    watched([one, two, data], cache)
    assert len(calls) == 6
    write_masks(data / "GT/test", lake_2=LEFT_PERSON)
    result = watched([one, two, data], cache)
    assert len(calls) == 6 + 3  # both folders, and the blank map
    afresh = skyloupe.score_masks([one, two], data)
    assert result.items() == afresh["items"]
    assert result.summary()["models"] == afresh["summary"]["models"]


def test_a_remembered_score_keeps_its_notice(data, tmp_path):
    maps, cache = shutil.copytree(data / "GT", tmp_path / "maps"), ScoreCache()
    faint = Image.linear_gradient("L").resize((160, 120)).point(lambda x: x // 20)
    for name in NAMES:
        faint.save(maps / f"{name}.png")
    first = watched([maps, data], cache).notices
    assert any("very faint" in line for line in first)
    assert watched([maps, data], cache).notices == first


@pytest.mark.slow
def test_a_watched_run_fills_in_and_goes_on_where_it_stopped(data, redness, monkeypatch):
    monkeypatch.setattr(live, "_LEAST_PAUSE_SECONDS", 0)
    monkeypatch.setattr(live, "_PAUSE_FACTOR", 0)
    stop, left = Event(), []

    def stop_halfway(partial):
        left.append(partial.pending)
        if left == [6, 5, 4]:
            stop.set()

    with pytest.raises(CancelledError):
        watched([redness, data], ScoreCache(), stop, stop_halfway)
    result = watched([redness, data], ScoreCache(), Event(), stop_halfway)
    assert left == [6, 5, 4, 4, 3, 2, 1]
    assert result.items() == skyloupe.score_masks(redness, data)["items"]


def test_the_starter_lists_its_training_stills_and_no_test_still(real_data):
    known = read_training_images(STARTER)
    for split, is_listed in (("train", True), ("test", False)):
        stills = list((real_data / "thermal-people" / split / "Imgs").iterdir())
        assert {file_key(sha256_of(still)) in known for still in stills} == {is_listed}
