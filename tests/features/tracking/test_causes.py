from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import skyloupe
from skyloupe.core.track import Track
from skyloupe.features.demo.thermal import ThermalScenario
from skyloupe.features.demo.tracking import simulate_tracker
from skyloupe.features.tracking.causes.case import Baseline, Case
from skyloupe.features.tracking.causes.readings import Readings
from skyloupe.features.tracking.causes.weighing import diagnose
from skyloupe.features.tracking.diagnosis import CropRole
from skyloupe.formats import track_files
from skyloupe.media.clips import write_clip
from skyloupe.media.frames import Frames
from skyloupe.metrics.episodes import FailureKind, find_episodes
from skyloupe.metrics.tracks import Comparison
from tests.footage import track_of

LENGTH, SPAN = 90, range(70, 85)
LOST, ABSENT = [(FailureKind.LOST, SPAN)], [(FailureKind.FALSE_ABSENCE, SPAN)]
TOO_LARGE = [(FailureKind.WRONG_SCALE, SPAN)]
TRAVELLING = {"dashes": dict.fromkeys(range(LENGTH), (-1.7, 0.7))}
PLANTED = [
    ({}, LOST, "unclear"),
    ({}, TOO_LARGE, "unclear"),
    ({"jerks": {70: (25, -12)}}, LOST, "camera motion"),
    ({"dashes": {70: (25, -12)}}, LOST, "fast target"),
    ({"dashes": dict.fromkeys(range(66, 74), (-6, 0))}, ABSENT, "fast target"),
    ({"faint": SPAN}, ABSENT, "thermal crossover"),
    ({"cold": SPAN}, ABSENT, "thermal crossover"),
    ({"tiny": SPAN}, TOO_LARGE, "tiny target"),
    ({"away": range(67, 69)}, LOST, "left the view"),
    ({"hidden": SPAN}, [(FailureKind.FALSE_PRESENCE, SPAN)], "occlusion"),
    (TRAVELLING | {"text": SPAN}, ABSENT, "occlusion"),
    (TRAVELLING | {"mast": SPAN}, ABSENT, "clutter"),
    ({"twin": SPAN}, LOST, "distractor"),
    ({"loose": SPAN}, [], "label size"),
    ({"dashes": {70: (25, -12)}}, [(FailureKind.DRIFTED, SPAN)], "fast target"),
]


class HeldFrames(Frames):
    def __init__(self, frames):
        super().__init__(Path("generated"))
        self._frames = list(frames)

    def __len__(self):
        return len(self._frames)

    def _decode(self, index):
        return self._frames[index]


def flight_with(changes, faults, seed=3):
    flight = ThermalScenario(LENGTH, (320, 256), seed, **changes)
    target = replace(flight, loose=range(0)).truth()
    return flight, simulate_tracker(target, faults, np.random.default_rng(seed), jitter=0.02)


def diagnoses(result, truth, frames=None, tags=""):
    baseline = Baseline(seen := Comparison(result, truth), frozenset(tags.split()))
    cases = [Case(baseline, x) for x in find_episodes(seen)]
    readings = Readings(HeldFrames(frames), cases, lambda: None) if frames and cases else None
    return [diagnose(case, readings) for case in cases]


def causes(changes, faults, change_frame=lambda frame: frame, tags=""):
    flight, result = flight_with(changes, faults)
    frames = [change_frame(frame) for frame in flight.frames()]
    return [x.cause for x in diagnoses(result, flight.truth(), frames, tags)]


def scored(folder, flight, result, length=LENGTH):
    track_files.write_labels(folder / "set/a/IR_label.json", flight.truth(), {})
    write_clip(folder / "set/a/IR.mp4", list(flight.frames())[:length], flight.size, 25)
    track_files.write_result(folder / "tracker/a.txt", result)
    return skyloupe.score_tracks(folder / "tracker", folder / "set")["items"][0]["episodes"]


