"""One model against another, with pictures of the largest gains and losses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

from PySide6.QtCore import Signal
from PySide6.QtGui import QHideEvent, QResizeEvent, QShowEvent

from skyloupe.core.box import Box
from skyloupe.core.colours import model_colour
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.rendering import background_image
from skyloupe.features.comparison.rows import Row
from skyloupe.features.mask_eval.inspection import ScorePreview
from skyloupe.features.mask_eval.largest_differences import Example, marked_by, where_better
from skyloupe.features.mask_eval.results import MaskScores
from skyloupe.features.mask_eval.versus import MaskVersus, comparable_measures, compare_models
from skyloupe.gui.common.jobs import LatestJob
from skyloupe.gui.common.widgets import choice_box, column, label, panel, row
from skyloupe.gui.comparison.versus_page import VersusPage
from skyloupe.gui.comparison.viewer import filled
from skyloupe.gui.crops.cells import Cell, Section
from skyloupe.gui.crops.grid import CropGrid
from skyloupe.media.picture import Picture
from skyloupe.reports.versus import Pairing

_EXAMPLES = 8  # of each kind
_SMALLEST_SIDE, _CELL_MARGIN, _TEXT_HEIGHT = 40, 8, 50


@dataclass(frozen=True, slots=True)
class _Background:
    row: Row
    frame: Box

    def read(self) -> Picture:
        return background_image(self.row, self.frame)[0].picture


class _PairGrid(CropGrid):
    """Keeps A's crop and B's side by side, and as large as there is room for."""

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        room = self.viewport().size()
        side = min(room.width() // 2 - _CELL_MARGIN, room.height() - _TEXT_HEIGHT)
        self.set_side(max(side, _SMALLEST_SIDE))


class ModelsVersusPage(VersusPage[MaskVersus | None]):
    picked = Signal(str)  # an image
    models_changed = Signal()

    def __init__(self) -> None:
        self.gains, self.losses = grids = [_PairGrid("") for _ in range(2)]
        titles = tr("Largest gains of A"), tr("Largest losses of A")
        parts = (
            column(label(x, "heading"), y, spacing=2) for x, y in zip(titles, grids, strict=True)
        )
        hint = tr("Add a second model, to see where the two differ.")
        super().__init__("image", panel(row(*parts, spacing=2)), (4, 5), hint)
        self._result: MaskScores | None = None
        self._versus: MaskVersus | None = None
        self._reading = LatestJob(self)
        self.dataset = choice_box()
        self.dataset.setToolTip(tr("The dataset"))
        self.choices.addWidget(self.dataset)
        self.dataset.activated.connect(self._show_dataset)
        self.dataset.activated.connect(self.items.scrollToTop)
        self.items.picked.connect(self.picked)
        for grid in grids:
            grid.cell_clicked.connect(lambda cell: self.picked.emit(cell.key[0]))

    @property
    def models(self) -> list[Layer]:
        """A and B while they are in view, and otherwise none."""
        names = self.shown if self.isVisible() and self.items.isVisible() else ()
        by_name = {model.name: model for model in self._result.models} if self._result else {}
        return [by_name[name] for name in names] if by_name.keys() >= set(names) else []

    def set_result(self, result: MaskScores) -> None:
        self._result = result
        if result.pending:
            self.wait(tr("The comparison comes when every image has been scored."))
        else:
            colours = {x.name: model_colour(place) for place, x in enumerate(result.models)}
            self.offer(colours, comparable_measures(result))

    def place_in(self, preview: ScorePreview) -> Box | None:
        """Where A and B differ in an image, while they are in view."""
        maps = [preview.predictions.get(model) for model in self.models]
        row = next((x for x in self.items.table.rows if x["image"] == preview.image.row.name), None)
        if not (row and row["better"] and maps and all(maps)):
            return None
        a, b = (marked_by(each, preview.truth) for each in maps if each)
        return where_better(preview.truth, *((a, b) if row["better"] == "A" else (b, a)))

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.models_changed.emit()

    def hideEvent(self, event: QHideEvent) -> None:
        super().hideEvent(event)
        self.models_changed.emit()

    def plan(self, pairing: Pairing) -> Callable[[OnProgress], MaskVersus | None]:
        assert self._result
        return partial(compare_models, self._result, pairing)

    def show_result(self, result: MaskVersus | None) -> None:
        if result:
            self._versus, shown = result, self.dataset.currentText()
            shared = [name for name, part in result.parts.items() if part.items]
            self.dataset.clear()
            self.dataset.addItems(shared or list(result.parts))
            self.dataset.setCurrentText(shown)
            self.dataset.setVisible(bool(result.result.datasets))
            self._show_dataset()
            self.models_changed.emit()

    def _show_dataset(self) -> None:
        versus, name = self._versus, self.dataset.currentText()
        assert versus
        self.show_scores(versus.parts[name], versus.parts[name].table())
        self._show_examples(([], []), tr("Reading…"))
        self._reading.submit(lambda _: versus.examples(name, _EXAMPLES), self._show_examples)

    def _show_examples(self, kinds: Sequence[list[Example]], hint: str = "") -> None:
        for grid, examples in zip((self.gains, self.losses), kinds, strict=True):
            grid.hint = hint or tr("There are none.")
            grid.set_sections([_section(example) for example in examples])


def _section(example: Example) -> Section:
    name, source = example.row.name, _Background(example.row, example.frame)
    place = example.focus if 2 * example.focus.longer_side < example.frame.longer_side else None
    cell = partial(Cell, source=source, place=place, tooltip=example.describe())
    cells = [
        cell((name, side), overlays=tuple(filled(errors)), caption=f"{side}: {score}")
        for side, score, errors in zip("AB", example.scores, example.errors, strict=True)
    ]
    return Section(PurePosixPath(name).stem, cells, key=name)
