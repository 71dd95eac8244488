import json

import numpy as np
import pytest

import skyloupe
from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.features.comparison.opening import open_scored_layers
from skyloupe.features.mask_eval.images import ScoringOptions
from skyloupe.features.mask_eval.results import score_layers
from skyloupe.features.mask_eval.versus import compare_models
from skyloupe.reports.versus import Pairing
from tests.landscapes import ground, landscape
from tests.support import LEFT_PERSON, RIGHT_PERSON, block, command_in, write_masks
from tests.surveys import photograph

LETTERS = "abcdefgh"
SHORTER = [1, 2, 3, 4, 5, 6, 7, 8]


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_set(root, names, shorter, widths=None, dataset=""):
    """The target is 20 px high. `good` has it exactly, and `poor` misses some of its rows."""
    widths = widths or [10] * len(names)
    truths = {name: block(10, 10, width, 20) for name, width in zip(names, widths, strict=True)}
    cut = (block(10, 10, x, 20 - rows) for x, rows in zip(widths, shorter, strict=True))
    write_masks(root / "Test" / dataset / "GT", **truths)
    write_masks(root / "good" / dataset, **truths)
    write_masks(root / "poor" / dataset, **dict(zip(names, cut, strict=True)))


def versus_of(models=("good", "poor"), truth="Test/GT", **options):
    return skyloupe.score_masks(list(models), truth, **options)["summary"]["versus"]


def test_a_higher_iou_and_a_lower_mae_are_both_gains(run, tmp_path):
    write_set(tmp_path, LETTERS, SHORTER)
    summary = json.loads(run("score", "masks", "good", "poor", "Test/GT", "--json")[1])["summary"]
    versus = summary["versus"]
    assert versus == versus_of()
    iou, mae = versus["measures"]["iou"], versus["measures"]["mae"]
    assert 0 < iou["low"] < iou["difference"] == versus["difference"] == pytest.approx(0.225)
    assert mae["low"] < mae["difference"] < mae["high"] < 0
    assert [(x["better"], x["a_better"], x["b_better"]) for x in (iou, mae)] == [("A", 8, 0)] * 2
    assert versus["items"][1]["difference"]["iou"] == pytest.approx(0.1)
    assert (versus["items"][1]["image"], versus["resampled"]) == ("b.png", "images")


def test_only_the_images_that_both_have_count_and_an_empty_truth_only_for_false_alarms(tmp_path):
    write_set(tmp_path, LETTERS, SHORTER)
    (tmp_path / "poor/h.png").unlink()
    for folder, mask in (("Test/GT", Mask()), ("good", LEFT_PERSON), ("poor", Mask())):
        write_masks(tmp_path / folder, empty=mask)
    measures = versus_of()["measures"]
    assert (measures["iou"]["images"], measures["iou"]["difference"]) == (7, pytest.approx(0.2))
    assert (measures["false_alarms"]["images"], measures["false_alarms"]["b_better"]) == (8, 1)


def test_the_frames_of_a_flight_are_one_sample(tmp_path):
    write_set(tmp_path / "stills", LETTERS, SHORTER)
    frames = [f"hill_{flight}_{number}" for flight in LETTERS for number in range(4)]
    write_set(tmp_path, frames, np.repeat(SHORTER, 4).tolist())
    stills, flights = versus_of(("stills/good", "stills/poor"), "stills/Test/GT"), versus_of()
    assert (flights["resampled"], flights["groups"], flights["images"]) == ("flights", 8, 32)
    assert (flights["low"], flights["high"]) == pytest.approx((stills["low"], stills["high"]))


