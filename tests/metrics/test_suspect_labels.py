from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skyloupe.core.track import Track
from skyloupe.metrics.suspect_labels import (
    Reason,
    find_suspect_labels,
    followed_boxes,
    interpolated_boxes,
)
from tests.footage import gliding, track_of

GLIDING, HOVERING = np.array(gliding(200), float), np.array(gliding(200, speed=0), float)


def track(boxes):
    return Track(boxes, boxes.any(axis=1))


def moved(boxes, frames, down):
    boxes = boxes.copy()
    boxes[frames, 1] += down
    return boxes


def replaced(boxes, frames, box):
    boxes = boxes.copy()
    boxes[frames] = box
    return boxes


def found(labels, **results):
    """Each result is a little off, as a real one is."""
    tracks = {name: track(x + [0.5, 0, 0, 0] * (x != 0)) for name, x in results.items()}
    return [(x.frames, x.reason, x.trackers) for x in find_suspect_labels(track(labels), tracks)]


@given(st.integers(10, 150), st.integers(1, 30), st.floats(12, 300), st.integers(0, 99))
def test_a_jump_is_found_to_the_frame_in_labels_that_jitter(start, length, down, seed):
    labels = GLIDING + np.random.default_rng(seed).uniform(-0.5, 0.5, GLIDING.shape)
    frames = range(start, start + length)
    assert found(labels) == []
    assert found(moved(labels, frames, down)) == [(frames, Reason.JUMP, ())]


@pytest.mark.parametrize(
    ("labels", "frames", "reason"),
    [
        (replaced(GLIDING, 50, [90, 30, 60, 30]), range(50, 51), Reason.JUMP),
        (replaced(GLIDING, range(50, 60), GLIDING[49]), range(50, 60), Reason.FREEZE),
        (replaced(GLIDING, 50, 0), range(50, 51), Reason.ABSENT),
    ],
)
def test_a_tracker_confirms_what_the_labels_alone_suggest(labels, frames, reason):
    assert found(labels) == [(frames, reason, ())]
    assert found(labels, good=GLIDING, lost=GLIDING + 90) == [(frames, reason, ("good",))]
    assert interpolated_boxes(track(labels), frames) == pytest.approx(GLIDING[frames])


@pytest.mark.parametrize(
    "labels",
    [
        moved(GLIDING, range(50, 55), 60),
        replaced(GLIDING, range(50, 60), GLIDING[49]),
        replaced(GLIDING, 50, 0),
    ],
    ids=["the camera jerks", "the video stalls", "the target is hidden"],
)
def test_a_tracker_that_does_the_same_clears_the_label_unless_it_is_a_copy(labels):
    assert found(labels, follows=labels, stays=GLIDING) == []
    assert len(find_suspect_labels(track(labels), {"copy": track(labels)})) == 1


def test_hovering_a_turn_of_the_camera_and_an_occlusion_are_not_suspect():
    assert found(np.vstack([HOVERING[:100], GLIDING[:100]])) == []
    turn = np.interp(np.arange(200), [50, 54, 60, 64], [0, 120, 120, 0])
    assert found(moved(GLIDING, range(200), turn)) == []
    assert found(replaced(HOVERING, range(50, 60), 0), waits=HOVERING) == []


def test_frames_that_nobody_labelled_are_no_absence():
    labels = track(replaced(GLIDING, 50, 0))
    assert find_suspect_labels(Track(labels.boxes, labels.present, ~labels.present), {}) == []


def test_a_label_that_freezes_for_good_is_found():
    labels = replaced(GLIDING, range(170, 200), GLIDING[169])
    assert found(labels) == [(range(170, 200), Reason.FREEZE, ())]
    assert interpolated_boxes(track(labels), range(170, 200)) is None


def test_longer_slips_need_a_tracker_and_a_drift_needs_two():
    for labels in (moved(GLIDING, range(50, 110), 60), replaced(GLIDING, range(50, 110), 0)):
        assert found(labels) == []
        assert [x[::2] for x in found(labels, a=GLIDING)] == [(range(50, 110), ("a",))]
    drifting = moved(GLIDING, range(50, 90), np.arange(40))
    assert found(drifting, a=GLIDING) == []
    assert found(drifting, a=GLIDING, b=GLIDING + 1) == [
        (range(59, 90), Reason.TRACKERS_AGREE, ("a", "b"))
    ]


def test_trackers_that_jump_to_one_distractor_do_not_blame_the_label():
    astray = moved(GLIDING, range(50, 70), 60)
    assert found(GLIDING, a=astray, b=astray + 1) == []


def test_a_repair_takes_the_trackers_path_but_not_their_boxes():
    true, frames = moved(GLIDING, range(200), 30 * np.sin(np.arange(200) / 9)), range(50, 80)
    loose = track(true + np.array([-5, -2, 6, 6]))
    repaired = followed_boxes(track(replaced(true, frames, true[49])), frames, [loose])
    assert repaired == pytest.approx(true[frames])


rows = st.sampled_from(
    [[], [0, 0, 0, 0], [9, 9, 9, 9], [11, 9, 9, 9], [90, 9, 9, 9], [9, 9, 1, 90]]
)


@given(st.lists(rows, min_size=1), st.lists(st.lists(rows, min_size=1), max_size=3))
def test_stretches_are_in_order_and_apart_on_any_tracks(labels, results):
    tracks = {str(number): track_of(each) for number, each in enumerate(results)}
    stretches = [x.frames for x in find_suspect_labels(track_of(labels), tracks)]
    assert all(0 < x.start < x.stop <= len(labels) for x in stretches)
    assert all(first.stop <= second.start for first, second in pairwise(stretches))
