import json

import pytest

import skyloupe
from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.project.assignments import Assignments
from skyloupe.project.flights import Flights
from skyloupe.project.project import Project
from tests.support import (
    LEFT_PERSON,
    RIGHT_PERSON,
    annotate,
    block,
    command_in,
    noise_image,
    write_masks,
)


def test_three_real_annotators_match_plain_pixel_counts(run, real_data, expected):
    wanted = expected["three-annotators"]
    code, report, _ = run("agree", *(real_data / "three-annotators" / x for x in "ABC"), "--json")
    summary = json.loads(report)["summary"]
    assert code == 0
    assert [f"{pair['first']}-{pair['second']}" for pair in summary["pairs"]] == list(wanted)
    for pair, figures in zip(summary["pairs"], wanted.values(), strict=True):
        assert {key: pair[key] for key in figures} == pytest.approx(figures, abs=1e-6)
    overall = sum(figures["mean_iou"] for figures in wanted.values()) / 3
    assert summary["iou_low"] < summary["mean_iou"] == pytest.approx(overall, abs=1e-6)


def test_a_missed_person_is_reported_apart_from_a_different_outline(team):
    result = skyloupe.agree("kim", "lee", project=team)
    first, summary = result["items"][0], result["summary"]
    assert (first["iou"], first["outline_iou"], first["missed"]) == (160 / 312, 160 / 240, 1)
    assert summary["mean_iou"] == pytest.approx((160 / 312 + 0.9) / 2)
    counts = "images", "both_empty", "matched", "only_first", "only_second"
    assert [summary[key] for key in counts] == [2, 1, 2, 1, 0]


def test_the_mean_is_over_images_and_then_over_pairs(tmp_path):
    a = write_masks(tmp_path / "A", one=LEFT_PERSON, two=Mask())
    b = write_masks(tmp_path / "B", one=LEFT_PERSON, two=Mask())
    c = write_masks(tmp_path / "C", one=LEFT_PERSON, two=RIGHT_PERSON)
    result = skyloupe.agree(a, b, c)
    assert result["summary"]["mean_iou"] == pytest.approx((1 + 0.5 + 0.5) / 3)
    assert result["items"][1]["shift_iou"] == pytest.approx(0.714, abs=1e-3)


def test_unfinished_images_are_listed_and_never_scored_as_empty(run, folder):
    annotate(folder, "kim", dict.fromkeys(("a.png", "b.png", "c.png"), (LEFT_PERSON,)))
    annotate(folder, "lee", {"a.png": [LEFT_PERSON]})
    annotate(folder, "lee", {"b.png": [RIGHT_PERSON]}, finish=False)
    code, report, warnings = run("agree", "kim", "lee", "--project", folder, "--json")
    summary = json.loads(report)["summary"]
    assert (code, summary["mean_iou"], summary["images"], summary["unfinished"]) == (0, 1, 1, 2)
    assert "b.png: not finished by lee (in progress)" in warnings
    assert "c.png: not finished by lee (todo)" in warnings


def test_one_annotators_bad_file_leaves_the_other_pairs(run, tmp_path):
    a = write_masks(tmp_path / "A", Box.of_size(80, 60), one=LEFT_PERSON)
    b, c = (write_masks(tmp_path / name, one=LEFT_PERSON, two=LEFT_PERSON) for name in "BC")
    code, report, errors = run("agree", a, b, c, "--json")
    pairs = json.loads(report)["summary"]["pairs"]
    assert (code, [(x["images"], x["mean_iou"]) for x in pairs]) == (
        1,
        [(0, None), (0, None), (2, 1)],
    )
    assert f"{a / 'one.png'}: 80 × 60, but" in errors
    assert f"two.png has no partner in {a}" in errors


def test_an_annotator_can_be_compared_with_a_folder(team, tmp_path):
    masks = write_masks(tmp_path / "GT", a=LEFT_PERSON | RIGHT_PERSON, b=LEFT_PERSON, c=Mask())
    assert skyloupe.agree("KIM", masks, project=team)["summary"]["mean_iou"] == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["kim"], "at least two"),
        (["kim", "le"], "le: neither a folder nor one of the annotators (kim, lee)"),
    ],
)
def test_wrong_names_are_explained(run, team, words, cause):
    code, _, errors = run("agree", *words, "--project", team)
    assert (code, cause in errors) == (1, True)


