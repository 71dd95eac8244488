import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.metrics.mistakes import straight_side
from skyloupe.metrics.outlines import Appearance, depth_of
from tests.landscapes import ground
from tests.support import block

SIDE = 96


def oval(x=0, y=0):
    pixels = np.zeros((SIDE, SIDE), np.uint8)
    return cv2.ellipse(pixels, ((48 + x, 48 + y), (14, 30), 20), 1, -1).view(bool)


def picture(colour=(190, 60, 60)):
    rgb = ground(size=(SIDE, SIDE))
    rgb[oval()] = colour
    return rgb


@given(st.integers(-12, 12), st.integers(-20, 20))
def test_the_best_shift_leads_back_to_the_object(x, y):
    appearance = Appearance(picture())
    assert appearance.best_shift(oval(x, y)) == (-x, -y, pytest.approx(appearance.edge_fit(oval())))


@pytest.mark.parametrize("colour", [(190, 60, 60), (10, 10, 10), (250, 250, 250)])
def test_only_a_true_outline_fits_the_edges_and_has_contrast(colour):
    appearance = Appearance(picture(colour))
    assert appearance.edge_fit(oval()) > 0.7
    assert abs(appearance.edge_fit(oval(-30, 0))) < 0.2
    assert appearance.contrast(oval()) > 4 * appearance.contrast(oval(-30, 0))


def test_a_shadow_is_darker_ground_and_a_dark_coat_is_not():
    rgb, shadow = picture((20, 30, 110)), oval(12, 0) & ~oval()
    rgb[shadow] //= 2
    found = Appearance(rgb).shadows_near(oval() | shadow)
    assert found[shadow].mean() > 0.8
    assert not found[oval()].any()


def test_depth_is_positive_exactly_inside():
    assert np.array_equal(depth_of(oval()) > 0, oval())


def test_a_cut_gives_a_straight_side_unless_the_frame_made_it():
    frame, whole = Box.of_size(SIDE, SIDE), Mask(oval())
    half = whole & block(0, 0, SIDE, 48)
    assert straight_side(half, frame) > 2 * straight_side(whole, frame)
    assert straight_side(half, Box.of_size(SIDE, 48)) < straight_side(half, frame) / 1.5
