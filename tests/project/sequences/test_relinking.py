"""Corrections follow a video's content, whatever becomes of its name."""

import json
import os
import shutil
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from skyloupe.core.errors import SkyloupeError
from skyloupe.project.record_file import ConflictError
from skyloupe.project.sequences.sequence_set import SequenceSet
from tests.footage import gliding, numbered_frame, write_label_json, write_rows, write_video
from tests.support import files_in
from tests.videos import flag, mark_absent, open_video


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "set"
    write_video(root / "a.mp4", 5)
    write_video(root / "b.mp4", 6)
    return root


def note(path, name, text, frame=0):
    flag(document := open_video(path, name), frame, text)
    assert not document.problem


def notes_in(path):
    """It also checks that opening writes nothing."""
    folder = path if path.is_dir() else path.parent
    before, sequences = files_in(folder), SequenceSet(path)
    notes = {
        x.name: " ".join(sequences.document(x).video.notes.values()) for x in sequences.sequences
    }
    assert files_in(folder) == before
    return notes


def swap(first, second):
    spare = first.rename(first.with_name("spare"))
    second.rename(first)
    spare.rename(second)


def write_frames(folder, numbers):
    folder.mkdir(parents=True, exist_ok=True)
    for place, number in enumerate(numbers):
        Image.fromarray(numbered_frame(number)).save(folder / f"{place}.bmp")


def forget_digest(file):
    record = json.loads(file.read_text())
    file.write_text(json.dumps({x: y for x, y in record.items() if x not in ("digest", "item")}))


def test_a_moved_video_keeps_its_corrections_and_its_next_save_moves_their_file(root):
    note(root, "a", "one")
    (root / "day 2").mkdir()
    (root / "a.mp4").rename(root / "day 2/ridge.mov")
    assert notes_in(root) == {"b": "", "day 2/ridge": "one"}
    assert notes_in(root / "day 2/ridge.mov") == {"ridge": "one"}
    note(root, "day 2/ridge", "two", 1)
    assert list(files_in(root / "skyloupe/tracks")) == [
        root / "skyloupe/tracks/day 2/ridge/thermal.json"
    ]
    assert notes_in(root) == {"b": "", "day 2/ridge": "one two"}
    assert not SequenceSet(root).notices


def test_another_video_under_the_old_name_takes_and_replaces_nothing(root, tmp_path):
    note(root, "a", "old")
    before = files_in(root / "skyloupe")
    (root / "a.mp4").rename(tmp_path / "away.mp4")
    write_video(root / "a.mp4", 7)
    assert notes_in(root) == {"a": "", "b": ""}
    assert "a is not the video that was corrected" in SequenceSet(root).notices[0]
    note(root, "a", "new")
    assert before.items() <= files_in(root / "skyloupe").items()
    (tmp_path / "away.mp4").rename(root / "c.mp4")
    assert notes_in(root) == {"a": "new", "b": "", "c": "old"}


def test_corrections_that_were_held_back_can_be_copied_to_a_video_encoded_again(root):
    note(root, "a", "old")
    before = files_in(root / "skyloupe")
    write_video(root / "a.mp4", 5, "mpeg4")
    document = open_video(root, "a")
    document.copy_from(document.sequence.held_back)
    assert (notes_in(root)["a"], SequenceSet(root).notices) == ("old", [])
    assert before.items() <= files_in(root / "skyloupe").items()


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from([*"abcd", "edit", "edit"]))))
@pytest.mark.slow
def test_no_order_of_renames_swaps_and_edits_mixes_them_up(tmp_path_factory, steps):
    root, wanted = tmp_path_factory.mktemp("set"), dict.fromkeys("abc", "")
    for name in wanted:
        (root / f"{name}.mp4").write_text(name)
    for number, (name, other) in enumerate([("a", "edit"), ("b", "edit"), *steps]):
        if name not in wanted or name == other:
            continue
        if other == "edit":
            note(root, name, str(number), number)
            wanted[name] = f"{wanted[name]} {number}".strip()
        elif other in wanted:
            swap(root / f"{name}.mp4", root / f"{other}.mp4")
            wanted[name], wanted[other] = wanted[other], wanted[name]
        else:
            (root / f"{name}.mp4").rename(root / f"{other}.mp4")
            wanted[other] = wanted.pop(name)
        assert notes_in(root) == wanted
        assert not SequenceSet(root).notices


