"""Tables of results, and their forms as CSV, Markdown and LaTeX."""

import csv
import io
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from skyloupe.core.errors import SkyloupeError

Record = Mapping[str, Any]

_LATEX_ESCAPES = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a line break it would start an optional argument
    "*": "{*}",
    "–": "--",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
} | {sign: f"\\{sign}" for sign in "&%$#_{}"}


@dataclass(frozen=True, slots=True)
class Column:
    key: str  # in the rows, in JSON and in CSV
    title: str
    style: str = ""  # a format for numbers; none for text
    better: int = 0  # 1 if higher is better, -1 if lower is
    hint: str = ""

    @property
    def heading(self) -> str:
        """The title on two lines, which keeps a column of numbers narrow."""
        if not self.style:
            return self.title
        words = self.title.split()
        half = (len(words) + 1) // 2
        return f"{' '.join(words[:half])}\n{' '.join(words[half:])}".strip()

    def text(self, row: Record) -> str:
        value = row.get(self.key)
        if not self.style:
            return "" if value is None else str(value)
        return "–" if value is None else format(value, self.style)


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[Column]
    rows: Sequence[Record]
    compared_rows: int = 0  # the best values among this many first rows are marked

    def without(self, *keys: str) -> "Table":
        return replace(self, columns=[column for column in self.columns if column.key not in keys])

    def is_best(self, index: int, column: Column) -> bool:
        best = self._best.get(column)
        return index < self.compared_rows and column.text(self.rows[index]) == best

    @cached_property
    def _best(self) -> dict[Column, str]:
        """The best value of each column as text, so that values which print alike tie."""
        best = {}
        for column in self.columns:
            rows = [
                row for row in self.rows[: self.compared_rows] if row.get(column.key) is not None
            ]
            if column.better and len(rows) > 1:
                values = [column.better * row[column.key] for row in rows]
                best[column] = column.text(rows[values.index(max(values))])
        return best


def to_csv(table: Table) -> str:
    """The table as CSV. Numbers keep all their digits, and undefined ones are empty."""
    text = io.StringIO()
    text.write("\N{BYTE ORDER MARK}")  # without it, Excel does not read the file as UTF-8
    writer = csv.writer(text)
    writer.writerow(_escape_formula(column.key) for column in table.columns)
    for row in table.rows:
        writer.writerow(_escape_formula(row.get(column.key)) for column in table.columns)
    return text.getvalue()


def as_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text)


def to_markdown(table: Table) -> str:
    header, *rows = _cells(table, as_markdown, "**{}**")
    rule = ["---:" if column.style else "---" for column in table.columns]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, rule, *rows))


def to_latex(table: Table) -> str:
    """The table as LaTeX, for the booktabs package."""
    escapes = str.maketrans(_LATEX_ESCAPES)
    cells = _cells(table, lambda text: text.translate(escapes), r"\textbf{{{}}}")
    header, *rows = (" & ".join(line) + r" \\" for line in cells)
    alignment = "".join("r" if column.style else "l" for column in table.columns)
    lines = rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *rows
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def writer_for(path: Path) -> Callable[[Table], str]:
    writers = {".csv": to_csv, ".md": to_markdown, ".tex": to_latex}
    if path.suffix.lower() not in writers:
        raise SkyloupeError(f"{path}: a table's name must end in .csv, .md or .tex")
    return writers[path.suffix.lower()]


def _cells(table: Table, escape: Callable[[str], str], bold: str) -> list[list[str]]:
    def cell(index: int, column: Column) -> str:
        text = escape(" ".join(column.text(table.rows[index]).split()))
        return bold.format(text) if table.is_best(index, column) else text

    arrows = {1: " ↑", -1: " ↓", 0: ""}
    header = [escape(column.title + arrows[column.better]) for column in table.columns]
    rows = ([cell(index, column) for column in table.columns] for index in range(len(table.rows)))
    return [header, *rows]


def _escape_formula(value: object) -> object:
    """Keeps a spreadsheet from running a name as a formula."""
    runs = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if runs else value
