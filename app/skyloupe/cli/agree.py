from typing import Annotated

from typer import Argument, Option

from skyloupe.cli.options import Force, Json
from skyloupe.cli.output import progress_bars
from skyloupe.cli.results import Csv, Html, NamedProject, OutputOptions, Tolerance
from skyloupe.features.agreement import presentation
from skyloupe.features.agreement.results import Agreement, compare_layers
from skyloupe.features.agreement.tracks import presentation as track_presentation
from skyloupe.features.agreement.tracks.passes import TrackPass, are_tracks, open_passes
from skyloupe.features.agreement.tracks.results import compare_tracks
from skyloupe.features.comparison.opening import open_layers
from skyloupe.metrics.masks import DEFAULT_TOLERANCE
from skyloupe.project.project import Project


def agree(
    annotators: Annotated[
        list[str],
        Argument(help="Two or more: folders or files of labels, projects, or annotators."),
    ],
    project: NamedProject = None,
    tolerance: Tolerance = DEFAULT_TOLERANCE,
    seed: Annotated[
        int, Option(min=0, metavar="N", help="The seed of the bootstrap interval.")
    ] = 0,
    tracks: Annotated[
        bool, Option("--tracks", help="Compare the tracks on video, where there are stills too.")
    ] = False,
    json: Json = False,
    csv: Csv = None,
    report: Html = None,
    force: Force = False,
) -> None:
    """Measure how far annotators agree, on stills or on the tracks of videos."""
    outputs = OutputOptions(json, csv, report, force, [*annotators, project])
    if tracks or are_tracks(annotators, project):
        _agree_on_tracks(open_passes(annotators, project), outputs)
        return
    opened = Project.existing(project) if project else None
    layers = open_layers(annotators, opened)
    with progress_bars("Comparing") as bars:
        result = compare_layers(
            layers, opened, tolerance=tolerance, seed=seed, on_progress=bars.advance
        )
    deliver_agreement(result, opened, outputs)


def _agree_on_tracks(passes: list[TrackPass], outputs: OutputOptions) -> None:
    with progress_bars("Comparing") as bars:
        result = compare_tracks(passes, bars.advance)
    outputs.deliver(
        result,
        track_presentation.tables(result),
        track_presentation.remarks(result),
        lambda: track_presentation.track_table(result),
        lambda: track_presentation.html_report(result),
    )


def deliver_agreement(result: Agreement, project: Project | None, outputs: OutputOptions) -> None:
    outputs.deliver(
        result,
        presentation.tables(result),
        presentation.remarks(result),
        lambda: presentation.image_table(result),
        lambda: presentation.html_report(result, project),
    )
