from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from skyloupe.cli.options import (
    Annotator,
    CameraChannel,
    Force,
    Json,
    ProjectFolder,
    Scheduler,
    WorkerCount,
)
from skyloupe.cli.output import progress_bars, warn
from skyloupe.cli.results import (
    Columns,
    Corrected,
    Csv,
    Html,
    Names,
    OutputOptions,
    Plots,
    TableFile,
    VersusBy,
    VersusNames,
)
from skyloupe.core.files import write_text
from skyloupe.features.comparison.names import parse_names
from skyloupe.features.tracking import presentation, tables
from skyloupe.features.tracking.calls import review_results
from skyloupe.features.tracking.failure_tables import episode_table, suspect_table
from skyloupe.features.tracking.paper_files import PaperFiles
from skyloupe.features.tracking.report import tracks_report
from skyloupe.features.tracking.review import EXAMINED, with_causes
from skyloupe.features.tracking.runs import ScoringRules
from skyloupe.features.tracking.tables import TableChoice
from skyloupe.features.tracking.trackers import trackers_in
from skyloupe.features.tracking.versus import compare_trackers
from skyloupe.formats.layouts.sequences.recording import Channel
from skyloupe.formats.tables import to_csv
from skyloupe.metrics.tracks import Protocol
from skyloupe.reports.versus import Pairing
from skyloupe.workers.config import Workers

_LISTED = 10
_WHICH = "A tracker's name, or all. Repeat it for more."


def tracks(
    results: Annotated[
        list[Path],
        Argument(help="A folder of <sequence>.txt for each tracker, or one of such folders."),
    ],
    truth: Annotated[Path, Argument(help="<sequence>.txt files, or sequence folders with labels.")],
    protocol: Annotated[Protocol, Option(case_sensitive=False)] = Protocol.FOCUSTRACK,
    channel: CameraChannel = Channel.THERMAL,
    any_length: Annotated[
        bool, Option("--any-length", help="Let the protocol handle results of the wrong length.")
    ] = False,
    corners: Annotated[
        list[str] | None, Option(metavar="NAME", help=f"Its boxes are x1,y1,x2,y2. {_WHICH}")
    ] = None,
    zeros_absent: Annotated[
        list[str] | None, Option(metavar="NAME", help=f"Its 0,0,0,0 means absent. {_WHICH}")
    ] = None,
    trained: Annotated[
        list[str] | None, Option(metavar="NAME", help=f"It was trained on this benchmark. {_WHICH}")
    ] = None,
    corrected: Corrected = False,
    project: ProjectFolder = None,
    annotator: Annotator = None,
    examine: Annotated[
        int,
        Option(min=0, metavar="N", help="Read frames for the causes of the N costliest failures."),
    ] = EXAMINED,
    versus: VersusNames = None,
    versus_by: VersusBy = None,
    columns: Columns = None,
    attribute_measure: Annotated[
        str | None, Option(metavar="KEY", help="The measure of the table by attribute.")
    ] = None,
    name: Names = None,
    json: Json = False,
    csv: Csv = None,
    report: Html = None,
    table: TableFile = None,
    attribute_table: Annotated[
        Path | None, Option(metavar="FILE", help="Write the table by attribute: .csv, .md or .tex.")
    ] = None,
    failures: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Write every failure, the costliest first.")
    ] = None,
    plots: Plots = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    force: Force = False,
) -> None:
    """AUC, P, PNorm and SA of trackers on Anti-UAV sequences, and where they fail."""
    inputs = [*results, truth]
    output_options = OutputOptions(
        json, csv, report, force, inputs, others=[table, attribute_table, failures]
    )
    choice, names = TableChoice.of(protocol, columns, attribute_measure), parse_names(name)
    files = PaperFiles(
        inputs, choice, table=table, attribute_table=attribute_table, plots=plots, force=force
    )
    trackers = partial(
        trackers_in,
        trained=trained or (),
        corners=corners or (),
        zeros_absent=zeros_absent or (),
        names=names,
        truth=truth,
    )
    rules, executor = ScoringRules(protocol, any_length, corrected), Workers(workers, scheduler)
    with progress_bars("Scoring") as bars:
        review = review_results(
            results, trackers, truth, rules, channel, project, annotator, executor, bars.advance
        )
        compared = compare_trackers(review, Pairing.of(versus, versus_by))
        review = with_causes(review, examine, bars.advance, executor)
    with progress_bars("Plotting") as bars:
        lines = files.write(review, bars.advance)
    for line in lines:
        warn(line)
    if failures:
        write_text(failures, to_csv(episode_table(review, review.runs)))
    worst = episode_table(review, review.runs, _LISTED, is_brief=True)
    output_options.deliver(
        review,
        [
            *tables.tables(review, choice),
            *(compared.tables() if compared else ()),
            worst,
            suspect_table(review, _LISTED),
        ],
        [presentation.headline(review), *(compared.findings() if compared else ())],
        lambda: presentation.sequence_table(review),
        lambda: tracks_report(review, compared, choice),
        lambda: {"versus": compared and compared.as_json()},
    )
