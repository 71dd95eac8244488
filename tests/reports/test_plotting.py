import re

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.text import Text
from PIL import Image

from skyloupe.core.colours import model_colour, series_colour
from skyloupe.core.errors import SkyloupeError
from skyloupe.reports.chart import Chart, Series, stacked_bars
from skyloupe.reports.figure_files import FigureFiles, plot_paths
from skyloupe.reports.plotting import chart_figure, draw_charts
from skyloupe.reports.printing import print_style, text_width, wrapped

AWKWARD = ["_private", "cost $5 and $6", "100% \\sure", "<a&b>", "very_long_name" * 6]
X = np.linspace(0, 1, 50)


def curves(names, low=0.0, name="", **more):
    series = [
        Series(each, series_colour(n), X, low + (1 - low) * X ** (1 + n), style=n, score=n / 20)
        for n, each in enumerate(names)
    ]
    return Chart("Title", "Across", "Up", series, name=name, **more)


def laid_out(chart):
    with print_style():
        figure = chart_figure([chart])
        figure.draw_without_rendering()
        return figure, figure.axes[0], figure.subfigs[0].legends[0]


@pytest.mark.parametrize("names", [["one"], [*AWKWARD, *"abcdefghij"], [*"abcdefghijklmno"]])
def test_a_plot_fits_a_column_with_a_ranked_legend_that_covers_nothing(names):
    figure, axes, legend = laid_out(curves(names))
    box = legend.get_window_extent()
    assert figure.get_figwidth() == 3.25
    assert min(box.x0, box.y0, figure.bbox.x1 - box.x1) >= 0
    assert box.y1 <= axes.get_tightbbox().y0
    assert axes.bbox.height / figure.dpi > 1.7
    assert min(text.get_size() for text in figure.findobj(Text)) >= 7
    shown = [text.get_text().replace("\n", "").replace(" ", "") for text in legend.texts]
    assert shown == [f"[{n / 20:.3f}]{x}".replace(" ", "") for n, x in enumerate(names)][::-1]
    assert all(line.get_visible() for line in axes.get_ygridlines())


def test_fifteen_methods_differ_in_colour_and_without_it():
    lines = laid_out(curves("abcdefghijklmno"))[1].lines
    assert len({(x.get_marker(), x.get_markerfacecolor() == "white") for x in lines}) == 15
    assert len({x.get_color() for x in lines}) == len({model_colour(n) for n in range(15)}) == 15


@pytest.mark.parametrize(("low", "bottom"), [(0, 0), (0.83, 0.82), (1, 0.95)])
def test_the_axes_fit_the_curves(low, bottom):
    assert laid_out(curves("ab", low))[1].get_ylim() == pytest.approx((bottom, 1), abs=0.021)


def test_the_axes_fit_errors_as_small_as_those_on_tiny_targets():
    errors = Chart("", "", "MAE", [Series("a", "red", [0.02, 0.4], [0.001, 0.003])], log_x=True)
    axes = laid_out(errors)[1]
    assert axes.get_ylim() == pytest.approx((0.001, 0.003), abs=0.0003)
    assert axes.get_xlim() == pytest.approx((0.01, 0.5), rel=0.05)


def test_a_lower_score_can_be_the_better_and_a_partial_one_comes_last():
    scores = {"a": (0.2, ""), "b": (0.0, "1 of 2"), "c": (0.1, "")}
    series = [Series(x, "red", X, X, score=score, gap=gap) for x, (score, gap) in scores.items()]
    legend = Chart("", "", "", series, lower_is_better=True).legend
    assert [label for label, _ in legend] == ["[0.100] c", "[0.200] a", "[0.000] b (1 of 2)"]


def test_stacked_bars_add_up_and_a_part_keeps_its_colour():
    parts = {"dark": [1, 2], "none": [0, 0], "fast": [3, 0.5]}
    chart = stacked_bars("Lost", "Points", AWKWARD[-2:], parts, name="x", order=["fast", "far"])
    assert {x.name: x.colour for x in chart.series} == {
        "fast": series_colour(0),
        "dark": series_colour(2),
    }
    bars = laid_out(chart)[1].patches
    assert [(x.get_x(), x.get_width()) for x in bars] == [(0, 3), (0, 0.5), (3, 1), (0.5, 2)]


def test_files_are_repeatable_and_have_true_type_whatever_the_users_settings():
    chart = curves(AWKWARD)
    first = draw_charts([chart], "pdf").data
    with matplotlib.rc_context({"text.usetex": True, "pdf.fonttype": 3, "savefig.bbox": "tight"}):
        assert draw_charts([chart], "pdf").data == first
    assert (b"/Type3" in first, b"/FontFile2" in first) == (False, True)
    assert "cost $5 and $6" in draw_charts([chart], "svg").data.decode()


def test_a_character_that_no_font_has_is_named(tmp_path):
    lines = FigureFiles(tmp_path / "p.pdf", [], False).save_plots([curves(["a\U00012000"])])
    assert "The figure's fonts lack \U00012000." in lines[1]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.text("aW _/-$é", min_size=1, max_size=60), st.floats(0.3, 3))
def test_wrapping_fits_and_loses_nothing(text, width):
    with print_style():
        lines = wrapped(text, width)
        assert text_width(lines) <= width
    assert "".join(lines.split()) == "".join(text.split())


@settings(deadline=None, derandomize=True)
@given(st.lists(st.text("aA./\\:2- ", max_size=4), max_size=8))
def test_each_plot_gets_its_own_plain_name_beside_the_given_one(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "fig.pdf"
    bars = [stacked_bars("", "", ["row"], {"part": [1]}, name=name) for name in names]
    paths = plot_paths(path, bars)
    assert len({each.name.lower() for each in paths}) == len(names)
    assert all(x.parent == path.parent and re.fullmatch(r"fig[-\w]*\.pdf", x.name) for x in paths)


def test_nothing_is_written_unless_every_file_may_be(tmp_path):
    charts = [curves("a", name="one"), curves("a", name="two")]
    path, second = tmp_path / "p.png", tmp_path / "p-two.png"
    Image.new("L", (9, 9)).save(second)
    with pytest.raises(SkyloupeError, match=r"p-two\.png: already there, and not a result"):
        FigureFiles(path, [], True).save_plots(charts)
    assert list(tmp_path.iterdir()) == [second]
    second.unlink()
    FigureFiles(path, [], False).save_plots(charts[1:])
    with pytest.raises(SkyloupeError, match="Add --force"):
        FigureFiles(path, [], False).save_plots(charts)
    with pytest.raises(SkyloupeError, match="an input"):
        FigureFiles(path, [second], True).save_plots(charts)
    FigureFiles(path, [], True).save_plots(charts[1:])
    with Image.open(second) as image:
        assert (image.width, round(image.info["dpi"][0])) == (1950, 600)
    with pytest.raises(SkyloupeError, match=r"must end in \.pdf, \.svg or \.png"):
        FigureFiles(tmp_path / "p.jpg", [], True)
