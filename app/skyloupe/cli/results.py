"""The options and the output of the commands that score."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from rich import box
from rich.console import Console
from rich.table import Table as TerminalTable
from rich.text import Text
from typer import Exit, Option, echo

from skyloupe.cli.output import print_json, progress_bars, warn
from skyloupe.core.files import write_text
from skyloupe.core.wording import listed
from skyloupe.formats.tables import Column, Table, to_csv, writer_for
from skyloupe.media.output_guard import check_reports
from skyloupe.metrics.masks import MAX_TOLERANCE
from skyloupe.reports.chart import Chart
from skyloupe.reports.figure_files import FigureFiles
from skyloupe.reports.paths import ShortPaths
from skyloupe.reports.results import ComparisonResult, Figures

Csv = Annotated[Path | None, Option("--csv", metavar="FILE", help="Write a row for each item.")]
Html = Annotated[
    Path | None, Option("--report", metavar="FILE.html", help="Write a self-contained report.")
]
Tolerance = Annotated[
    int, Option(min=0, max=MAX_TOLERANCE, metavar="PX", help="The tolerance of boundary F.")
]
NamedProject = Annotated[
    Path | None,
    Option("--project", metavar="DIR", help="The project of the annotators and attributes."),
]

TableFile = Annotated[
    Path | None, Option("--table", metavar="FILE", help="Write the main table: .csv, .md or .tex.")
]
Plots = Annotated[
    Path | None,
    Option(
        "--plots",
        metavar="NAME.pdf",
        help="Write each plot to a file whose name starts with NAME: .pdf, .svg or .png.",
    ),
]
VersusNames = Annotated[
    tuple[str, str] | None,
    Option("--versus", metavar="A B", help="By default, the first and the best other one."),
]
VersusBy = Annotated[
    str | None,
    Option("--versus-by", metavar="MEASURE", help="Compare A and B by this JSON key."),
]

_LISTED = 20


@dataclass(frozen=True, slots=True)
class OutputOptions:
    """A command's outputs. Create it before the work, so that a bad path is refused early."""

    json: bool
    csv: Path | None
    report: Path | None
    force: bool
    inputs: Sequence[str | Path | None] = ()
    table: Path | None = None  # gets the first of the tables
    others: Sequence[Path | None] = ()  # that the command writes itself

    def __post_init__(self) -> None:
        check_reports([self.csv, self.report, self.table, *self.others], self.inputs, self.force)
        if self.table:
            writer_for(self.table)

    def write_csv(self, image_table: Callable[[], Table]) -> None:
        if self.csv:
            write_text(self.csv, ShortPaths.among(self.inputs).shorten(to_csv(image_table())))

    def deliver(
        self,
        result: ComparisonResult,
        tables: Sequence[Table],
        remarks: Sequence[str],
        image_table: Callable[[], Table],
        report: Callable[[], str],
        more: Callable[[], Figures] = dict,
    ) -> None:
        """Writes and prints the results, and then exits with 1 if some input could not be used.

        `more` gives further keys of the JSON's summary.
        """
        # Files come first, since printing fails if the program behind a pipe has ended.
        self.write_csv(image_table)
        if self.table:
            write_text(self.table, writer_for(self.table)(tables[0]))
        if self.report:
            write_text(self.report, report())
        if self.json:
            print_json(**result.as_json(**more()))
        else:
            for table in tables:
                print_table(table)
            for line in (*result.describe_layouts(), *remarks):
                echo(line)
        for line in result.problems:
            warn(line)
        for lines in (result.notices, result.unfinished):
            if lines:
                warn(listed(lines[0], lines[1:], _LISTED, "--json and --report list them all."))
        if result.problems:
            raise Exit(1)


def write_plots(files: FigureFiles, charts: Sequence[Chart]) -> None:
    with progress_bars("Plotting") as bars:
        lines = files.save_plots(charts, bars.advance)
    warn("\n".join(lines))


def print_table(table: Table) -> None:
    """Prints a table. Columns that do not fit go in a further block, so no number is cut off."""
    if not table.rows:
        return
    names = [column for column in table.columns if not column.style]
    room = shutil.get_terminal_size((100, 0)).columns - sum(_width(table, x) for x in names)
    blocks: list[list[Column]] = [[]]
    for column in (column for column in table.columns if column.style):
        if blocks[-1] and sum(_width(table, each) for each in (*blocks[-1], column)) > room:
            blocks.append([])
        blocks[-1].append(column)
    console = Console(width=10_000)
    for columns in ([x for x in table.columns if x in names or x in block] for block in blocks):
        shown = TerminalTable(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
        for column in columns:
            shown.add_column(Text(column.heading), justify="right" if column.style else "left")
        for index, row in enumerate(table.rows):
            shown.add_row(
                *(Text(x.text(row), "bold" if table.is_best(index, x) else "") for x in columns)
            )
        console.print(shown, "")


def _width(table: Table, column: Column) -> int:
    return 2 + max(map(len, [*column.heading.split("\n"), *map(column.text, table.rows)]))
