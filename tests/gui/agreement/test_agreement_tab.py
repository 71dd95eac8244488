import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QCheckBox, QLabel

import skyloupe
from skyloupe.core.annotation import Status
from skyloupe.core.mask import Mask
from tests.foreign import write_boxes
from tests.gui.user import choose, enter
from tests.support import LEFT_PERSON, RIGHT_PERSON, annotate, block, files_in, write_masks

LEES = block(12, 10, 10, 20)


@pytest.fixture
def user(launch, team):
    user = launch(team)
    user.keys("Ctrl+2")
    user.wait_for_comparison("a.png")
    return user


def verified(folder, item="a.png"):
    return skyloupe.read_annotations(folder, annotator="verified")[item]


def statuses(user):
    return [row["verdict"] for row in user.tab.images.rows]


def start_audit(user, auditor, count):
    def fill(dialog):
        QTest.keyClicks(dialog.auditor, auditor)
        dialog.amount.selectAll()
        QTest.keyClicks(dialog.amount, str(count))
        user.press("Start", dialog)

    user.keys("Ctrl+2")
    with user.answering(fill):
        user.press("New audit…")
    user.wait(lambda: user.tab.audits.audit)


def finish_sample(user):
    for item in user.editor.project.blind_audit.items:
        user.wait_for_image(item)
        user.keys("C")
        user.polygon(10, 10, 20, 20)
        user.keys("Shift+D")


def test_the_queue_starts_zoomed_in_on_the_missed_person(user):
    assert statuses(user) == ["open", "open", "identical"]
    assert user.tab.viewer.canvas.view.centre == RIGHT_PERSON.box.centre
    assert user.tab.cases.view.model().item(0).text() == "1  marked by A only"
    assert not user.window.commands["majority"].isEnabled()


@pytest.mark.parametrize(
    ("keys", "result"),
    [
        ("12", RIGHT_PERSON | LEES),
        ("23", LEFT_PERSON | LEES),
        ("I4", LEFT_PERSON & LEES),
        ("I1", LEFT_PERSON | RIGHT_PERSON),
    ],
)
@pytest.mark.slow
def test_one_key_settles_a_person_or_an_image_and_moves_on(user, team, keys, result):
    originals = files_in(team / "skyloupe/annotations")
    user.keys(*keys)
    user.wait_for_comparison("b.png")
    assert (verified(team).mask, verified(team).status) == (result, Status.DONE)
    assert statuses(user)[:2] == ["verified", "open"]
    assert files_in(team / "skyloupe/annotations") == originals


def test_a_third_annotator_enables_a_third_key_and_the_majority_verdict(user, team):
    annotate(team, "max", {"a.png": [block(14, 10, 10, 20), RIGHT_PERSON]})
    user.pick(user.tab.layers.add_button, "max")
    user.wait_for_comparison("a.png")
    user.keys("6", "5")
    assert verified(team).mask == RIGHT_PERSON | LEES


def test_undo_returns_to_the_image_and_the_verdict_is_gone(user, team):
    user.keys("1", "2")
    user.wait_for_comparison("b.png")
    user.keys("Ctrl+Z")
    user.wait_for_comparison("a.png")
    assert (verified(team).mask, statuses(user)[0]) == (RIGHT_PERSON, "begun")
    assert user.tab.queue.case.extent == LEFT_PERSON | LEES
    user.keys("Ctrl+Shift+Z")
    assert verified(team).status is Status.DONE


def test_redrawing_uses_the_normal_tools_and_settles_only_that_person(user, team):
    originals = files_in(team / "skyloupe/annotations")
    user.keys("Shift+R")
    user.wait(lambda: user.masks == [RIGHT_PERSON])
    user.keys("Ctrl+Z", "C")
    user.polygon(100, 72, 106, 74)
    user.keys("Shift+D")
    user.wait(lambda: user.tab)
    assert (verified(team).mask, statuses(user)[0]) == (block(100, 60, 6, 14), "begun")
    user.keys("2")
    assert (verified(team).mask, verified(team).status) == (
        block(100, 60, 6, 14) | LEES,
        Status.DONE,
    )
    assert files_in(team / "skyloupe/annotations") == originals
    user.keys("Ctrl+1")
    user.wait(lambda: user.masks == [LEFT_PERSON, RIGHT_PERSON])
    assert "has verified masks" in user.notices


def test_a_redrawing_cannot_change_the_attributes_that_the_annotators_share(user, team):
    user.keys("Shift+R")
    user.wait(lambda: user.masks == [RIGHT_PERSON])
    user.type_into(user.panels.image.attributes["scene"], "j")
    user.press("Back, with no verdict")
    user.keys("Ctrl+1")
    user.wait(lambda: user.masks == [LEFT_PERSON, RIGHT_PERSON])
    user.type_into(user.panels.image.attributes["scene"], "snow")
    assert user.editor.annotation.attributes == {"scene": "snow"}