def test_a_folder_of_frames_is_known_by_its_frames(tmp_path):
    write_frames(tmp_path / "a", range(5))
    write_label_json(tmp_path / "a/IR_label.json", gliding(5))
    note(tmp_path, "a", "one")
    (tmp_path / "a").rename(tmp_path / "b")
    for frame in (tmp_path / "b").glob("*.bmp"):
        frame.rename(frame.with_stem(f"frame{frame.stem}"))
    write_frames(tmp_path / "a", [0, 1, 9, 3, 4])
    assert notes_in(tmp_path) == {"a": "", "b": "one"}


def test_a_video_that_leaves_a_folder_with_its_own_store_keeps_them(root):
    write_video(root / "day 1/c.mp4", 7)
    note(root / "day 1/c.mp4", "c", "one")
    (root / "day 1/c.mp4").rename(root / "c.mp4")
    note(root, "c", "two", 1)
    assert notes_in(root)["c"] == "one two"


def test_a_copy_does_not_take_them_from_the_original(root):
    note(root, "b", "one")
    shutil.copy(root / "b.mp4", root / "a copy.mp4")
    assert notes_in(root / "a copy.mp4") == {"a copy": ""}
    note(root / "a copy.mp4", "a copy", "two")
    assert notes_in(root) == {"a": "", "a copy": "two", "b": "one"}
    assert not SequenceSet(root / "b.mp4").notices


def test_corrections_with_no_digest_go_by_name_until_they_are_saved(root):
    note(root, "a", "one")
    forget_digest(root / "skyloupe/tracks/a/thermal.json")
    (root / "a.mp4").rename(root / "c.mp4")
    assert "gone or was renamed" in SequenceSet(root).notices[0]
    (root / "skyloupe/tracks/a").rename(root / "skyloupe/tracks/c")
    note(root, "c", "two", 1)
    swap(root / "c.mp4", root / "b.mp4")
    assert notes_in(root) == {"b": "one two", "c": ""}


def test_labels_alone_keep_them_through_an_edit_and_a_rename(tmp_path):
    write_rows(tmp_path / "a.txt", gliding(5))
    note(tmp_path, "a", "one")
    write_rows(tmp_path / "a.txt", gliding(5, speed=3))
    note(tmp_path, "a", "two", 1)
    (tmp_path / "a.txt").rename(tmp_path / "b.txt")
    assert notes_in(tmp_path) == {"b": "one two"}
    write_video(tmp_path / "c.mp4", 5)
    note(tmp_path, "b", "three", 2)
    (tmp_path / "c.mp4").rename(tmp_path / "b.mp4")
    assert notes_in(tmp_path) == {"b": "one two three"}


def test_an_edit_while_the_video_is_away_keeps_its_digest(root, tmp_path):
    write_rows(root / "a.txt", gliding(5))
    note(root, "a", "one")
    (root / "a.mp4").rename(tmp_path / "a.mp4")
    note(root, "a", "two", 1)
    (tmp_path / "a.mp4").rename(root / "c.mp4")
    assert notes_in(root) == {"a": "", "b": "", "c": "one two"}


def test_a_video_renamed_while_it_is_open_gets_its_first_edit(root):
    document = open_video(root, "a")
    document.sequence.open_frames().close()
    (root / "a.mp4").rename(root / "c.mp4")
    flag(document, 0, "one")
    assert notes_in(root) == {"b": "", "c": "one"}


