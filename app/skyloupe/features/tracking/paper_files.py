"""The tables and plots that `score tracks` writes, for the command and for its Python call."""

from collections.abc import Sequence
from pathlib import Path

from skyloupe.core.progress import OnProgress
from skyloupe.features.tracking import tables
from skyloupe.features.tracking.plots import all_charts
from skyloupe.features.tracking.review import Review
from skyloupe.reports.figure_files import FigureFiles
from skyloupe.reports.table_writer import TableWriter


class PaperFiles:
    """Create it before the scoring, so that a bad name is refused early."""

    def __init__(
        self,
        inputs: Sequence[str | Path],
        choice: tables.TableChoice,
        *,
        table: str | Path | None,
        attribute_table: str | Path | None,
        plots: str | Path | None,
        force: bool,
    ) -> None:
        wanted = (table, tables.leaderboard), (attribute_table, tables.attribute_table)
        self._tables = [(TableWriter(path, inputs, force), make) for path, make in wanted if path]
        self._plots = FigureFiles(Path(plots), inputs, force) if plots else None
        self._choice = choice

    def write(self, review: Review, on_progress: OnProgress | None = None) -> list[str]:
        """Writes nothing if a table or a plot's name is refused. Returns a report on the plots."""
        made = [(file, make(review, self._choice)) for file, make in self._tables]
        report = self._plots.save_plots(all_charts(review), on_progress) if self._plots else []
        for file, table in made:
            file.write(table)
        return report
