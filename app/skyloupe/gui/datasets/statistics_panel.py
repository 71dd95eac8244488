"""The panel of the dataset's plots, tables and checks. A click on one opens its image."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from skyloupe.core.translation import tr
from skyloupe.features.datasets.splits import presentation as split_presentation
from skyloupe.features.datasets.splits.splitting import SplitResult
from skyloupe.features.datasets.statistics import figures, presentation
from skyloupe.features.datasets.statistics.statistics import Statistics, describe
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common.widgets import (
    ElidedLabel,
    as_tooltip,
    column,
    flat_button,
    row,
    tool_button,
)
from skyloupe.gui.comparison.background import ProgressRow
from skyloupe.gui.comparison.results_tabs import ResultsTabs
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.project.project_dataset import ReferenceDataset, dataset_of

_DEBOUNCE_MS = 1500  # after the last edit


class StatisticsPanel(QWidget):
    def __init__(self, editor: ImageEditor, actions: Actions) -> None:
        super().__init__()
        self._editor = editor
        self.result: Statistics | None = None
        self._split: SplitResult | None = None
        self._stale, self._wanted_page = True, tr("Plots")
        self.headline, self.tabs = ElidedLabel(), ResultsTabs()
        self.progress = ProgressRow(tr("Cancelled. Reopen this panel to start again."))
        self.progress.setFixedWidth(220)
        self._debounce = QTimer(self, interval=_DEBOUNCE_MS, singleShot=True)
        self._debounce.timeout.connect(self._measure)
        buttons = (tool_button(actions[x]) for x in ("split", "check_split", "card", "export"))
        close = flat_button(tr("Close"), actions["statistics"].toggle)
        heading = row(self.headline, self.progress, *buttons, close, grow=self.headline)
        heading.setContentsMargins(8, 2, 4, 0)
        self.setLayout(column(heading, self.tabs, spacing=0))
        self.tabs.picked.connect(self._open)
        self.tabs.row_picked.connect(self._open)
        editor.project_changed.connect(self._reset)
        editor.edited.connect(self._mark_stale)
        editor.changes.finished.connect(self._mark_stale)
        editor.item_changed.connect(self._highlight_image)
        self.hide()

    def showEvent(self, event: QShowEvent) -> None:
        self._measure()

    def show_split(self, split: SplitResult) -> None:
        self._split, self._wanted_page = split, tr("Leaks") if split.leaks else tr("Balance")
        self._draw()

    def _reset(self) -> None:
        self.progress.stop()
        self.result, self._split, self._stale = None, None, True
        self.tabs.clear()
        self._measure()

    def _mark_stale(self) -> None:
        self._stale = True
        self._debounce.start()

    def _measure(self) -> None:
        project = self._editor.project
        if project and self._stale and self.isVisible() and not project.blind_audit:
            self._stale = False
            if self.result is None:
                self.headline.setText(tr("Measuring…"))
            self.progress.run(
                lambda on_progress: describe(dataset_of(project), on_progress=on_progress),
                self._show_result,
                self._show_error,
            )

    def _show_error(self, message: str) -> None:
        self._stale = True
        self.headline.setText(message)

    def _show_result(self, result: Statistics) -> None:
        self.result = result
        self._draw()

    def _draw(self) -> None:
        if (result := self.result) is None:
            return
        remarks = presentation.remarks(result)
        tables = [presentation.check_table(result), *presentation.tables(result)]
        tables += split_presentation.tables(self._split) if self._split else []
        tables = [table for table in tables if table.rows]
        self.tabs.show_results(result, tables, figures.charts(result), remarks, plots_first=True)
        if self.tabs.show_page(self._wanted_page):
            self._wanted_page = ""
        whose = (
            [tr("Of the reference masks:")] if isinstance(result.dataset, ReferenceDataset) else []
        )
        sentences = [*result.warnings(), *whose, *remarks]
        if not result.finished:
            sentences.append(with_keys(tr("Finish an image ({finish}) to see the plots.")))
        self.headline.setText(" ".join(sentences))
        self.headline.setToolTip(as_tooltip("\n".join(remarks)))
        self._highlight_image()

    def _open(self, image: str) -> None:
        if image and image != self._editor.item:
            self._editor.go_to(image)

    def _highlight_image(self) -> None:
        if self.tabs.charts:
            self.tabs.charts.mark_image(self._editor.item)
