from pathlib import Path
from typing import Annotated

from typer import Argument, echo

from skyloupe.cli.options import Annotator, Json, ProjectFolder
from skyloupe.cli.output import print_json, warn
from skyloupe.core.wording import counted
from skyloupe.features.datasets.correcting import start_correction


def correct(
    dataset: Annotated[Path, Argument(help="A folder of images and masks, such as Imgs and GT.")],
    project: ProjectFolder = None,
    annotator: Annotator = None,
    json: Json = False,
) -> None:
    """Start correcting a published dataset. Its own files are never changed."""
    result = start_correction(dataset, project=project, annotator=annotator)
    summary = result["summary"]
    if json:
        print_json(**result)
    else:
        echo(
            f"The masks of {counted(summary['with_mask'], 'image')} are the first pass of "
            f"{summary['annotator']}. Fix the wrong ones in the window. They are saved in "
            f"{summary['project']}, and an export lists what changed."
        )
    for notice in summary["notices"]:
        warn(notice)
