from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

from skyloupe.cli.options import Annotator, Force, Json, ProjectFolder
from skyloupe.cli.output import print_json, progress_bars, warn
from skyloupe.workflows.export import export_dataset
from skyloupe.workflows.project import Project


class Format(StrEnum):
    PNG = "png"


def convert(
    source: Annotated[Path, Argument(help="A project, or its folder of images.")],
    dest: Annotated[Path, Argument(help="The folder that gets Imgs/ and GT/.")],
    to: Annotated[Format, Option("--to", case_sensitive=False, help="The format to write.")],
    project: ProjectFolder = None,
    annotator: Annotator = None,
    include_unfinished: Annotated[
        bool, Option("--include-unfinished", help="Also export images still in progress.")
    ] = False,
    verified: Annotated[
        bool, Option(help="Use the verifier's masks on the images that have them.")
    ] = True,
    force: Force = False,
    json: Json = False,
) -> None:
    """Export a project's finished images as a CPD-UAV-style dataset."""
    opened = Project.of_saved_work(source, project, annotator)
    with progress_bars("Exporting") as bars:
        result = export_dataset(
            opened,
            dest,
            include_unfinished=include_unfinished,
            force=force,
            use_verified=verified,
            on_progress=bars.advance,
        )
    for message in (*opened.notices, *result.failed.values(), *result.warnings):
        warn(message)
    outcomes = {
        "exported": result.exported,
        "unfinished": result.unfinished,
        "failed": result.failed,
    }
    if json:
        items = [
            {"image": image, "outcome": outcome, "problem": result.failed.get(image)}
            for outcome, images in outcomes.items()
            for image in images
        ]
        print_json({outcome: len(images) for outcome, images in outcomes.items()}, items)
    else:
        echo(result.describe(dest))
    if result.failed:
        raise Exit(1)
