from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

from skyloupe.cli.options import Force, Json
from skyloupe.cli.output import print_json, progress_bars, resumable, warn
from skyloupe.cli.results import print_table
from skyloupe.features.models import models as manage_models
from skyloupe.formats.tables import Column, Table

_COLUMNS = (
    Column("name", "Name"),
    Column("use", "For"),
    Column("megabytes", "MB", "g"),
    Column("licence", "Licence"),
    Column("state", "On this machine"),
)


def models(
    names: Annotated[
        list[str] | None, Argument(help="From the list, all, or timm/NAME.TAG for a backbone.")
    ] = None,
    download: Annotated[
        bool, Option("--download", help="Fetch those named, or else all that the defaults need.")
    ] = False,
    mirror: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Download from this mirror from now on. none undoes it."),
    ] = None,
    pack: Annotated[
        Path | None,
        Option(metavar="FILE", help="Download them, and pack them for a machine with no network."),
    ] = None,
    source: Annotated[
        Path | None,
        Option("--from", metavar="PATH", help="Take them from a pack, or one from a folder."),
    ] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """List the models, download them, or bring them to a machine with no network."""
    with resumable(), progress_bars("Models (MB)" if pack or source else None) as bars:
        found = manage_models(
            *(names or ()),
            download=download,
            mirror=mirror,
            pack=pack,
            source=source,
            force=force,
            on_progress=bars.advance,
        )
    summary, items = found["summary"], found["items"]
    if json:
        print_json(**found)
    else:
        print_table(Table("Models", _COLUMNS, items))
        echo(f"Downloads come from {summary['endpoint']}, and are kept in {summary['folder']}.")
        echo(
            "With the default models, everything works offline."
            if summary["ready_offline"]
            else "To work offline, first run: skyloupe models --download"
        )
        if summary["pack"]:
            echo(f"Copy {pack} to the other machine, and there run: skyloupe models --from FILE")
    for problem in filter(None, (item["problem"] for item in items)):
        warn(problem)
    if summary["failed"]:
        if pack:
            warn(f"{pack} was not written, since it would lack a model.")
        raise Exit(1)
