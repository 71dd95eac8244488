"""A video's files: what an edit writes, crashes, other windows, damage and later releases."""

import json
import shutil
from itertools import count

import pytest

from skyloupe.project import record_file
from skyloupe.project.record_file import ConflictError, UnusableFileError
from skyloupe.project.records import TooNewError
from skyloupe.project.sequences import track_edits
from skyloupe.project.sequences.sequence_set import SequenceSet
from tests.footage import gliding, write_rows
from tests.support import block, files_in
from tests.videos import change_track, draw, flag, open_video, shapes_of

MASK, OTHER = block(5, 5, 4, 4), block(50, 50, 3, 3)
HEADER, FIRST, SECOND = "thermal.json", "frames-000001.json", "frames-000101.json"


class Killed(BaseException):
    """Stops a save where it is, as the end of the process would."""


@pytest.fixture
def labelled(tmp_path):
    return write_rows(tmp_path / "set/a.txt", gliding(250, speed=0)).parent


@pytest.fixture
def root(labelled):
    """The target has a mask in each of the three hundreds of frames."""
    document = open_video(labelled)
    for frame in (10, 110, 210):
        draw(document, frame, MASK)
    return labelled


def stored(root, name):
    (path,) = root.rglob(name)
    return path


def rewrite(path, change):
    change(record := json.loads(path.read_text()))
    path.write_text(json.dumps(record))


def two_windows(root):
    windows = open_video(root), open_video(root)
    assert all(each.video.tracks for each in windows)
    return windows


def test_an_edit_writes_only_its_own_hundred_frames(root):
    before = files_in(root)
    draw(open_video(root), 199, OTHER)
    assert [x.name for x, data in files_in(root).items() if data != before.get(x)] == [SECOND]
    assert list(json.loads(stored(root, SECOND).read_text())["frames"]) == ["111", "200"]


def test_a_change_of_several_files_lands_whole_after_a_crash_at_any_file(
    root, tmp_path, monkeypatch
):
    before, write, outcomes = shapes_of(open_video(root)), record_file.write_atomically, []
    after = {
        number: {x: y for x, y in before[1].items() if x in frames}
        for number, frames in ((1, range(50)), (2, range(50, 250)))
    }
    for last in range(6):  # the journal, three hundreds of frames, the tracks, and none

        def crashing(path, data, calls=count(), last=last):  # noqa: B008
            if (call := next(calls)) < last:
                write(path, data)
            if call + 1 >= last:
                raise Killed

        document = open_video(copy := shutil.copytree(root, tmp_path / str(last)))
        with monkeypatch.context() as patch:
            patch.setattr(record_file, "write_atomically", crashing)
            with pytest.raises(Killed):
                change_track(document, track_edits.split, 50)
        outcomes.append(shapes_of(document := open_video(copy)))
        flag(document, 0, "the next edit completes it")
        assert (document.problem, list(copy.rglob("journal.json"))) == (None, [])
        assert shapes_of(open_video(copy)) == outcomes[-1]
    assert outcomes == [before] + [after] * 5


@pytest.mark.parametrize("fixture", ["root", "labelled"])
def test_two_windows_edit_different_hundreds_of_frames(request, fixture):
    mine, theirs = two_windows(root := request.getfixturevalue(fixture))
    draw(theirs, 20, OTHER)
    draw(mine, 120, OTHER)
    draw(theirs, 21, OTHER)
    assert (mine.problem, theirs.problem) == (None, None)
    assert [x for x, y in shapes_of(open_video(root))[1].items() if y == OTHER] == [20, 21, 120]


@pytest.mark.parametrize(
    ("choice", "winner", "loser"), [("keep_mine", 21, 20), ("take_theirs", 20, 21)]
)
def test_a_conflict_loses_neither_version_and_stays_in_its_hundred(root, choice, winner, loser):
    mine, theirs = two_windows(root)
    draw(theirs, 20, OTHER)
    draw(theirs, 120, OTHER)
    before = files_in(root)
    draw(mine, 21, OTHER)
    assert (type(mine.problem), files_in(root)) == (ConflictError, before)
    getattr(mine, choice)()
    assert (mine.problem, mine.unsaved) == (None, False)
    assert shapes_of(mine) == shapes_of(open_video(root))
    assert [x for x, y in shapes_of(mine)[1].items() if y == OTHER] == [winner, 120]
    assert f'"{loser + 1}": {{' in stored(root, "*.kept-1").read_text()


