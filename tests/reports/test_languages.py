"""Tables and charts are shown in the window's language, and saved in English."""

import pickle

import pytest

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.places import split_place, with_place
from skyloupe.core.translation import ENGLISH, english, localised, set_language, tr, tr_later
from skyloupe.core.wording import listed
from skyloupe.formats.tables import Column, Table, to_csv, to_latex, to_markdown
from skyloupe.reports.chart import Series, size_chart
from skyloupe.reports.plotting import draw_charts

BETTER = Column("better", tr_later("Better"), ".1f", 1)


def problem():
    error = SkyloupeError(tr("There are too few images to tell."))
    return str(SkyloupeError(with_place("a.png", error)))


def table():
    columns = [Column("name", tr("Image")), Column("kind", "Image", translated=True), BETTER]
    rows = [{"name": "Sequence", "kind": "Sequence", "better": 1.0}, {"name": problem()}]
    return Table(tr("Image"), columns, rows, notes=[tr("That is within noise.")])


def chart():
    series = Series(tr("Sequence"), "#000000", [0.1, 1], [0, 1], gap=tr("Better"))
    return size_chart(BETTER.title, [series])


def test_only_marked_text_is_translated(chinese):
    shown = table()
    assert [column.heading for column in shown.columns] == ["图像", "Image", "较优"]
    assert [shown.text(0, column) for column in shown.columns] == ["Sequence", "序列", "1.0"]
    assert localised(chart().title) == "按目标大小的 较优"


@pytest.mark.parametrize("write", [to_csv, to_markdown, to_latex])
def test_a_table_is_saved_alike_in_both_languages(chinese, write):
    saved = write(table())
    set_language(ENGLISH)
    assert saved == write(table())


def test_a_chart_is_saved_alike_in_both_languages(chinese):
    saved = draw_charts([chart()], "svg")
    set_language(ENGLISH)
    assert saved == draw_charts([chart()], "svg")


def test_an_error_from_another_process_still_has_its_english(chinese):
    error = pickle.loads(pickle.dumps(SkyloupeError(listed("b", [problem()]))))
    assert "图像太少" in str(error)
    assert english(str(error)) == "b\na.png: There are too few images to tell."


def test_the_parts_of_a_message_still_have_their_english(chinese):
    parts = split_place(problem())
    assert parts[1].startswith("图像太少")
    assert list(map(english, parts)) == ["a.png", "There are too few images to tell"]
