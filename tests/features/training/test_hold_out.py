from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skyloupe import Box, Mask
from skyloupe.features.training.segmenter.examples import Example
from skyloupe.features.training.segmenter.hold_out import hold_out
from tests.landscapes import landscape
from tests.surveys import line, photograph, true_leaks


def example(name, path=Path("missing"), areas=(100,), **attributes):
    return Example(name, path, Box.of_size(9, 9), Mask, None, list(areas), attributes, False, "")


def examples_in(root, names):
    return [example(name, root / name) for name in names]


@given(st.lists(st.integers(1, 20), min_size=2, max_size=8))
def test_no_flight_is_on_both_sides(lengths):
    examples = [
        example(f"DJI_{video:04}_frame{frame}.jpg")
        for video, length in enumerate(lengths)
        for frame in range(length)
    ]
    train, val = ({x.name[:8] for x in part} for part in hold_out(examples, pytest.fail))
    assert 0 < len(val) < len(lengths)
    assert train.isdisjoint(val)
    assert len(train | val) == len(lengths)


def test_the_attribute_names_the_flight():
    examples = [example(f"{x}.jpg", Video=str(x % 2)) for x in range(9)]
    assert hold_out(examples, pytest.fail) == (examples[::2], examples[1::2])


def test_unrelated_photos_lose_nothing_and_validation_has_somebody(tmp_path):
    examples = [example(x, tmp_path / x, [100] * (n < 20)) for n, x in enumerate(line(30, 0))]
    for number, each in enumerate(examples):
        landscape(each.path, number)
    train, val = hold_out(examples, pytest.fail)
    assert (len(train), [x.areas for x in val]) == (28, [[100]] * 2)


@pytest.mark.parametrize("name", ["DJI_{:04}.jpg", "ridge_{}.png"])
@pytest.mark.slow
def test_one_flight_is_cut_and_the_overlap_is_left_out(tmp_path, name):
    corners, notices = photograph(tmp_path, line(23, 90, name)), []
    train, val = hold_out(examples_in(tmp_path, corners), notices.append)
    assert (len(train), len(val)) == (18, 2)
    assert not true_leaks(corners, {x.name: 1 + (x in val) for x in train + val})
    assert notices == ["Left out: 3 images that overlap the validation images."]


@pytest.mark.parametrize("step", [0, 20, 120])
def test_nothing_is_held_out_of_a_flight_too_short_to_cut(tmp_path, step):
    examples, notices = examples_in(tmp_path, photograph(tmp_path, line(4, step))), []
    assert hold_out(examples, notices.append) == (examples, [])
    assert "no score" in notices[0]
