"""The window meets renamed folders and images, other windows, and disks that are away."""

import json
import os
import shutil
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import skyloupe
from skyloupe.core import edits
from skyloupe.core.annotation import Status
from skyloupe.gui.common.preferences import PreferencesFile, RecentProject
from skyloupe.project.project import Project
from tests.flights import write_flight
from tests.gui.user import choose
from tests.support import (
    LEFT_PERSON,
    RIGHT_PERSON,
    annotate,
    block,
    files_in,
    noise_image,
    open_document,
    rename,
)

DAB = block(59, 49, 3, 3)


def dab(user):
    user.keys("Esc", "B")
    user.click(60, 50)


def go_on(user, item):
    user.keys("D")
    user.wait_for_image(item)


def saved(user):
    return user.window.status.saved.text()


def marked(path, **options):
    return [x for x, y in skyloupe.read_annotations(path, **options).items() if y.instances]


def reopen(launch, path, **options):
    user = launch()
    user.window.projects.open(path, **options)
    return user


@pytest.mark.parametrize("has_pointer", [True, False])
@pytest.mark.slow
def test_a_project_opens_where_it_was_last_saved(launch, folder, tmp_path, has_pointer):
    dab(user := launch(folder))
    (tmp_path / "usb").mkdir()
    with user.answering(choose(tmp_path / "usb")):
        user.window.commands["save_elsewhere"].trigger()
    if not has_pointer:  # as the first release left it
        (folder / "skyloupe/moved.json").unlink()
    go_on(user, "b.png")
    dab(user)
    user.keys("Ctrl+Q")

    (tmp_path / "usb").rename(tmp_path / "unplugged")
    user = reopen(launch, folder)
    user.wait(lambda: "usb" in user.notices and "cannot be reached" in user.notices)
    assert user.editor.project is None
    user.keys("Ctrl+Q")

    user = reopen(launch, folder)
    user.wait(lambda: "cannot be reached" in user.notices)
    with user.answering(choose(tmp_path / "unplugged")):
        user.press("Find it…")
    user.wait_for_image("b.png")
    assert (user.masks, user.notices) == ([DAB], "")
    assert launch(folder).masks == [DAB]


def test_the_older_copy_can_be_used_and_the_other_is_not_forgotten(launch, folder, tmp_path):
    dab(user := launch(folder))
    user.editor.project.save_elsewhere(tmp_path / "usb")
    go_on(user, "b.png")
    dab(user)
    user.keys("Ctrl+Q")
    (tmp_path / "usb").rename(tmp_path / "unplugged")
    user = reopen(launch, folder)
    user.press("Use the older copy")
    user.wait_for_image("b.png")
    go_on(user, "c.png")
    dab(user)
    user.keys("Ctrl+Q")
    (tmp_path / "unplugged").rename(tmp_path / "usb")
    assert "usb/skyloupe has work on these images" in launch(folder).notices.replace("\\", "/")


def test_a_store_kept_apart_outlasts_an_absent_disk_and_another_window(launch, folder, tmp_path):
    other = launch()
    dab(user := launch(folder, project=tmp_path / "work"))
    user.keys("Ctrl+Q")
    other.window.close()
    (tmp_path / "work").rename(tmp_path / "unplugged")
    user = reopen(launch, folder)
    user.press("Open without it")
    user.wait_for_image()
    user.keys("Ctrl+Q")
    (tmp_path / "unplugged").rename(tmp_path / "work")
    assert launch(folder).masks == [DAB]


def test_the_store_of_a_video_is_not_forgotten_either(launch, tmp_path):
    write_flight(videos := tmp_path / "videos/flight", 5)
    user = reopen(launch, videos, project=tmp_path / "work")
    user.wait(lambda: user.tab and user.tab.video_view.editor.document)
    user.tab.state.project.store.declare()
    user.keys("Ctrl+Q")
    (tmp_path / "work").rename(tmp_path / "unplugged")
    user = launch()
    user.window.tabs.open_sequences(videos, None)
    user.wait(lambda: "cannot be reached" in user.notices)
    (tmp_path / "unplugged").rename(tmp_path / "work")
    user.try_again("cannot be reached")
    user.wait(lambda: user.tab.state.project)
    assert user.tab.state.project.store.folder == tmp_path / "work/skyloupe"


