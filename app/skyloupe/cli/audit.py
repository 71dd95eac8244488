from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option, Typer, echo

from skyloupe.cli.agree import deliver_agreement
from skyloupe.cli.options import Force, Json, ProjectFolder
from skyloupe.cli.output import print_json, progress_bars, warn
from skyloupe.cli.results import Csv, Html, OutputOptions, Tolerance
from skyloupe.cli.sources import StripLocation
from skyloupe.features.agreement import audit as audits
from skyloupe.features.agreement import audit_calls
from skyloupe.metrics.masks import DEFAULT_TOLERANCE
from skyloupe.project.project import Project

app = Typer(help="Check an annotator with a blind second pass on a sample.", no_args_is_help=True)

Images = Annotated[Path, Argument(help="A project, or its folder of images.")]
Name = Annotated[
    str | None, Option("--name", metavar="NAME", help="The audit, if there are several.")
]
Zip = Annotated[Path, Argument(help="A .zip file.")]


def parse_share(text: str) -> float:
    try:
        number = float(text.replace(",", ".").rstrip("% "))
    except ValueError:
        raise BadParameter("write it as 0.1 or as 10%") from None
    return number / 100 if "%" in text else number


@app.command()
def start(
    path: Images,
    auditor: Annotated[str, Option(metavar="NAME", help="Who makes the second pass.")],
    annotator: Annotated[str | None, Option(metavar="NAME", help="Whose work it checks.")] = None,
    count: Annotated[
        int | None, Option(metavar="N", help="Images to draw. By default, 30.")
    ] = None,
    share: Annotated[
        float | None,
        Option(
            parser=parse_share, metavar="10%", help="A share of the images, instead of a count."
        ),
    ] = None,
    seed: Annotated[int | None, Option(min=0, metavar="N", help="By default, random.")] = None,
    stratify: Annotated[str | None, Option(metavar="BY", help="size, or an attribute.")] = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="A name for the audit.")
    ] = None,
    project: ProjectFolder = None,
    json: Json = False,
) -> None:
    """Draw a sample of finished images, and assign it to an auditor."""
    audit = audit_calls.start_audit(
        path,
        auditor,
        annotator=annotator,
        count=count,
        share=share,
        seed=seed,
        stratify=stratify,
        name=name,
        project=project,
    )
    if json:
        print_json(**audit)
    else:
        echo("{name}: {description}".format(**audit["summary"]))
        echo("They open this project under their name, or you send them an `audit pack`.")


@app.command("list")
def list_audits(path: Images, project: ProjectFolder = None, json: Json = False) -> None:
    """Show each audit, and how far its auditor is."""
    found = audit_calls.list_audits(path, project=project)
    if json:
        print_json(**found)
    else:
        for audit in found["items"]:
            state = f"{audit['finished']:,} finished, {'closed' if audit['closed'] else 'open'}"
            echo(f"{audit['name']} ({state}): {audit['description']}")
        if not found["items"]:
            echo(f"{project or path}: no audits")
    for problem in found["summary"]["problems"]:
        warn(problem)
    if found["summary"]["problems"]:
        raise Exit(1)


@app.command()
def pack(
    path: Images,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.zip")],
    name: Name = None,
    project: ProjectFolder = None,
    strip_location: StripLocation = None,
    force: Force = False,
) -> None:
    """Write the sample's images, with no masks, for an auditor on another machine."""
    with progress_bars("Packing") as bars:
        message = audit_calls.pack_audit(
            path,
            output,
            name=name,
            project=project,
            strip_location=strip_location is not False,
            force=force,
            on_progress=bars.advance,
        )
    echo(message)


@app.command()
def unpack(
    package: Zip,
    output: Annotated[Path | None, Option("--output", "-o", metavar="DIR")] = None,
) -> None:
    """Turn a package into a project. Opening it in the window does the same."""
    with progress_bars("Unpacking") as bars:
        folder = audit_calls.unpack_audit(package, output, on_progress=bars.advance)
    echo(f"Unpacked in {folder}.")


@app.command("hand-in")
def hand_in(
    path: Images,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.zip", help="The masks to send back.")
    ] = None,
    name: Name = None,
    project: ProjectFolder = None,
    force: Force = False,
) -> None:
    """End the blind pass or, in an unpacked package, write its masks to a file."""
    audit = audit_calls.hand_in_audit(path, output, name=name, project=project, force=force)
    for item in audit["unfinished"]:
        warn(f"{item}: not finished")
    if output:
        echo(f"Send {output} back, for `audit import`.")
    if audit["closed"]:
        echo("{name} is closed, and {auditor}'s window is no longer blind.".format(**audit))


@app.command("import")
def import_masks(path: Images, package: Zip, project: ProjectFolder = None) -> None:
    """Import the masks that an auditor sent back."""
    result = audit_calls.import_audit(path, package, project=project)
    unfinished = (f"{item}: not finished" for item in result["unfinished"])
    for line in (*result["failed"].values(), *result["warnings"], *unfinished):
        warn(line)
    echo(result["message"])
    if result["failed"]:
        raise Exit(1)


@app.command()
def report(
    path: Images,
    name: Name = None,
    project: ProjectFolder = None,
    tolerance: Tolerance = DEFAULT_TOLERANCE,
    json: Json = False,
    csv: Csv = None,
    report: Html = None,
    force: Force = False,
) -> None:
    """Measure the agreement on an audit's sample."""
    outputs = OutputOptions(json, csv, report, force, [path, project])
    opened = Project(path, project=project)
    audit = audits.find_audit(opened.store, name)
    with progress_bars("Comparing") as bars:
        result = audits.score_audit(opened, audit, tolerance=tolerance, on_progress=bars.advance)
    deliver_agreement(result, opened, outputs)
