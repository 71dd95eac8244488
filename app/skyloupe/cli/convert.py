from functools import cache
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option, echo

from skyloupe.cli.options import Annotator, Device, Force, Json, Model, ProjectFolder
from skyloupe.cli.output import print_json, progress_bars, warn
from skyloupe.cli.results import Csv, OutputOptions
from skyloupe.cli.sources import FormatChoice, From, Images, Source, StripLocation, VerifiedOnly
from skyloupe.features.datasets.export import conversion
from skyloupe.features.datasets.export.layout import Layout
from skyloupe.features.datasets.export.result import ExportResult
from skyloupe.formats.annotations.catalogue import FormatName
from skyloupe.inference.sam.engine import load_sam
from skyloupe.inference.sam.weights import DEFAULT_MODEL


def convert(
    source: Source,
    dest: Annotated[Path, Argument(help="The folder that gets the dataset.")],
    to: Annotated[FormatChoice, Option("--to", case_sensitive=False, help="The format to write.")],
    kind: From = None,
    images: Images = None,
    project: ProjectFolder = None,
    annotator: Annotator = None,
    include_unfinished: Annotated[
        bool, Option("--include-unfinished", help="Also export images still in progress.")
    ] = False,
    verified: Annotated[
        bool, Option(help="Use the verifier's masks on the images that have them.")
    ] = True,
    verified_only: VerifiedOnly = False,
    edges: Annotated[bool, Option("--edges", help="png: add Edge/, which BGNet needs.")] = False,
    instances: Annotated[bool, Option("--instances", help="png: add GT_Instance/.")] = False,
    palette: Annotated[bool, Option("--palette", help="png: add GT_Class/, by class.")] = False,
    tile: Annotated[int | None, Option(metavar="PX", help="Cut into tiles of this side.")] = None,
    overlap: Annotated[int, Option(metavar="PX", help="Of neighbouring tiles.")] = 0,
    by_split: Annotated[
        bool | None,
        Option(
            help="Write train/, val/ and test/. By default, if it is split.", show_default=False
        ),
    ] = None,
    strip_location: StripLocation = None,
    sam: Annotated[bool, Option("--sam", help="Let SAM outline imported boxes.")] = False,
    model: Model = None,
    device: Device = None,
    force: Force = False,
    json: Json = False,
    csv: Csv = None,
) -> None:
    """Import or export annotations, and count the pixels that changed on the way."""
    if verified_only and not verified:
        raise BadParameter("it cannot go with --no-verified", param_hint="--verified-only")
    layout = Layout(
        to=FormatName(to),
        edges=edges,
        instances=instances,
        palette=palette,
        tile=tile,
        overlap=overlap,
        by_split=by_split,
        strip_location=strip_location,
    )
    output_options = OutputOptions(json, csv, None, force, [source, images, project])
    with progress_bars("Exporting") as bars:
        load = cache(lambda: load_sam(model or DEFAULT_MODEL, device, bars.export))
        result = conversion.convert(
            conversion.ConversionSource(source, project, annotator, kind, images, verified).open(
                layout.to
            ),
            dest,
            layout,
            annotator=annotator,
            include_unfinished=include_unfinished,
            verified_only=verified_only,
            force=force,
            load_sam=load if sam else None,
            on_progress=bars.advance,
        )
    output_options.write_csv(result.table)
    if json:
        print_json(**result.as_json())
    else:
        echo(result.describe(dest))
    warn_of(result)


def warn_of(result: ExportResult) -> None:
    for message in (*result.failed.values(), *result.warnings):
        warn(message)
    if result.failed:
        raise Exit(1)
