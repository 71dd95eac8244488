import numpy as np
import pytest
from PIL import Image, ImageColor

import skyloupe
from skyloupe.core.colours import TRUTH, series_colour
from skyloupe.features.tracking.figure import FramePick, track_figure
from skyloupe.features.tracking.review import review_trackers
from skyloupe.features.tracking.runs import ScoringRules
from skyloupe.features.tracking.trackers import trackers_in
from skyloupe.media.palettes import Colouring
from skyloupe.project.sequences.sequence_set import SequenceSet
from tests.footage import gliding, number_on, write_label_json, write_rows, write_video

ROWS, ASTRAY = gliding(21), [120, 10, 20, 10]
COMMAND = "figure", "tracks", "good", "poor", "set"


@pytest.fixture(autouse=True)
def benchmark(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        write_label_json(tmp_path / f"set/{name}/IR_label.json", ROWS)
        write_video(tmp_path / f"set/{name}/IR.mp4", 21)
        write_rows(tmp_path / f"good/{name}.txt", ROWS)
        write_rows(tmp_path / f"poor/{name}.txt", ROWS[:10] + [ASTRAY] * 5 + [[]] * 6)


def test_each_frame_has_its_own_pixels_and_boxes(tmp_path):
    trackers = trackers_in([tmp_path / "good", tmp_path / "poor"])
    review = review_trackers(trackers, SequenceSet(tmp_path / "set"), ScoringRules())
    picks = [FramePick("b", 17), FramePick("a", 0), FramePick("b", 12)]
    grid = track_figure(review, picks, ["poor"], Colouring())
    assert [(x.name, x.colour) for x in grid.legend] == [
        ("Truth", TRUTH),
        ("poor", series_colour(1)),
    ]
    assert [strip.title for strip in grid.strips] == ["b", "a"]
    astray, absent = cells = grid.strips[0].cells
    assert [(x.heading.name, number_on(x.pixels)) for x in cells] == [("#13", 12), ("#18", 17)]
    assert [list(rect) for _, rect in astray.boxes] == [ROWS[12], ASTRAY]
    assert (astray.note, absent.note, len(absent.boxes)) == ("", "No box: poor", 1)


def test_the_command_and_the_call_write_the_same_figure(run, tmp_path):
    options = "--frames", "a:3,12", "--frames", "b", "--name", "poor=$_Ours"
    assert run(*COMMAND, *options, "-o", "f.svg")[:2] == (0, "Saved f.svg.\n")
    frames = {"a": [3, 12], "b": []}
    skyloupe.figure_tracks(["good", "poor"], "set", "g.svg", frames, names={"poor": "$_Ours"})
    text = (tmp_path / "f.svg").read_text()
    assert text == (tmp_path / "g.svg").read_text()
    assert all(f">{x}<" in text for x in ("#3", "#12", "#1", "#6", "#21", "$_Ours"))
    assert str(tmp_path) not in text


def test_the_boxes_are_drawn_where_they_are(tmp_path):
    skyloupe.figure_tracks("poor", "set", "f.png", {"a": [12]})
    pixels = np.asarray(Image.open("f.png").convert("RGB"))
    picture = (pixels != 255).any(axis=2).mean(axis=1) > 0.9
    rows, columns = np.nonzero((pixels[picture] == ImageColor.getrgb(series_colour(0))).all(axis=2))
    scale = SequenceSet(tmp_path / "set").sequences[0].frame_size().width / pixels.shape[1]
    corners = np.array([columns.min(), rows.min(), columns.max(), rows.max()])
    assert corners * scale == pytest.approx([120, 10, 140, 20], abs=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--frames", "c"], "c: not a sequence of set. The first is a."),
        (["--frames", "a:0"], "a: has no frame 0. They count from 1 to 21."),
        (["--frames", "a:22"], "a: has no frame 22"),
        (["--frames", "a", "--show", "best"], "best: not one of good, poor"),
        (["--frames", "b"], "b.txt is missing"),
    ],
)
def test_a_figure_that_cannot_be_whole_is_refused(run, tmp_path, options, message):
    (tmp_path / "poor/b.txt").unlink()
    code, _, said = run(*COMMAND, *options, "-o", "f.pdf")
    assert (code, message in said, (tmp_path / "f.pdf").exists()) == (1, True, False)


def test_one_folder_stands_for_all_its_trackers(tmp_path):
    (tmp_path / "Results").mkdir()
    for name in ("good", "poor"):
        (tmp_path / name).rename(tmp_path / "Results" / name)
    skyloupe.figure_tracks("Results", "set", "f.svg", {"a": [18]})
    assert "No box: poor" in (tmp_path / "f.svg").read_text()


def test_a_tracker_that_has_no_result_on_a_frame_is_named(tmp_path):
    (tmp_path / "poor/b.txt").unlink()
    trackers = trackers_in([tmp_path / "good", tmp_path / "poor"])
    review = review_trackers(trackers, SequenceSet(tmp_path / "set"), ScoringRules())
    grid = track_figure(review, [FramePick("b", 3)], None, Colouring())
    assert grid.strips[0].cells[0].note == "No result: poor"
