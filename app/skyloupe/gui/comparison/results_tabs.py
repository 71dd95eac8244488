"""The figures of the whole set: tables, plots, and what was left out."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal, SignalInstance
from PySide6.QtWidgets import QPlainTextEdit, QSizePolicy, QTabWidget, QWidget

from skyloupe.core.translation import localised, tr
from skyloupe.core.wording import shortened
from skyloupe.formats.tables import Table
from skyloupe.gui.common.widgets import as_menu_text
from skyloupe.gui.comparison.table_view import TableView
from skyloupe.gui.comparison.versus_page import VersusPage
from skyloupe.reports.chart import Chart
from skyloupe.reports.results import ComparisonResult

if TYPE_CHECKING:
    from skyloupe.gui.comparison.charts import Charts


class ResultsTabs(QTabWidget):
    picked = Signal(str, str)  # an image in a plot, and the name of its series
    row_picked = Signal(str)

    def __init__(self, row_key: str = "image") -> None:
        super().__init__()
        self.leading: dict[str, QWidget] = {}  # pages of the workspace's own, by title
        self._row_key = row_key
        self.charts: Charts | None = None
        self.bar_charts: Charts | None = None
        self.plot_options: list[QWidget] = []  # the workspace's own, for under the plots
        self.tables: list[TableView] = []
        self.notes = QPlainTextEdit(readOnly=True)
        self.notes.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.notes.setFrameShape(QPlainTextEdit.Shape.NoFrame)
        self.tabBar().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setMinimumHeight(110)

    @property
    def table(self) -> Table:
        """The table in view or, if another kind of page is in view, the first table."""
        page = self.currentWidget()
        view = page.items if isinstance(page, VersusPage) and page.items.isVisible() else page
        return (view if isinstance(view, TableView) else self.tables[0]).table

    def add_own_tab(self, title: str, page: QWidget) -> None:
        self.insertTab(len(self.leading), page, title)
        self.leading[title] = page

    def add_optional_tab(self, title: str, page: QWidget, wanted: SignalInstance) -> None:
        """Adds a hidden page. It comes to the front each time that it is wanted."""

        def show(is_wanted: bool) -> None:
            if is_wanted or self.currentWidget() is page:
                self.setTabVisible(self.indexOf(page), True)
                self.setCurrentIndex(self.indexOf(page) if is_wanted else 0)
            self.setTabVisible(self.indexOf(page), is_wanted)

        self.add_own_tab(title, page)
        show(False)
        wanted.connect(show)

    def show_results(
        self,
        result: ComparisonResult,
        tables: Sequence[Table],
        charts: Sequence[Chart],
        remarks: Sequence[str],
        *,
        plots_first: bool = False,
        versus: QWidget | None = None,
    ) -> None:
        """`versus` is a page that goes after the first table."""
        chosen = self.tabText(self.currentIndex())
        if versus:  # or it would come into view, and start to work, as the later pages go
            self.setCurrentIndex(0)
        while self.count() > len(self.leading):
            self.removeTab(self.count() - 1)
        while len(self.tables) < len(tables):
            self.tables.append(TableView(self._row_key))
            self.tables[-1].picked.connect(self.row_picked)
        for view, table in zip(self.tables, tables, strict=False):
            view.set_table(table)
            self._add(view, table.title, chosen)
            if versus and view is self.tables[0]:
                self._add(versus, tr("A against B"), chosen)
        if bars := [chart for chart in charts if chart.rows]:  # their legend is not the curves'
            self.bar_charts = self.bar_charts or self._create_charts()
            self.bar_charts.set_charts(bars)
            self._add(self.bar_charts, tr("Causes"), chosen)
        charts = [chart for chart in charts if not chart.rows]
        if any(chart.series or chart.bars for chart in charts):
            plots = self.charts = self.charts or self._create_charts(*self.plot_options)
            plots.set_charts(charts)
            self._add(plots, tr("Plots"), chosen)
            if plots_first:
                self.tabBar().moveTab(self.indexOf(plots), 0)
        sections = {
            "": [
                *remarks,
                *(tables[0].notes if tables else ()),
                *result.describe_layouts(),
                *result.notices,
            ],
            tr("Could not be used"): result.problems,
            tr("Unfinished, and so not scored"): result.unfinished,
        }
        texts = (
            "\n".join(map(localised, [x, *lines])).strip() for x, lines in sections.items() if lines
        )
        self.notes.setPlainText("\n\n".join(texts) or tr("Nothing to report."))
        self._add(self.notes, tr("Notes"), chosen)

    def show_page(self, title: str) -> bool:
        found = [x for x in range(self.count()) if self.tabText(x) == localised(title)]
        self.setCurrentIndex(found[0] if found else self.currentIndex())
        return bool(found)

    def _add(self, page: QWidget, title: str, chosen: str) -> None:
        index = self.addTab(page, as_menu_text(shortened(localised(title), 24)))
        if self.tabText(index) == chosen:
            self.setCurrentIndex(index)

    def _create_charts(self, *options: QWidget) -> "Charts":
        # Imported late, so that pyqtgraph does not hold up the window's start.
        from skyloupe.gui.comparison.charts import Charts

        charts = Charts(*options)
        charts.picked.connect(self.picked)
        return charts
