"""One HTML file that needs no other. The same input gives the same bytes."""

import base64
import os
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version

from skyloupe.formats.tables import Table
from skyloupe.workflows.comparing.outcome import Outcome
from skyloupe.workflows.reports.chart import Chart


@dataclass(frozen=True, slots=True)
class Crop:
    caption: str
    source: str  # a data URI
    legend: Mapping[str, str]  # the colour of each label


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    title: str
    findings: Sequence[str]
    tables: Sequence[Table]
    charts: Sequence[Chart]
    galleries: Mapping[str, Sequence[Crop]]
    method: Sequence[str]
    details: Table
    arguments: Sequence[str]  # of the command that gives these figures


def render(report: Report, outcome: Outcome) -> str:
    # Imported late, since together they would add half a second to every start.
    import jinja2

    from skyloupe.workflows.reports.plotting import to_svg

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("skyloupe_resources"), autoescape=True, trim_blocks=True
    )
    quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
    drawn = [chart for chart in report.charts if any(series.x for series in chart.series)]
    return templates.get_template("report.html").render(
        report=report,
        outcome=outcome,
        charts=[(chart.title, data_uri("image/svg+xml", to_svg(chart))) for chart in drawn],
        command=quote(["skyloupe", *report.arguments, "--report", "report.html"]),
        version=version("skyloupe"),
    )


def data_uri(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"
