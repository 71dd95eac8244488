from typing import Annotated

from typer import Option

from skyloupe.cli.options import (
    Annotator,
    Detector,
    Device,
    Force,
    Json,
    Model,
    ProjectFolder,
    Scheduler,
    WorkerCount,
)
from skyloupe.cli.output import progress_bars, resumable
from skyloupe.cli.results import Csv, Html, OutputOptions
from skyloupe.cli.sources import From, Images, Source, command_line
from skyloupe.features.check import presentation
from skyloupe.features.check.missed import MissedProgress
from skyloupe.features.check.results import check_dataset
from skyloupe.features.detection.finder import Finder
from skyloupe.inference.sam.weights import DEFAULT_MODEL
from skyloupe.project.project_dataset import open_dataset
from skyloupe.workers.config import Workers

_LISTED = 30


def check(
    source: Source,
    kind: From = None,
    images: Images = None,
    project: ProjectFolder = None,
    annotator: Annotator = None,
    model: Model = None,
    missed: Annotated[
        bool, Option(help="Count unmarked people with a detector, which takes seconds an image.")
    ] = True,
    detector: Detector = None,
    device: Device = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    json: Json = False,
    csv: Csv = None,
    report: Html = None,
    force: Force = False,
) -> None:
    """Rank a dataset's images by how likely a mask is wrong, and say why."""
    output_options = OutputOptions(json, csv, report, force, [source, images, project])
    dataset = open_dataset(source, project=project, annotator=annotator, kind=kind, images=images)
    with resumable(), progress_bars("Checking") as bars:
        result = check_dataset(
            dataset,
            project,
            model=model or DEFAULT_MODEL,
            finder=Finder(detector, device) if missed else None,
            device=device,
            workers=Workers(workers, scheduler),
            on_progress=bars.advance,
            on_export=bars.export,
            missed_progress=MissedProgress(
                images=bars.another("Looking for unmarked people"),
                export=bars.another("Making the detector faster on this CPU (once)"),
                notice=bars.warn,
            ),
        )
    remarks = presentation.remarks(result)
    if (more := len(presentation.doubtful_table(result).rows) - _LISTED) > 0:
        remarks.append(f"The table leaves out {more:,}. --json, --csv and --report list them all.")
    arguments = command_line(
        "check",
        source,
        from_=kind,
        images=images,
        project=project,
        annotator=annotator,
        model=model,
        no_missed=not missed,
        detector=detector,
    )
    output_options.deliver(
        result,
        [presentation.doubtful_table(result, _LISTED)],
        remarks,
        lambda: presentation.image_table(result),
        lambda: presentation.check_report(result, arguments),
    )
