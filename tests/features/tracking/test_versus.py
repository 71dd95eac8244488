import json

import pytest

import skyloupe
from tests.footage import gliding, write_rows
from tests.support import command_in

ROWS, ASTRAY = gliding(50), [300, 300, 20, 10]
NAMES = [f"s{number}" for number in range(8)]


@pytest.fixture(autouse=True)
def results(tmp_path, monkeypatch):
    """From frame 11, `poor` is lost for 10 frames or more. `good` says absent on 5 frames of s0."""
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate(NAMES):
        lost = 10 + 2 * number
        write_rows(tmp_path / f"truth/{name}.txt", ROWS)
        write_rows(tmp_path / f"good/{name}.txt", ROWS)
        write_rows(tmp_path / f"poor/{name}.txt", ROWS[:10] + [ASTRAY] * lost + ROWS[10 + lost :])
        write_rows(tmp_path / f"worst/{name}.txt", ROWS[:5] + [[]] * 45)
    write_rows(tmp_path / "good/s0.txt", ROWS[:40] + [[]] * 5 + ROWS[45:])


def test_the_json_has_the_interval_and_each_sequence_with_its_stretches(run):
    summary = json.loads(run("score", "tracks", "poor", "good", "truth", "--json")[1])["summary"]
    versus = summary["versus"]
    assert versus == skyloupe.score_tracks(["poor", "good"], "truth")["summary"]["versus"]
    assert (versus["a_name"], versus["b_name"], versus["measure"]) == ("poor", "good", "auc")
    sa = versus["measures"]["sa"]
    assert (sa["a"], sa["b"]) == pytest.approx((66, summary["trackers"]["good"]["sa"]))
    assert sa["low"] < sa["difference"] == pytest.approx(-32.75)
    assert sa["difference"] < sa["high"] < 0
    assert (sa["reading"], sa["better"], sa["b_better"], sa["sequences"]) == ("clear", "B", 8, 8)
    first = versus["items"][0]
    assert (first["sequence"], first["a"]["sa"], first["difference"]["sa"]) == ("s0", 80, -10)
    assert first["disagreements"] == [
        {"first": 11, "last": 20, "right": "B", "difference": -20},
        {"first": 41, "last": 45, "right": "A", "difference": 10},
    ]


def test_the_first_tracker_meets_its_best_rival_unless_two_are_named(tmp_path):
    def pairs(**choice):
        versus = skyloupe.score_tracks(["poor", "worst", "good"], "truth", **choice)["summary"]
        return [
            (x["a_name"], x["b_name"]) for x in versus["versus"]["pairs"] if x["measure"] == "p"
        ]

    assert pairs() == [("poor", "good"), ("good", "worst"), ("poor", "worst")]
    assert pairs(versus=("worst", "good"))[0] == ("worst", "good")
    for name in NAMES:
        write_rows(tmp_path / f"poor/{name}.txt", ROWS[:9])  # which is refused
    assert pairs()[0] == ("worst", "good")
    assert skyloupe.score_tracks("good", "truth")["summary"]["versus"] is None


def test_only_the_sequences_that_both_have_are_compared(tmp_path):
    (tmp_path / "poor/s7.txt").unlink()
    write_rows(tmp_path / "good/s0.txt", ROWS[:20])
    versus = skyloupe.score_tracks(["good", "poor"], "truth", versus_by="SA")["summary"]["versus"]
    assert [item["sequence"] for item in versus["items"]] == NAMES[1:7]
    assert (versus["a"], versus["b"]) == pytest.approx((100, 66))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (
            "good poor truth --versus good other",
            "other: cannot be compared. Choose from good, poor",
        ),
        ("good poor truth --versus good good", "with itself"),
        ("good poor truth --versus-by acc", "acc: compare by one of auc, p, pnorm, sa"),
        ("good truth --versus good poor", "needs the results of two"),
    ],
)
def test_a_wrong_choice_is_refused_with_the_right_ones(run, words, message):
    code, _, errors = run("score", "tracks", *words.split())
    assert code == 1
    assert message in errors


def test_the_report_has_the_chosen_pair_and_its_command_makes_it_again(run, tmp_path):
    choice = "--versus", "worst", "poor", "--versus-by", "sa"
    shown = run("score", "tracks", "good", "poor", "worst", "truth", *choice, "--report", "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    for text in (shown[1], page):
        assert "A is worst, and B is poor." in text
        assert "SA: A has 10.00 and B has 66.00" in text
    assert "A against B by sequence, in SA (8 rows)" in page
    assert "Disagreements (24 rows)" in page
    run(*command_in(page))
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == page
