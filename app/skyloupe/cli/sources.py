"""The options of the commands that read a dataset in any format, and of those that write one."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from skyloupe.features.datasets.export.layout import DESTINATIONS
from skyloupe.formats.annotations.catalogue import FormatName

if TYPE_CHECKING:
    FormatChoice = FormatName
else:  # Typer offers the members of an enum, and only these formats can be written
    FormatChoice = StrEnum("FormatChoice", {kind.name: kind.value for kind in DESTINATIONS})

Source = Annotated[Path, Argument(help="A project, or another tool's folder or file.")]
From = Annotated[
    FormatName | None,
    Option("--from", case_sensitive=False, help="The format to read, if there are several."),
]
Images = Annotated[
    Path | None,
    Option("--images", metavar="DIR", help="The images, if they are not near their annotations."),
]
By = Annotated[str, Option("--by", metavar="ATTRIBUTE", help="The attribute that names the scene.")]
StripLocation = Annotated[
    bool | None,
    Option(
        "--strip-location/--keep-location",
        help="Whether the pictures lose their GPS position and other tags. By default, they do.",
        show_default=False,
    ),
]
VerifiedOnly = Annotated[
    bool, Option("--verified-only", help="Export only the images that a verifier has approved.")
]


def command_line(command: str, source: Path, **options: object) -> list[str | Path]:
    """The arguments that run a command again. Options that are not set are left out."""
    words: list[str | Path] = [command, source]
    for name, value in options.items():
        flag = "--" + name.rstrip("_").replace("_", "-")
        if isinstance(value, Path):
            words += [flag, value]
        elif value:
            words.append(flag if value is True else f"{flag}={value}")
    return words
