from pathlib import Path

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QToolButton

from tests.footage import gliding, write_label_json, write_rows
from tests.gui.user import LEFT, choose
from tests.results_folders import write_maps, write_truth


def rename(user, layers, row, name):
    def answer(dialog):
        QTest.keyClicks(dialog.field, name)
        QTest.mouseClick(dialog.rename, LEFT)

    place = layers.view.visualRect(layers.view.model().index(row, 0)).center()
    QTest.mouseClick(layers.view.viewport(), LEFT, pos=place)
    with user.answering(answer):
        QTest.mouseDClick(layers.view.viewport(), LEFT, pos=place)


def pick_saving(user, text, answer):
    buttons = user.tab.results.cornerWidget().findChildren(QToolButton)
    with user.answering(answer):
        user.pick(next(x for x in buttons if x.text().startswith("Save")), text)


def only(*keys):
    def answer(dialog):
        for key, box in dialog.boxes.items():
            box.setChecked(key in keys)
        QTest.mouseClick(dialog.apply, LEFT)

    return answer


def saved_table(user, path):
    pick_saving(user, "Save the table as CSV, Markdown or LaTeX…", choose(path))
    user.wait(path.exists)
    return path.read_text("utf-8").splitlines()


def test_a_folder_of_results_becomes_a_papers_table_and_the_choices_are_kept(launch, tmp_path):
    write_truth(f"{tmp_path}/Test/{{dataset}}/GT", ["CAMO", "NC4K"])
    write_maps(f"{tmp_path}/Results/{{dataset}}/{{model}}", "A", ["CAMO", "NC4K"])
    write_maps(f"{tmp_path}/Results/{{dataset}}/{{model}}", "B", ["CAMO"])
    user = launch()
    user.keys("Ctrl+3")
    with user.answering(choose(tmp_path / "Test")):
        user.pick(user.tab.truth_button, "Folder…")
    user.drop(tmp_path / "Results")
    user.wait_for_comparison()
    assert [Path(x).name for x in user.tab.layers.sources] == ["A", "B"]
    rename(user, user.tab.layers, 1, "Ours")
    user.wait(lambda: user.tab.result.models[1].name == "Ours")
    pick_saving(user, "Choose the table's measures…", only("iou"))
    lines = saved_table(user, tmp_path / "table.md")
    assert (lines[0], lines[3]) == ("| Model | CAMO IoU ↑ | NC4K IoU ↑ |", "| Ours | *0.600* | – |")
    user.window.close()
    user = launch()
    user.keys("Ctrl+3")
    user.wait_for_comparison()
    assert saved_table(user, tmp_path / "again.md") == lines


def test_a_tracker_is_renamed_and_its_table_saved(review, tmp_path):
    rows = gliding(10)
    write_label_json(tmp_path / "set/a/IR_label.json", rows)
    write_rows(tmp_path / "good/a.txt", rows)
    write_rows(tmp_path / "poor/a.txt", rows[:5] + [[]] * 5)
    user = review(tmp_path / "set", tmp_path / "good", tmp_path / "poor")
    results = user.tab.results
    rename(user, user.tab.sources.layers, 0, "Ours")
    user.wait(lambda: results.tables and results.table.rows[0]["tracker"] == "Ours")
    pick_saving(user, "Choose the table's measures…", only("sa"))
    user.wait(lambda: results.table.columns[1].key == "sa")
    assert saved_table(user, tmp_path / "t.md")[2:4] == [
        "| Ours | **100.00** |",
        "| poor | *50.00* |",
    ]
