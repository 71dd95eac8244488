from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

from skyloupe.cli.options import (
    Annotator,
    CameraChannel,
    Device,
    Force,
    ProjectFolder,
    Scale,
    WholeImage,
)
from skyloupe.cli.output import warn
from skyloupe.cli.results import Corrected, NamedProject, Names, Resize
from skyloupe.features.comparison.names import parse_names
from skyloupe.features.mask_eval.figure_calls import figure_masks
from skyloupe.features.tracking.figure import parse_frames
from skyloupe.features.tracking.figure_calls import figure_tracks
from skyloupe.formats.layouts.sequences.recording import Channel
from skyloupe.media.palettes import Palette
from skyloupe.reports.image_grid import FigureWidth

app = Typer(help="Make a paper's qualitative figure.", no_args_is_help=True)

_Output = Annotated[
    Path, Option("--output", "-o", metavar="FILE", help="The figure: .pdf, .svg or .png.")
]
_Show = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="Show only this method, in its own colour. Repeat it for more."),
]
_Width = Annotated[FigureWidth, Option(case_sensitive=False, help="Of a two-column paper.")]


@app.command()
def masks(
    predictions: Annotated[list[str], Argument(help="The models, as for `score masks`.")],
    truth: Annotated[str, Argument(help="The truth, with its images beside it.")],
    image: Annotated[
        list[str],
        Option(
            metavar="NAME[@X,Y]",
            help="The image of a row. The inset shows the target nearest to X,Y, or the largest. "
            "Repeat it for more.",
        ),
    ],
    output: _Output,
    show: _Show = None,
    name: Names = None,
    width: _Width = FigureWidth.PAGE,
    resize: Resize = False,
    scale: Scale = None,
    whole_image: WholeImage = False,
    device: Device = None,
    project: NamedProject = None,
    annotator: Annotator = None,
    force: Force = False,
) -> None:
    """Rows of image, truth and each model's map, with a zoomed inset on a small target."""
    notes = figure_masks(
        predictions,
        truth,
        output,
        image,
        show=show,
        names=parse_names(name),
        width=width,
        resize=resize,
        scale=scale,
        whole_image=whole_image,
        device=device,
        project=project,
        annotator=annotator,
        force=force,
    )
    _report(output, notes)


@app.command()
def tracks(
    results: Annotated[
        list[Path],
        Argument(help="A folder of <sequence>.txt for each tracker, or one of such folders."),
    ],
    truth: Annotated[Path, Argument(help="The sequences, with their frames.")],
    frames: Annotated[
        list[str],
        Option(
            metavar="SEQUENCE[:N,N…]",
            help="The frames of a strip, counted from 1; by default five. Repeat it for more.",
        ),
    ],
    output: _Output,
    show: _Show = None,
    name: Names = None,
    width: _Width = FigureWidth.PAGE,
    palette: Annotated[Palette, Option(case_sensitive=False)] = Palette.WHITE_HOT,
    channel: CameraChannel = Channel.THERMAL,
    corners: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A tracker whose boxes are x1,y1,x2,y2, or all."),
    ] = None,
    corrected: Corrected = False,
    project: ProjectFolder = None,
    annotator: Annotator = None,
    force: Force = False,
) -> None:
    """A strip of frames for each sequence, with the truth's box and each tracker's."""
    notes = figure_tracks(
        results,
        truth,
        output,
        parse_frames(frames),
        show=show,
        names=parse_names(name),
        width=width,
        palette=palette,
        channel=channel,
        corners=corners or (),
        corrected=corrected,
        project=project,
        annotator=annotator,
        force=force,
    )
    _report(output, notes)


def _report(output: Path, notes: list[str]) -> None:
    for note in notes:
        warn(note)
    echo(f"Saved {output}.")
