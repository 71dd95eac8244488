import json
from pathlib import Path

import pytest

import skyloupe
from skyloupe.core.errors import SkyloupeError
from tests.footage import gliding, write_label_json, write_rows
from tests.latex import compile_tables

ROWS = gliding(10)


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    """`poor` says absent on half of b, and `worst` on half of both."""
    monkeypatch.chdir(tmp_path)
    half = ROWS[:5] + [[]] * 5
    for name in "ab":
        write_label_json(Path(f"mine/test/{name}/IR_label.json"), ROWS)
    Path("mine/label_new").mkdir()
    Path("mine/label_new/test.json").write_text('{"a": ["FM"], "b": ["FM", "TC"]}')
    for tracker, both in {
        "good": (ROWS, ROWS),
        "poor": (ROWS, half),
        "worst": (half, half),
    }.items():
        for name, rows in zip("ab", both, strict=True):
            write_rows(Path(f"Results/{tracker}/antiuav410/{name}.txt"), rows)


def score(**options):
    return skyloupe.score_tracks("Results", "mine/test", force=True, **options)["summary"]


def lines(name):
    return Path(name).read_text("utf-8").splitlines()


def write_times(path, text):
    (path := Path("Results/good/antiuav410", path)).parent.mkdir(exist_ok=True)
    path.write_text(text)


def test_the_leaderboard_and_one_measure_by_attribute():
    score(table="t.md", attribute_table="a.md", columns="sa", names={"good": "Ours"})
    assert lines("t.md") == [
        "| Tracker | SA ↑ |",
        "| --- | ---: |",
        "| Ours | **100.00** |",
        "| poor | *75.00* |",
        "| worst | 50.00 |",
        "",
        "Protocol: focustrack",
    ]
    assert lines("a.md")[0] == "| Tracker | SA ↑ TC (1) | SA ↑ FM (2) |"
    assert lines("a.md")[3:5] == ["| poor | *50.0* | *75.0* |", "| worst | *50.0* | 50.0 |"]


def test_a_tracker_that_lacks_a_sequence_does_not_win():
    Path("Results/poor/antiuav410/a.txt").unlink()
    score(table="t.md", attribute_table="a.md", columns="sa")
    assert lines("t.md")[3:7] == [
        "| worst | *50.00* |",
        "| poor | †50.00 |",
        "",
        "† poor: 1 of the 2 sequences",
    ]
    assert lines("a.md")[4] == "| poor | *50.0* | †50.0 |"


@pytest.mark.parametrize("place", ["{}_time.txt", "times/{}_time.txt"])
def test_speed_comes_from_the_times_of_a_run(place):
    write_times(place.format("a"), "0.5\n" + "0.1\n" * 9)
    write_times(place.format("b"), "0\n" + "0.05\n" * 9)
    trackers = score(table="t.md")["trackers"]
    assert (trackers["good"]["fps"], trackers["poor"]["fps"]) == (pytest.approx(19 / 1.85), None)
    assert [line.split(" | ")[-1] for line in lines("t.md")[:4:3]] == ["FPS ↑ |", "– |"]
    assert score(protocol="antiuav410")["fps"] == pytest.approx((9.2 + 20) / 2)


def test_damaged_times_are_named_and_the_boxes_still_scored():
    write_times("a_time.txt", "fast\n")
    summary = score()
    assert (summary["sa"], summary["fps"]) == (100, None)
    assert any("a.txt: Its times are left out" in notice for notice in summary["notices"])


def test_both_tables_compile_and_a_tracker_is_not_named_after_its_dataset(run, tmp_path):
    write_times("a_time.txt", "0.1\n")
    words = (
        "score tracks Results/good/antiuav410 Results/poor/antiuav410 mine/test --json --table "
        "t.tex --attribute-table a.tex --attribute-measure pnorm --name good=Ours_1 "
        "--trained Ours_1"
    )
    trackers = json.loads(run(*words.split())[1])["summary"]["trackers"]
    assert {name: x["trained"] for name, x in trackers.items()} == {"Ours_1": True, "poor": False}
    first, second = (Path(name).read_text("utf-8") for name in ("t.tex", "a.tex"))
    assert r"P$_\mathrm{Norm}$ $\uparrow$ & SA $\uparrow$ & FPS $\uparrow$" in first
    assert r"\multicolumn{2}{c}{PNorm $\uparrow$}" in second
    compile_tables(tmp_path, first, second)


def test_a_measure_that_the_protocol_lacks_is_refused():
    with pytest.raises(SkyloupeError, match="pnorm: not a column"):
        score(protocol="challenge", columns="pnorm")
