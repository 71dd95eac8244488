"""The flight's rules on made-up walks, with no pictures."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skyloupe.core.annotation import Annotation, Status
from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.features.check.continuity import REACH, Sighting, compare
from skyloupe.features.check.doubts import Reason
from skyloupe.features.check.frames import Frame, PictureFile
from skyloupe.metrics.camera import Motion
from tests.support import block, person

VIEW, FRAMES = Box.of_size(1000, 600), 9


def walker(x, y, step=(4, 0), track=None):
    return [
        replace(person(block(x + n * step[0], y + n * step[1], 10, 24)), track=track)
        for n in range(FRAMES)
    ]


def findings(*walkers, pans=(0,) * FRAMES, status=Status.DONE, ignored=None):
    """Each frame's number with its reasons. The ground of frame n is `pans[n]` to the right."""

    def instances(number):
        seen = filter(None, (each[number] for each in walkers))
        return tuple(replace(x, mask=moved(x.mask, pans[number])) for x in seen)

    found = []
    for number in range(FRAMES):
        annotation = Annotation(status=status, instances=instances(number))
        file = PictureFile(Path(), None, "")
        frame = Frame("", number, file, VIEW, annotation, ignored or Mask())
        others = [
            Sighting.of(each, VIEW, other - number, pan(pans[number] - pans[other]))
            for other in range(max(0, number - REACH), min(FRAMES, number + REACH + 1))
            for each in instances(other) * (other != number)
        ]
        suspicions, gaps = compare(frame, others)
        found += [(number, x.reason) for each in suspicions.values() for x in each if x.odds > 0]
        found += [(number, Reason.MISSING)] * len(gaps)
    return found


def moved(mask, x):
    return Mask(mask.pixels, mask.box.left + x, mask.box.top)


def pan(x):
    return Motion(np.array([[1.0, 0, x], [0, 1, 0], [0, 0, 1]]), VIEW)


steps = st.tuples(st.integers(-12, 12), st.integers(-12, 12))
pans = st.lists(st.integers(-150, 150), min_size=FRAMES, max_size=FRAMES)
inner_frames = st.integers(1, FRAMES - 2)


@given(steps, steps, pans)
def test_steady_walkers_raise_no_doubt_however_the_camera_moves(first, second, pans):
    assert not findings(walker(400, 300, first, "a"), walker(430, 290, second, "b"), pans=pans)


@given(steps, pans, inner_frames)
def test_only_the_frame_with_a_gap_is_blamed(step, pans, number):
    walk = walker(400, 300, step)
    walk[number] = None
    assert findings(walk, pans=pans) == [(number, Reason.MISSING)]


@given(steps, pans, inner_frames, st.sampled_from([None, "a"]))
def test_only_the_mask_that_jumps_away_is_blamed(step, pans, number, track):
    walk = walker(400, 300, step, track)
    walk[number] = walk[number].with_mask(moved(walk[number].mask, 170))
    assert findings(walk, pans=pans) == [(number, Reason.PLACE_JUMP)]


@pytest.mark.parametrize("size", [(10, 10), (18, 30)])
@pytest.mark.parametrize("number", [0, 4, FRAMES - 1])
def test_only_the_mask_whose_size_jumps_is_blamed(size, number):
    walk = walker(400, 300)
    walk[number] = walk[number].with_mask(block(400 + 4 * number, 300, *size))
    assert findings(walk) == [(number, Reason.SIZE_JUMP)]


def test_a_person_who_lies_down_and_stays_so_is_no_jump():
    walk = walker(400, 300, (0, 0))
    walk[4:] = [each.with_mask(block(400, 300, 22, 24)) for each in walk[4:]]
    assert not findings(walk)


@pytest.mark.parametrize("frames", [range(4, 5), range(4, FRAMES)])
def test_a_swap_is_blamed_on_both_masks_where_it_starts(frames):
    first, second = walker(400, 300, track="a"), walker(400, 360, track="b")
    for n in frames:
        first[n], second[n] = replace(first[n], track="b"), replace(second[n], track="a")
    assert findings(first, second) == [(4, Reason.SWAPPED_TRACK)] * 2


def test_nobody_is_missing_where_they_cannot_be_expected():
    walk = walker(400, 300)
    assert not findings([*walk[:3], None, None, None, *walk[6:]])  # hidden for a while
    assert not findings([*walk[:5], *[None] * 4])  # gone for good
    walk[4] = None
    assert not findings(walk, pans=[0, 0, 0, 0, 700, 0, 0, 0, 0])  # the camera looks away
    assert not findings(walk, status=Status.IN_PROGRESS)
    assert not findings(walk, ignored=block(380, 280, 80, 80))