@pytest.mark.parametrize(
    ("prefixes", "widths", "drawn", "groups", "reading"),
    [
        (["hill_", "lake_"], [10, 11], "flights", 2, "too few flights"),
        (["hill_"], [10, 11], "parts of one flight", 10, "too few flights"),
        (["animal-"], [10, 30], "images", 20, "clear"),
    ],
)
def test_few_flights_are_never_clear_but_numbered_photos_can_be(
    tmp_path, prefixes, widths, drawn, groups, reading
):
    names = [f"{x}{number}" for x in prefixes for number in range(20 // len(prefixes))]
    write_set(tmp_path, names, [1, 2, 3, 4] * 5, widths * 10)
    versus = versus_of()
    assert (versus["resampled"], versus["groups"], versus["reading"]) == (drawn, groups, reading)
    assert versus["low"] > 0


def write_videos(folder, videos, frames, name):
    """The frames of each video overlap, and their numbers run on through all the videos."""
    names = [name.format(number) for number in range(videos * frames)]
    for video in range(videos):
        corners = {f"{names[video * frames + x]}.jpg": (20 * x, 0) for x in range(frames)}
        photograph(folder, corners, land=ground(video, (320 + 20 * frames, 240)), size=(320, 240))
    return names


@pytest.mark.parametrize(("name", "dataset"), [("{:04}", ""), ("DJI_{:04}", ""), ("{}", "UAV")])
def test_frames_that_only_their_pictures_relate_are_one_sample(tmp_path, name, dataset):
    names = write_videos(tmp_path / "Test" / dataset / "Imgs", 8, 2, name)
    write_set(tmp_path, names, np.repeat(SHORTER, 2).tolist(), dataset=dataset)
    write_set(tmp_path / "stills", LETTERS, SHORTER)
    stills = versus_of(("stills/good", "stills/poor"), "stills/Test/GT")
    if dataset:
        write_set(tmp_path, LETTERS, SHORTER, dataset="SOD")
    frames = versus_of(truth="Test")["datasets"][dataset] if dataset else versus_of()
    assert (frames["resampled"], frames["groups"], frames["images"]) == ("flights", 8, 16)
    assert (frames["low"], frames["high"]) == pytest.approx((stills["low"], stills["high"]))


def test_a_numbered_video_is_never_clear_but_numbered_photos_can_be(tmp_path):
    names = write_videos(tmp_path / "Test/Imgs", 1, 12, "{:04}")
    write_set(tmp_path, names, [1, 2, 3, 4] * 3)
    versus = versus_of()
    assert (versus["resampled"], versus["reading"]) == ("parts of one flight", "too few flights")
    for seed, name in enumerate(names):
        landscape(tmp_path / f"Test/Imgs/{name}.jpg", seed)
    versus = versus_of()
    assert (versus["resampled"], versus["groups"], versus["reading"]) == ("images", 12, "clear")


def test_each_dataset_is_compared_by_itself(run, tmp_path):
    for dataset, rows in (("CAMO", 2), ("NC4K", 6), ("SOD", 1)):
        write_set(tmp_path, list("12345678"), [rows] * 8, dataset=dataset)
    for file in (tmp_path / "poor/SOD").iterdir():
        file.unlink()
    (tmp_path / "poor/SOD").rmdir()
    versus = versus_of(truth="Test")
    assert "difference" not in versus
    assert versus["datasets"].pop("SOD") is None
    found = {name: (x["difference"], x["reading"]) for name, x in versus["datasets"].items()}
    assert found == {"CAMO": (pytest.approx(0.1), "clear"), "NC4K": (pytest.approx(0.3), "clear")}
    assert (
        "NC4K: IoU: A has 1.000 and B has 0.700" in run("score", "masks", "good", "poor", "Test")[1]
    )


def test_gains_and_losses_show_the_place_that_only_the_better_model_has_right(tmp_path):
    both, alarm = LEFT_PERSON | RIGHT_PERSON, block(60, 80, 8, 8)
    write_masks(tmp_path / "GT", gain=both, loss=both, tie=both)
    write_masks(tmp_path / "one", gain=both, loss=both | alarm, tie=LEFT_PERSON)
    write_masks(tmp_path / "two", gain=LEFT_PERSON, loss=both, tie=LEFT_PERSON)
    *models, truth = open_scored_layers(["one", "two", "GT"], None)
    versus = compare_models(score_layers(models, truth, ScoringOptions()), Pairing(measure="mae"))
    (gain,), (loss,) = versus.examples("", 5)
    assert (gain.row.name, gain.focus) == ("gain.png", RIGHT_PERSON.box)
    assert (loss.row.name, loss.focus) == ("loss.png", Box(60, 80, 68, 88))


def test_the_report_has_the_pictures_and_its_command_makes_it_again(run, tmp_path):
    write_set(tmp_path, LETTERS, SHORTER)
    write_masks(tmp_path / "blind", **dict.fromkeys(LETTERS, RIGHT_PERSON))
    assert versus_of(("poor", "blind", "good"), versus_by="mae")["b_name"] == "good"
    choice = "--versus", "poor", "good", "--versus-by", "dice", "--report", "r.html"
    run("score", "masks", "blind", "good", "poor", "Test/GT", *choice)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "The largest gains of A" not in page
    assert "h.png: in Dice, A has 0.750 and B has 1.000" in page.split("The largest losses of A")[1]
    run(*command_in(page))
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == page


def test_on_real_maps_every_mean_is_the_main_tables(real_data):
    root = real_data / "saliency-maps"
    summary = skyloupe.score_masks([root / "DSS", root / "Amulet"], root / "GT")["summary"]
    for key, figures in summary["versus"]["measures"].items():
        if key not in ("found", "false_alarms"):
            wanted = [summary["models"][name][key] for name in ("DSS", "Amulet")]
            assert [figures["a"], figures["b"]] == pytest.approx(wanted, abs=1e-6), key
