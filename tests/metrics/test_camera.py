import math

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skyloupe import iou
from skyloupe.metrics.camera import landmarks_of, motion_between
from tests.flyovers import MIDDLE, Person, camera, shot


def motion_of(first, second):
    return motion_between(landmarks_of(first), landmarks_of(second))


@settings(max_examples=8)
@given(st.integers(-150, 150), st.integers(-80, 80), st.integers(-180, 180), st.floats(0.7, 1.5))
def test_a_mask_moves_with_its_ground(x, y, turn, zoom):
    person = Person(MIDDLE[0] + x / 2, MIDDLE[1] + y / 2)
    (first, [before]), (second, [after]) = (
        shot(v, person) for v in (camera(), camera(x, y, turn, zoom))
    )
    motion = motion_of(first, second)
    assert iou(motion.move_mask(before), after) > 0.85
    assert motion.scale_at(before.box.centre) == pytest.approx(zoom, rel=0.02)
    there_and_back = motion.then(motion.reversed()).move_point((10, 20))
    assert math.dist(there_and_back, (10, 20)) < 1e-6


def test_frames_with_no_common_ground_have_no_motion():
    here, elsewhere = (shot(camera(), seed=seed)[0] for seed in (0, 1))
    assert motion_of(here, elsewhere) is None
    assert motion_of(np.zeros_like(here), np.zeros_like(here)) is None


def test_burnt_in_text_does_not_hold_the_camera_still():
    frames = [shot(camera(x))[0] for x in (0, 60)]
    for frame in frames:
        for y in (25, 305):
            cv2.putText(frame, "ALT 120m 2026-05-04 12:00", (5, y), 0, 0.9, (255, 255, 255), 2)
    assert motion_of(*frames).move_point((200, 100)) == pytest.approx((140, 100), abs=1)
