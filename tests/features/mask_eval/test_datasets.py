import json
import shutil
from pathlib import Path

import pytest

import skyloupe
from skyloupe.core.errors import SkyloupeError
from tests.results_folders import STEMS, TOPS, WIDTHS, write_maps, write_truth
from tests.support import noise_image


def write_pictures(pattern, datasets=TOPS):
    for name in datasets:
        for stem in STEMS:
            noise_image(Path(pattern.format(dataset=name), f"{stem}.jpg"))


def ious(*sources, **options):
    result = skyloupe.score_masks(sources[:-1], sources[-1], **options)
    assert not [item["problem"] for item in result["items"] if item["problem"]]
    return {
        name: {x: y and round(y["iou"], 3) for x, y in model["datasets"].items()}
        or round(model["iou"], 3)
        for name, model in result["summary"]["models"].items()
    }


def everywhere(models, datasets=TOPS):
    return {model: dict.fromkeys(datasets, WIDTHS[model] / 20) for model in models}


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("pattern", "given"),
    [
        ("Results/{model}/{dataset}", "Results/A Results/B"),
        ("Results/{model}/{dataset}", "Results"),
        ("Results/{model}/{dataset}", "Results/A Results"),
        ("Results/{model}/{dataset}", "."),
        ("Results/{model}/{dataset}", " ".join(f"Results/{x}/{y}" for x in "AB" for y in TOPS)),
        ("Results/{dataset}/{model}", "Results"),
        ("Results/{dataset}/{model}", "Results/CAMO Results/COD10K Results/NC4K"),
        ("Results/{dataset}/{model}", " ".join(f"Results/{y}/{x}" for x in "AB" for y in TOPS)),
        ("Results/{dataset}/{model}", "Results/*/A Results/*/B"),
        ("Results/{model}/{dataset}/pred", "Results"),
        ("Results/{model}/{dataset}/pred", "Results/A Results/B"),
        ("Results/{model}/results/{dataset}", "Results"),
        ("Results/{model}/epoch_40/{dataset}", "Results"),
        ("Results/{model}/epoch_40/{dataset}", "Results/A Results/B"),
    ],
)
def test_every_layout_of_results_gives_the_same_models(pattern, given):
    write_truth("Test/{dataset}/GT")
    write_maps(pattern)
    assert ious(*given.split(), "Test") == everywhere("AB")


@pytest.mark.parametrize("spell", [str.lower, "{}_Test".format, "{}-TE".format])
def test_a_dataset_is_known_in_another_spelling(spell):
    write_truth("Test/{dataset}/GT")
    write_maps("Results/{model}/{dataset}", spell=spell)
    assert ious("Results", "Test") == everywhere("AB")


@pytest.mark.parametrize(
    ("masks", "others", "given"),
    [
        ("Test/{dataset}/GT", "Test/{dataset}/Imgs", "Test"),
        ("Test/{dataset}/Test/GT_Object", "Test/{dataset}/Test/Image", "Test"),
        ("Test/GT/{dataset}", "Test/Imgs/{dataset}", "Test"),
        ("Test/GT/{dataset}", "Test/Imgs/{dataset}", "Test/GT"),
        ("gt/{dataset}", None, "gt"),
    ],
)
def test_every_layout_of_the_truth_gives_the_same_datasets(masks, others, given):
    write_truth(masks)
    write_maps(masks.replace("GT", "Edge").replace("gt", "edge"), "C")
    if others:
        write_pictures(others)
    write_maps("Results/{model}/{dataset}")
    assert ious("Results", given) == everywhere("AB")


@pytest.mark.parametrize(
    ("pattern", "given"),
    [
        ("Results/{model}/{dataset}", "Results"),
        ("Results/{model}/{dataset}", "Results/A Results/B"),
        ("Results/{model}/{dataset}", "Results/A/NC4K Results/B/NC4K"),
        ("Results/{dataset}/{model}", "Results"),
        ("Results/{dataset}/{model}", "Results/NC4K"),
        ("Results/{dataset}/{model}", "Results/NC4K/A Results/NC4K/B"),
    ],
)
def test_one_dataset_takes_its_own_maps(pattern, given):
    write_truth("Test/{dataset}/GT")
    write_maps(pattern)
    assert ious(*given.split(), "Test/NC4K/GT") == {"A": 0.8, "B": 0.6}


def test_a_single_model_is_not_named_after_its_dataset():
    write_truth("Test/{dataset}/GT")
    write_truth("masks", ["CAMO"])
    write_maps("Results/{model}/{dataset}", "A")
    write_maps("other/{model}/mine", datasets=["CAMO"])
    assert ious("Results", "Test") == everywhere("A")
    assert ious("Results/A/CAMO", "Test") == everywhere("A", ["CAMO"])
    assert ious("Results/A/CAMO", "Test/CAMO") == ious("Results/A/CAMO", "masks") == {"A": 0.8}
    assert ious("other/A/mine", "other/B/mine", "masks") == {"A": 0.8, "B": 0.6}


