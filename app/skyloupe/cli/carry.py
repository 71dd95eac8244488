from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from skyloupe.cli.options import Device, Force, Json, Model, Scheduler, WorkerCount
from skyloupe.cli.output import progress_bars, resumable
from skyloupe.cli.results import Csv, Html, OutputOptions
from skyloupe.cli.sources import command_line
from skyloupe.features.propagation.batch import carry_masks
from skyloupe.inference.sam.weights import DEFAULT_MODEL
from skyloupe.workers.config import Workers


def carry(
    images: Annotated[Path, Argument(help="A folder with the frames of one or more flights.")],
    masks: Annotated[Path, Argument(help="A folder with masks of some frames, named like them.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where masks go.")],
    project: Annotated[
        Path | None, Option(metavar="DIR", help="The project whose attributes name the flights.")
    ] = None,
    model: Model = None,
    device: Device = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    force: Force = False,
    json: Json = False,
    csv: Csv = None,
    report: Html = None,
) -> None:
    """Carry the masks of some frames through their flights. Run it again to resume."""
    output_options = OutputOptions(json, csv, report, force, [images, masks, project])
    with resumable(), progress_bars("Carrying") as bars:
        result = carry_masks(
            images,
            masks,
            output,
            project=project,
            model=model or DEFAULT_MODEL,
            device=device,
            force=force,
            on_progress=bars.advance,
            on_export=bars.export,
            workers=Workers(workers, scheduler),
        )
    arguments = [*command_line("carry", images, output=output, project=project, model=model), masks]
    output_options.deliver(
        result,
        [result.flight_table()],
        result.remarks(),
        result.frame_table,
        lambda: result.report(arguments),
    )
