from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from skyloupe.cli.convert import warn_of
from skyloupe.cli.options import Annotator, Force, Json, ProjectFolder
from skyloupe.cli.output import progress_bars, warn
from skyloupe.cli.results import Csv, Html, OutputOptions
from skyloupe.cli.sources import (
    By,
    FormatChoice,
    From,
    Images,
    Source,
    StripLocation,
    VerifiedOnly,
    command_line,
)
from skyloupe.features.datasets.calls import split_and_export
from skyloupe.features.datasets.export.layout import Layout
from skyloupe.features.datasets.splits import presentation
from skyloupe.features.datasets.splits.splitting import (
    DEFAULT_SHARES,
    SplitConfig,
)
from skyloupe.features.datasets.survey import SCENE
from skyloupe.formats.annotations.catalogue import FormatName
from skyloupe.project.project_dataset import ProjectDataset, open_dataset


def split(
    source: Source,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="Export train/, val/ and test/.")
    ] = None,
    to: Annotated[
        FormatChoice, Option("--to", case_sensitive=False, help="The format of the export.")
    ] = FormatChoice.PNG,
    shares: Annotated[
        str,
        Option(
            metavar="A/B/C", help="The shares of train, val and test. With two, there is no val."
        ),
    ] = DEFAULT_SHARES,
    seed: Annotated[
        int, Option(min=0, metavar="N", help="The same seed gives the same split.")
    ] = 0,
    by: By = SCENE,
    check: Annotated[bool, Option("--check", help="Find leaks in the existing split.")] = False,
    ignore_names: Annotated[
        bool, Option("--ignore-names", help="Do not treat a_001 and a_002 as one flight.")
    ] = False,
    afresh: Annotated[bool, Option("--afresh", help="Also move images that have a split.")] = False,
    kind: From = None,
    images: Images = None,
    project: ProjectFolder = None,
    annotator: Annotator = None,
    strip_location: StripLocation = None,
    verified_only: VerifiedOnly = False,
    json: Json = False,
    csv: Csv = None,
    report: Html = None,
    force: Force = False,
) -> None:
    """Divide a dataset into train, val and test, keeping flights, overlaps and copies together."""
    output_options = OutputOptions(json, csv, report, force, [source, images, project])
    layout = Layout(to=FormatName(to), by_split=True, strip_location=strip_location)
    config = SplitConfig(shares=shares, seed=seed, by=by, by_name=not ignore_names, afresh=afresh)
    dataset = open_dataset(
        source, project=project, annotator=annotator, kind=kind, images=images, lenient=True
    )
    with progress_bars("Splitting") as bars:
        result, exported = split_and_export(
            dataset,
            config,
            output,
            layout,
            check=check,
            verified_only=verified_only,
            force=force,
            on_progress=bars.advance,
        )
    if not (isinstance(dataset, ProjectDataset) or check or output or csv or json):
        result.notices.append("Nothing was saved. Add -o or --csv.")
    options = {"from_": kind, "images": images, "project": project, "annotator": annotator}
    flags = {"check": check, "afresh": afresh, "ignore_names": ignore_names}
    arguments = command_line("split", source, **options, shares=shares, seed=seed, by=by, **flags)
    output_options.deliver(
        result,
        presentation.tables(result),
        presentation.remarks(result),
        lambda: presentation.image_table(result),
        lambda: presentation.split_report(result, arguments),
    )
    if exported and output:
        warn(exported.describe(output))
        warn_of(exported)
    if result.leaks:
        raise Exit(1)
