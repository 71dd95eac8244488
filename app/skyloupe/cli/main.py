import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import Annotated

from typer import Exit, Option, Typer, echo

from skyloupe.cli import audit, figure, score_masks, score_tracks, team, training
from skyloupe.cli.agree import agree
from skyloupe.cli.carry import carry
from skyloupe.cli.check import check
from skyloupe.cli.convert import convert
from skyloupe.cli.correct import correct
from skyloupe.cli.doctor import doctor
from skyloupe.cli.frames import frames
from skyloupe.cli.models import models
from skyloupe.cli.output import checked_output, warn
from skyloupe.cli.predict import predict
from skyloupe.cli.segment import segment
from skyloupe.cli.split import split
from skyloupe.cli.stats import stats
from skyloupe.cli.track import track
from skyloupe.cli.window import demo, open_window
from skyloupe.core.errors import SkyloupeError, check_working_folder, system_errors
from skyloupe.core.log import log, record_error, start_log
from skyloupe.inference.privacy import download_anonymously

_COMMANDS = {
    "open": open_window,
    "demo": demo,
    "segment": segment,
    "carry": carry,
    "predict": predict,
    "track": track,
    "frames": frames,
    "convert": convert,
    "correct": correct,
    "split": split,
    "stats": stats,
    "check": check,
    "agree": agree,
    "models": models,
    "doctor": doctor,
}
_score = Typer(help="Score predictions against a truth.", no_args_is_help=True)
_score.command("masks")(score_masks.masks)
_score.command("tracks")(score_tracks.tracks)
_train = Typer(help="Train a model on your own data.", no_args_is_help=True)
_train.command("segmenter")(training.segmenter)
_train.command("tracker")(training.tracker)
_GROUPS = {
    "score": _score,
    "figure": figure.app,
    "train": _train,
    "audit": audit.app,
    "team": team.app,
}

app = Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _name, _command in _COMMANDS.items():
    app.command(_name)(_command)  # type: ignore[type-var]
for _name, _group in _GROUPS.items():
    app.add_typer(_group, name=_name)


def _print_version(wanted: bool) -> None:
    if wanted:
        echo(f"skyloupe {version('skyloupe')}")
        raise Exit


@app.callback()
def _options(
    _: Annotated[
        bool, Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Annotate and score very small targets in aerial images. `skyloupe PATH` opens the window."""
    check_working_folder()


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs a command. With `arguments`, no log starts, and unexpected errors reach the caller."""
    if arguments is not None:
        _run(list(arguments))
        return
    start_log()
    download_anonymously()
    try:
        _run(sys.argv[1:])
    except Exception as error:
        kept = f"The details are in {file}. " if (file := record_error(error)) else ""
        warn(f"Skyloupe met an error of its own. {kept}`skyloupe doctor` checks the installation.")
        sys.exit(1)


def _run(words: list[str]) -> None:
    if not words or words[0] not in (*_COMMANDS, *_GROUPS, "-h", "--help", "--version"):
        words.insert(0, "open")
    try:
        with system_errors(), checked_output():
            app(words, prog_name="skyloupe")
    except SkyloupeError as error:
        if words[0] in ("open", "demo"):  # started from a menu, it has no terminal
            log.error("The window did not open: %s", error)
        warn(f"Error: {error}")
        sys.exit(1)
