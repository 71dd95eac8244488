from typing import Annotated

from typer import Argument, Exit, Option, echo

from skyloupe.cli.options import Json
from skyloupe.cli.output import print_json, progress_bars, resumable, warn
from skyloupe.cli.results import print_table
from skyloupe.formats.tables import Column, Table
from skyloupe.inference.inventory import KnownModel, list_models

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
    json: Json = False,
) -> None:
    """List the models, or download them for work without a network."""
    found = list_models(names or (), _download if download else None)
    summary, items = found["summary"], found["items"]
    for problem in filter(None, (item["problem"] for item in items)):
        warn(problem)
    if json:
        print_json(**found)
    else:
        print_table(Table("Models", _COLUMNS, items))
        echo(f"Downloads are kept in {summary['folder']}.")
        echo(
            "With the default models, everything works offline."
            if summary["ready_offline"]
            else "To work offline, first run: skyloupe models --download"
        )
    if summary["failed"]:
        raise Exit(1)


def _download(model: KnownModel) -> None:
    with resumable(), progress_bars(f"Downloading {model.name} (MB)") as bars:
        model.download(bars.advance)
