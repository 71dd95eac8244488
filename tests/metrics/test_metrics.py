import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from skyloupe.core.box import Box
from skyloupe.core.mask import Mask, covered_by, union
from skyloupe.core.pieces import bounds_of, clusters, piece_areas, pieces
from skyloupe.metrics.averages import bootstrap_interval
from skyloupe.metrics.detection import SizeClass, match_boxes
from skyloupe.metrics.instances import group_instances
from skyloupe.metrics.maps import MapScores, score_map
from skyloupe.metrics.masks import boundary_f, dice, shift_iou
from tests import plain_measures
from tests.support import block, masks

FRAME = Box.of_size(300, 200)
TARGET, EMPTY, FULL = block(100, 50, 6, 10), Mask(), block(0, 0, 300, 200)
ROWS, COLUMNS = np.ogrid[:200, :300]
SOFT = (255 - 20 * (abs(ROWS - 55) + abs(COLUMNS - 103))).clip(0).astype(np.uint8)
PERFECT = 1, 1.000017, 0.997087, 1.000017, 1, 0.996099, 1, 1, 0


def as_map(mask, level=255):
    return mask.within(FRAME).astype(np.uint8) * level


@pytest.mark.parametrize(
    ("values", "truth", "published"),
    [
        (as_map(TARGET), TARGET, PERFECT),
        (as_map(TARGET, 3), TARGET, PERFECT),
        (
            as_map(EMPTY),
            TARGET,
            (0.4995, 0.250004, 0.250004, 0.250004, 0.0013, 5e-6, 0.0013, 0, 0.001),
        ),
        (
            as_map(block(102, 50, 6, 10)),
            TARGET,
            (
                0.764051,
                0.999516,
                0.996588,
                0.999516,
                0.666667,
                0.664068,
                0.666667,
                0.718556,
                0.000667,
            ),
        ),
        (
            as_map(block(200, 50, 6, 10)),
            TARGET,
            (0.49145, 0.998515, 0.995591, 0.998515, 0, 5e-6, 0.0013, 0, 0.002),
        ),
        (
            SOFT,
            TARGET,
            (
                0.781068,
                0.468697,
                0.652681,
                0.999542,
                0.23565,
                0.477918,
                0.79322,
                0.443435,
                0.001445,
            ),
        ),
        (as_map(EMPTY), EMPTY, (1, 0, 0.99611, 1.000017, 0, 0, 0, 0, 0)),
        (as_map(TARGET), EMPTY, (0.999, 0.999017, 0.995114, 0.999017, 0, 0, 0, 0, 0.001)),
        (as_map(FULL), FULL, (1, 1.000017, 1.000017, 1.000017, 1, 1, 1, 1, 0)),
    ],
)
def test_the_measures_give_the_values_of_pysodmetrics(values, truth, published):
    assert list(score_map(values, truth).figures.values()) == pytest.approx(published, abs=1e-6)


@given(st.integers(0, 10**6), st.integers(1, 4), st.sampled_from([(9, 7), (30, 700), (650, 24)]))
@pytest.mark.slow
def test_the_fast_measures_equal_the_per_pixel_ones(seed, people, shape):
    random = np.random.default_rng(seed)
    truth = np.zeros(shape, bool)
    for row, column in random.integers(shape, size=(people, 2)):
        patch = truth[row : row + 9, column : column + 9]
        patch |= random.random(patch.shape) < 0.6
    blurred = ndimage.uniform_filter(np.roll(truth, 1, 0) * 200.0, 3)
    values = (blurred + random.integers(1 + seed % 50, size=shape)).astype(np.uint8)
    assert score_map(values, Mask(truth)).figures == pytest.approx(
        plain_measures.figures(values, truth), abs=1e-6
    )


def test_a_target_in_the_last_corner_has_a_structure_measure():
    corner = block(299, 199, 1, 1)
    plain = plain_measures.s_measure(as_map(corner) / 255, corner.within(FRAME))
    assert 0.99 < score_map(as_map(corner), corner).s == pytest.approx(plain)


def test_counts_stay_exact_past_what_float32_holds():
    values = np.zeros((4201, 4201), np.uint8)
    assert score_map(values, block(0, 0, 1, 1)).mae == pytest.approx(1 / 4201**2, rel=1e-12)


def test_a_sets_max_is_one_threshold_for_all_its_images():
    dim, bright = as_map(TARGET, 100), np.maximum(as_map(TARGET), as_map(block(0, 0, 60, 60), 150))
    dim[0, 0] = 255
    scores = [score_map(values, TARGET) for values in (dim, bright)]
    assert min(each.figures["f_max"] for each in scores) > 0.98
    assert MapScores.mean(scores).figures["f_max"] < 0.6


