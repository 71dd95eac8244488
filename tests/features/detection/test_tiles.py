"""Maps from tiles, and the candidates in them."""

from dataclasses import astuple, replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skyloupe.core import edits
from skyloupe.core.annotation import Annotation
from skyloupe.core.box import Box
from skyloupe.features.detection.detections import find_in
from skyloupe.features.detection.tiles import TileBlender, override_viewing, spans
from skyloupe.features.mask_eval.overlay_score import score_overlay
from skyloupe.inference.segmenters.messages import PredictorInfo, Viewing
from tests.support import FRAME, LEFT_PERSON, RIGHT_PERSON, block, person


class Echo:
    """Its map is the red channel, spoilt near a tile's edge as a network's is."""

    def __init__(self, scale=1, fixed=None, spoilt=0):
        self.info = PredictorInfo("echo", "", "CPU", Viewing(scale, 128), fixed)
        self.spoilt, self.shapes = spoilt, []

    def predict(self, rgb, layer=None, stop=None):
        self.shapes.append(rgb.shape[:2])
        values = rgb[..., 0].copy()
        values[: self.spoilt], values[:, : self.spoilt] = 255, 255
        return values


def smooth(width, height):
    coarse = np.random.default_rng(0).integers(256, size=(4, 6, 3), dtype=np.uint8)
    return cv2.resize(coarse, (width, height))


@given(st.integers(1, 3000), st.integers(64, 600), st.floats(0, 0.5), st.booleans())
def test_the_weights_add_up_to_one_at_every_pixel(length, side, share, fixed):
    total = np.zeros(length)
    for span in spans(length, side, int(side * share), fixed=fixed):
        assert 0 <= span.start < span.stop <= min(length, span.start + side)
        total[span.start : span.stop] += span.weights
    assert np.abs(total - 1).max() < 1e-5


@given(st.integers(1, 1300), st.integers(1, 700), st.sampled_from([None, (96, 160)]))
def test_tiles_give_back_every_pixel_in_its_place(width, height, fixed):
    rgb = np.random.default_rng(0).integers(256, size=(height, width, 3), dtype=np.uint8)
    echo = Echo(fixed=fixed)
    assert np.array_equal(TileBlender(echo, rgb).finish(), rgb[..., 0])
    assert all(x == (160, 96) if fixed else x[0] % 32 == x[1] % 32 == 0 for x in echo.shapes)


@pytest.mark.parametrize("scale", [None, 0.13, 0.5, 1.7, 4])
def test_a_scaled_map_lines_up_with_its_image(scale):
    rgb = smooth(1201, 803)
    assert np.abs(TileBlender(Echo(scale), rgb).finish() - rgb[..., 0].astype(int)).mean() < 0.5


@pytest.mark.parametrize(
    ("size", "scale"),
    [((640, 512), 1.25), ((1920, 1080), 1), ((2560, 1440), 0.75), ((8000, 6000), 0.5)],
)
def test_a_scale_that_adapts_follows_the_images_size_unless_the_user_sets_one(size, scale):
    viewing = Viewing(1, 128, adapts=True)
    assert viewing.for_image(*size).scale == scale
    assert override_viewing(viewing, 2, whole_image=False).for_image(*size).scale == 2
    assert Viewing(1, 128).for_image(*size).scale == 1


def test_tiles_are_cut_at_the_adapted_scale():
    echo, rgb = Echo(), np.zeros((256, 512, 3), np.uint8)
    assert TileBlender(echo, rgb, Viewing(1, 128, adapts=True)).finish().shape == (256, 512)
    assert echo.shapes == [(320, 640)]


def test_the_edges_of_tiles_leave_no_seam():
    rgb = smooth(1920, 1080)
    assert np.array_equal(TileBlender(Echo(spoilt=12), rgb).finish()[12:, 12:], rgb[12:, 12:, 0])


def test_what_is_in_view_comes_first():
    blender = TileBlender(Echo(), np.full((1080, 1920, 3), 200, np.uint8))
    blender.advance(seen := Box(1800, 1000, 1900, 1060))
    assert (blender.values[seen.slices] == 200).all()
    assert not blender.values[:500].any()
    assert 0 < blender.done < 0.2


FAINT = block(60, 90, 8, 8)
VALUES = sum(
    mask.within(FRAME) * np.uint8(level)
    for mask, level in ((LEFT_PERSON, 250), (RIGHT_PERSON, 180), (FAINT, 60))
)


def test_a_map_gives_its_peaks_and_a_faint_one_is_not_proposed():
    found = [(each.mask, each.is_proposed) for each in find_in("a", VALUES)]
    assert found == [(LEFT_PERSON, True), (RIGHT_PERSON, True), (FAINT, False)]


def test_a_head_belongs_to_its_body_and_a_neighbour_does_not():
    head, neighbour = block(12, 5, 4, 4), block(23, 10, 9, 18)
    values = block(8, 3, 28, 30).within(FRAME) * np.uint8(60)
    values[(LEFT_PERSON | head | neighbour).within(FRAME)] = 240
    assert {x.mask for x in find_in("a", values)} == {
        LEFT_PERSON | head,
        neighbour,
    }


def test_a_map_is_scored_against_the_annotation():
    def compare(*arguments):
        return astuple(score_overlay(*arguments))[:2]

    assert compare(VALUES, 127, Annotation()) == (None, "Marks 2 places")
    done = edits.finish(replace(Annotation(), instances=(person(LEFT_PERSON), person(FAINT))))
    assert compare(VALUES, 127, done) == (200 / 336, "Finds 1 of 2, 1 false alarm")
    assert compare(VALUES, 200, done) == (200 / 264, "Finds 1 of 2, 0 false alarms")