def test_an_image_goes_back_with_a_note_to_whoever_missed_someone(user, launch, team):
    with user.answering(enter("Right of the path")):
        user.keys("Shift+B")
    assert statuses(user)[0] == "sent back"
    user.keys("Ctrl+1")
    with user.answering(enter("lee")):
        user.press("Annotator: kim ▾")
    user.wait(lambda: "kim sent it back to lee: Right of the path" in user.notices)
    assert user.editor.annotation.status is Status.SENT_BACK


def test_hidden_names_are_nowhere_and_the_keys_follow_the_letters(user, team):
    user.keys("Shift+H", "I")
    a = next(layer.name for layer, letter in user.tab.queue.letters.items() if letter == "A")
    user.keys("1")
    user.wait_for_comparison("b.png")
    user.keys("A", "Y")
    user.wait_for_comparison("a.png")
    assert verified(team).mask == skyloupe.read_annotations(team, annotator=a)["a.png"].mask
    shown = [x.text() for x in user.tab.findChildren(QLabel) if x.isVisible()]
    shown += [user.tab.cases.log.toPlainText(), *(pane.caption for pane in user.tab.viewer.panes)]
    assert "Image: kim took the masks of A" in shown
    assert not [text for text in shown if "lee" in text]
    assert not any(part.isVisible() for part in (user.tab.layers, user.tab.results))


def test_a_verdict_that_cannot_be_saved_is_kept_and_reported(user, team):
    (team / "skyloupe/verified").touch()
    user.keys("I", "2")
    assert ("Not saved" in user.notices, user.tab.image) == (True, "a.png")
    (team / "skyloupe/verified").unlink()
    user.try_again("Not saved")
    assert verified(team).mask == LEES


def test_folders_of_masks_lead_to_a_project_for_the_verdicts(launch, folder, tmp_path):
    user = launch()
    user.keys("Ctrl+2")
    user.drop(write_masks(tmp_path / "A", a=LEFT_PERSON), write_masks(tmp_path / "B", a=LEES))
    user.press("Open it")
    user.wait(lambda: user.tab.queue.document)
    user.keys("3")
    (instance,) = verified(folder).instances
    assert (instance.mask, instance.class_name) == (LEFT_PERSON | LEES, "person")


def test_a_blind_pass_shows_nothing_of_anyone_elses_work(launch, folder, tmp_path):
    people = dict.fromkeys(("a.png", "b.png", "c.png"), (LEFT_PERSON,))
    annotate(folder, "kim", people, scene="one man by the rock")
    write_masks(tmp_path / "GT", a=LEFT_PERSON, b=LEFT_PERSON, c=LEFT_PERSON)
    user = launch(folder)
    user.keys("G", "Z")
    start_audit(user, "Lee", 3)
    user.press("Go on as Lee")
    user.wait(lambda: user.editor.project.blind_audit and user.editor.document)
    user.keys("Ctrl+2", "Ctrl+3", "G")
    user.wait(lambda: user.panels.items.model.surveyed)
    assert (user.tab, user.canvas.overlays, user.canvas.fitted) == (None, [], True)
    assert {(x.status, x.instances, x.iou) for x in user.panels.items.model.summaries.values()} == {
        (Status.TODO, 0, None)
    }
    widgets = user.window.findChildren(QLabel) + user.window.findChildren(QAbstractButton)
    assert not [x for x in widgets if x.isVisible() and ("kim" in x.text() or "IoU" in x.text())]
    assert (user.panels.image.attributes, user.window.commands["export"].isEnabled()) == ({}, False)

    finish_sample(user)
    user.press("Hand in…")
    user.wait(lambda: not user.editor.project.blind_audit)
    user.keys("Ctrl+2")
    user.wait_for_comparison()
    assert "Mean IoU 0.500" in user.tab.headline.text()
    assert user.editor.project.annotator == "kim"


def test_a_package_goes_out_and_its_masks_come_back(launch, folder, tmp_path):
    annotate(folder, "kim", dict.fromkeys(("a.png", "b.png", "c.png"), (LEFT_PERSON,)))
    home = launch(folder)
    start_audit(home, "Lee", 2)
    with home.answering(choose(tmp_path / "job")):
        home.press("Package…")
    home.wait(lambda: "job.zip to Lee" in home.notices)

    away = launch(tmp_path / "job.zip")
    assert (away.editor.project.annotator, len(away.panels.items.model.rows)) == ("Lee", 2)
    finish_sample(away)
    with away.answering(choose(tmp_path / "back.zip")):
        away.press("Hand in…")

    home.activate()
    with home.answering(choose(tmp_path / "back.zip")):
        home.press("Import…")
    home.wait(lambda: "Mean IoU 0.500" in home.tab.headline.text() and home.tab.result)
    assert "2 imported from Lee" in home.notices
    assert home.tab.audits.description.text().startswith("Closed")


def test_an_impossible_sample_is_explained_in_the_dialog(user):
    def ask_too_much(dialog):
        QTest.keyClicks(dialog.auditor, "lee")
        user.press("Start", dialog)

    def give_up(dialog):
        causes.append(dialog.problem.text())
        QTest.keyClick(dialog, Qt.Key_Escape)

    causes = []
    with user.answering(ask_too_much, give_up):
        user.press("New audit…")
    assert "no finished image that is new to lee" in causes[0]


