"""Colleagues' saves, renamings and the guideline appear in an open window."""

import pytest
from PySide6.QtTest import QTest

import skyloupe
from skyloupe.core.annotation import Status
from skyloupe.core.verdict import VerdictChoice
from skyloupe.gui.editor import store_poller
from skyloupe.project.store import Store
from tests.footage import write_video
from tests.gui.user import LEFT
from tests.support import LEFT_PERSON, RIGHT_PERSON, annotate, block
from tests.verifier import Verifier
from tests.videos import draw, open_video


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(store_poller, "_LEAST_PAUSE_SECONDS", 0.05)


def test_saves_appear_but_never_over_unsaved_work(user, folder):
    model = user.panels.items.model
    annotate(folder, "kim", {"a.png": [LEFT_PERSON], "b.png": [LEFT_PERSON]}, scene="snow")
    Store.open(folder).declare(class_name="dog", attribute="weather")
    user.wait(lambda: model.summary("b.png").status is Status.DONE and user.masks)
    user.wait(lambda: user.panels.instances.classes.count() == 2)
    assert [x.currentText() for x in user.panels.image.attributes.values()] == ["snow", ""]

    annotate(folder, "kim", {"a.png": [RIGHT_PERSON], "c.png": [RIGHT_PERSON]})
    user.editor.edit("clear", lambda old: old.with_objects(()))
    user.wait(lambda: model.summary("c.png").status is Status.DONE)
    assert (user.masks, "changed by someone else" in user.notices) == ([], True)


def test_the_agreement_tab_catches_up_and_keeps_the_image_in_hand(launch, folder):
    annotate(folder, "kim", {item: [LEFT_PERSON, RIGHT_PERSON] for item in ("a.png", "b.png")})
    annotate(folder, "lee", {"a.png": [block(10, 10, 10, 10)]})
    user = launch(folder)
    user.keys("Ctrl+2")
    user.wait_for_comparison("a.png")
    user.keys("Tab")
    tab, case = user.tab, user.tab.queue.case
    annotate(folder, "lee", {"b.png": [LEFT_PERSON]})
    user.wait(lambda: "2 of 2" in tab.headline.text())
    assert tab.queue.case is case
    (pat := Verifier(folder)).give(VerdictChoice.TAKE, pat.kim)
    user.wait(lambda: "1 of 2" in tab.headline.text())
    annotate(folder, "lee", {"a.png": [LEFT_PERSON]})
    user.wait(lambda: tab.preview and LEFT_PERSON in tab.preview.masks.values())


def test_renaming_and_the_guideline_reach_a_colleagues_window(launch, folder):
    annotate(folder, "kim", {"a.png": [LEFT_PERSON]})
    other = launch(folder)
    other.keys("B")
    other.click(60, 50)
    said, user = [], launch(folder)
    other.editor.said.connect(said.append)

    def run(command, field, text):
        def answer(dialog):
            QTest.keyClicks(getattr(dialog, field), text)
            dialog.confirm.click()

        with user.answering(answer):
            user.window.commands[command].trigger()

    run("rename_class", "new", "soldier")
    assert user.editor.classes == ["person"]
    user.press("Upgrade the project")
    run("rename_annotator", "new", "Kim Lee")
    assert other.panels.guideline.isHidden()
    run("guideline", "text", "<b>No</b> shadows")
    for each in (user, other):
        each.wait(lambda each=each: each.panels.guideline.isVisible())
        assert each.panels.guideline.line.text() == "<b>No</b> shadows"
        editor = each.editor
        assert editor.classes == [editor.class_name] == ["soldier"]
        assert editor.annotation.class_names == ["soldier"] * 2
        assert editor.project.annotator == "Kim Lee"
    assert "“person” is now “soldier”, for everybody on the project" in said
    other.activate()
    for key, count in (("Ctrl+Z", 1), ("Ctrl+Shift+Z", 2)):  # of the stroke before the renamings
        other.keys(key)
        assert skyloupe.read_annotations(folder)["a.png"].class_names == ["soldier"] * count


def test_a_new_guideline_waits_for_the_end_of_a_stroke(user, folder):
    user.keys("B")
    user.click(10, 10)
    with user.qtbot.waitSignal(user.editor.files_changed):
        pass
    handle, place = user.window.windowHandle(), user.canvas.mapTo(user.window, user.at(60, 50))
    QTest.mousePress(handle, LEFT, pos=place)
    skyloupe.write_guideline(folder, "No shadows.")
    with user.qtbot.waitSignal(
        user.editor.files_changed, check_params_cb=lambda x: x.includes("guideline.json")
    ):
        pass
    was_hidden = user.panels.guideline.isHidden()
    QTest.mouseRelease(handle, LEFT, pos=place)
    assert was_hidden
    user.wait(user.panels.guideline.isVisible)


def test_two_edits_of_the_guideline_are_joined(user, folder):
    user.editor.project.store.declare()
    skyloupe.write_guideline(folder, "Include rifles.\nNo shadows.")

    def answer(dialog):
        dialog.text.setPlainText("No shadows.\nInclude helmets.")
        skyloupe.write_guideline(folder, "Include rifles.\nNo shadows.\nNo dogs.")
        dialog.confirm.click()
        assert "A colleague has changed" in dialog.problem.text()
        dialog.confirm.click()

    with user.answering(answer):
        user.window.commands["guideline"].trigger()
    assert skyloupe.read_guideline(folder) == "No shadows.\nInclude helmets.\nNo dogs."


def test_a_video_shows_what_was_saved_elsewhere_and_who_has_begun_it(review, tmp_path):
    root = write_video(tmp_path / "videos/flight.mp4", 30).parent
    user = review(root)
    draw(open_video(root, annotator="lee"), 0, RIGHT_PERSON, None)
    user.wait(lambda: "To see the work of lee" in user.notices)
    draw(open_video(root), 0, LEFT_PERSON, None)
    user.wait(lambda: user.masks == [LEFT_PERSON] and "lee" not in user.notices)

    user.keys("Shift+W")
    user.drag((100, 60), (120, 70))
    with user.qtbot.waitSignal(user.editor.files_changed):
        pass
    assert (user.editor.saved_document.problem, len(open_video(root).video.at(0).objects)) == (
        None,
        2,
    )
    user.keys("Ctrl+Z")  # its own save has not cleared the history
    assert len(open_video(root).video.at(0).objects) == 1