@pytest.mark.parametrize("name", [FIRST, "tracks.json"])
def test_a_damaged_file_stays_until_it_is_set_aside_and_costs_only_itself(root, name):
    stored(root, name).write_text("{")
    before = files_in(root)
    draw(document := open_video(root), 111, OTHER)
    assert (type(document.problem), files_in(root)) == (UnusableFileError, before)
    assert name in str(document.problem)
    assert [kept.read_text() for kept in document.keep_mine()] == ["{"]
    shapes = shapes_of(again := open_video(root))[1]
    assert (again.problem, shapes[110], shapes[111]) == (None, MASK, OTHER)
    assert (shapes[10] == MASK) == (name != FIRST)


def test_setting_a_damaged_header_aside_brings_the_work_back(root):
    stored(root, HEADER).write_text("{")
    document = open_video(root)
    assert (shapes_of(document)[1][10], type(document.problem)) == (
        (10, 40, 20, 10),
        UnusableFileError,
    )
    assert [kept.read_text() for kept in document.keep_mine()] == ["{"]
    assert (shapes_of(document)[1][10], document.problem) == (MASK, None)


def test_saving_elsewhere_after_the_store_is_lost_takes_all_the_work_along(root, tmp_path):
    sequences = SequenceSet(root, annotator="kim")
    draw(document := sequences.document(sequences.sequences[0]), 11, OTHER)
    shutil.rmtree(root / "skyloupe")
    draw(document, 12, OTHER)
    assert sequences.unsaved == [document]
    sequences.save_elsewhere(tmp_path / "usb")
    assert shapes_of(open_video(root, project=tmp_path / "usb")) == shapes_of(document)


@pytest.mark.parametrize("name", [HEADER, FIRST, "tracks.json"])
@pytest.mark.parametrize("while_open", [False, True])
def test_a_file_of_a_later_release_is_never_set_aside_or_replaced(root, name, while_open):
    document = two_windows(root)[0] if while_open else None
    rewrite(stored(root, name), lambda record: record.update(version=3))
    stored(root, SECOND).write_text("{")
    before, document = files_in(root), document or open_video(root)
    draw(document, 11, OTHER, track=None)
    assert isinstance(document.problem, TooNewError | ConflictError if while_open else TooNewError)
    with pytest.raises(TooNewError, match=f"{name}: written by a newer Skyloupe"):
        document.keep_mine()
    assert files_in(root) == before


def test_the_fields_of_a_later_release_survive_a_save(root):
    places = {
        HEADER: [lambda x: x],
        "project.json": [lambda x: x],
        "tracks.json": [lambda x: x, lambda x: x["tracks"][0]],
        FIRST: [
            lambda x: x,
            lambda x: x["frames"]["11"],
            lambda x: x["frames"]["11"]["instances"][0],
        ],
    }
    pairs = [(name, place) for name, own in places.items() for place in own]
    for name, place in pairs:
        rewrite(stored(root, name), lambda record, place=place: place(record).update(later=[1]))
    (root / "a.txt").rename(root / "b.txt")
    document = open_video(root)
    document.store.declare(class_name="dog")
    for left in (50, 60):
        draw(document, 10, block(left, 5, 3, 3), track=None)
    assert (document.problem, len(open_video(root).video.at(10).instances)) == (None, 3)
    for name, place in pairs:
        assert place(json.loads(stored(root, name).read_text()))["later"] == [1]


def test_a_sync_programs_copy_is_named_and_not_read(root):
    copy = stored(root, FIRST).with_name("frames-000001 (conflicted copy).json")
    shutil.copy(stored(root, FIRST), copy)
    draw(open_video(root), 10, OTHER)
    assert shapes_of(open_video(root))[1][10] == OTHER
    assert f"{copy}: a second version" in SequenceSet(root).notices[0]
