import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.text import Text

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.reports.grid_drawing import grid_figure
from skyloupe.reports.image_grid import Cell, FigureWidth, ImageGrid, Inset, Key, Strip
from skyloupe.reports.printing import print_style

SIDES, SHARES = st.integers(300, 4000), st.floats(0, 1)


@settings(deadline=None, derandomize=True)
@given(SIDES, SIDES, SHARES, SHARES, st.integers(1, 20))
def test_an_inset_enlarges_the_whole_target_and_leaves_it_in_view(width, height, x, y, side):
    frame, left, top = Box.of_size(width, height), int(x * (width - side)), int(y * (height - side))
    target = Box(left, top, left + side, top + side)
    inset = Inset.on(target.rect, frame, 2, [])
    assert (frame.covers(inset.source), inset.source.covers(target)) == (True, True)
    assert (frame.covers(inset.place), inset.place.overlap(target)) == (True, None)
    assert inset.place.width >= 1.5 * inset.source.width


def test_an_inset_avoids_other_targets_and_is_only_for_a_small_one_in_the_frame():
    frame, target = Box.of_size(1920, 1080), (950, 500, 12, 24)
    assert Inset.on(target, frame, 2, []).place.right == 1920
    assert Inset.on(target, frame, 2, [(1700, 540, 12, 24)]).place.left == 0
    assert Inset.on((500, 300, 400, 500), frame, 2, []) is None
    assert Inset.on((-90, 300, 12, 24), frame, 2, []) is None


def strips(rows, columns):
    keys = [Key(f"a_long_name_${n}$_of_a_model", "red") for n in range(columns)]
    return [Strip([Cell.of(np.zeros((9, 16), np.uint8), key, None) for key in keys])] * rows


@pytest.mark.parametrize(
    ("width", "inches", "columns", "headings"),
    [("page", 6.875, 5, 5), ("page", 6.875, 17, 34), ("column", 3.25, 5, 10)],
)
def test_nothing_overlaps_or_leaves_the_page(width, inches, columns, headings):
    with print_style():
        figure = grid_figure(ImageGrid(strips(2, columns)), FigureWidth(width))
        figure.draw_without_rendering()
        texts = [
            text.get_window_extent() for text in figure.findobj(Text) if "$" in text.get_text()
        ]
        boxes = [*texts, *(axes.get_window_extent() for axes in figure.axes)]
    assert (figure.get_figwidth(), len(texts), len(figure.axes)) == (inches, headings, 2 * columns)
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert all(figure.bbox.count_contains(box.corners()) == 4 for box in boxes)
    assert min(box.width for box in boxes[len(texts) :]) / figure.dpi > 0.75


def test_a_figure_that_no_page_could_hold_is_refused():
    tall = Strip([Cell(Box.of_size(100, 150), Key("Truth"))])
    with print_style(), pytest.raises(SkyloupeError, match="Pick fewer"):
        grid_figure(ImageGrid([tall] * 8), FigureWidth.PAGE)
