"""Tables of results, and their forms as CSV, Markdown and LaTeX."""

import csv
import io
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import in_english, localised, tr
from skyloupe.formats.latex import as_latex

Record = Mapping[str, Any]

DAGGER = "†"

_ARROWS = {1: " ↑", -1: " ↓", 0: ""}
_NARROW = 7  # a table with more columns than this may be wider than a paper's text
# Shrinks a table only if it is too wide. Without the graphicx package it stays as it is.
_FIT_START = (
    r"\begingroup\setlength{\tabcolsep}{4pt}\providecommand{\resizebox}[3]{#3}%",
    r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
)


@dataclass(frozen=True, slots=True)
class Column:
    """Marked text in it is shown in the window's language, and saved in English."""

    key: str  # in the rows, in JSON and in CSV
    title: str
    style: str = ""  # a format for numbers; none for text
    better: int = 0  # 1 if higher is better, -1 if lower is
    hint: str = ""
    group: str = ""  # a heading that it shares with its neighbours, such as their dataset
    symbol: str = ""  # in LaTeX. A column that has one is a paper's, and always shows its arrow.
    translated: bool = False  # its cells are `translatable` words, such as an enum's values

    @property
    def arrow(self) -> str:
        """Which way is better, unless the heading of its group says so."""
        return "" if self.group.endswith(_ARROWS[self.better]) else _ARROWS[self.better]

    @property
    def label(self) -> str:
        return localised(self.title) + (self.arrow if self.symbol else "")

    @property
    def heading(self) -> str:
        """The label on two lines, which keeps a column of numbers narrow."""
        title = localised(self.title)
        if not self.style:
            return title
        words = title.split()
        half = (len(words) + 1) // 2
        lines = f"{' '.join(words[:half])}\n{' '.join(words[half:])}".strip()
        return lines + self.label.removeprefix(title)

    def text(self, row: Record) -> str:
        value = row.get(self.key)
        if value is None:
            return "–" if self.style else ""
        if self.style:
            return format(value, self.style)
        return localised(tr(str(value)) if self.translated else str(value))


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[Column]
    rows: Sequence[Record]
    compared_rows: int = 0  # the best and second best among this many first rows are marked
    _: KW_ONLY
    # By row and key, the figures of fewer items than the others have. They are never marked.
    partial: frozenset[tuple[int, str]] = frozenset()
    notes: Sequence[str] = ()  # short lines to go under it
    csv_columns: Sequence[Column] | None = None  # where a CSV file has other columns
    paper_columns: Sequence[Column] | None = None  # where Markdown and LaTeX have
    paper_notes: Sequence[str] = ()  # for what `paper_columns` leaves out

    def without(self, *keys: str) -> "Table":
        return replace(self, columns=[column for column in self.columns if column.key not in keys])

    def text(self, index: int, column: Column) -> str:
        row = self.rows[index]
        is_partial = (index, column.key) in self.partial and row.get(column.key) is not None
        return DAGGER * is_partial + column.text(row)

    def place(self, index: int, column: Column) -> int | None:
        """1 for a column's best value, and 2 for the next. Values that print alike tie."""
        return self._places.get((index, column.key))

    @property
    def groups(self) -> list[tuple[str, int]]:
        """Each group's heading and its number of columns. Empty if no column is in a group."""
        groups = [(x, len(list(y))) for x, y in groupby(column.group for column in self.columns)]
        return [(localised(x), y) for x, y in groups] if any(x for x, _ in groups) else []

    @cached_property
    def _places(self) -> dict[tuple[int, str], int]:
        places = {}
        for column in (column for column in self.columns if column.better):
            rows = {
                index: row
                for index, row in enumerate(self.rows[: self.compared_rows])
                if row.get(column.key) is not None and (index, column.key) not in self.partial
            }
            ranked = sorted(rows.values(), key=lambda row: -column.better * row[column.key])
            best = list(dict.fromkeys(map(column.text, ranked)))[:2] if len(rows) > 1 else []
            for index, row in rows.items():
                if (text := column.text(row)) in best:
                    places[index, column.key] = best.index(text) + 1
        return places


