from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest

from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.gui.canvas.painting import Overlay
from skyloupe.gui.common.jobs import LatestJob
from skyloupe.gui.crops.cells import Cell, Mark, Section, StillSource
from skyloupe.gui.crops.grid import CropGrid

PERSON = Box(40, 30, 52, 54)
YELLOW, RED = "#f0e442", "#c80000"
READS = Counter()


@dataclass(frozen=True)
class Counted(StillSource):
    number: int = 0

    def read(self):
        READS[self.number] += 1
        return StillSource.read(self)


@pytest.fixture
def cell(tmp_path):
    rgb = np.full((120, 160, 3), 90, np.uint8)
    rgb[PERSON.slices] = 200, 0, 0
    Image.fromarray(rgb).save(path := tmp_path / "a.png")
    READS.clear()

    def cell(key, picture=0, place=PERSON):
        outline = Overlay(Mask.filling(PERSON), YELLOW, fill=0)
        mark = Mark("mdi6.check-bold", "#009e73")
        return Cell(key, Counted(path, picture), place, (outline,), f"Cell {key} " * 9, mark)

    return cell


@pytest.fixture
def grid(qtbot):
    grid = CropGrid("Nothing yet.")
    qtbot.addWidget(grid)
    grid.resize(450, 400)
    grid.show()
    yield grid
    grid.findChild(LatestJob).close()


def rect_of(grid, key):
    return grid.visualRect(grid.model().index_of(key))


def keys(cells):
    return [cell.key for cell in cells]


def count_colours(grid, key):
    image = grid.viewport().grab(rect_of(grid, key)).toImage()
    places = ((x, y) for x in range(image.width()) for y in range(image.height()))
    return Counter(QColor(image.pixel(x, y)).name() for x, y in places)


def test_only_pictures_near_the_view_are_decoded_and_each_once(qtbot, grid, cell):
    places = PERSON, Box(0, 0, 9, 9), Box(150, 9, 160, 30), None
    grid.set_cells([cell(n, n // 4, places[n % 4]) for n in range(10_000)])
    assert (keys(grid.page), grid.drawn) == (list(range(12)), [])
    qtbot.waitUntil(lambda: grid.drawn == grid.page and 6 in READS)
    assert set(READS.values()) == {1}
    assert max(READS) < 10
    grid.scroll_to_top(9000)
    assert (grid.page[0].key, grid.drawn) == (9000, [])
    qtbot.waitUntil(lambda: grid.drawn == grid.page)
    assert len(READS) < 20


def test_the_outline_covers_none_of_the_person_and_can_be_hidden(qtbot, grid, cell):
    grid.set_cells([cell("a")])
    qtbot.waitUntil(lambda: bool(grid.drawn))
    outlined = count_colours(grid, "a")
    grid.set_bare(True)
    bare = count_colours(grid, "a")
    assert outlined[RED] == bare[RED] > 4 * PERSON.area
    assert (outlined[YELLOW] > 100, bare[YELLOW]) == (True, 0)
    grid.set_cells([replace(cell("a"), overlays=(Overlay(Mask([[1]], 45, 40), YELLOW),))])
    grid.viewport().repaint()
    assert not grid.drawn
    grid.set_bare(False)
    grid.step_side(2)
    qtbot.waitUntil(lambda: bool(grid.drawn) and READS[0] == 2)
    grid.set_bare(True)
    assert count_colours(grid, "a")[RED] > 1.5 * bare[RED]


def test_a_picture_that_cannot_be_read_is_named_and_never_counts_as_drawn(
    qtbot, grid, cell, tmp_path
):
    grid.set_cells([Cell("bad", StillSource(tmp_path / "gone.png"), None), cell("good")])
    qtbot.waitUntil(lambda: keys(grid.drawn) == ["good"])
    assert "gone.png" in grid.model().index(0).data(Qt.ToolTipRole)


def test_ranges_are_selected_in_reading_order_and_arrivals_move_nothing(qtbot, grid, cell):
    def show(count):
        titles = {track: f"Track {track}: {count} frames" for track in "ab"}
        cells = {x: [cell((x, n)) for n in range(count)] for x in titles}
        grid.set_sections([Section(titles[x], cells[x], key=x) for x in titles])

    def click(key, modifier=Qt.NoModifier):
        QTest.mouseClick(grid.viewport(), Qt.LeftButton, modifier, rect_of(grid, key).center())

    clicked = []
    grid.cell_clicked.connect(clicked.append)
    show(14)
    assert rect_of(grid, ("b", 0)).left() == 0
    grid.scroll_to_top(("b", 0))
    click(("b", 2))
    before = rect_of(grid, ("b", 2))
    show(31)
    assert rect_of(grid, ("b", 2)) == before
    click(("b", 5), Qt.ShiftModifier)
    QTest.keyClick(grid, Qt.Key_Right, Qt.ShiftModifier)
    show(40)
    assert keys(grid.selected) == [("b", n) for n in range(2, 7)]
    assert keys(clicked) == [("b", 2)]
    grid.select([("b", 0)])
    QTest.keyClick(grid, Qt.Key_Up)
    assert grid.current.key == ("a", 36)
    with qtbot.waitSignal(grid.selection_changed):
        show(3)
    assert grid.selected == []