def test_export_takes_the_verified_masks_and_holds_back_an_open_dispute(user, tmp_path):
    def as_team(dialog):
        assert "1 image is held back:\nb.png: finished with different" in dialog.explanation.text()
        enter(str(tmp_path / "team"))(dialog)

    def as_kim(dialog):
        QTest.keyClicks(dialog.whose, "Only k")
        enter(str(tmp_path / "kim"))(dialog)

    user.keys("I", "2")
    with user.answering(as_team):
        user.keys("Ctrl+Shift+E")
    user.wait(lambda: "2 exported (1 with verified masks)" in user.notices)
    assert all(x in user.notices for x in ("1 held back, 0 failed", "b.png: finished with"))
    with user.answering(as_kim):
        user.keys("Ctrl+Shift+E")
    user.wait(lambda: "3 exported (1 with verified masks)" in user.notices)
    masks = [skyloupe.read_mask(tmp_path / f"kim/GT/{name}.png") for name in "abc"]
    assert masks == [LEES, LEFT_PERSON, Mask()]


@pytest.mark.parametrize("way_out", ["Back, with no verdict", "Ctrl+3", "Ctrl+Q"])
@pytest.mark.slow
def test_leaving_a_redrawing_untouched_changes_nothing(user, team, way_out):
    user.keys("I", "2")
    user.wait_for_comparison("b.png")
    user.keys("A")
    user.wait_for_comparison("a.png")
    before = verified(team)
    user.keys("Shift+R")
    user.wait(lambda: user.masks == [LEES])
    user.keys(way_out) if "+" in way_out else user.press(way_out)
    assert verified(team) == before


def test_an_unfinished_redrawing_is_kept_but_is_no_verdict(user, team):
    user.keys("I", "Shift+R")
    user.wait(lambda: len(user.masks) == 2)
    user.keys("Esc", "B")
    user.canvas.fit()
    user.click(60, 100)
    user.press("Back, with no verdict")
    assert (len(verified(team).instances), verified(team).verdicts) == (3, ())
    assert len(user.tab.queue.open_cases) == 2
    assert user.tab.cases.view.model().item(2).text() == "1 more, drawn by a verifier"


def test_the_theme_can_change_while_plots_are_drawn(user):
    light = next(x for x in user.window.commands["theme"].menu().actions() if x.text() == "Light")
    light.trigger()
    user.wait(lambda: user.tab.results.charts.view.backgroundBrush().color().lightness() > 200)


def test_somebody_who_starts_after_the_project_was_opened_is_listed(launch, folder):
    annotate(folder, "lee", {"a.png": [LEES]})
    user = launch(folder)
    user.keys("Ctrl+2", "Ctrl+1", "C")
    user.polygon(12, 10, 22, 20)
    user.keys("Shift+D", "Ctrl+2")
    user.wait_for_comparison("a.png")
    assert "Mean IoU 0.500" in user.tab.headline.text()


def test_an_image_finished_since_the_comparison_waits_for_a_refresh(user, team):
    annotate(team, "lee", {"c.png": [LEES]}, finish=False)
    user.keys("F5")
    user.wait_for_comparison("a.png")
    annotate(team, "lee", {"c.png": [LEES]})
    user.click_row(2)
    user.wait(lambda: "not finished by lee" in user.tab.viewer.canvas.message)
    user.keys("F5")
    user.wait_for_comparison("c.png")


def test_the_list_of_images_shows_what_was_sent_back_meanwhile(user):
    def to_everybody(dialog):
        for box in dialog.findChildren(QCheckBox):
            box.setChecked(True)
        dialog.accept()

    user.keys("D")
    user.wait_for_comparison("b.png")
    with user.answering(to_everybody):
        user.keys("Shift+B")
    user.keys("Ctrl+1")
    assert (user.editor.item, user.panels.items.model.summary("b.png").status) == (
        "a.png",
        "sent back",
    )


def test_boxes_are_compared_but_never_become_verified_masks(launch, tmp_path):
    kim = write_boxes(tmp_path / "kim", "voc", (10, 8, 6, 10), (40, 30, 8, 5))
    lee = write_boxes(tmp_path / "lee", "coco", (10, 8, 6, 10))
    user = launch(kim)
    user.keys("Ctrl+2")
    user.tab.layers.set_sources([])
    user.drop(kim, lee)
    user.wait_for_comparison("a.png")
    people = [user.tab.cases.view.model().item(row).text() for row in range(2)]
    assert people == ["1  marked by A only", "2  A: human, B: person"]
    user.keys("I1")
    assert not (kim / "skyloupe/verified").exists()


def test_the_tab_fits_a_laptop_without_scrolling_sideways(user):
    images = user.tab.images

    def shown():
        return [x.key for i, x in enumerate(images.table.columns) if not images.isColumnHidden(i)]

    user.window.resize(1366, 700)
    user.qtbot.wait(50)
    assert (user.window.width(), user.window.height()) == (1366, 700)
    assert images.horizontalScrollBar().maximum() == 0
    narrow = shown()
    assert {"image", "iou", "verdict"} <= set(narrow)
    user.tab.setSizes([700, 600])
    user.wait(lambda: len(shown()) > len(narrow))
