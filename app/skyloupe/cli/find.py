from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
from skyloupe.cli.output import progress_bars, resumable, summarise_batch, warn
from skyloupe.features.loupe.finding import THRESHOLD, FindConfig, FindProgress, find_people
from skyloupe.inference.sam.weights import DEFAULT_MODEL
from skyloupe.workers.config import Workers


def find(
    images: Annotated[Path, Argument(help="An image, or a folder of them.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where boxes.csv goes.")],
    masks: Annotated[
        bool, Option("--masks", help="Also outline the boxes with SAM, one PNG per image.")
    ] = False,
    person_size: Annotated[
        float | None,
        Option(metavar="PX", help="A person's usual length. By default, it is estimated."),
    ] = None,
    threshold: Annotated[
        float, Option(metavar="N", help="From 0 to 1. A lower one gives more candidates.")
    ] = THRESHOLD,
    detector: Detector = None,
    segmenter: Annotated[
        Path | None,
        Option(metavar="FILE", help="A segmenter to join in, in place of the project's own."),
    ] = None,
    no_segmenter: Annotated[
        bool, Option("--no-segmenter", help="Leave the project's trained segmenter out.")
    ] = False,
    project: ProjectFolder = None,
    annotator: Annotator = None,
    model: Model = None,
    device: Device = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Find people with no training, and write a table of their boxes. Run it again to resume."""
    config = FindConfig(
        detector,
        person_size,
        threshold,
        masks,
        model or DEFAULT_MODEL,
        device,
        project,
        annotator,
        segmenter,
        no_segmenter,
    )
    with resumable(), progress_bars("Finding people") as bars:
        progress = FindProgress(
            images=bars.advance,
            export=bars.another("Making the detector faster on this CPU (once)"),
            masks=bars.another("Outlining"),
            sam_export=bars.export,
        )
        pool = Workers(workers, scheduler)
        found = find_people(images, output, config, progress, force=force, workers=pool)
    summary = found["summary"]
    for line in filter(None, [*summary["notices"], *(x["problem"] for x in found["items"])]):
        warn(line)
    remark = "\nCandidates: {candidates}. {caution}".format(**summary)
    if summary["annotator"]:
        remark += f"\nWhat {summary['annotator']} has marked, rejected or finished is left out."
    summarise_batch("Images", summary["boxes"], found, json=json, remark=remark)