def test_a_shift_of_one_pixel_greatly_lowers_a_small_boxs_iou():
    assert shift_iou(block(5, 5, 6, 12)) == shift_iou(block(5, 5, 12, 6)) == 60 / 84
    assert (shift_iou(block(5, 5, 1, 9)), shift_iou(EMPTY)) == (0, None)


def test_boundary_f_ignores_differences_up_to_its_tolerance():
    square, moved = block(10, 10, 20, 20), block(13, 10, 20, 20)
    assert boundary_f(square, moved, 3) == 1
    assert boundary_f(square, moved, 0) == pytest.approx(34 / 76)
    assert (boundary_f(square, EMPTY), boundary_f(EMPTY, EMPTY), dice(EMPTY, EMPTY)) == (
        0,
        None,
        None,
    )
    assert boundary_f(square, square | block(200, 150, 20, 20)) == pytest.approx(2 / 3)


@given(masks, masks, st.integers(0, 4))
def test_boundary_f_follows_euclidean_distance(first, second, tolerance):
    if first and second:
        dense = [mask.within(Box.of_size(30, 30)) for mask in (first, second)]
        a, b = (x & ~ndimage.binary_erosion(x) for x in dense)
        p, r = (
            (ndimage.distance_transform_edt(~y)[x] <= tolerance).mean() for x, y in ((a, b), (b, a))
        )
        assert boundary_f(first, second, tolerance) == pytest.approx(p and 2 * p * r / (p + r))


@given(st.lists(masks, min_size=1, max_size=4), st.integers(0, 3))
def test_pieces_and_clusters_make_up_the_mask(parts, gap):
    far_apart = union(Mask(x.pixels, 90 * index, 50 * (index % 2)) for index, x in enumerate(parts))
    found = pieces(far_apart)
    assert union(found) == union(clusters(far_apart, gap)) == far_apart
    assert len(found) == ndimage.label(far_apart.within(Box.of_size(400, 99)), np.ones((3, 3)))[1]
    assert piece_areas(far_apart).tolist() == [piece.area for piece in found]


@given(st.lists(masks, min_size=1, max_size=5), st.integers(1, 5))
def test_covered_by_counts_votes(voters, needed):
    votes = sum(mask.within(Box.of_size(30, 30)).astype(int) for mask in voters)
    assert covered_by(voters, needed) == Mask(votes >= needed)


def test_matching_is_one_to_one_and_finds_as_many_as_it_can():
    people = bounds_of([Box(10, 0, 20, 10), Box(15, 0, 25, 10)])
    assert match_boxes(people, bounds_of([Box(11, 0, 21, 10), Box(5, 0, 15, 10)])).tolist() == [
        1,
        0,
    ]
    assert sorted(match_boxes(people, bounds_of([Box(10, 0, 25, 10)]))) == [-1, 0]
    one = bounds_of([Box(0, 0, 10, 10)])
    assert [match_boxes(one, bounds_of([Box(0, 0, 10, x)]))[0] for x in (40, 41)] == [0, -1]


def test_a_size_class_excludes_its_upper_bound():
    assert [SizeClass.of(x) for x in (0.00099, 0.001, 0.00499, 0.005)] == [
        "tiny",
        "small",
        "small",
        "larger",
    ]


@pytest.mark.parametrize(
    ("first", "second", "people"),
    [
        ([block(0, 0, 6, 12)], [block(0, 0, 6, 5), block(0, 7, 6, 5)], [[[0], [0, 1]]]),
        ([block(0, 0, 6, 12), block(6, 0, 6, 12)], [block(0, 0, 7, 12)], [[[0], [0]], [[1], []]]),
        ([Mask(np.eye(12))], [Mask(np.eye(12), 1)], [[[0], [0]]]),
        ([], [block(0, 0, 6, 12)], [[[], [0]]]),
    ],
    ids=["split by a branch", "a neighbour missed", "thin and shifted", "nobody"],
)
def test_instances_are_grouped_into_people(first, second, people):
    assert group_instances([first, second]) == people


def test_the_interval_is_seeded_and_near_the_normal_one():
    values = np.random.default_rng(1).normal(0.8, 0.1, 200)
    table = [[value] for value in values] + [[None]]
    reach = 1.96 * values.std() / 200**0.5
    assert (
        bootstrap_interval(table, 3) == bootstrap_interval(table, 3) != bootstrap_interval(table, 4)
    )
    assert bootstrap_interval(table, 3) == pytest.approx(
        values.mean() + np.array([-reach, reach]), abs=0.0015
    )
    assert bootstrap_interval([[0.5], [None]], 0) is None
