"""A project is never in two places: its folder is followed, or the save fails."""

import os
import shutil
import sys

import pytest

import skyloupe
from skyloupe import SkyloupeError
from skyloupe.core.files import write_atomically
from skyloupe.project.location import UnreachableStoreError, save_times
from skyloupe.project.project import Project
from skyloupe.project.record_file import RecordFile
from skyloupe.project.store import FolderGoneError, SaveError
from skyloupe.project.store_choice import choose_store
from tests.footage import write_video
from tests.support import LEFT_PERSON, RIGHT_PERSON, annotate, open_document, stroke
from tests.videos import draw, open_video


def marked(path, **options):
    return [x for x, y in skyloupe.read_annotations(path, **options).items() if y.instances]


@pytest.mark.parametrize("is_begun", [False, True])
@pytest.mark.parametrize("level", [0, 1], ids=["itself", "its parent"])
def test_a_renamed_folder_is_followed(folder, tmp_path, level, is_begun):
    (tmp_path / "trip").mkdir()
    folder = folder.rename(tmp_path / "trip/images")
    project = annotate(folder, "kim", {"a.png": [LEFT_PERSON]} if is_begun else {})
    document, old = open_document(project, "b.png"), [folder, folder.parent][level]
    new = old.rename(old.with_name("new")) / folder.relative_to(old)
    stroke(document, LEFT_PERSON)
    assert document.problem is None
    assert not old.exists()
    assert marked(new) == ["a.png"] * is_begun + ["b.png"]


def test_another_folder_of_the_old_name_gets_nothing(folder):
    document = open_document(Project(folder), "a.png")
    shutil.copytree(new := folder.rename(folder.with_name("new")), folder)
    stroke(document, LEFT_PERSON)
    assert marked(new) == ["a.png"]
    assert not (folder / "skyloupe").exists()


@pytest.mark.parametrize("is_apart", [False, True])
def test_a_folder_that_was_moved_away_is_asked_for(folder, tmp_path, is_apart):
    store = tmp_path / "work" if is_apart else None
    project = annotate(folder, "kim", {"a.png": [LEFT_PERSON]}, project=store)
    document, old = open_document(project, "b.png"), store or folder
    (tmp_path / "far").mkdir()
    new = old.rename(tmp_path / "far/away")
    stroke(document, LEFT_PERSON)
    assert isinstance(document.problem, FolderGoneError)
    assert not old.exists()
    with pytest.raises(SkyloupeError):
        project.relocate(tmp_path / "far")
    project.relocate(new)
    assert marked(new) == ["a.png", "b.png"]


def test_a_store_that_was_taken_away_is_not_begun_again(folder, tmp_path):
    document = open_document(annotate(folder, "kim", {"a.png": [LEFT_PERSON]}), "b.png")
    (folder / "skyloupe").rename(tmp_path / "taken")
    stroke(document, LEFT_PERSON)
    assert isinstance(document.problem, FolderGoneError)
    assert not (folder / "skyloupe").exists()


def test_commands_and_other_windows_follow_a_project_that_was_saved_elsewhere(folder, tmp_path):
    project = annotate(folder, "kim", {"a.png": [LEFT_PERSON]})
    other = open_document(Project(folder, annotator="kim"), "c.png")
    project.save_elsewhere(tmp_path / "usb")
    stroke(open_document(project, "b.png"), LEFT_PERSON)
    stroke(other, LEFT_PERSON)
    assert marked(folder) == marked(tmp_path / "usb") == ["a.png", "b.png", "c.png"]
    assert Project(folder).notices == []

    (tmp_path / "usb").rename(tmp_path / "unplugged")
    with pytest.raises(UnreachableStoreError, match=r"usb.*cannot be reached"):
        skyloupe.export(folder, tmp_path / "out")


def test_commands_follow_a_project_whose_old_store_is_read_only(folder, tmp_path, monkeypatch):
    def write(path, data):
        if path.is_relative_to(folder):
            raise PermissionError
        write_atomically(path, data)

    project = annotate(folder, "kim", {"a.png": [LEFT_PERSON]})
    with monkeypatch.context() as patch:
        patch.setattr("skyloupe.project.record_file.write_atomically", write)
        project.save_elsewhere(tmp_path / "usb")
    stroke(open_document(project, "b.png"), LEFT_PERSON)
    assert marked(folder) == ["a.png", "b.png"]

    shutil.rmtree(folder / "skyloupe")
    assert marked(annotate(folder, "kim", {"c.png": [LEFT_PERSON]}).store.media) == ["c.png"]


def test_work_that_an_older_version_saved_in_the_old_place_is_named(folder, tmp_path):
    annotate(folder, "kim", {"a.png": [LEFT_PERSON]}).save_elsewhere(tmp_path / "usb")
    later = (folder / "skyloupe/moved.json").stat().st_mtime + 1
    os.utime(folder / "skyloupe/annotations/kim/a.png.json", (later, later))
    assert "after this project had moved" in Project(folder).notices[0]


def test_the_store_with_the_newest_work_is_chosen(folder, tmp_path):
    annotate(folder, "kim", {"a.png": [LEFT_PERSON]}).save_elsewhere(tmp_path / "usb")
    (folder / "skyloupe/moved.json").unlink()  # as after choosing the older copy
    known = {folder: [usb := tmp_path / "usb/skyloupe"]}
    assert choose_store(folder / "b.png", None, known) == (usb, [])
    annotate(folder, "kim", {"b.png": [RIGHT_PERSON]}, project=usb)
    annotate(folder, "kim", {"c.png": [RIGHT_PERSON]})
    store, (notice,) = choose_store(folder, None, known)
    assert store is None
    assert notice.startswith(f"{usb} has work")
    assert choose_store(folder, usb, known) == (usb, [])
    shutil.rmtree(usb)
    for given in (None, usb.parent):
        with pytest.raises(UnreachableStoreError):
            choose_store(folder, given, known)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_folder_whose_name_is_not_utf_8_is_saved_and_found(folder, tmp_path):
    folder = folder.rename(tmp_path / os.fsdecode(b"v\xf6l"))
    annotate(folder, "kim", {"a.png": [LEFT_PERSON]}, project=tmp_path / "work")
    assert marked(tmp_path / "work") == ["a.png"]


def test_any_error_leaves_the_edit_unsaved_and_says_so(folder, monkeypatch):
    document, reported = open_document(Project(folder), "a.png"), []
    with monkeypatch.context() as patch:
        patch.setattr(RecordFile, "write", lambda *_: 1 / 0)
        patch.setattr(sys, "excepthook", lambda kind, *_: reported.append(kind))
        stroke(document, LEFT_PERSON)
    assert reported == [ZeroDivisionError]
    assert (type(document.problem), document.unsaved) == (SaveError, True)
    document.save()
    assert marked(folder) == ["a.png"]


def test_an_edit_to_a_video_counts_as_the_newest_work(tmp_path):
    document = open_video(write_video(tmp_path / "set/clip.mp4", 6))
    draw(document, 0, LEFT_PERSON)
    for file in document.store.folder.rglob("*.json"):
        os.utime(file, ns=(1, 1))
    draw(document, 1, LEFT_PERSON)
    times = save_times(document.store.folder)
    assert [path.name for path, time in times.items() if time > 1] == ["frames-000001.json"]
