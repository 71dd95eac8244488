import json

import numpy as np
import pytest

import skyloupe
from skyloupe.core.colours import series_colour
from tests.footage import gliding, write_rows

ROWS = gliding(20)


@pytest.fixture
def benchmark(tmp_path, monkeypatch):
    """`first` is perfect on a, which has fast motion. `second` is better overall."""
    monkeypatch.chdir(tmp_path)
    for name, kept in {"a": (20, 15), "b": (5, 20)}.items():
        write_rows(tmp_path / f"truth/{name}.txt", ROWS)
        for tracker, count in zip(("first", "second"), kept, strict=True):
            rows = ROWS[:count] + [[300, 300, 9, 9]] * (20 - count)
            write_rows(tmp_path / f"{tracker}/{name}.txt", rows)
    (tmp_path / "truth/att").mkdir()
    (tmp_path / "truth/att/a.txt").write_text("0,0,0,1,0,0,0,0,0,0")
    return ["score", "tracks", "first", "second", "truth"]


def test_each_plot_is_a_file_whose_legend_is_ranked_by_its_own_score(run, benchmark, tmp_path):
    code, _, said = run(*benchmark, "--plots", "out/p.svg")
    assert (code, "plots as out" in said) == (0, True)
    files = {path.stem: path.read_text() for path in (tmp_path / "out").iterdir()}
    assert set(files) >= {
        *("p", "p-precision", "p-normalised"),
        *("p-success-FM", "p-precision-FM", "p-normalised-FM"),
    }
    overall, fast = files["p-precision"], files["p-precision-FM"]
    assert overall.index("[87.50] second") < overall.index("[62.50] first")
    assert fast.index("[100.00] first") < fast.index("[75.00] second")
    for text, name in ((overall, "[62.50] first"), (fast, "[100.00] first")):
        key = text[: text.index(name)].rpartition('<g id="line2d')[2]
        assert series_colour(0) in key
    assert str(tmp_path) not in "".join(files.values())
    code, _, said = run(*benchmark, "--plots", "out/p.svg")
    assert (code, "Add --force" in said) == (1, True)


def test_the_summary_has_the_curves_that_give_the_scores(run, benchmark, tmp_path):
    summary = json.loads(run(*benchmark, "--json")[1])["summary"]
    second = summary["trackers"]["second"]
    for figures in (summary, second, second["attributes"]["FM"]):
        success, precision = figures["curves"]["success"], figures["curves"]["precision"]
        assert np.mean(success["values"]) == pytest.approx(figures["auc"])
        assert precision["values"][precision["thresholds"].index(20)] == figures["p"]
    result = skyloupe.score_tracks("first", "truth", protocol="antiuav410", plots="py/p.pdf")
    assert list(result["summary"]["curves"]) == ["success", "precision"]
    assert (tmp_path / "py/p-precision-FM.pdf").read_bytes().startswith(b"%PDF")