def test_folders_that_differ_only_in_a_split_keep_it_in_their_names():
    write_truth("masks", ["CAMO"])
    for model, folder in zip("ABC", ("runs/val", "runs/test", "other/test"), strict=True):
        write_maps(folder, model, ["CAMO"])
    scores = ious("runs/val", "runs/test", "other/test", "masks")
    assert scores == {"runs/val": 0.8, "runs/test": 0.6, "other": 0.4}


def test_models_beside_their_truth():
    write_truth("study/GT", ["CAMO"])
    write_maps("study/{model}", "ABC", ["CAMO"])
    assert ious("study", "study/GT") == {"A": 0.8, "B": 0.6, "C": 0.4}


@pytest.mark.parametrize("masks", ["data/GT/flight_{number}", "data/flight_{number}/GT"])
def test_flights_are_neither_datasets_nor_models(masks):
    for number, name in enumerate(TOPS):
        write_truth(masks.format(number=number), [name])
        write_maps(f"maps/flight_{number}", "A", [name])
    assert ious("maps", "data") == {"maps": 0.8}


@pytest.mark.parametrize("pattern", ["Results/{model}/{dataset}", "Results/{dataset}/{model}"])
@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_missing_dataset_has_no_figure_and_is_never_pooled(run, pattern, workers):
    write_truth("Test/{dataset}/GT")
    write_maps(pattern, "A")
    write_maps(pattern, "B", ["CAMO", "NC4K"])
    code, out, _ = run("score", "masks", "Results", "Test", "--json", "--workers", workers)
    summary = json.loads(out)["summary"]
    a, b = summary["models"].values()
    assert (code, a["iou"], a["images"]) == (0, pytest.approx(0.8), 9)
    assert b["datasets"]["COD10K"] is b["iou"] is b["s"] is b["by"]["size"]["larger"]["s"] is None
    assert summary["datasets"]["NC4K"]["models"]["B"]["iou"] == pytest.approx(0.6)


@pytest.mark.parametrize("truth", ["Test/{dataset}/GT", "GT/{dataset}"])
def test_datasets_of_ones_own_are_not_taken_for_models_or_for_each_other(truth):
    for own, name in (("SetA", "CAMO"), ("SetB", "NC4K")):
        write_truth(truth.format(dataset=own), [name])
        write_maps(f"Results/{{model}}/{own}", "AB" if own == "SetA" else "A", [name])
    assert ious("Results", Path(truth).parts[0]) == {
        "A": {"SetA": 0.8, "SetB": 0.8},
        "B": {"SetA": 0.6, "SetB": None},
    }
    assert ious("Results", truth.format(dataset="SetB")) == {"A": 0.8}


def test_a_model_that_is_named_like_a_folder_of_images_is_not_left_out_silently():
    write_truth("Test/{dataset}/GT")
    write_maps("Results/{model}/{dataset}")
    write_maps("Results/RGB/{dataset}", "C")
    (notice,) = skyloupe.score_masks("Results", "Test")["summary"]["notices"]
    assert notice.startswith(f"{Path('Results/RGB')}: Not taken for a model")
    assert ious("Results/RGB", "Test") == {"RGB": everywhere("C")["C"]}


def test_what_only_one_side_has_is_named():
    write_truth("Test/{dataset}/GT", ["CAMO", "COD10K"])
    write_maps("Results/{model}/{dataset}", "A", ["CAMO", "NC4K"])
    for given in (["Results"], ["Results/A/CAMO", "Results/A/NC4K"]):
        summary = skyloupe.score_masks(given, "Test")["summary"]
        assert list(summary["datasets"]) == ["CAMO"]
        assert sorted(Path(x.split(":")[0]).name for x in summary["notices"]) == ["COD10K", "NC4K"]
    shutil.rmtree("Results/A/CAMO")
    with pytest.raises(SkyloupeError, match="has no folder for CAMO or COD10K"):
        skyloupe.score_masks("Results/A", "Test")


@pytest.mark.parametrize("pattern", ["Results/{model}/{dataset}", "Results/{dataset}/{model}"])
def test_the_empty_folders_of_a_failed_run_count_as_missing(pattern):
    write_truth("Test/{dataset}-v3/GT")
    write_maps(pattern, datasets=["CAMO", "NC4K"])
    Path(pattern.format(model="B", dataset="COD10K")).mkdir(parents=True)
    both = ["CAMO-v3", "NC4K-v3"]
    assert ious("Results", "Test") == everywhere("AB", both)


def test_a_truth_with_one_dataset_inside():
    write_truth("Test/{dataset}/GT", ["NC4K"])
    write_maps("Results/{model}/{dataset}")
    assert ious("Results", "Test") == {"A": 0.8, "B": 0.6}