def choose_columns(
    columns: Sequence[Column],
    names: str | Sequence[str] | None,
    aliases: Mapping[str, str] | None = None,
) -> list[Column]:
    """The columns whose keys are given, apart or with commas between them. `all` is every one."""
    by_key = {column.key: [column] for column in columns}
    known = by_key | {x: by_key[y] for x, y in (aliases or {}).items()} | {"all": list(columns)}
    words = re.findall(r"[^,\s]+", names if isinstance(names, str) else ",".join(names or ()))
    keys = {word: word.lower().replace("-", "_") for word in words}
    if unknown := [word for word, key in keys.items() if key not in known]:
        raise SkyloupeError(f"{unknown[0]}: not a column. Choose from {', '.join(by_key)} or all.")
    return list(dict.fromkeys(column for key in keys.values() for column in known[key]))


@in_english()
def to_csv(table: Table) -> str:
    """The table as CSV. Numbers keep all their digits, and undefined ones are empty."""
    text, columns = io.StringIO(), table.csv_columns or table.columns
    text.write("\N{BYTE ORDER MARK}")  # without it, Excel does not read the file as UTF-8
    writer = csv.writer(text)
    writer.writerow(_csv_cell(column.key) for column in columns)
    for row in table.rows:
        writer.writerow(_csv_cell(row.get(column.key)) for column in columns)
    return text.getvalue()


def as_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text)


@in_english()
def to_markdown(table: Table) -> str:
    """The best values are bold, and the second best are in italics."""
    table = _for_paper(table)
    header = [as_markdown(_one_line(_titles(x))) for x in table.columns]
    rule = ["---:" if column.style else "---" for column in table.columns]
    rows = _cells(table, as_markdown, {1: "**{}**", 2: "*{}*"})
    lines = [f"| {' | '.join(cells)} |\n" for cells in (header, rule, *rows)]
    return "".join([*lines, *(f"\n{as_markdown(_one_line(note))}\n" for note in table.notes)])


@in_english()
def to_latex(table: Table) -> str:
    """For the booktabs package. The best values are bold, and the second best are underlined."""
    table = _for_paper(table)
    count = len(table.columns)
    header = [
        (localised(x.symbol) or as_latex(_one_line(x.title))) + as_latex(x.arrow)
        for x in table.columns
    ]
    cells = _cells(table, as_latex, {1: r"\textbf{{{}}}", 2: r"\underline{{{}}}"})
    rows = list(map(_latex_row, cells))
    if 0 < table.compared_rows < len(rows):
        rows.insert(table.compared_rows, r"\midrule")
    notes = [
        _latex_row([rf"\multicolumn{{{count}}}{{l}}{{\scriptsize {as_latex(_one_line(note))}}}"])
        for note in table.notes
    ]
    alignment = "".join("r" if column.style else "l" for column in table.columns)
    lines = [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        *_latex_groups(table),
        _latex_row(header),
        r"\midrule",
        *rows,
        r"\bottomrule",
        *notes,
        r"\end{tabular}",
    ]
    if count > _NARROW:
        lines = [*_FIT_START, *lines[:-1], lines[-1] + r"}\endgroup"]
    return "\n".join([*lines, ""])


def writer_for(path: Path) -> Callable[[Table], str]:
    writers = {".csv": to_csv, ".md": to_markdown, ".tex": to_latex}
    if path.suffix.lower() not in writers:
        raise SkyloupeError(
            tr("{path}: a table's name must end in .csv, .md or .tex").format(path=path)
        )
    return writers[path.suffix.lower()]


def _for_paper(table: Table) -> Table:
    notes = [*table.notes, *table.paper_notes]
    return replace(table, columns=table.paper_columns or table.columns, notes=notes)


def _cells(table: Table, escape: Callable[[str], str], marks: Mapping[int, str]) -> list[list[str]]:
    def cell(index: int, column: Column) -> str:
        text, place = escape(_one_line(table.text(index, column))), table.place(index, column)
        return marks[place].format(text) if place else text

    return [[cell(index, column) for column in table.columns] for index in range(len(table.rows))]


def _latex_groups(table: Table) -> list[str]:
    """The row of the groups' headings, and the rules under them."""
    cells, rules, last = [], [], 0
    for name, count in table.groups:
        first, last = last + 1, last + count
        cells.append(rf"\multicolumn{{{count}}}{{c}}{{{as_latex(_one_line(name))}}}")
        rules += [rf"\cmidrule(lr){{{first}-{last}}}"] if name else []
    return [_latex_row(cells), " ".join(rules)] if cells else []


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _titles(column: Column) -> str:
    return f"{localised(column.group)} {localised(column.title)}{column.arrow}"


def _one_line(text: str) -> str:
    return " ".join(localised(text).split())


def _csv_cell(value: object) -> object:
    """Keeps a spreadsheet from running a name as a formula."""
    if not isinstance(value, str):
        return value
    text = localised(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
