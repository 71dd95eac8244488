from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from skyloupe.cli.options import (
    Device,
    Force,
    Json,
    Scale,
    Scheduler,
    Weights,
    WholeImage,
    WorkerCount,
)
from skyloupe.cli.output import progress_bars, report_batch, resumable, warn
from skyloupe.features.detection.batch import LazyPredictor, describe_unread, write_maps
from skyloupe.reports.batches import batch_json
from skyloupe.workers.config import Workers


def predict(
    images: Annotated[Path, Argument(help="An image, or a folder of them.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where maps go.")],
    weights: Weights = None,
    scale: Scale = None,
    whole_image: WholeImage = False,
    device: Device = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write a map of where people probably are, for each image. Run it again to resume."""
    predictor = LazyPredictor(weights, device, scale, whole_image)
    executor = Workers(workers, scheduler)
    with resumable(), progress_bars("Predicting") as bars:
        results = write_maps(
            images, output, predictor, force=force, on_progress=bars.advance, workers=executor
        )
    for notice in (notices := describe_unread(images)):
        warn(notice)
    report_batch("Maps", output, batch_json(results, notices=notices), json=json)
