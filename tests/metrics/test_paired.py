import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st

from skyloupe.core.track import Track
from skyloupe.metrics.disagreements import Right, find_disagreements
from skyloupe.metrics.paired import PairedDifference, paired_difference
from tests.footage import track_of

BOX, ASTRAY, ELSEWHERE = [50, 50, 20, 10], [200, 50, 20, 10], [50, 200, 20, 10]
SHIFTED = [60, 50, 20, 10]  # an IoU of 1/3 with `BOX`
TRUTH = track_of([BOX] * 100)


def but(*changes, base=BOX):
    """A track of 100 frames. Each change is a start, a stop and a box."""
    rows = [base] * 100
    for start, stop, box in changes:
        rows[start:stop] = [box] * (stop - start)
    return track_of(rows)


def stretches(a, b, truth=TRUTH):
    return [(x.frames.start, x.frames.stop, x.right) for x in find_disagreements(a, b, truth)]


def test_the_interval_is_scipys_paired_one():
    random = np.random.default_rng(1)
    hardness = random.uniform(size=80)
    a, b = hardness + random.normal(0.02, 0.03, 80), hardness + random.normal(0, 0.03, 80)
    found = paired_difference(a, b, range(80))
    wanted = scipy.stats.bootstrap((a - b,), np.mean, method="percentile", random_state=0)
    assert (found.low, found.high) == pytest.approx(tuple(wanted.confidence_interval), abs=0.001)
    assert found.reading == "clear"


def test_few_groups_seldom_make_chance_look_clear():
    differences = np.random.default_rng(3).normal(size=(150, 6))
    readings = [paired_difference(x, np.zeros(6), range(6)).reading for x in differences]
    assert readings.count("clear") <= 0.08 * 150 < 150 - readings.count("within noise")


def test_copies_within_a_group_do_not_narrow_the_interval():
    a, b = np.random.default_rng(2).uniform(size=(2, 8))
    once = paired_difference(a, b, range(8))
    copied = paired_difference(a.repeat(50), b.repeat(50), np.arange(8).repeat(50).tolist())
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))


def test_every_item_counts_alike_and_few_groups_are_never_clear():
    found = paired_difference([1, 1, 1, 5], [0, 0, 0, 0], "aaab")
    assert (found.difference, found.low, found.high, found.reading) == (2, 1, 5, "too few")
    assert paired_difference([1], [0], "a") == PairedDifference(1, 0, 1, None, None, 1)
    assert paired_difference([], [], []) == PairedDifference()


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1), st.integers(0, 5)), min_size=2))
def test_swapping_the_methods_mirrors_the_interval(items):
    a, b, groups = zip(*items, (0, 0, "another"), strict=True)
    there, back = paired_difference(a, b, groups), paired_difference(b, a, groups)
    assert (there.difference, there.low) == pytest.approx((-back.difference, -back.high))


def test_a_stretch_is_cut_where_who_is_right_changes():
    a = but((30, 60, ASTRAY))
    b = but((10, 30, []), (30, 45, ELSEWHERE))
    assert stretches(a, b) == [(10, 30, "A"), (30, 45, "neither"), (45, 60, "B")]
    assert [x.difference for x in find_disagreements(a, b, TRUTH)] == [20, 0, -15]


def test_a_flicker_cuts_nothing():
    assert stretches(but((20, 22, ELSEWHERE)), but((10, 40, ASTRAY))) == [(10, 40, "A")]
    assert stretches(TRUTH, but((10, 12, ASTRAY))) == []


def test_saying_absent_is_right_where_the_target_is_gone():
    gone = but((40, 50, []))
    assert stretches(TRUTH, gone, gone) == [(40, 50, "B")]


def test_boxes_that_overlap_part_if_only_one_fails():
    drifting = but((20, 30, SHIFTED))
    assert stretches(TRUTH, drifting) == [(20, 30, "A")]
    assert stretches(TRUTH, drifting, None) == []


def test_both_are_right_on_two_ends_of_a_loose_label():
    left, right = but(base=[50, 50, 8, 10]), but(base=[62, 50, 8, 10])
    assert stretches(left, right) == [(0, 100, "both")]


def test_nobody_is_right_where_nobody_labelled():
    lost, frames = but((10, 100, ASTRAY)), np.arange(100)
    assert stretches(TRUTH, lost, None) == [(10, 100, "no truth")]
    assert stretches(TRUTH, lost, TRUTH.resized(50)) == [(10, 50, "A"), (50, 100, "no truth")]
    sparse = Track(TRUTH.boxes, TRUTH.present, frames % 10 > 0)
    assert stretches(TRUTH, lost, sparse) == [(10, 100, "A")]


TRACKS = st.lists(
    st.tuples(st.sampled_from([BOX, SHIFTED, ASTRAY, []]), st.integers(1, 12)), min_size=1
).map(lambda runs: track_of([box for box, count in runs for _ in range(count)]))


@given(TRACKS, TRACKS, TRACKS)
def test_stretches_never_overlap_and_do_not_depend_on_who_is_a(a, b, truth):
    there, back = find_disagreements(a, b, truth), find_disagreements(b, a, truth)
    assert [x.frames for x in there] == [x.frames for x in back]
    assert [x.difference or 0 for x in there] == [-(x.difference or 0) for x in back]
    assert [x.right is Right.A for x in there] == [x.right is Right.B for x in back]
    frames = [frame for each in there for frame in each.frames]
    assert frames == sorted(set(frames))
    assert not find_disagreements(a, a, truth)