@pytest.mark.slow
@pytest.mark.parametrize(("changes", "faults", "cause"), PLANTED)
def test_a_planted_cause_is_found_in_a_compressed_clip(tmp_path, changes, faults, cause):
    (episode,) = scored(tmp_path, *flight_with(changes, faults, seed=4))
    assert (episode["first"], episode["cause"], episode["provisional"]) == (71, cause, False)


@pytest.mark.parametrize(
    "change_frame",
    [lambda frame: 255 - frame, lambda frame: frame[..., 0].astype(np.uint16) * 40 + 7000],
    ids=["black hot", "16 bits"],
)
@pytest.mark.parametrize(("changes", "faults", "cause"), [PLANTED[x] for x in (5, 11, 12, 13)])
def test_the_cause_does_not_depend_on_the_grey_scale(changes, faults, cause, change_frame):
    assert causes(changes, faults, change_frame) == [cause]


@pytest.mark.parametrize(
    "throughout",
    [
        {"tiny": range(LENGTH)},
        {"faint": range(LENGTH)},
        {"mast": range(LENGTH)},
        {"jerks": {x: (14 if x % 2 else -14, 0) for x in range(1, LENGTH)}},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_what_holds_on_the_right_frames_too_is_no_cause(throughout):
    assert causes(throughout, ABSENT) == ["unclear"]


@pytest.mark.parametrize(("stop", "cause"), [(85, "thermal crossover"), (LENGTH, "unclear")])
def test_what_comes_after_the_onset_counts_only_if_the_tracker_can_recover(stop, cause):
    faults = [(FailureKind.FALSE_ABSENCE, range(50, stop))]
    assert causes({"faint": range(60, 85)}, faults) == [cause]


def test_a_later_failure_keeps_the_cause_of_the_loss_until_a_distractor_takes_the_box():
    jerk, faults = {"jerks": {40: (25, -12)}}, [(FailureKind.FALSE_ABSENCE, range(40, 70)), *LOST]
    assert causes(jerk, faults) == ["camera motion", "camera motion"]
    assert causes(jerk | {"twin": SPAN}, faults) == ["camera motion", "distractor"]


def test_shading_and_text_that_stay_in_place_do_not_hide_the_cameras_motion():
    rows, columns = np.ogrid[-1:1:256j, -1:1:320j]
    shading = (50 * (rows**2 + columns**2))[..., None]
    changes = {"jerks": {70: (40, -12)}, "text": range(5, 10)}
    found = causes(changes, ABSENT, lambda x: (x + shading).clip(0, 255).astype(np.uint8))
    assert found == ["camera motion"]


def test_a_target_that_vanishes_behind_something_dark_is_occluded():
    flight, result = flight_with({}, ABSENT)
    frames, truth = list(flight.frames()), flight.truth()
    for number in SPAN:
        x = int(truth.centres[number, 0])
        frames[number][:, x - 25 : x + 25] = 30
    assert [x.cause for x in diagnoses(result, truth, frames)] == ["occlusion"]


def test_the_crops_show_the_target_before_and_at_the_failure_and_the_distractor():
    flight, result = flight_with({"twin": SPAN}, LOST)
    truth = flight.truth()
    (diagnosis,) = diagnoses(result, truth, list(flight.frames()))
    before, at_failure, followed = diagnosis.crops
    assert [x.role for x in diagnosis.crops] == list(CropRole)
    assert (before.box, at_failure.box) == (truth.at(before.frame), truth.at(70))
    assert before.frame < at_failure.frame <= followed.frame < SPAN.stop
    assert followed.box == pytest.approx(truth.boxes[70] + (0, 45, 0, 0), abs=2)


def test_without_frames_a_cause_is_provisional_and_claims_no_more_than_the_labels_show():
    flight, result = flight_with({"jerks": {70: (25, -12)}}, LOST)
    (diagnosis,) = diagnoses(result, flight.truth())
    assert (diagnosis.cause, diagnosis.provisional) == ("fast target or camera", True)
    assert "28 px a frame at frame 71" in diagnosis.describe()
    assert "provisional" in diagnosis.describe()


@pytest.mark.parametrize(
    ("tags", "cause"),
    [("", "left the view"), ("OV", "left the view"), ("OC", "occlusion"), ("OC OV", "occlusion")],
)
def test_the_benchmarks_tags_tell_a_hidden_target_from_one_that_left(tags, cause):
    rows = [[100 + 3 * x, 100 + 2 * x, 20, 10] for x in range(100)]
    truth = track_of([*rows[:40], *[[]] * 10, *rows[50:]])
    assert [x.cause for x in diagnoses(track_of(rows), truth, tags=tags)] == [cause]


def test_a_tag_stands_in_for_the_frames_only_until_they_are_read():
    flight, result = flight_with({}, ABSENT)
    found = [diagnoses(result, flight.truth(), tags=x)[0] for x in ("TC SS", "TC DBC")]
    assert [x.cause for x in found] == ["thermal crossover", "unclear"]
    assert all("TC" in x.describe() for x in found)
    assert causes({}, ABSENT, tags="TC") == ["unclear"]


@pytest.mark.slow
def test_a_video_that_ends_inside_a_failure_is_read_as_far_as_it_goes(tmp_path):
    flight, result = flight_with(
        {"faint": range(40, 85)}, [(FailureKind.LOST, range(40, 60)), *LOST]
    )
    found = [(x["cause"], x["provisional"]) for x in scored(tmp_path, flight, result, length=44)]
    assert found == [("thermal crossover", False), ("unclear", True)]


def test_a_real_loss_at_a_pole_is_not_swallowed_by_the_loose_labels_round_it(real_data, tmp_path):
    video = real_data / "thermal-gimbal/video_40"
    given = track_files.read_labels(video / "IR_label.json").track.boxes[:1]
    with np.load(Path(__file__).parents[3] / "benchmarks/labelled_failures/boxes.npz") as stored:
        boxes = np.vstack([given, stored["thermal-gimbal/video_40  nano"] / 10])
    track_files.write_result(tmp_path / "nano/video_40.txt", Track(boxes, boxes[:, 2] > 0))
    (item,) = skyloupe.score_tracks(tmp_path / "nano", video, project=tmp_path / "project")["items"]
    found = {(x["first"], x["last"]): x["cause"] for x in item["episodes"]}
    assert (found[548, 583], found[585, 658]) == ("clutter", "label size")


SIDES = st.sampled_from([0.2, 1, 8, 30, 5000])
PLACES = st.sampled_from([-900, 0, 10, 14, 46, 900])
BOXES = st.just([]) | st.tuples(PLACES, PLACES, SIDES, SIDES).map(list)


@settings(max_examples=60)
@given(st.lists(st.tuples(BOXES, BOXES, st.integers(1, 5)), min_size=1, max_size=8), st.booleans())
def test_any_boxes_get_a_diagnosis_with_its_evidence_in_order(stretches, is_blank):
    labels, boxes = ([x[i] for x in stretches for _ in range(x[2])] for i in (0, 1))
    truth, random = track_of(labels), np.random.default_rng(0)
    gaps = random.random(len(truth)) < 0.1
    truth = Track(truth.boxes * ~gaps[:, None], truth.present & ~gaps, gaps)
    frames = list(random.integers(0, 1 if is_blank else 256, (len(truth), 48, 56, 3), np.uint8))
    for given_frames in (None, frames):
        for diagnosis in diagnoses(track_of(boxes), truth, given_frames, "OC TC"):
            weights = [x.weight for x in diagnosis.evidence]
            assert weights == sorted(weights, reverse=True)
            assert all(0 <= x < 1 for x in weights)
            assert "nan" not in diagnosis.describe()
            assert all(0 <= x.frame < len(truth) for x in diagnosis.crops)


@pytest.mark.parametrize("step", [(0.7, 0), (1.1, 0), (0, -1.1)])
def test_the_target_beside_the_box_is_not_clutter(step):
    flight, result = flight_with({}, [])
    boxes = result.boxes.copy()
    boxes[SPAN, :2] += boxes[SPAN, 2:] * step
    (found,) = diagnoses(Track(boxes, result.present), flight.truth(), list(flight.frames()))
    assert found.cause == "unclear"
