"""The Masks tab speaks Chinese, and what it saves does not."""

import re

import pytest

from skyloupe.core.box import Box
from skyloupe.core.translation import ENGLISH, set_language
from tests.gui.user import choose
from tests.results_folders import write_maps, write_truth
from tests.support import block, write_masks

DATASETS = "east", "west"  # not published ones, so they are also pooled
FILES = {
    "t.tex": "save_table",
    "t.csv": "save_table",
    "i.csv": "save_images",
    "r.html": "save_report",
}


@pytest.fixture
def results(tmp_path, monkeypatch):
    """Two datasets, with a miss, and with maps that are missing, damaged or of another size."""
    monkeypatch.setattr("tests.results_folders.TOPS", dict.fromkeys(DATASETS, 10))
    write_truth(f"{tmp_path}/Test/{{dataset}}/GT", DATASETS)
    write_maps(f"{tmp_path}/Results/{{model}}/{{dataset}}", datasets=DATASETS)
    (tmp_path / "Results/A/east/1.png").unlink()
    (tmp_path / "Results/B/west/1.png").write_bytes(b"")
    write_masks(tmp_path / "Results/B/east", Box.of_size(80, 60), **{"2": block(5, 5, 9, 9)})
    write_masks(tmp_path / "Results/A/west", **{"3": block(90, 90, 2, 2)})
    return tmp_path


def compare(launch, results):
    user = launch()
    user.keys("Ctrl+3")
    user.tab.set_truth(results / "Test")
    user.tab.layers.set_sources([results / "Results"])
    user.tab.compare()
    user.wait_for_comparison()
    return user


def saved(user, folder):
    folder.mkdir()
    for name, command in FILES.items():
        with user.answering(choose(folder / name)):
            user.window.commands[command].trigger()
        user.wait(lambda name=name: name in user.notices)
    return {name: (folder / name).read_text(encoding="utf-8") for name in FILES}


def test_no_english_is_left_in_the_results(chinese, launch, results):
    tab = compare(launch, results).tab
    views = tab.images, *tab.results.tables
    texts = [
        tab.hint,
        tab.headline.text(),
        tab.results.notes.toPlainText(),
        tab.viewer.panes[0].caption,
        *map(tab.results.tabText, range(tab.results.count())),
        *(column.heading for view in views for column in view.table.columns),
        *(x.text(row) for view in views for x in view.table.columns for row in view.rows),
    ]
    text = re.sub(rf"{re.escape(str(results))}|\{{\w+\}}|--\w+", "", "\n".join(texts))
    assert "80 × 60" in text
    assert set(re.findall(r"\b[A-Za-z][a-z]{2,}\b", text, re.ASCII)) == {
        *("Test", "Results", "east", "west", "png", "Dice")
    }


@pytest.mark.slow
def test_the_files_are_the_same_in_both_languages(chinese, launch, results):
    from_chinese = saved(compare(launch, results), results / "zh")
    set_language(ENGLISH)
    assert from_chinese == saved(compare(launch, results), results / "en")
    assert "has no partner" in from_chinese["r.html"]