def test_windows_merge_their_preferences(tmp_path):
    first, second = (PreferencesFile(tmp_path / "preferences.json") for _ in range(2))
    first.preferences.theme, second.preferences.brush_size = "dark", 9
    for file, name in ((first, "a"), (second, "b")):
        file.preferences.shortcuts[name] = ["F2"]
        file.preferences.remember(RecentProject(media=name, store=name, annotator="kim"))
        file.preferences.remember_store(tmp_path, tmp_path / name)
    for file in (first, second, first):
        file.save()
    merged = PreferencesFile(tmp_path / "preferences.json").preferences
    assert (merged.theme, merged.brush_size, set(merged.shortcuts)) == ("dark", 9, {"a", "b"})
    assert [place.media for place in merged.places] == ["b", "a"]
    assert merged.stores == {str(tmp_path): [str(tmp_path / name) for name in "ab"]}


def test_a_store_that_the_first_release_remembered_is_found(launch, folder, tmp_path):
    annotate(folder, "kim", {"a.png": [DAB]}, project=tmp_path / "work")
    place = {"media": str(folder), "store": str(tmp_path / "work/skyloupe"), "annotator": "kim"}
    (tmp_path / "preferences.json").write_text(json.dumps({"places": [place]}))
    assert launch(folder).masks == [DAB]


def test_a_folder_that_is_renamed_while_open_is_followed(user, folder):
    dab(user)
    new = folder.rename(folder.with_name("renamed"))
    go_on(user, "b.png")
    dab(user)
    assert (saved(user), folder.exists(), marked(new)) == ("Saved", False, ["a.png", "b.png"])
    assert [place.media for place in user.window.preferences.places] == [str(new)]


def test_a_folder_that_is_moved_away_can_be_found(user, folder, tmp_path):
    (tmp_path / "far").mkdir()
    new = folder.rename(tmp_path / "far/away")
    dab(user)
    assert (saved(user), folder.exists()) == ("Not saved", False)
    with user.answering(choose(new)):
        user.press("Find it…")
    assert (saved(user), marked(new)) == ("Saved", ["a.png"])
    assert set(user.window.notices.texts) <= {"sam"}  # which fails to load at any moment


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_folder_whose_name_is_not_utf_8_is_saved_and_remembered(launch, folder, tmp_path):
    folder = folder.rename(tmp_path / os.fsdecode(b"v\xf6l"))
    dab(user := launch(folder, project=tmp_path / "work"))
    assert (saved(user), marked(tmp_path / "work")) == ("Saved", ["a.png"])
    user.keys("Ctrl+Q")
    assert launch(folder).masks == [DAB]


@pytest.mark.parametrize("is_open", [False, True])
def test_renumbered_images_show_their_own_masks(launch, folder, is_open):
    annotate(folder, "kim", {"a.png": [LEFT_PERSON], "b.png": [RIGHT_PERSON]})
    user = launch(folder / "c.png") if is_open else None
    rename(folder, {"a.png": "b.png", "b.png": "d.png", "c.png": "a.png"})
    before, user = files_in(folder), user or launch(folder / "d.png")
    user.keys("A")
    user.wait_for_image("b.png")
    items = user.panels.items.model
    assert (user.masks, user.notices) == ([LEFT_PERSON], "")
    counts = {"a.png": 0, "b.png": 1, "d.png": 1}  # the first survey may come before the check
    user.wait(lambda: {x: y.instances for x, y in items.summaries.items()} == counts)
    assert items.rows == list(counts)
    assert files_in(folder) == before
    dab(user)
    assert [user.on_disk(x).mask for x in ("b.png", "d.png")] == [LEFT_PERSON | DAB, RIGHT_PERSON]


def test_a_renaming_shows_on_coming_back_to_the_window(user, folder, qapp):
    dab(user)
    rename(folder, {"a.png": "c.png", "c.png": "z.png"})
    qapp.applicationStateChanged.emit(Qt.ApplicationActive)
    user.wait_for_image("c.png")
    assert (user.panels.items.model.rows, user.masks) == (["b.png", "c.png", "z.png"], [DAB])


def test_masks_stay_while_their_folder_is_away(user, folder, tmp_path):
    dab(user)
    (tmp_path / "far").mkdir()
    folder.rename(tmp_path / "far/away")
    user.keys("Ctrl+4", "Ctrl+1", "Esc")
    user.click(90, 90)
    (tmp_path / "far/away").rename(folder)
    user.try_again("Not saved")
    assert user.on_disk().mask == DAB | block(89, 89, 3, 3)


