from typing import Annotated

from typer import Argument, Exit, Option, echo

from skyloupe.cli.options import Json
from skyloupe.cli.output import print_json, progress_bars, resumable, warn
from skyloupe.cli.results import print_table
from skyloupe.core.errors import SkyloupeError
from skyloupe.formats.tables import Column, Table
from skyloupe.inference.hub import cache_folder
from skyloupe.inference.inventory import DEFAULT_DOWNLOADS, KnownModel, choose_models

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
    chosen = choose_models(names or (DEFAULT_DOWNLOADS if download else ["all"]))
    items = [_described(model, _download(model) if download else None) for model in chosen]
    ready = all(model.path for model in choose_models(DEFAULT_DOWNLOADS))
    failed = sum(bool(item["problem"]) for item in items)
    if json:
        print_json({"folder": cache_folder(), "ready_offline": ready, "failed": failed}, items)
    else:
        print_table(Table("Models", _COLUMNS, items))
        echo(f"Downloads are kept in {cache_folder()}.")
        echo(
            "With the default models, everything works offline."
            if ready
            else "To work offline, first run: skyloupe models --download"
        )
    if failed:
        raise Exit(1)


def _download(model: KnownModel) -> str | None:
    """Downloads a model. A problem is returned, so that it stops no other download."""
    try:
        with resumable(), progress_bars(f"Downloading {model.name} (MB)") as bars:
            model.download(bars.advance)
    except SkyloupeError as problem:
        warn(str(problem))
        return str(problem)
    return None


def _described(model: KnownModel, problem: str | None) -> dict[str, object]:
    keys = "name", "use", "source", "megabytes", "licence", "state", "path"
    return {key: getattr(model, key) for key in keys} | {"problem": problem}
