import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skyloupe.metrics.outlines import Appearance, depth_of
from tests.landscapes import ground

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
    assert appearance.best_shifted_fit(oval(x, y)) == pytest.approx(
        appearance.edge_fit(oval()), 1e-4
    )


@pytest.mark.parametrize("colour", [(190, 60, 60), (10, 10, 10), (250, 250, 250)])
def test_only_a_true_outline_fits_the_edges(colour):
    appearance = Appearance(picture(colour))
    assert appearance.edge_fit(oval()) > 0.7
    assert abs(appearance.edge_fit(oval(-30, 0))) < 0.2


def test_a_shadow_is_darker_ground_and_a_dark_coat_is_not():
    rgb, shadow = picture((20, 30, 110)), oval(12, 0) & ~oval()
    rgb[shadow] //= 2
    found = Appearance(rgb).shadows_near(oval() | shadow)
    assert found[shadow].mean() > 0.8
    assert not found[oval()].any()


def test_depth_is_positive_exactly_inside():
    assert np.array_equal(depth_of(oval()) > 0, oval())


@pytest.mark.parametrize("degrees", [0, 35, 90, 200])
def test_the_flattest_side_of_half_an_object_is_the_cut(degrees):
    outwards = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    half = oval() & ((np.stack(np.indices((SIDE, SIDE)), axis=2) - 48) @ outwards <= 0)
    appearance = Appearance(picture())
    side = appearance.flattest_side(half)
    assert side.outwards @ outwards > 0.98
    assert side.flatness > 1.5 * appearance.flattest_side(oval()).flatness
    assert (side.distance_of(side.points_past(3)) > 0).all()
    assert appearance.unevenness(half) > 2 * appearance.unevenness(oval())


def test_the_pictures_border_is_no_cut():
    side = Appearance(picture()[:48]).flattest_side(oval()[:48])
    assert side.outwards[0] < 0.5
