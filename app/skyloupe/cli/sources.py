"""The options of the commands that read a dataset in any format, and of those that write one."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from skyloupe.formats.annotations.catalogue import Kind


class Format(StrEnum):
    """Those that can be written."""

    PNG = "png"
    ISAT = "isat"
    LABELME = "labelme"
    COCO = "coco"
    CVAT = "cvat"
    YOLO = "yolo"
    SKYLOUPE = "skyloupe"


Source = Annotated[Path, Argument(help="A project, or another tool's folder or file.")]
From = Annotated[
    Kind | None,
    Option("--from", case_sensitive=False, help="Where a folder holds several formats."),
]
Images = Annotated[
    Path | None, Option("--images", metavar="DIR", help="If they are not near their annotations.")
]
By = Annotated[str, Option("--by", metavar="ATTRIBUTE", help="What stands for the scene.")]
StripLocation = Annotated[
    bool, Option("--strip-location", help="Leave GPS and other tags out of the pictures.")
]


def source_arguments(source: Path, **options: object) -> list[str]:
    """The words that open the same dataset again."""
    flags = (f"--{name.rstrip('_')}={value}" for name, value in options.items() if value)
    return [str(source), *flags]
