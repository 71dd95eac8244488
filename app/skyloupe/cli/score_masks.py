from typing import Annotated

from typer import Argument, Option

from skyloupe.cli.options import (
    Annotator,
    Device,
    Force,
    Json,
    Scale,
    Scheduler,
    WholeImage,
    WorkerCount,
)
from skyloupe.cli.output import progress_bars
from skyloupe.cli.results import (
    Columns,
    Csv,
    Html,
    NamedProject,
    Names,
    OutputOptions,
    Plots,
    Resize,
    TableFile,
    Tolerance,
    VersusBy,
    VersusNames,
    write_plots,
)
from skyloupe.features.comparison.names import parse_names
from skyloupe.features.comparison.subsets import Subset
from skyloupe.features.detection.batch import LazyPredictor
from skyloupe.features.mask_eval import presentation
from skyloupe.features.mask_eval.batch import ScoringSources
from skyloupe.features.mask_eval.calls import score_sources
from skyloupe.features.mask_eval.columns import columns_named
from skyloupe.features.mask_eval.images import ScoringOptions
from skyloupe.features.mask_eval.plots import all_charts
from skyloupe.features.mask_eval.tables import main_tables, tables
from skyloupe.metrics.masks import DEFAULT_TOLERANCE
from skyloupe.reports.figure_files import FigureFiles
from skyloupe.reports.versus import Pairing
from skyloupe.workers.config import Workers


def masks(
    predictions: Annotated[
        list[str],
        Argument(
            help="For each model, or for all: a folder of maps, a project, an annotator, or a "
            "model to run (rgam-starter, or a .safetensors, .pt2 or .onnx file)."
        ),
    ],
    truth: Annotated[
        str,
        Argument(help="Masks or boxes, a folder of datasets, a project or an annotator."),
    ],
    project: NamedProject = None,
    annotator: Annotator = None,
    split: Annotated[
        str | None, Option("--split", metavar="NAME", help="Score only this split of the truth.")
    ] = None,
    flight: Annotated[
        str | None, Option("--flight", metavar="NAME", help="Score only this flight of the truth.")
    ] = None,
    dataset: Annotated[
        str | None, Option("--dataset", metavar="NAME", help="Score only this one of its datasets.")
    ] = None,
    scale: Scale = None,
    whole_image: WholeImage = False,
    device: Device = None,
    resize: Resize = False,
    tolerance: Tolerance = DEFAULT_TOLERANCE,
    versus: VersusNames = None,
    versus_by: VersusBy = None,
    columns: Columns = None,
    name: Names = None,
    json: Json = False,
    csv: Csv = None,
    report: Html = None,
    table: TableFile = None,
    plots: Plots = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    force: Force = False,
) -> None:
    """Score masks by S, E, F, MAE, IoU, Dice, boundary F and people found, beside a blank map."""
    outputs = OutputOptions(json, csv, report, force, [*predictions, truth, project], table)
    measures, names = columns_named(columns), parse_names(name)
    plot_files = FigureFiles(plots, outputs.inputs, force) if plots else None
    sources = ScoringSources(Workers(workers, scheduler), [*predictions, truth], project, annotator)
    with progress_bars("Scoring") as bars:
        result, compared, opened = score_sources(
            sources,
            LazyPredictor(None, device, scale, whole_image),
            ScoringOptions(resize, tolerance, Subset(split, flight, dataset)),
            names,
            Pairing.of(versus, versus_by),
            plot_files,
            bars.advance,
        )
    # With several datasets, the other tables would push the paper's out of view.
    shown = (main_tables if result.datasets or measures else tables)(result, measures)
    if plot_files:
        write_plots(plot_files, all_charts(result, measures))
    outputs.deliver(
        result,
        [*shown, *(compared.tables() if compared else ())],
        [*presentation.remarks(result), *(compared.findings() if compared else ())],
        lambda: presentation.image_table(result),
        lambda: presentation.html_report(
            result, opened, compared.report_section() if compared else None, measures
        ),
        lambda: {"versus": compared and compared.as_json()},
    )
