import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skyloupe.core.errors import SkyloupeError
from skyloupe.formats.latex import as_latex
from skyloupe.formats.tables import Column, Table, choose_columns, to_latex, to_markdown
from tests.latex import compile_tables

NAME, UP, DOWN = (
    Column("name", "Name"),
    Column("up", "Up", ".2f", 1),
    Column("down", "D", ".2f", -1),
)


def places(values, column, **options):
    table = Table("", [column], [{column.key: x} for x in values], len(values), **options)
    return [table.place(index, column) for index in range(len(values))]


def test_values_that_print_alike_tie():
    values = [0.801, 0.804, 0.7, None, 0.699, 0.5]
    assert places(values, UP) == [1, 1, 2, None, 2, None]
    assert places(values, DOWN) == [None, None, 2, None, 2, 1]


def test_a_partial_figure_and_a_lone_one_are_not_marked():
    assert places([0.9, 0.8, 0.7], UP, partial=frozenset({(0, "up")})) == [None, 1, 2]
    assert places([0.9, None], UP) == [None, None]


@settings(derandomize=True, max_examples=60)
@given(st.lists(st.floats(0, 0.05), min_size=2, max_size=8))
def test_the_marks_agree_with_the_printed_digits(values):
    printed = [float(f"{value:.2f}") for value in values]
    beaten_by = [len({x for x in printed if x > own}) for own in printed]
    assert places(values, UP) == [count + 1 if count < 2 else None for count in beaten_by]


def test_markdown_marks_both_places_and_keeps_its_notes():
    rows = [{"name": "a|b", "up": 0.9}, {"name": "c", "up": 0.8}]
    assert to_markdown(Table("", [NAME, UP], rows, 2, notes=["a_b"])).splitlines()[2:] == [
        r"| a\|b | **0.90** |",
        "| c | *0.80* |",
        "",
        r"a\_b",
    ]


def test_columns_are_chosen_in_the_order_given():
    assert choose_columns([UP, DOWN], ["DOWN, u", "down"], {"u": "up"}) == [DOWN, UP]
    assert choose_columns([UP, DOWN], "all") == [UP, DOWN]
    with pytest.raises(SkyloupeError, match=r"left: not a column\. Choose from up, down or all"):
        choose_columns([UP, DOWN], "up,left")


def test_a_name_stays_text_in_latex():
    assert as_latex(r"\input{a_b} --λ") == r"\textbackslash{}input\{a\_b\} -{}-$\lambda$"


def test_any_name_compiles(tmp_path):
    signs = "".join(map(chr, [*range(0x500), *range(0x2000, 0x2030), 0x6A21, 0x1F600, 0xDC80]))
    names = ["[1]", "*", r"\end{tabular}", *(signs[x : x + 8] for x in range(0, len(signs), 8))]
    columns = [NAME, Column("up", "50% & #1", ".2f", 1, group="$a_b$")]
    rows = [{"name": name, "up": 1} for name in names]
    compile_tables(tmp_path, to_latex(Table("", columns, rows, 2, notes=["{"])))
