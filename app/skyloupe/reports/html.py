"""Self-contained HTML reports. The same input always gives the same bytes."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from PIL import Image

from skyloupe.core.shell import join_command
from skyloupe.core.translation import Text, in_english, localised
from skyloupe.formats.tables import Table
from skyloupe.media.decoding import encode_image
from skyloupe.media.picture import Rgb
from skyloupe.reports.chart import Chart
from skyloupe.reports.paths import ShortPaths
from skyloupe.reports.results import ComparisonResult

Arguments = Sequence[str | Path]


@dataclass(frozen=True, slots=True)
class Crop:
    caption: str
    source: str  # a data URI
    legend: Mapping[str, str]  # the colour of each label


@dataclass(frozen=True, slots=True, kw_only=True)
class Section:
    """A part of a report with a subject of its own."""

    title: str
    findings: Sequence[str]
    tables: Sequence[Table]
    # Each row has some galleries side by side, by title.
    galleries: Sequence[Mapping[str, Sequence[Crop]]] = ()
    details: Sequence[Table]  # long, and so folded
    method: Sequence[str]
    arguments: Sequence[str]  # that it adds to the command


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    title: str
    findings: Sequence[str]
    tables: Sequence[Table]
    charts: Sequence[Chart] = ()
    galleries: Mapping[str, Sequence[Crop]] = field(default_factory=dict)
    sections: Sequence[Section] = ()
    method: Sequence[str]
    details: Table
    arguments: Arguments  # of the command that gives these figures
    places: Sequence[Path] = ()  # the other folders that its messages may name


@in_english()
def fill_template(name: str, paths: ShortPaths | None = None, /, **values: object) -> str:
    import jinja2  # late, so that it does not slow every start

    shorten = (paths or ShortPaths([])).shorten
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("skyloupe_resources"),
        autoescape=True,
        trim_blocks=True,
        finalize=lambda value: shorten(localised(value)) if type(value) in (str, Text) else value,
    )
    return templates.get_template(name).render(values, data_uri=_data_uri)


def render(report: Report, result: ComparisonResult) -> str:
    from skyloupe.reports.plotting import draw_charts  # late: it takes half a second

    svgs = [(x.title, draw_charts([x], "svg").data) for x in report.charts if not x.is_empty]
    paths = ShortPaths([*(x for x in report.arguments if isinstance(x, Path)), *report.places])
    words = [_word(paths.of(x), report) if isinstance(x, Path) else x for x in report.arguments]
    words += [word for section in report.sections for word in section.arguments]
    return fill_template(
        "report.html",
        paths,
        report=report,
        outcome=result,
        charts=[(title, _data_uri("image/svg+xml", svg)) for title, svg in svgs],
        command=join_command(["skyloupe", *words, "--report", "report.html"]),
        version=version("skyloupe"),
    )


def _word(path: str, report: Report) -> str:
    """The path as an argument, with "./" if it could be read as a flag or an annotator's name."""
    return f"./{path}" if path.startswith("-") or path in report.arguments else path


def png_uri(rgb: Rgb) -> str:
    return _data_uri("image/png", encode_image(Image.fromarray(rgb), "PNG"))


def _data_uri(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"