def test_the_report_has_its_seed_and_is_made_again_by_its_command(run, team, monkeypatch):
    monkeypatch.chdir(team)  # the folder that holds the report's inputs
    annotate(team, "<b>o'hara", {"a.png": [block(11, 10, 10, 20)]})
    run(
        "agree",
        "kim",
        "lee",
        "<b>o'hara",
        "--project",
        team,
        "--seed",
        77,
        "--report",
        "first.html",
    )
    html = (team / "first.html").read_text(encoding="utf-8")
    assert ("with seed 77" in html, "<b>" in html) == (True, False)
    assert "a.png: not marked by lee or &lt;b&gt;" in html
    run(*command_in(html))
    assert (team / "report.html").read_text(encoding="utf-8") == html


def test_agreement_is_given_for_each_annotator_and_each_flight(run, tmp_path):
    root, half = tmp_path / "flights", block(10, 10, 10, 10)
    ridge, moor = ["Ridge_010.png", "Ridge_020.png"], ["moor_010.png", "moor_020.png"]
    for seed, name in enumerate(ridge + moor):
        noise_image(root / name, seed=seed)
    annotate(root, "kim", {x: [LEFT_PERSON] for x in ridge + moor})
    annotate(root, "lee", {ridge[0]: [half]})
    annotate(root, "pat", {moor[0]: [LEFT_PERSON, block(90, 50, 10, 60)], moor[1]: [LEFT_PERSON]})
    summary = skyloupe.agree("kim", "lee", "pat", project=root)["summary"]
    keys = "images", "mean_iou", "only_annotator", "only_others"
    assert {name: [x[key] for key in keys] for name, x in summary["by_annotator"].items()} == {
        "kim": [3, (0.5 + 0.625) / 2, 0, 1],
        "lee": [1, 0.5, 0, 0],
        "pat": [2, 0.625, 1, 0],
    }
    flights = summary["by"]["flight"]
    assert {name: x["mean_iou"] for name, x in flights.items()} == {"moor": 0.625, "Ridge": 0.5}
    report = tmp_path / "report.html"
    _, table, _ = run("agree", "kim", "lee", "pat", "--project", root, "--report", report)
    for text in (table, report.read_text(encoding="utf-8")):
        assert all(word in text for word in ("Annotator", "alone", "Flight", "Ridge"))


def test_folders_of_masks_have_flights_by_their_names(tmp_path):
    masks = {"a_1": LEFT_PERSON, "a_2": LEFT_PERSON, "hut2": LEFT_PERSON}
    first = write_masks(tmp_path / "A", **masks)
    second = write_masks(tmp_path / "B", **masks | {"a_2": RIGHT_PERSON})
    flights = skyloupe.agree(first, second)["summary"]["by"]["flight"]
    assert {name: x["mean_iou"] for name, x in flights.items()} == {"(not set)": 1, "a": 0.5}


def test_an_image_that_is_assigned_to_somebody_else_is_not_unfinished(run, folder):
    annotate(folder, "kim", dict.fromkeys(("a.png", "b.png", "c.png"), (LEFT_PERSON,)))
    annotate(folder, "lee", {"a.png": [LEFT_PERSON]})
    shares = {"a.png": ("kim", "lee"), "b.png": ("kim",), "c.png": ("kim", "lee")}
    Assignments(Project(folder, annotator="kim").store, Flights()).change(shares, None)
    result = skyloupe.agree("kim", "lee", project=folder)
    assert [result["summary"][x] for x in ("images", "unfinished", "failed")] == [1, 1, 0]
    assert result["items"][1]["problem"] == "b.png: not assigned to lee"
    warnings = run("agree", "kim", "lee", "--project", folder)[2]
    assert ("b.png" in warnings, "c.png: not finished by lee" in warnings) == (False, True)
