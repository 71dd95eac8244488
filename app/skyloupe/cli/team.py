import re
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option, Typer, echo

from skyloupe.cli.audit import Images, Zip, parse_share
from skyloupe.cli.options import Force, Json, ProjectFolder
from skyloupe.cli.output import print_json, progress_bars, warn
from skyloupe.cli.results import Csv, Html, OutputOptions
from skyloupe.cli.sources import StripLocation, command_line
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.wording import counted
from skyloupe.features.team import calls
from skyloupe.features.team.report import report_on
from skyloupe.project.annotators import split_names
from skyloupe.project.project import Project
from skyloupe.project.store import UpgradeNeededError
from skyloupe.reports.results import Figures

app = Typer(help="Share the flights among a team, and follow its work.", no_args_is_help=True)


@app.command()
def assign(
    path: Images,
    to: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Who gets the images. Repeat it to share them out evenly."),
    ] = None,
    flight: Annotated[
        list[str] | None,
        Option(metavar="TITLE", help="By default, all images that nobody has. Can be repeated."),
    ] = None,
    frames: Annotated[
        str | None, Option(metavar="1-30", help="Only these frames of each flight, from 1.")
    ] = None,
    overlap: Annotated[
        float | None,
        Option(parser=parse_share, metavar="10%", help="Give this much to a second person too."),
    ] = None,
    add: Annotated[bool, Option("--add", help="Keep the present assignees too.")] = False,
    nobody: Annotated[bool, Option("--nobody", help="Take the assignments back.")] = False,
    lead: Annotated[
        str | None, Option(metavar="NAME", help="Your name. By default, your login name.")
    ] = None,
    project: ProjectFolder = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Assign flights, or ranges of them, to people."""
    if bool(to) == nobody:
        raise BadParameter("give either some names or --nobody", param_hint="--to")
    with progress_bars("Assigning") as bars:
        result = calls.assign(
            path,
            # A blank name is kept, to be refused. No names would mean "nobody".
            [name for each in to or () for name in split_names(each) or [each]],
            flights=flight or (),
            frames=_parse_frames(frames) if frames else None,
            overlap=overlap or 0,
            add=add,
            force=force,
            lead=lead,
            project=project,
            on_progress=bars.advance,
        )
    summary = result["summary"]
    if json:
        print_json(**result)
        return
    for name, count in (summary["people"] or {"nobody": summary["images"]}).items():
        echo(f"{name}: {counted(count, 'image')}")
    if summary["overlapping"]:
        echo(f"With more than one person: {counted(summary['overlapping'], 'image')}")


@app.command()
def status(
    path: Images,
    project: ProjectFolder = None,
    json: Json = False,
    csv: Csv = None,
    report: Html = None,
    force: Force = False,
) -> None:
    """Show who has each flight, and how much is finished, sent back and verified."""
    outputs = OutputOptions(json, csv, report, force, [path, project])
    with progress_bars("Reading") as bars:
        result = report_on(Project(path, project=project), bars.advance)
    outputs.deliver(
        result,
        [result.flight_table(), result.people_table()],
        [result.describe()],
        result.flight_table,
        lambda: result.html(["team", *command_line("status", path, project=project)]),
    )


@app.command()
def pack(
    path: Images,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.zip")],
    annotator: Annotated[str | None, Option(metavar="NAME", help="Whose share to pack.")] = None,
    all_images: Annotated[
        bool, Option("--all-images", help="Also the pictures that they have already.")
    ] = False,
    part_mb: Annotated[
        float | None, Option(metavar="18", help="Cut it into files of this size, for mail.")
    ] = None,
    strip_location: StripLocation = None,
    project: ProjectFolder = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write somebody's share and send-backs to a file or, in their copy, their work."""
    with progress_bars("Packing") as bars:
        result = calls.pack_team_work(
            path,
            output,
            annotator=annotator,
            all_images=all_images,
            part_mb=part_mb,
            strip_location=strip_location is not False,
            force=force,
            project=project,
            on_progress=bars.advance,
        )
    _deliver(result, json)


@app.command("import")
def import_work(
    path: Annotated[Path, Argument(help="The project, an annotator's copy, or a new folder.")],
    package: Zip,
    upgrade: Annotated[
        bool, Option("--upgrade", help="Raise the project's format, if the work needs that.")
    ] = False,
    project: ProjectFolder = None,
    json: Json = False,
) -> None:
    """Merge a package: returned work into the project, or a share into an annotator's copy."""
    try:
        with progress_bars("Importing") as bars:
            result = calls.import_team_work(
                path, package, upgrade=upgrade, project=project, on_progress=bars.advance
            )
    except UpgradeNeededError as error:
        raise SkyloupeError(
            f"{package}: has tracks, which need format 2. Add --upgrade to raise the format of "
            f"{path}. Older releases of Skyloupe cannot open it afterwards."
        ) from error
    _deliver(result, json)


def _parse_frames(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\s*(\d{1,9})\s*(?:[-–:]\s*(\d{1,9})\s*)?", text)):
        raise BadParameter("write it as 1-30", param_hint="--frames")
    return int(found[1]), int(found[2] or found[1])


def _deliver(result: Figures, json: bool) -> None:
    summary = result["summary"]
    for line in summary["notices"]:
        warn(line)
    if json:
        print_json(**result)
    else:
        echo(summary["message"])
    if summary["failed"]:
        raise Exit(1)
