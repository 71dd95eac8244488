import csv
import html
import re
from pathlib import Path

import pytest

import skyloupe
from skyloupe.core.errors import SkyloupeError
from tests.latex import compile_tables
from tests.results_folders import write_maps, write_truth
from tests.support import block, command_in, write_masks


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    """B lacks COD10K."""
    monkeypatch.chdir(tmp_path)
    write_truth("Test/{dataset}/GT")
    write_maps("Results/{model}/{dataset}", "AC")
    write_maps("Results/{model}/{dataset}", "B", ["CAMO", "NC4K"])


def saved(name, **options):
    skyloupe.score_masks("Results", "Test", table=name, force=True, **options)
    return Path(name).read_text("utf-8-sig")


def test_each_dataset_has_its_columns_and_a_missing_one_a_dash():
    assert saved("t.md", columns="iou").splitlines() == [
        "| Model | CAMO IoU ↑ | COD10K IoU ↑ | NC4K IoU ↑ |",
        "| --- | ---: | ---: | ---: |",
        "| A | **0.800** | **0.800** | **0.800** |",
        "| B | *0.600* | – | *0.600* |",
        "| C | 0.400 | *0.400* | 0.400 |",
        "| Blank map | 0.000 | 0.000 | 0.000 |",
    ]
    b = list(csv.DictReader(saved("t.csv").splitlines()))[1]
    assert (float(b["CAMO/iou"]), b["CAMO/found"]) == (pytest.approx(0.6), "3")
    assert b["COD10K/iou"] == b["COD10K/found"] == ""


def test_a_figure_of_part_of_a_dataset_is_marked_and_does_not_win():
    Path("Results/A/NC4K/1.png").unlink()
    lines = saved("t.md", columns="iou").splitlines()
    assert [line.split(" | ")[-1] for line in lines[2:5]] == [
        "†0.800 |",
        "**0.600** |",
        "*0.400* |",
    ]
    assert lines[-1] == "† A, NC4K: 2 of the 3 images"
    assert next(csv.DictReader(saved("t.csv", columns="iou").splitlines()))["NC4K/images"] == "2"


def test_models_that_lack_the_same_images_are_still_ranked():
    for model in "ABC":
        Path(f"Results/{model}/NC4K/1.png").unlink()
    lines = saved("t.md", columns="iou").splitlines()
    assert lines[2].endswith("| **0.800** |")
    assert lines[-1] == "NC4K: 2 of the 3 images"


def test_the_latex_has_the_papers_measures_and_fits_the_page(tmp_path):
    text = saved("t.tex", names={"A": "Ours_v2 & 10%"})
    group = r"$S_\alpha$ $\uparrow$ & $E_\phi^\mathrm{mean}$ $\uparrow$ & $F_\beta^w$ $\uparrow$"
    assert text.count(group + r" & MAE $\downarrow$") == 3
    assert r"\multicolumn{4}{c}{COD10K}" in text
    assert r"Ours\_v2 \& 10\% & \textbf{" in text
    assert text.count(r"\underline{") == 12
    compile_tables(tmp_path, text, saved("all.tex", columns="all"))
    assert "Overfull" not in compile_tables(tmp_path, text, packages="booktabs,graphicx")


def test_the_reports_command_gives_the_same_names_and_table(run):
    words = "score masks Results Test --columns MAE,iou --name Results/A=λ=1 --report r.html"
    code, out, _ = run(*words.split())
    assert code == 0
    assert re.search(r"CAMO.*COD10K.*NC4K.*\nModel +MAE ↓ +IoU ↑", out)
    assert re.search(r"\nB +0\.0083 +0\.600 +– +– ", out)
    page = html.unescape(Path("r.html").read_text("utf-8"))
    assert '<th class="group" colspan="2">CAMO</th>' in page
    again = command_in(page)[:-2]
    assert run(*again)[1] == out
    assert "λ=1" in out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": "s,auc"}, "auc: not a column"),
        ({"names": {"D": "Ours"}}, "D: cannot be renamed, since it is not one of A, B, C"),
        ({"names": {"A": "B"}}, "Two would be named B"),
        ({"names": {"A": " "}}, "A name must have"),
        ({"table": "t.xlsx"}, "must end in"),
    ],
)
def test_a_wrong_option_is_refused(options, message):
    with pytest.raises(SkyloupeError, match=message):
        skyloupe.score_masks("Results", "Test", **options)


def test_one_dataset_can_be_scored_alone():
    summary = skyloupe.score_masks("Results", "Test", dataset="nc4k")["summary"]
    assert (list(summary["datasets"]), summary["notices"]) == (["NC4K"], [])
    assert summary["models"]["B"]["iou"] == pytest.approx(0.6)
    lacking = skyloupe.score_masks("Results/B", "Test", dataset="COD10K")["summary"]
    assert "no model has maps for it" in lacking["notices"][0]
    with pytest.raises(SkyloupeError, match="Its datasets: CAMO, COD10K, NC4K"):
        skyloupe.score_masks("Results", "Test", dataset="DUTS")


def test_only_parts_with_unknown_names_are_also_pooled(run):
    assert "All" not in run("score", "masks", "Results", "Test")[1]
    for part, width, stems in (("forest", 20, "a"), ("snow", 10, "abc")):
        write_masks(Path("mine", part, "GT"), **dict.fromkeys(stems, block(10, 10, 20, 20)))
        write_masks(Path("maps/A", part), **dict.fromkeys(stems, block(10, 10, width, 20)))
    write_masks(Path("maps/B/forest"), a=block(10, 10, 20, 20))
    out = run("score", "masks", "maps", "mine", "--columns", "iou")[1]
    assert re.findall(r"\n([AB]) +([\d.– ]+?) *(?=\n)", re.sub(" +", " ", out))[:4] == [
        ("A", "1.000 0.500"),
        ("B", "1.000 –"),
        ("A", "0.625"),
        ("B", "–"),
    ]
