import sys
from collections.abc import Iterable, Sequence
from glob import glob
from importlib.metadata import version
from pkgutil import resolve_name
from typing import Annotated

from typer import Exit, Option, Typer, echo

from skyloupe.cli.output import checked_output, warn
from skyloupe.core import windows
from skyloupe.core.errors import SkyloupeError, check_working_folder, system_errors, with_notes
from skyloupe.core.log import log, record_error, start_log
from skyloupe.core.streams import show_if_no_console

# Where each is defined, in this package. Importing them all would take over a second.
_COMMANDS = {
    "open": "window:open_window",
    "demo": "window:demo",
    "segment": "segment:segment",
    "carry": "carry:carry",
    "find": "find:find",
    "predict": "predict:predict",
    "track": "track:track",
    "frames": "frames:frames",
    "convert": "convert:convert",
    "correct": "correct:correct",
    "split": "split:split",
    "stats": "stats:stats",
    "check": "check:check",
    "agree": "agree:agree",
    "models": "models:models",
    "doctor": "doctor:doctor",
    "score": "score:app",
    "figure": "figure:app",
    "train": "train:app",
    "audit": "audit:app",
    "team": "team:app",
}
_WINDOW_COMMANDS = "open", "demo"


def create_app(names: Iterable[str] = _COMMANDS) -> Typer:
    """The command line, with these commands and groups of commands."""
    app = Typer(
        callback=_options,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in names:
        if isinstance(command := resolve_name(f"{__package__}.{_COMMANDS[name]}"), Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        echo(f"skyloupe {version('skyloupe')}")
        raise Exit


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
    try:
        _run(_expand_wildcards(sys.argv[1:]))
    except Exception as error:
        kept = f"The details are in {file}. " if (file := record_error(error)) else ""
        text = f"Skyloupe met an error of its own. {kept}`skyloupe doctor` checks the installation."
        warn(text)
        if _command_in(sys.argv[1:]) in _WINDOW_COMMANDS:
            show_if_no_console(text)
        sys.exit(1)


def _expand_wildcards(words: list[str]) -> list[str]:
    """Replaces `*` and `?` with the files that match, which Windows' shells leave to programs."""
    expanded = []
    for word in words:
        is_pattern = windows.ON_WINDOWS and ("*" in word or "?" in word)
        found = glob(word.replace("[", "[[]")) if is_pattern else []  # noqa: PTH207
        expanded += sorted(found) or [word]
    return expanded


def _command_in(words: list[str]) -> str:
    is_named = words and words[0] in (*_COMMANDS, "-h", "--help", "--version")
    return words[0] if is_named else "open"


def _run(words: list[str]) -> None:
    if words[:1] != [command := _command_in(words)]:
        words.insert(0, command)
    app = create_app(words[:1] if words[0] in _COMMANDS else _COMMANDS)
    try:
        with system_errors(), checked_output():
            app(words, prog_name="skyloupe")
    except SkyloupeError as error:
        if command in _WINDOW_COMMANDS:  # started from a menu, it has no terminal
            log.error("The window did not open: %s", error)
            show_if_no_console(with_notes(error))
        warn(f"Error: {with_notes(error)}")
        sys.exit(1)
