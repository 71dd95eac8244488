from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from skyloupe.cli.options import Annotator, Force, Json, ProjectFolder
from skyloupe.cli.output import progress_bars
from skyloupe.cli.results import Csv, Html, OutputOptions
from skyloupe.cli.sources import By, From, Images, Source, command_line
from skyloupe.core.files import write_text
from skyloupe.features.datasets.statistics import figures, presentation
from skyloupe.features.datasets.statistics.card import card as card_text
from skyloupe.features.datasets.statistics.statistics import describe
from skyloupe.features.datasets.survey import SCENE
from skyloupe.project.project_dataset import open_dataset
from skyloupe.reports.figure_files import save_page

_LISTED = 20


def stats(
    source: Source,
    by: By = SCENE,
    kind: From = None,
    images: Images = None,
    project: ProjectFolder = None,
    annotator: Annotator = None,
    json: Json = False,
    csv: Csv = None,
    report: Html = None,
    card: Annotated[
        Path | None, Option(metavar="FILE.md", help="Write a dataset card to publish.")
    ] = None,
    plots: Annotated[
        Path | None, Option(metavar="FILE", help="Write the plots as .svg or .pdf.")
    ] = None,
    force: Force = False,
) -> None:
    """Describe a dataset as the CPD-UAV paper does, and check it for likely mistakes."""
    output_options = OutputOptions(
        json, csv, report, force, [source, images, project], others=[card, plots]
    )
    dataset = open_dataset(
        source, project=project, annotator=annotator, kind=kind, images=images, lenient=True
    )
    with progress_bars("Measuring") as bars:
        result = describe(dataset, by, bars.advance)
    if plots:
        save_page(plots, figures.charts(result))
    if card:
        write_text(card, card_text(result))
    checks, remarks = presentation.check_table(result), presentation.remarks(result)
    if (more := len(checks.rows) - _LISTED) > 0:
        remarks.append(f"The checks found {more:,} more. --json, --csv and --report list them all.")
    arguments = command_line(
        "stats", source, from_=kind, images=images, project=project, annotator=annotator, by=by
    )
    output_options.deliver(
        result,
        [*presentation.tables(result), replace(checks, rows=checks.rows[:_LISTED])],
        remarks,
        lambda: presentation.image_table(result),
        lambda: presentation.statistics_report(result, arguments),
    )
