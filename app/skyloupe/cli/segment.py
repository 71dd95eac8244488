from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from skyloupe.cli.options import Device, Force, Json, Model, Scheduler, WorkerCount
from skyloupe.cli.output import progress_bars, report_batch, resumable
from skyloupe.features.loupe.batch import segment_table
from skyloupe.inference.sam.weights import DEFAULT_MODEL
from skyloupe.reports.batches import batch_json
from skyloupe.workers.config import Workers


def segment(
    prompts: Annotated[
        Path, Argument(help="A CSV with the columns image,x,y (clicks) or image,x,y,w,h (boxes).")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where masks go.")],
    model: Model = None,
    whole_frame: Annotated[
        bool, Option("--whole-frame", help="Shrink each image to 1024 px, as other tools do.")
    ] = False,
    device: Device = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Turn a table of clicks or boxes into masks with SAM, one PNG per image."""
    with resumable(), progress_bars("Segmenting") as bars:
        results = segment_table(
            prompts,
            output,
            model=model or DEFAULT_MODEL,
            device=device,
            whole_frame=whole_frame,
            force=force,
            on_progress=bars.advance,
            on_export=bars.export,
            workers=Workers(workers, scheduler),
        )
    report_batch("Masks", output, batch_json(results), json=json)
