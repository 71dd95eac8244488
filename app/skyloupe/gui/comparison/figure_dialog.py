"""Picking images or frames for a qualitative figure, and the dialog that shows and saves it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QScrollArea, QWidget

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr, tr_n
from skyloupe.core.wording import listed
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common.dialogs import FormDialog, resize_within_screen
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.common.widgets import STRETCH, button, choice_box, column, label, panel, row
from skyloupe.gui.comparison.background import FIGURE_KINDS, FileSaver
from skyloupe.reports.figure_files import FigureFiles
from skyloupe.reports.image_grid import FigureWidth, ImageGrid

Pick = TypeVar("Pick")

_PREVIEW_DPI = 115


@dataclass(frozen=True, slots=True)
class FigureSource(Generic[Pick]):
    """What a tab has open."""

    subject: object  # the picks are dropped when this changes
    current: tuple[str, Pick]  # the open image or frame, with its label
    methods: Sequence[str]
    make: Callable[[list[Pick], Collection[str]], ImageGrid]  # of the picks and the shown methods
    suggestion: Path
    inputs: Sequence[str | Path | None]


class FigurePicker(Generic[Pick]):
    def __init__(self, parent: QWidget, saver: FileSaver, say: Callable[[str], object]) -> None:
        self._parent, self._saver, self._say = parent, saver, say
        self._job = LatestJob(parent)  # not the dialog's own, or closing that would wait for it
        self._subject: object = None
        self._picks: dict[str, Pick] = {}
        self._hidden: set[str] = set()
        self._width = FigureWidth.PAGE

    def toggle(self, source: FigureSource[Pick]) -> None:
        """Adds the open image or frame to the figure, or takes it out again."""
        self._follow(source)
        name, pick = source.current
        if self._picks.pop(name, None):
            text = tr("Took {name} out of the figure").format(name=name)
        else:
            self._picks[name] = pick
            text = tr_n(
                "The figure has {count} picture. {{save_figure}} shows it",
                "The figure has {count} pictures. {{save_figure}} shows it",
                len(self._picks),
            )
            text = with_keys(text.format(count=len(self._picks)))
        self._say(text)

    def save(self, source: FigureSource[Pick]) -> None:
        """Shows the figure, and then asks where to save it. With no picks it has the open one."""
        self._follow(source)
        picks = self._picks or dict([source.current])
        dialog = FigureDialog(self._parent, self._job, source, picks, self._hidden, self._width)
        accepted, grid, width = dialog.ask(), dialog.grid, dialog.chosen_width
        self._picks = dialog.picks if self._picks else {}
        self._hidden, self._width = set(source.methods) - set(dialog.shown), width
        if accepted and grid:
            self._saver.save(
                source.suggestion,
                FIGURE_KINDS,
                lambda path, _: FigureFiles(path, source.inputs, force=True).save_grid(grid, width),
            )

    def _follow(self, source: FigureSource[Pick]) -> None:
        if source.subject != self._subject:
            self._subject, self._picks = source.subject, {}


class FigureDialog(FormDialog, Generic[Pick]):
    def __init__(
        self,
        parent: QWidget,
        job: LatestJob,
        source: FigureSource[Pick],
        picks: dict[str, Pick],
        hidden: Collection[str],
        width: FigureWidth,
    ) -> None:
        super().__init__(parent, tr("Figure"), tr("Save…"))
        self.grid: ImageGrid | None = None
        self._make, self._offered, self._job = source.make, picks, job
        self.pick_list, self.method_list = _short_list(), _short_list()
        self.pick_list.addItems(list(picks))
        self.pick_list.setCurrentRow(0)
        self.pick_list.setDragDropMode(QListWidget.DragDropMode.InternalMove)
        for name in source.methods:
            state = Qt.CheckState.Unchecked if name in hidden else Qt.CheckState.Checked
            QListWidgetItem(name, self.method_list).setCheckState(state)
        self.widths = choice_box(tr("As wide as a page"), tr("As wide as a column"))
        self.widths.setCurrentIndex(list(FigureWidth).index(width))
        self.preview, self.remarks = label(wrap=True), label(wrap=True)
        self._lay_out()
        self.pick_list.model().rowsMoved.connect(self._redraw)
        self.method_list.itemChanged.connect(self._redraw)
        self.widths.currentIndexChanged.connect(self._redraw)
        self.finished.connect(job.cancel)
        self._redraw()

    @property
    def picks(self) -> dict[str, Pick]:
        return {item.text(): self._offered[item.text()] for item in _items(self.pick_list)}

    @property
    def shown(self) -> list[str]:
        ticked = Qt.CheckState.Checked
        return [item.text() for item in _items(self.method_list) if item.checkState() == ticked]

    @property
    def chosen_width(self) -> FigureWidth:
        return list(FigureWidth)[self.widths.currentIndex()]

    def _lay_out(self) -> None:
        hint = tr("Drag to order the rows. To add a picture, open it and press {pick_for_figure}.")
        remove = button(tr("Remove"), self._remove)
        remove.setAutoDefault(False)
        side = panel(
            column(
                row(label(tr("Pictures"), "heading"), STRETCH, remove),
                self.pick_list,
                label(with_keys(hint), "muted", wrap=True),
                label(tr("Methods to show"), "heading"),
                self.method_list,
                self.widths,
            )
        )
        side.setFixedWidth(230)
        self.preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        paper = QScrollArea(widgetResizable=True)
        paper.setWidget(self.preview)
        self.lay_out(row(side, paper, spacing=12, grow=paper), self.remarks)
        resize_within_screen(self, 1100, 590)

    def _remove(self) -> None:
        self.pick_list.takeItem(self.pick_list.currentRow())
        self._redraw()

    def _redraw(self) -> None:
        picks, shown, width = list(self.picks.values()), self.shown, self.chosen_width
        ratio = self.devicePixelRatioF()

        def draw(_: Task) -> tuple[ImageGrid, bytes]:
            from skyloupe.reports.grid_drawing import draw_grid  # late: it takes half a second

            grid = self._make(picks, shown)
            return grid, draw_grid(grid, width, "png", round(_PREVIEW_DPI * ratio)).data

        def show(drawn: tuple[ImageGrid, bytes]) -> None:
            self.grid, pixmap = drawn[0], QPixmap()
            pixmap.loadFromData(drawn[1])
            pixmap.setDevicePixelRatio(ratio)
            self.preview.setPixmap(pixmap)
            lines = [*self.grid.problems, *self.grid.notices]
            self.remarks.setText(listed(lines[0], lines[1:], 1) if lines else "")
            self.confirm.setEnabled(True)

        self.grid = None
        self.confirm.setEnabled(False)
        self.remarks.setText(tr("Drawing…"))
        self._job.submit(draw, show, self._fail)

    def _fail(self, problem: SkyloupeError) -> None:
        self.preview.setText(str(problem))
        self.remarks.clear()


def _short_list() -> QListWidget:
    widget = QListWidget()
    widget.setTextElideMode(Qt.TextElideMode.ElideMiddle)
    widget.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return widget


def _items(widget: QListWidget) -> list[QListWidgetItem]:
    return [widget.item(number) for number in range(widget.count())]
