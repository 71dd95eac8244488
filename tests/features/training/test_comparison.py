"""`skyloupe train comparison`, and one network trained as its authors did."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path
from statistics import mean, stdev

import pytest
import timm

import skyloupe
from skyloupe import SkyloupeError
from skyloupe.core.box import Box
from skyloupe.features.training.comparison.config import ComparisonConfig, networks_named
from skyloupe.features.training.comparison.running import compare_networks
from skyloupe.features.training.segmenter.examples import TrainingSource
from skyloupe.inference.segmenters.messages import PAPERS
from skyloupe_models.weight_files import read_metadata
from tests.segmenter_helpers import write_dataset
from tests.support import annotate, block, files_in, write_masks
from tests.training_helpers import Quiet

SMALL_RESNET = "test_resnet"  # of timm, with 0.4 M parameters
SMALL = {"side": 64, "batch_size": 2, "from_scratch": True, "backbones": {"prnet": SMALL_RESNET}}
QUICK = SMALL | {"networks": ["prnet-light"], "seeds": 1, "steps": 2}
FLAGS = "--side=64", "--batch-size=2", "--from-scratch", f"--backbone=prnet={SMALL_RESNET}"

pytestmark = pytest.mark.usefixtures("torch_threads")


class Watcher(Quiet):
    def __init__(self, stop_in=None):
        super().__init__()
        self.stop_in, self.tasks = stop_in, []

    def starting(self, task, done, total):
        self.tasks.append(task)
        self.stop_at = 1 if task == self.stop_in else None


@pytest.fixture
def root(tmp_path):
    """Six images to train on, and two to test on."""
    write_dataset(tmp_path / "all", "abcdefgh")
    for file in list((tmp_path / "all").glob("*/*.png")):
        folder = tmp_path / "set" / ("test" if file.stem in "gh" else "train") / file.parent.name
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, folder)
    return tmp_path / "set"


@pytest.fixture
def output(tmp_path):
    return tmp_path / "runs"


def times(folder):
    return {x.name: x.stat().st_mtime_ns for x in folder.glob("*.safetensors")}


@pytest.mark.slow
def test_the_table_has_the_means_and_spreads_of_what_score_masks_gives(run, root, output, tmp_path):
    table, runs, report = (tmp_path / name for name in ("a.tex", "a.csv", "a.html"))
    words = "train", "comparison", root, "-o", output, *FLAGS, "--steps=2", "--seeds=2"
    words += ("--networks=prnet-light,prnet-rgam",)
    code, text, _ = run(*words, "--table", table, "--csv", runs, "--report", report)
    assert code == 0
    for shown in (text, table.read_text("utf-8"), report.read_text("utf-8")):
        for phrase in ("PRNet-Light", "PRNet-RGAM", "Blank map", "2 steps with batches of 2", "±"):
            assert phrase in shown.replace(r"$\pm$", "±")
    assert "PRNet: RGAM changes S by" in text
    assert f"PRNet-Light, PRNet-RGAM: {SMALL_RESNET} in place of resnet18.a1_in1k" in text
    rows = list(csv.DictReader(runs.read_text("utf-8-sig").splitlines()))
    assert [x["network"][6:] + x["seed"] for x in rows] == ["light0", "light1", "rgam0", "rgam1"]

    found = json.loads(run(*words, "--json")[1])
    options = QUICK | {"networks": "prnet-light,prnet-rgam", "seeds": 2}
    assert skyloupe.train_comparison(root, output, **options) == found
    summary, weights = found["summary"], sorted(output.glob("prnet-rgam-*.safetensors"))
    scores = skyloupe.score_masks(weights, root / "test")["summary"]
    light, rgam = summary["networks"].values()
    for key in ("s", "e_mean", "f_weighted", "mae"):
        values = [each[key] for each in scores["models"].values()]
        assert (rgam[key], rgam[f"{key}_sd"]) == pytest.approx((mean(values), stdev(values)))
        assert summary["blank"][key] == scores["blank"][key]
    assert weights[0].read_bytes() != weights[1].read_bytes()
    assert all(rgam[key] > light[key] > 0 for key in ("parameters", "multiply_adds"))
    assert [summary[f"{part}_images"] for part in ("train", "val", "test")] == [6, 0, 2]


@pytest.mark.slow
def test_a_network_learns_to_beat_the_blank_map(root, output):
    summary = skyloupe.train_comparison(root, output, **QUICK | {"steps": 40})["summary"]
    (network,) = summary["networks"].values()
    assert network["s"] > summary["blank"]["s"] + 0.1
    assert network["s_sd"] is None


@pytest.mark.slow
def test_a_stopped_comparison_goes_on_and_ends_as_an_unbroken_one(root, output, tmp_path):
    data, config = TrainingSource(root), ComparisonConfig(**QUICK | {"seeds": 2})
    with pytest.raises(KeyboardInterrupt):
        compare_networks(data, output, config, Watcher("Training prnet-light-seed1"))
    compare_networks(data, output, config, watcher := Watcher())
    assert (watcher.tasks[0], watcher.steps) == ("Training prnet-light-seed1", [1, 2])
    compare_networks(data, tmp_path / "unbroken", config, Watcher())
    assert sorted(files_in(output).values()) == sorted(files_in(tmp_path / "unbroken").values())


@pytest.mark.slow
def test_other_options_or_masks_are_noticed_and_force_repeats_only_those_runs(root, output):
    skyloupe.train_comparison(root, output, **QUICK)
    first, both = times(output), QUICK | {"networks": ["prnet-light", "prnet-rgam"]}
    with pytest.raises(SkyloupeError, match=r"prnet-light-seed0, .* other options \(--steps\)"):
        skyloupe.train_comparison(root, output, **QUICK | {"steps": 3})
    skyloupe.train_comparison(root, output, **both)
    both["backbones"] = {"prnet-rgam": "test_efficientnet", "prnet": SMALL_RESNET}
    found = skyloupe.train_comparison(root, output, **both, force=True)
    assert [x["backbone"] for x in found["items"]] == [SMALL_RESNET, "test_efficientnet"]
    assert first.items() < times(output).items()
    write_masks(root / "train/GT", Box.of_size(160, 120), a=block(5, 5, 9, 9))
    with pytest.raises(SkyloupeError, match="other images or masks"):
        skyloupe.train_comparison(root, output, **QUICK)


def test_force_removes_no_file_that_is_not_ours(root, output):
    output.mkdir()
    (notes := output / "prnet-light-seed0.safetensors").write_text("notes")
    with pytest.raises(SkyloupeError, match="already there"):
        skyloupe.train_comparison(root, output, **QUICK, force=True)
    assert notes.read_text() == "notes"


@pytest.mark.slow
def test_a_network_that_fails_stops_no_other(run, root, output):
    flags = *FLAGS, "--steps=1", "--seeds=1", "--backbone=zoomnet=nothing"
    words = "train", "comparison", root, "-o", output, *flags, "--networks=zoomnet,prnet-base"
    code, text, errors = run(*words)
    assert (code, list(times(output))) == (1, ["prnet-base-seed0.safetensors"])
    assert "ZoomNet: 1 run failed." in text
    assert "zoomnet: nothing: not a timm model" in errors


def test_a_blocked_hub_is_reported_before_the_data_is_read(hub, run, root, output):
    hub.blocked = 403
    code, _, errors = run(
        "train", "comparison", root, "-o", output, "--steps=1", "--networks=bgnet"
    )
    assert (code, errors.count("--mirror"), len(hub.requests), output.exists()) == (1, 1, 1, False)


@pytest.mark.slow
def test_a_backbone_that_cannot_be_had_stops_no_other_network(hub, root, output, monkeypatch):
    def build(name, find_weights, **options):
        return timm.create_model(name, features_only=True, **options)

    monkeypatch.setattr("skyloupe_models.segmenters.backbones._pretrained", build)
    options = QUICK | {"from_scratch": False, "networks": "prnet-light,c2fnet", "seeds": 2}
    summary = skyloupe.train_comparison(root, output, **options)["summary"]
    assert [each["seeds"] for each in summary["networks"].values()] == [2, 0]
    assert (len(summary["problems"]), len(hub.requests)) == (1, 1)


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["split inside Imgs", "project"])
def test_it_follows_any_split_and_chooses_the_weights_on_val(tmp_path, output, layout):
    names = [*(f"train/{x}" for x in "abcd"), "val/e", "test/f", "test/g"]
    people = write_dataset(data := tmp_path / "set", names)
    if layout == "project":
        shutil.rmtree(data / "GT")
        annotate(data, "kim", people)
    summary = skyloupe.train_comparison(data, output, **QUICK)["summary"]
    assert [summary[f"{part}_images"] for part in ("train", "val", "test")] == [4, 1, 2]


@pytest.mark.parametrize("lacking", ["test", "test/GT"])
def test_a_dataset_with_no_test_part_is_refused_before_any_training(root, output, lacking):
    shutil.rmtree(root / lacking)
    with pytest.raises(SkyloupeError, match=r"no test part .* skyloupe split"):
        skyloupe.train_comparison(root, output, **QUICK)
    assert not output.exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "Give a budget"),
        (["--steps=0"], "steps must be at least 1"),
        (["--steps=1", "--seeds=0"], "seeds must be from 1"),
        (["--steps=1", "--networks=unet"], "unet: no such network"),
        (["--steps=1", "--backbone=resnet18"], "NETWORK=BACKBONE"),
        (["--steps=1", "--backbone=unet=resnet18"], "unet: no such network"),
        (["--steps=1", "--side=100"], "multiple of 32"),
        (["--as-published", "--networks=rgam-lite"], "needs a network of the paper"),
    ],
)
def test_bad_options_are_refused(run, root, output, flags, cause):
    code, _, errors = run("train", "comparison", root, "-o", output, *flags)
    assert (code, cause in errors, output.exists()) == (1, True, False)


def test_a_family_stands_for_its_variants_and_no_name_for_the_papers_networks():
    variants = ["sinet-base", "sinet-light", "sinet-rgam"]
    assert networks_named(["SINet, zoomnet", "sinet-rgam"]) == [*variants, "zoomnet"]
    assert len(networks_named(None)) == 13


@pytest.mark.slow
def test_a_network_as_published_has_its_authors_batch_and_epochs(root, output, monkeypatch):
    paper = PAPERS["prnet"]
    training = replace(paper.training, batch_size=4, epochs=3)
    monkeypatch.setitem(PAPERS, "prnet", replace(paper, training=training))
    options = QUICK | {"steps": None, "batch_size": None}
    (item,) = skyloupe.train_comparison(root, output, as_published=True, **options)["items"]
    made = read_metadata(Path(item["weights"]))
    assert (made["steps"], made["batch_size"]) == (3 * 2, 4)


@pytest.mark.slow
def test_whole_images_have_the_authors_size_also_from_earlier_weights(root, tmp_path):
    first, second = tmp_path / "a.safetensors", tmp_path / "b.safetensors"
    network = {"network": "prnet-light", "backbone": SMALL_RESNET, "from_scratch": True}
    options = {"whole_image": True, "steps": 1, "batch_size": 2}
    skyloupe.train_segmenter(root, first, **network, **options)
    skyloupe.train_segmenter(root, second, weights=first, **options)
    for weights in (first, second):
        viewing = read_metadata(weights)["viewing"]
        assert (viewing["scale"], viewing["side"]) == (None, 384)
