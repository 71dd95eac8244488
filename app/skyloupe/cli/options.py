"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from skyloupe.formats.layouts.sequences.recording import Channel

ProjectFolder = Annotated[
    Path | None,
    Option("--project", metavar="DIR", help="Keep the work in DIR, not beside the images."),
]
Annotator = Annotated[
    str | None, Option("--annotator", metavar="NAME", help="The annotator whose masks to use.")
]
Model = Annotated[
    str | None,
    Option(
        "--model",
        metavar="NAME_OR_FILE",
        help="tiny (the default), small, base-plus, large, a SAM 2 folder or a SAM 1 .pth file.",
    ),
]
Device = Annotated[
    str | None, Option("--device", metavar="NAME", help="cpu, cuda or mps. By default, the best.")
]
Weights = Annotated[
    Path | None,
    Option("--weights", metavar="FILE", help="Weights to use instead of the built-in ones."),
]
Detector = Annotated[
    Path | None,
    Option("--detector", metavar="DIR", help="A transformers detector to use in place of DETR."),
]
Scale = Annotated[
    float | None,
    Option(
        "--scale",
        metavar="N",
        help="The scale of the tiles. By default, it suits the training masks.",
    ),
]
WholeImage = Annotated[
    bool, Option("--whole-image", help="Shrink each image to one square, as the papers do.")
]
CameraChannel = Annotated[
    Channel,
    Option("--channel", case_sensitive=False, help="The camera to use, if a sequence has both."),
]
WorkerCount = Annotated[
    int | None,
    Option(
        "--workers",
        min=1,
        max=1024,
        metavar="N",
        help="How many processes. By default, what suits the machine and the job.",
    ),
]
Scheduler = Annotated[
    str | None,
    Option("--scheduler", metavar="ADDRESS", help="Run on a Dask cluster that shares the files."),
]
Force = Annotated[bool, Option("--force", help="Replace what is already there.")]
Json = Annotated[bool, Option("--json", help="Report as JSON on standard output.")]