def test_images_that_swapped_names_are_found_in_the_background(launch, folder):
    annotate(folder, "kim", {"b.png": [LEFT_PERSON]})
    rename(folder, {"b.png": "c.png", "c.png": "b.png"})
    user = launch(folder)
    summary = user.panels.items.model.summary
    user.wait(lambda: [summary(x).status for x in ("b.png", "c.png")] == [Status.TODO, Status.DONE])


@pytest.fixture
def changed(launch, folder):
    annotate(folder, "kim", {"a.png": [LEFT_PERSON], "c.png": [LEFT_PERSON]})
    for seed, name in enumerate(("a.png", "c.png"), 7):
        noise_image(folder / name, seed=seed)
    user = launch(folder)
    user.wait(lambda: user.panels.items.model.summary("c.png").problem == "image has changed")
    return user


@pytest.mark.parametrize(
    ("choice", "masks"), [("The masks fit", [LEFT_PERSON, DAB]), ("Start again", [DAB])]
)
def test_a_stroke_on_a_changed_image_waits_for_a_choice(changed, folder, choice, masks):
    before = files_in(folder)
    dab(changed)
    assert (saved(changed), files_in(folder)) == ("Not saved", before)
    changed.press(choice)
    assert saved(changed) == "Saved"
    assert "has changed" not in changed.notices
    document = open_document(Project(folder, annotator="kim"), "a.png")
    assert ([x.mask for x in document.annotation.instances], document.problem) == (masks, None)


def test_all_changed_images_can_be_confirmed(changed, folder, tmp_path):
    with changed.answering(lambda dialog: changed.press("Confirm them all", dialog)):
        changed.press("All changed images fit…")
    items = changed.panels.items.model
    changed.wait(
        lambda: changed.notices == "The masks of 2 images are confirmed." and items.surveyed
    )
    assert [items.summary(item).problem for item in items.rows] == [None] * 3
    assert skyloupe.export(folder, tmp_path / "out").exported == ["a.png", "c.png"]


def test_a_verdict_does_not_confirm_old_verified_masks(launch, team):
    user = launch(team)
    user.keys("Ctrl+2")
    user.wait_for_comparison("a.png")
    user.keys("1")
    user.keys("Ctrl+Q")
    noise_image(team / "a.png", seed=9)
    for name in ("kim", "lee"):
        open_document(Project(team, annotator=name), "a.png").start_again()
    annotate(team, "kim", {"a.png": [DAB]})
    annotate(team, "lee", {"a.png": []})

    user = launch(team)
    user.keys("Ctrl+2")
    user.wait_for_comparison("a.png")
    user.press("Start again")
    user.keys("1")
    assert skyloupe.read_annotations(team, annotator="verified")["a.png"].mask == DAB


def test_a_sync_programs_copy_is_offered(launch, folder):
    annotate(folder, "kim", {"a.png": [LEFT_PERSON, RIGHT_PERSON]})
    own = folder / "skyloupe/annotations/kim/a.png.json"
    shutil.copy(own, own.with_name("a.png (conflicted copy 2026-12-28).json"))
    annotate(folder, "kim", {"a.png": [LEFT_PERSON]})
    user = launch(folder)
    assert user.panels.items.model.rows == ["a.png", "b.png", "c.png"]
    assert user.panels.items.model.summary("a.png").problem == "has a second version"
    assert "Shown: 1 instance, done. The other: 2 instances, done." in user.notices
    user.press("Use the other")
    assert user.masks == [LEFT_PERSON, RIGHT_PERSON]
    assert "second version" not in user.notices


def test_typing_goes_on_while_a_colleague_adds_an_attribute(user, folder):
    theirs = open_document(project := Project(folder, annotator="lee"), "a.png")
    project.store.declare(attribute="split")
    theirs.apply("split", edits.set_attribute(theirs.annotation, "split", "test"))
    user.type_into(user.panels.image.attributes["scene"].lineEdit(), "f")
    for letter in "ield":
        QTest.keyClicks(QApplication.focusWidget(), letter)
    assert Project(folder).attributes_of("a.png") == {"scene": "field", "split": "test"}
    assert (user.editor.item, user.notices) == ("a.png", "")
    assert user.panels.image.attributes["split"].currentText() == "test"
