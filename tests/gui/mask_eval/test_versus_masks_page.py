from threading import Event

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QProgressBar, QProgressDialog

from skyloupe.features.mask_eval import independence
from tests.gui.user import LEFT, choose, open_versus_page, select
from tests.landscapes import landscape
from tests.results_folders import write_maps, write_truth
from tests.support import LEFT_PERSON, RIGHT_PERSON, block, write_masks

BOTH, ALARM = LEFT_PERSON | RIGHT_PERSON, block(60, 80, 8, 8)


def names_in(grid):
    return [cell.key[0].rpartition("/")[2] for cell in grid.cells[::2]]


def test_gains_and_losses_lead_to_both_models_side_by_side(launch, tmp_path):
    for dataset in ("CAMO", "NC4K"):
        write_masks(tmp_path / "Test" / dataset / "GT", a=BOTH, b=BOTH, c=BOTH)
        write_masks(tmp_path / "one" / dataset, a=BOTH, b=BOTH | ALARM, c=BOTH)
    write_masks(tmp_path / "two/CAMO", a=BOTH, b=BOTH, c=LEFT_PERSON)
    write_masks(tmp_path / "two/NC4K", a=LEFT_PERSON, b=BOTH | ALARM, c=BOTH)
    user = launch()
    user.keys("Ctrl+3")
    with user.answering(choose(tmp_path / "Test")):
        user.pick(user.tab.truth_button, "Folder…")
    user.drop(tmp_path / "one", tmp_path / "two")
    user.wait_for_comparison()
    page, viewer = open_versus_page(user), user.tab.viewer
    select(page.measure, "MAE")
    user.wait(lambda: "MAE" in page.summary.text() and page.losses.drawn)
    assert (names_in(page.gains), names_in(page.losses)) == (["c.png"], ["b.png"])

    cell = page.losses.visualRect(page.losses.model().index(1, 0))
    QTest.mouseClick(page.losses.viewport(), LEFT, pos=cell.center())
    user.wait(lambda: viewer.canvas.view.centre == ALARM.box.centre)
    assert [pane.caption.split("\n")[0] for pane in viewer.panes] == ["A: one", "B: two"]
    user.activate()
    user.keys("A")  # in the page's order, where the larger difference comes first
    user.wait(lambda: viewer.canvas.view.centre == RIGHT_PERSON.box.centre)
    assert user.tab.image.endswith("c.png")

    select(page.dataset, "NC4K")
    user.wait(lambda: names_in(page.gains) == ["a.png"])
    assert not page.losses.cells
    user.tab.results.setCurrentWidget(user.tab.results.notes)
    assert len(viewer.panes) == 1


def test_the_dataset_and_the_pair_are_there_after_a_restart(launch, tmp_path):
    write_truth(f"{tmp_path}/Test/{{dataset}}/GT")
    write_maps(f"{tmp_path}/Results/{{model}}/{{dataset}}", "ABC")
    user = launch()
    user.keys("Ctrl+3")
    with user.answering(choose(tmp_path / "Test")):
        user.pick(user.tab.truth_button, "Folder…")
    user.drop(tmp_path / "Results")
    user.wait_for_comparison()
    box = user.tab.subsets.box
    user.wait(box.count)
    titles = ["All (9)", "Dataset CAMO (3)", "Dataset COD10K (3)", "Dataset NC4K (3)"]
    assert list(map(box.itemText, range(box.count()))) == titles
    select(box, "Dataset NC4K (3)")
    user.wait_for_comparison()
    page = open_versus_page(user)
    select(page.b, "C")
    select(page.measure, "MAE")
    user.keys("Ctrl+Q")

    user = launch()
    user.keys("Ctrl+3")
    user.wait_for_comparison()
    page = open_versus_page(user)
    assert (page.shown, page.measure.currentText()) == (("A", "C"), "MAE")
    assert [row["name"] for row in user.tab.images.rows] == ["NC4K/1", "NC4K/2", "NC4K/3"]


def test_the_search_for_overlaps_shows_its_progress_on_the_page_and_for_a_report(
    launch, tmp_path, monkeypatch
):
    may_go_on, find_links = Event(), independence.find_links

    def pausing(shots, on_progress):
        while not may_go_on.wait(0.02):
            on_progress(1, 4)
        return find_links(shots, on_progress)

    monkeypatch.setattr(independence, "find_links", pausing)
    for folder in ("Test/GT", "one", "two"):
        write_masks(tmp_path / folder, a=BOTH, b=BOTH)
    for seed, name in enumerate("ab"):
        landscape(tmp_path / f"Test/Imgs/{name}.jpg", seed)
    user = launch()
    user.keys("Ctrl+3")
    user.tab.set_truth(tmp_path / "Test/GT")
    user.drop(tmp_path / "one", tmp_path / "two")
    user.wait_for_comparison()
    user.wait(user.window.commands["save_report"].isEnabled)
    with user.answering(choose(tmp_path / "r.html")):
        user.window.commands["save_report"].trigger()
    dialog = user.window.findChild(QProgressDialog)
    user.wait(lambda: dialog.findChild(QProgressBar).text() == "25%")
    dialog.canceled.emit()
    user.wait(lambda: not user.window.findChild(QProgressDialog))
    assert not (tmp_path / "r.html").exists()

    page = user.tab.versus
    user.tab.results.setCurrentWidget(page)
    user.wait(lambda: page.summary.text().endswith("one flight: 25%"))
    may_go_on.set()
    user.wait(lambda: page.summary.text().startswith("IoU: A has"))
