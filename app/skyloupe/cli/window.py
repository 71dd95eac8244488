"""The commands that open the window. No other command loads Qt."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit

from skyloupe.cli.options import Annotator, Device, Model, ProjectFolder
from skyloupe.core.errors import SkyloupeError
from skyloupe.gui.window.checkup import has_display


def open_window(
    path: Annotated[
        Path | None, Argument(help="An image, a video, a folder, a project or a package.")
    ] = None,
    project: ProjectFolder = None,
    annotator: Annotator = None,
    model: Model = None,
    device: Device = None,
) -> None:
    """Open the window. The word "open" may be left out."""
    if path and not path.exists():
        raise SkyloupeError(f"{path}: no such file, folder or command. See skyloupe --help.")
    _run(path=path, project=project, annotator=annotator, model=model, device=device)


def demo(annotator: Annotator = None, model: Model = None, device: Device = None) -> None:
    """Open the window on a generated sample project."""
    _run(demo=True, annotator=annotator, model=model, device=device)


def _run(**options: Any) -> None:
    if not has_display():
        raise SkyloupeError("The window needs a display. The other commands work without one.")
    try:
        from skyloupe.gui.window.application import run
    except ImportError as error:
        raise SkyloupeError(
            f"Qt cannot be loaded ({error}). `skyloupe doctor` says what to install."
        ) from error
    raise Exit(run(**options))