@pytest.mark.parametrize(
    "copy",
    [
        "a/thermal (conflicted copy 2026-12-28).json",
        "a/thermal.sync-conflict-20261228-101010-ABCDEFG.json",
        "a/thermal-LAPTOP.json",
        "a (conflicted copy 2026-12-28)/thermal.json",
    ],
)
def test_a_sync_programs_copy_is_named_and_never_relinked(root, copy):
    note(root, "a", "copy")
    (copy := root / "skyloupe/tracks" / copy).parent.mkdir(exist_ok=True)
    shutil.copy(root / "skyloupe/tracks/a/thermal.json", copy)
    note(root, "a", "newest")
    shutil.copy(root / "a.mp4", root / "d.mp4")
    (root / "a.mp4").rename(root / "c.mp4")
    assert notes_in(root) == {"b": "", "c": "newest", "d": ""}
    assert f"{copy}: a second version" in SequenceSet(root).notices[0]


@pytest.mark.parametrize("renamed", [False, True])
@pytest.mark.parametrize("choice", ["keep_mine", "take_theirs"])
def test_the_version_that_loses_a_conflict_is_kept_in_a_file(root, choice, renamed):
    note(root, "a", "first")
    if renamed:
        swap(root / "a.mp4", root / "b.mp4")
    name = "b" if renamed else "a"
    mine = open_video(root, name)
    assert mine.video.notes == {0: "first"}
    note(root, name, "theirs")
    flag(mine, 0, "mine")
    assert isinstance(mine.problem, ConflictError)
    kept = getattr(mine, choice)()
    winner, loser = ("mine", "theirs") if choice == "keep_mine" else ("theirs", "mine")
    tracks = (
        json.loads(kept[0].read_text())
        if choice == "keep_mine"
        else json.loads(kept.read_text())["tracks"]
    )
    assert tracks["notes"] == {"1": loser}
    assert (notes_in(root)[name], mine.unsaved, mine.problem) == (winner, False, None)


def test_keeping_mine_is_saved_even_if_mine_is_empty_and_theirs_was_undone(root):
    note(root, "a", "first")
    mine = open_video(root, "a")
    assert mine.video.notes == {0: "first"}
    note(root, "a", "theirs")
    mine.edit("unflag", lambda edit: edit.notes.clear())
    note(root, "a", "first")
    mine.keep_mine()
    assert notes_in(root)["a"] == ""


def test_a_window_from_before_a_swap_writes_to_its_own_videos_file(root):
    note(root, "b", "of b")
    stale = open_video(root, "a")
    stale.sequence.open_frames().close()
    swap(root / "a.mp4", root / "b.mp4")
    note(root, "a", "more", 1)
    flag(stale, 0, "of a")
    assert notes_in(root) == {"a": "of b more", "b": "of a"}


def test_a_video_replaced_while_it_is_open_is_not_shown_under_the_old_corrections(root):
    note(root, "a", "of a")
    stale = open_video(root, "a")
    swap(root / "a.mp4", root / "b.mp4")
    with pytest.raises(SkyloupeError, match=r"a\.mp4: has changed"):
        stale.sequence.open_frames()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf_8_is_saved_and_followed(root):
    (root / "a.mp4").rename(odd := root / os.fsdecode(b"\xe9.mp4"))
    note(root, odd.stem, "one")
    odd.rename(root / "c.mp4")
    assert notes_in(root)["c"] == "one"


def test_commands_use_the_corrections_of_a_renamed_sequence(run, tmp_path):
    write_video(tmp_path / "set/a/IR.mp4", 10)
    write_label_json(tmp_path / "set/a/IR_label.json", gliding(10))
    mark_absent(open_video(tmp_path / "set"), range(5, 10))
    (tmp_path / "set/a").rename(tmp_path / "set/b")
    results, before = write_rows(tmp_path / "net/b.txt", gliding(10)), files_in(tmp_path / "set")
    scores = run("score", "tracks", results, tmp_path / "set", "--corrected", "--json")[1]
    assert json.loads(scores)["summary"]["sa"] == 50
    assert run("convert", tmp_path / "set", tmp_path / "out", "--to", "cvat")[0] == 0
    assert (tmp_path / "out/b.xml").read_text().count('outside="0"') == 5
    assert files_in(tmp_path / "set") == before
