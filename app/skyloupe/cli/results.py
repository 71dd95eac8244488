"""The options and the output of the commands that score."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from pathlib import Path
from typing import Annotated

from rich import box
from rich.cells import cell_len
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
Resize = Annotated[bool, Option("--resize", help="Scale predictions to the size of their truth.")]
Corrected = Annotated[
    bool, Option("--corrected", help="Apply the corrections made in the window to the truth.")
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
Columns = Annotated[
    list[str] | None,
    Option("--columns", metavar="KEY,KEY", help="The main table's measures by JSON key, or all."),
]
Names = Annotated[
    list[str] | None,
    Option("--name", metavar="OLD=NEW", help="Show a method under another name. Can be repeated."),
]

_LISTED = 20
_GAP = 2  # between the columns of a table
_MARKS = {None: "", 1: "bold", 2: "underline"}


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
    numbers = (column for column in table.columns if column.style)
    blocks: list[list[Column]] = [[]]
    for name, members in groupby(numbers, lambda column: column.group):
        group = list(members)
        fits = name and sum(_width(table, column) for column in group) <= room
        for together in [group] if fits else ([column] for column in group):
            if blocks[-1] and sum(_width(table, x) for x in (*blocks[-1], *together)) > room:
                blocks.append([])
            blocks[-1] += together
    for block in blocks:
        _print_block(replace(table, columns=[x for x in table.columns if x in names or x in block]))
    if table.notes:
        echo("\n".join([*table.notes, ""]))


def _print_block(table: Table) -> None:
    console = Console(width=10_000)
    shown = TerminalTable(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
    widths = [_width(table, column) for column in table.columns]
    for column, width in zip(table.columns, widths, strict=True):
        heading = Text(column.heading)
        shown.add_column(heading, justify="right" if column.style else "left", width=width - _GAP)
    for index in range(len(table.rows)):
        shown.add_row(
            *(Text(table.text(index, x), _MARKS[table.place(index, x)]) for x in table.columns)
        )
    if table.groups:
        remaining = iter(widths)
        spans = ((x, sum(islice(remaining, count)) - _GAP) for x, count in table.groups)
        line = (" " * _GAP).join(f" {x} ".center(y, "-") if x else " " * y for x, y in spans)
        console.print(Text(line.rstrip(), "bold"))
    console.print(shown, "")


def _width(table: Table, column: Column) -> int:
    cells = (table.text(index, column) for index in range(len(table.rows)))
    share = len(column.group) // sum(x.group == column.group for x in table.columns) + 1
    return _GAP + max(share, *map(cell_len, [*column.heading.split("\n"), *cells]))
