"""`skyloupe track`, with the built-in trackers and other people's."""

import json

import numpy as np
import pytest
from PIL import Image

import skyloupe
from skyloupe import Estimate, SkyloupeError
from skyloupe.features.tracking.batch import track_sequences
from skyloupe.inference.trackers.answers import as_frame_result
from skyloupe.inference.trackers.catalogue import set_up
from skyloupe.project.sequences.run_folder import RunFolder, unpack_map
from skyloupe.project.sequences.sequence_set import SequenceSet
from tests.flights import FATAL_FRAME, install_plug_ins, write_flight
from tests.footage import write_label_json, write_rows
from tests.support import files_in

pytestmark = pytest.mark.slow

LENGTH = 24


@pytest.fixture
def root(tmp_path, monkeypatch):
    install_plug_ins(tmp_path / "site", monkeypatch)
    write_flight(tmp_path / "set/a", LENGTH)
    write_flight(tmp_path / "set/b", LENGTH, seed=1, jerks={12: (70, -40)})
    return tmp_path / "set"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def boxes_in(path):
    return json.loads(path.read_text())["res"]


def test_the_default_tracker_writes_what_the_toolkit_reads(run, root, out):
    write_flight(root / "day 2/away", 150, away=range(70, 85))
    before = files_in(root)
    code, text, _ = run("track", root, "-o", out, "--json")
    assert code == 0
    assert json.loads(text)["summary"]["written"] == 3
    assert files_in(root) == before
    assert sorted(x.name for x in out.glob("*.txt")) == ["a.txt", "b.txt"]
    assert json.loads((out / "a.txt").read_text()).keys() == {"res"}
    assert (
        boxes_in(out / "a.txt")[0]
        == json.loads((root / "a/IR_label.json").read_text())["gt_rect"][0]
    )
    times = np.loadtxt(out / "times/a_time.txt")
    assert times.shape == (LENGTH,)
    assert (times > 0).all()
    scores = skyloupe.score_tracks(out, root)
    assert [x["sa"] > 70 for x in scores["items"]] == [True] * 3
    assert not [x for x in scores["summary"]["notices"] if "no sequence goes with" in x]


def test_only_the_first_box_is_used_and_sixteen_bit_frames_will_do(run, tmp_path, out):
    flight = write_flight(tmp_path / "video", LENGTH)
    (folder := tmp_path / "deep").mkdir()
    for number, frame in enumerate(flight.frames()):
        Image.fromarray(frame[..., 0].astype(np.uint16) * 8 + 20_000).save(folder / f"{number}.png")
    truth = flight.truth().boxes.tolist()
    write_label_json(folder / "IR_label.json", [[], [], truth[2], [1, 1, 5, 5]])
    code, _, warnings = run("track", folder, "-o", out)
    assert code == 0
    assert "24 frames, but the labels have 4" in warnings
    found = boxes_in(out / "deep.txt")
    assert found[:2] == [[], []]
    assert np.abs(np.array(found[2:]) - truth[2:]).max() < 3


@pytest.mark.parametrize("tracker", ["csrt", "KCF"])
def test_the_baselines_run(run, root, out, tracker):
    assert run("track", root / "a", "-o", out, "--tracker", tracker)[0] == 0
    assert len(found := boxes_in(out / "a.txt")) == LENGTH
    assert found[1] == pytest.approx(found[0], abs=3)
    assert RunFolder(out).read_record().setup.tracker == tracker.lower()


def test_a_plug_in_gets_its_weights_and_its_reasons_are_kept(run, root, out):
    (weights := root.parent / "theirs.bin").write_text("0.5")
    assert run("track", root / "a", "-o", out, "--tracker", "still", "--weights", weights)[0] == 0
    assert boxes_in(out / "a.txt")[FATAL_FRAME] == []
    frame_result = RunFolder(out).read_trace("a")[3]
    assert (frame_result.presence, frame_result.score, frame_result.region) == (
        0.003,
        0.5,
        (0, 0, 320, 256),
    )
    assert unpack_map(frame_result.score_map).shape == (64, 64)


@pytest.mark.parametrize(
    ("tracker", "cause"),
    [
        ("raising", "raising failed with ValueError: out of particles (flights.py, line"),
        ("dying", "dying failed: its process ended with exit code 7"),
        ("garbled", "garbled failed: it returned (1, 2, nan, 4) as its box"),
    ],
)
def test_a_failing_tracker_is_named_and_stops_no_other_sequence(run, root, out, tracker, cause):
    write_flight(root / "c", FATAL_FRAME)
    code, text, errors = run("track", root, "-o", out, "--tracker", tracker)
    assert code == 1
    assert "1 written, 0 already there, 2 failed" in text
    assert f"{root / 'b/IR.mp4'}, frame 11: {cause}" in errors
    assert errors.count("Traceback") == (tracker == "raising")
    assert [x.name for x in out.glob("*.txt")] == ["c.txt"]
    assert len(RunFolder(out).read_trace("a")) == FATAL_FRAME
    assert "a.txt is missing" in run("score", "tracks", out, root)[2]


