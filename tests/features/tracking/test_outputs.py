"""What `track` keeps, replaces and passes on, and the names that clash."""

import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

from skyloupe.core.errors import SkyloupeError
from skyloupe.features.tracking.review import review_trackers
from skyloupe.features.tracking.runs import ScoringRules
from skyloupe.features.tracking.trackers import trackers_in
from skyloupe.formats.layouts.sequences.discovery import find_sequences
from skyloupe.project.sequences.run_folder import RECORD_NAME, RunFolder
from skyloupe.project.sequences.sequence_set import SequenceSet
from tests.flights import install_plug_ins
from tests.footage import gliding, numbered_frame, write_label_json, write_rows, write_video
from tests.processes import skyloupe_unread
from tests.support import files_in, link

LENGTH = 6


@pytest.fixture
def root(tmp_path, monkeypatch):
    install_plug_ins(tmp_path / "site", monkeypatch)
    for name in "ab":
        write_video(tmp_path / f"set/{name}/IR.mp4", LENGTH)
        write_label_json(tmp_path / f"set/{name}/IR_label.json", gliding(LENGTH))
    return tmp_path / "set"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def track(run, root, out):
    def track(*options, source=root):
        return run("track", source, "-o", out, "--tracker", "still", "--json", *options)

    return track


def outcomes(answer):
    return [item["outcome"] for item in json.loads(answer[1])["items"]]


def change_record(out, change):
    record = json.loads((out / RECORD_NAME).read_text())
    change(record)
    (out / RECORD_NAME).write_text(json.dumps(record))


def test_a_run_holds_no_path_and_its_weights_are_found_again(track, out, tmp_path):
    (weights := tmp_path / "models/mine.bin").parent.mkdir()
    weights.write_text("0.5")
    track("--weights", weights)
    assert not [x for x, data in files_in(out).items() if tmp_path.name.encode() in data]
    folder = RunFolder(shutil.copytree(out, tmp_path / "moved/on"))
    assert folder.setup_to_repeat(folder.read_record()).weights == str(weights)
    moved = shutil.copy(weights, tmp_path / "other name.bin")
    assert outcomes(track("--weights", moved)) == ["kept", "kept"]
    weights.write_text("0.6")
    assert folder.setup_to_repeat(folder.read_record()).weights == "mine.bin"
    beside = shutil.copy(moved, tmp_path / "moved/mine.bin")
    assert folder.setup_to_repeat(folder.read_record()).weights == str(beside)


def test_no_tracker_is_named_after_the_user(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "kim")
    folders = [tmp_path / "kim/net/test", tmp_path / "disk/net/test"]
    assert [x.name for x in trackers_in(folders)] == ["net", "disk/net"]


@pytest.mark.slow
def test_every_sequence_is_tracked_though_nothing_reads_the_messages(root, out, tmp_path):
    (root / "a/IR.mp4").write_text("no video")
    skyloupe_unread(tmp_path, "track", root, "-o", out, "--tracker", "kcf")
    assert [x.name for x in out.glob("*.txt")] == ["b.txt"]


@pytest.mark.slow
def test_a_result_of_another_video_or_first_box_is_made_again_and_set_aside(track, root, out):
    track()
    old = (out / "a.txt").read_bytes()
    write_video(root / "a/IR.mp4", LENGTH, "mpeg4")
    write_label_json(root / "b/IR_label.json", gliding(LENGTH, speed=3))
    assert outcomes(answer := track()) == ["kept", "written"]
    assert "a: the earlier result was made from another video" in answer[2]
    assert (out / "a.txt.kept-1").read_bytes() == old
    write_label_json(root / "b/IR_label.json", gliding(LENGTH, size=(30, 30)))
    assert "b: the earlier result was made from another first box" in track()[2]
    assert json.loads((out / "b.txt").read_text())["res"][-1] == [10, 40, 30, 30]
    shutil.rmtree(out / "traces")
    assert outcomes(track()) == ["kept", "kept"]


@pytest.mark.slow
def test_one_other_frame_is_another_sequence(track, root):
    (root / "a/IR.mp4").unlink()
    for number in range(LENGTH):
        Image.fromarray(numbered_frame(number)).save(root / f"a/{number}.bmp")
    track(source=root / "a")
    Image.fromarray(numbered_frame(99)).save(root / "a/3.bmp")
    assert outcomes(track(source=root / "a")) == ["written"]


@pytest.mark.slow
def test_results_that_record_no_source_are_scored_but_not_resumed(run, track, root, out, tmp_path):
    (weights := tmp_path / "mine.bin").write_text("0.5")
    track("--weights", weights)
    change_record(out, lambda x: (x.pop("sources"), x["setup"].update(weights=str(weights))))
    assert run("score", "tracks", out, root)[0] == 0
    assert outcomes(track("--weights", weights)) == ["written", "written"]
    assert tmp_path.name not in (out / RECORD_NAME).read_text()
    assert run("score", "tracks", out, root)[::2] == (0, "")


