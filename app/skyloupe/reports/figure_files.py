"""The names of plots and figures, the check before one is replaced, and writing them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from PIL import PngImagePlugin

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import write_output
from skyloupe.core.progress import OnProgress, with_progress
from skyloupe.core.translation import english, tr, tr_n
from skyloupe.media.folders import fold
from skyloupe.media.output_guard import OutputGuard, check_free, is_report
from skyloupe.reports.chart import Chart
from skyloupe.reports.image_grid import FigureWidth, ImageGrid
from skyloupe.reports.rendered import PNG_TAG

_KINDS = "pdf", "svg", "png"
_LONGEST_ENDING = 60


@dataclass(frozen=True, slots=True)
class FigureFiles:
    """Where figures go. Create it before the work, so that a bad name is refused early."""

    path: Path
    inputs: Sequence[str | Path | None]
    force: bool

    def __post_init__(self) -> None:
        if self.kind not in _KINDS:
            text = tr("{path}: the name must end in .pdf, .svg or .png")
            raise SkyloupeError(text.format(path=self.path))
        self._check([self.path])

    @property
    def kind(self) -> str:
        return self.path.suffix[1:].lower()

    def check_plots(self, names: Iterable[str]) -> None:
        """Refuses early if the charts of these names could not be saved."""
        self._check(self.path.with_stem(_stem(self.path, name)) for name in names)

    def save_grid(self, grid: ImageGrid, width: FigureWidth) -> list[str]:
        """Writes a qualitative figure. Returns what the user should know of it."""
        from skyloupe.reports.grid_drawing import draw_grid  # late: it takes half a second

        figure = draw_grid(grid, width, self.kind)
        write_output(self.path, figure.data)
        return [*grid.notices, *_font_notes(figure.missing)]

    def save_plots(
        self, charts: Sequence[Chart], on_progress: OnProgress | None = None
    ) -> list[str]:
        """Writes a file for each chart, or none if any name is refused. Returns a report."""
        from skyloupe.reports.plotting import draw_charts

        if not (plots := plot_paths(self.path, charts)):
            return [tr("There are no curves to plot, so no plot was saved.")]
        self._check(plots)
        missing: set[str] = set()
        for path, chart in with_progress(plots.items(), on_progress):
            figure = draw_charts([chart], self.kind)
            write_output(path, figure.data)
            missing |= figure.missing
        text = tr_n("Saved {count} plot as {names}.", "Saved {count} plots as {names}.", len(plots))
        names = self.path.with_stem(f"{self.path.stem}*")
        return [text.format(count=len(plots), names=names), *_font_notes(missing)]

    def _check(self, paths: Iterable[Path]) -> None:
        guard = OutputGuard(self.inputs)
        for path in paths:
            guard.check(path, _is_figure)
            check_free(path, self.force)


def plot_paths(path: Path, charts: Sequence[Chart]) -> dict[Path, Chart]:
    """Each chart that is not empty, by its file. The names suit Windows and LaTeX."""
    plots, taken = {}, set()
    for chart in (chart for chart in charts if not chart.is_empty):
        stem = _stem(path, chart.name)
        choices = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        free = next(choice for choice in choices if fold(choice) not in taken)
        taken.add(fold(free))
        plots[path.with_stem(free)] = chart
    return plots


def save_page(path: Path, charts: Sequence[Chart]) -> None:
    """Writes the charts side by side, as one figure."""
    from skyloupe.reports.plotting import draw_charts

    if path.suffix.lower() not in (".svg", ".pdf"):
        raise SkyloupeError(f"{path}: the name of plots must end in .svg or .pdf")
    if not charts:
        raise SkyloupeError(f"{path}: there is nothing to plot")
    write_output(path, draw_charts(charts, path.suffix[1:].lower()).data)


def _stem(path: Path, name: str) -> str:
    ending = re.sub(r"\W+", "-", english(name))[:_LONGEST_ENDING].strip("-")
    return f"{path.stem}-{ending}" if ending else path.stem


def _is_figure(path: Path) -> bool:
    with suppress(OSError, SyntaxError, ValueError), PngImagePlugin.PngImageFile(path) as image:
        return image.info.get("Software") == PNG_TAG
    return is_report(path)


def _font_notes(missing: Iterable[str]) -> list[str]:
    text = tr("The figure's fonts lack {characters}. Choose a display name without them.")
    return [text.format(characters=" ".join(sorted(missing)))] if missing else []
