import operator
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skyloupe import Box, Mask, iou
from skyloupe.core.cleanup import fill_holes, remove_specks
from skyloupe.core.drawing import Stroke, fill_polygon
from skyloupe.core.mask import union
from skyloupe.features.loupe.sweep import sweep_tiles
from tests.support import FRAME, block, masks


@given(masks, masks)
def test_set_operations_match_dense_arrays(a, b):
    dense_a, dense_b = a.within(FRAME), b.within(FRAME)
    for operation in (operator.or_, operator.and_, operator.xor):
        assert operation(a, b) == Mask(operation(dense_a, dense_b))
    assert a - b == Mask(dense_a & ~dense_b)
    assert union([a, b, Mask()]) == a | b


def test_a_mask_is_a_tight_copy_that_cannot_change():
    pixels = np.zeros((9, 9), np.uint8)
    pixels[2:4, 3:8] = 255
    mask = Mask(pixels, 10, 20)
    pixels[:] = 0
    assert (mask.box, mask.area) == (Box(13, 22, 18, 24), 10)
    with pytest.raises(ValueError, match="read-only"):
        mask.pixels[0, 0] = False


def test_iou_is_undefined_only_when_both_are_empty():
    assert iou(block(0, 0, 6, 12), block(1, 0, 6, 12)) == pytest.approx(5 / 7)
    assert iou(block(0, 0, 2, 2), Mask()) == 0
    assert iou(Mask(), Mask()) is None


def test_filling_holes_leaves_bays_open():
    ring, bay = block(5, 5, 10, 10) - block(8, 8, 4, 4), block(30, 5, 10, 10) - block(33, 5, 4, 4)
    assert fill_holes(ring | bay) == block(5, 5, 10, 10) | bay


def test_removing_specks_keeps_a_real_second_piece():
    body = block(0, 0, 10, 10) | block(14, 0, 3, 4)
    assert remove_specks(body | block(30, 30, 2, 1)) == body
    assert remove_specks(block(3, 3, 1, 1)).area == 1


@pytest.mark.parametrize(("diameter", "area"), [(1, 1), (2, 4), (3, 9), (4, 12), (5, 21)])
@pytest.mark.parametrize("point", [(20.0, 20.0), (20.9, 20.4)])
def test_a_dab_has_one_shape_wherever_it_lands(diameter, area, point):
    dab = Stroke(FRAME, diameter, point).to_mask()
    assert (dab.area, dab.box.width, dab.box.height) == (area, diameter, diameter)


points = st.tuples(st.floats(0, 159.9), st.floats(0, 119.9))


@given(points, points)
def test_a_one_pixel_stroke_has_no_gaps(start, end):
    stroke = Stroke(FRAME, 1, start)
    stroke.extend_to(end)
    line = stroke.to_mask()
    assert line.contains(*map(int, start))
    assert line.contains(*map(int, end))
    assert line.pixels.any(axis=0).all()
    assert line.pixels.any(axis=1).all()


def test_drawing_is_clipped_to_the_image():
    stroke = Stroke(FRAME, 1, (-50, 7.5))
    assert not stroke.to_mask()
    stroke.extend_to((500, 7.5))
    assert stroke.to_mask() == block(0, 7, 160, 1)
    assert fill_polygon([(-9, -9), (4, -9), (4, 3), (-9, 3)], FRAME) == block(0, 0, 4, 3)


@given(points, points, points, points)
def test_polygons_that_share_an_edge_neither_overlap_nor_leave_a_gap(a, b, c, d):
    halves = fill_polygon([a, b, c], FRAME) ^ fill_polygon([a, c, d], FRAME)
    # A pixel centre exactly on the shared edge may round either way.
    assert (halves ^ fill_polygon([a, b, c, d], FRAME)).area <= 2


@given(st.integers(1, 9000), st.integers(1, 7000))
def test_sweep_tiles_cover_the_frame_once_and_in_a_connected_path(width, height):
    frame = Box.of_size(width, height)
    tiles = sweep_tiles(frame)
    assert all(map(frame.covers, tiles))
    assert sum(tile.width * tile.height for tile in tiles) == width * height
    for before, after in pairwise(tiles):
        hull = before.hull(after)
        assert hull.width * hull.height == sum(t.width * t.height for t in (before, after))