def test_a_result_of_another_video_is_neither_scored_nor_shown(run, track, root, out):
    track()
    write_video(root / "a/IR.mp4", LENGTH, "mpeg4")
    for results, truth in ((out, root), (out / "a.txt", root / "a")):
        code, text, errors = run("score", "tracks", results, truth, "--json")
        assert (code, json.loads(text)["items"][0]["sa"]) == (1, None)
        assert "a.txt: made from another video" in errors
    (out / "a.txt").unlink()
    review = review_trackers(trackers_in([out]), SequenceSet(root), ScoringRules(unfinished=True))
    assert [bool(x.track) for x in review.runs[review.trackers[0]].values()] == [False, True]
    (root / "b/IR.mp4").unlink()
    assert run("score", "tracks", out / "b.txt", root / "b")[0] == 0


@pytest.mark.parametrize("name", ["a.txt", "times/a_time.txt", "traces/a.jsonl"])
@pytest.mark.parametrize("after_a_run", [False, True])
@pytest.mark.slow
def test_force_replaces_only_what_a_run_wrote(track, out, name, after_a_run):
    if after_a_run:
        track()
    write_rows(out / name, gliding(LENGTH))
    before = files_in(out)
    code, _, errors = track("--force")
    assert (code, f"{out / name}: already there, and not a result" in errors) == (1, True)
    assert files_in(out) == before


@pytest.mark.parametrize("labels", ["a/IR_label.json", "b/IR_label.json", "b/RGB_label.json"])
@pytest.mark.slow
def test_no_sequences_labels_are_replaced_through_a_link(track, root, out, labels):
    track()
    (root / labels).unlink(missing_ok=True)
    link(root / labels, out / "a.txt")
    before = files_in(out)
    assert track("--force")[0] == 1
    assert files_in(out) == before


def test_no_result_is_put_where_it_would_be_read_as_labels(track, out):
    write_video(out / "b.MOV", 2)
    assert "b.txt: a result here would pass for the labels" in track()[2]


@pytest.mark.parametrize(
    "names",
    [
        "a.mp4 a.mov",
        "a.mp4 A.MP4",
        "a.mp4 a/1.png",
        "a/IR.mp4 a/IR.avi",
        "a/IR.mp4 a/infrared.mp4",
        "a/IR.mp4 A/IR.mp4",
        "a.txt A.txt",
        "a/IR_label.json a/ir_label.json",
    ],
)
def test_names_that_clash_are_refused_together(tmp_path, names):
    for name in ("b.mp4", *names.split()):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    if len(files_in(tmp_path)) < 3:
        pytest.skip("this file system does not tell letter case apart")
    clashing, other = SequenceSet(tmp_path).sequences
    assert all(
        str(tmp_path / x.removesuffix("/1.png")) in str(clashing.problem) for x in names.split()
    )
    assert (other.name, other.problem) == ("b", None)
    with pytest.raises(SkyloupeError, match="Rename or move one"):
        clashing.open_frames()


@pytest.mark.slow
def test_a_clash_fails_by_name_and_either_video_can_still_be_named(run, track, root, tmp_path):
    for name in ("c.mp4", "c.mov"):
        write_video(root / name, LENGTH)
    write_rows(root / "c.txt", gliding(LENGTH))
    for answer in (track(), run("convert", root, tmp_path / "xml", "--to", "cvat")):
        assert (answer[0], "c.mov" in answer[2], "c.mp4" in answer[2]) == (1, True, True)
    assert outcomes(track(source=root / "c.mov")) == ["written"]


def test_other_videos_in_a_sequences_folder_are_used_or_named(root):
    write_video(root / "a/second.mp4", LENGTH)
    write_rows(root / "a/second.txt", gliding(LENGTH))
    write_video(root / "b/preview.mp4", LENGTH)
    assert [x.name for x in find_sequences(root)] == ["a", "a/second", "b"]
    assert str(Path("b/preview.mp4")) in SequenceSet(root).notices[0]


def test_convert_replaces_only_its_own_unchanged_files(run, root, out):
    command = "convert", root, out, "--to", "cvat", "--force"
    assert [run(*command)[0] for _ in range(2)] == [0, 0]
    (out / "a.xml").write_text("edited by hand")
    assert "a.xml: changed since it was exported" in run(*command)[2]
    assert (out / "a.xml").read_text() == "edited by hand"


def test_convert_refuses_two_sequences_for_one_file_and_anothers_labels(run, root, out):
    write_video(out / "a.mp4", LENGTH)
    (out / "a.xml").write_text("theirs")
    assert run("convert", root, out, "--to", "cvat", "--force")[0] == 1
    assert (out / "a.xml").read_text() == "theirs"
    for name in ("c/d", "c_d"):
        shutil.copytree(root / "a", root / name)
    assert "c/d and c_d would both be" in run("convert", root, out, "--to", "cvat")[2]