def test_it_goes_on_where_it_stopped_and_never_mixes_trackers(run, root, out):
    assert run("track", root / "a", "-o", out, "--tracker", "still")[0] == 0
    written = (out / "a.txt").stat().st_mtime_ns
    assert "1 written, 1 already there" in run("track", root, "-o", out, "--tracker", "still")[1]
    assert (out / "a.txt").stat().st_mtime_ns == written

    before = files_in(out)
    assert "holds results of still" in run("track", root, "-o", out, "--tracker", "kcf")[2]
    assert run("track", root / "a", "-o", out, "--tracker", "kcf", "--force")[0] == 1
    assert (
        "could not be loaded" in run("track", root, "-o", out, "--tracker", "missing", "--force")[2]
    )
    assert files_in(out) == before
    assert "2 written" in run("track", root, "-o", out, "--tracker", "kcf", "--force")[1]


def test_results_inside_the_dataset_are_not_taken_for_sequences(run, root):
    write_flight(root / "day 2/c", LENGTH)
    command = "track", root, "-o", root / "results", "--tracker", "still"
    assert "3 written" in run(*command)[1]
    assert "0 written, 3 already there, 0 failed" in run(*command)[1]


def test_what_a_plug_in_prints_stays_out_of_the_json(root, out, capfd):
    list(track_sequences(SequenceSet(root), out, set_up("still")))
    printed = capfd.readouterr()
    assert (printed.out, printed.err.count("as a C library prints")) == ("", 2)


def test_other_settings_are_another_run(run, root, out):
    assert run("track", root / "a", "-o", out, "--no-sra", "--score-threshold", "0.25")[0] == 0
    settings = RunFolder(out).read_record().setup.settings
    assert (settings.sra, settings.score_threshold, settings.atm) == (False, 0.25, True)
    assert "with other weights or settings" in run("track", root, "-o", out)[2]


def test_it_replaces_neither_strangers_results_nor_labels(run, root, out, tmp_path):
    write_rows(out / "a.txt", [[1, 2, 3, 4]])
    assert "a.txt: already there" in run("track", root, "-o", out, "--force")[2]
    (root / "a/IR.mp4").rename(video := out / "a.mp4")
    assert "pass for the labels" in run("track", video, "-o", out, "--force")[2]
    assert (out / "a.txt").read_text() == "1,2,3,4\n"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--tracker", "focustrack"], "needs a weights file. Its authors link"),
        (["--tracker", "sort"], "no such tracker. Choose one of focustrack-nano, focustrack, csrt"),
        (["--weights", "gone.pth"], "gone.pth: there is no such file"),
        (["--tracker", "csrt", "--no-sra"], "csrt has no setting for sra"),
        (["--presence-threshold", "80"], "presence threshold must be from 0 to 1, not 80"),
        (["--largest-factor", "nan"], "largest factor must be from 6 to 96"),
    ],
)
def test_what_cannot_run_is_refused_before_anything_is_written(run, root, out, options, cause):
    code, _, errors = run("track", root, "-o", out, *options)
    assert code == 1
    assert cause in errors
    assert not out.exists()


def test_a_sequence_with_no_usable_first_box_is_named(run, root, out):
    write_label_json(root / "a/IR_label.json", [[]] * LENGTH)
    write_label_json(root / "b/IR_label.json", [[900, 700, 20, 20]])
    errors = run("track", root, "-o", out, "--tracker", "kcf")[2]
    assert "IR_label.json: no box to start from" in errors
    assert "the first box lies outside the frame of 320 × 256" in errors


def test_a_trace_that_was_cut_short_keeps_its_whole_lines(out):
    (trace := RunFolder(out).trace("a")).parent.mkdir(parents=True)
    trace.write_text('{"box":[1,2,3,4]}\r\n\r\n{"box":null}\n{"box":[1,')
    assert [x.box for x in RunFolder(out).read_trace("a")] == [(1, 2, 3, 4), None]


@pytest.mark.parametrize("answer", [None, [], (0, 0, 0, 0), np.zeros(4), Estimate(None)])
def test_each_way_of_saying_absent_is_understood(answer):
    assert as_frame_result(answer, 0).box is None


@pytest.mark.parametrize(
    "answer",
    [
        (True, (1, 2, 3, 4)),
        {"box": (1, 2, 3, 4)},
        (1, 2, -3, 4),
        "1,2,3,4",
        Estimate(None, presence=(0.1, 0.9)),
        Estimate(None, score_map=np.ones((4, 4))),
        Estimate(None, region=(0, 0, 9, 9), mask=np.ones((2, 4, 4))),
    ],
)
def test_an_answer_of_another_shape_is_refused(answer):
    with pytest.raises(SkyloupeError, match="it returned"):
        as_frame_result(answer, 0)
