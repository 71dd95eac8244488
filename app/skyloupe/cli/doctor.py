from itertools import chain
from textwrap import indent

from typer import Exit, echo, style

from skyloupe.cli.options import Device, Json
from skyloupe.cli.output import print_json
from skyloupe.core.wording import counted
from skyloupe.features.checkup import Check, check_installation, checks_json
from skyloupe.gui.window.checkup import check_window

_COLOURS = {"ok": "green", "note": "yellow", "fault": "red"}


def doctor(device: Device = None, json: Json = False) -> None:
    """Check the installation, and say how to mend each fault."""
    checks = []
    for check in chain(check_installation(device), check_window()):
        checks.append(check)
        if not json:
            _show(check)
    found = checks_json(checks)
    faults = found["summary"]["faults"]
    if json:
        print_json(**found)
    else:
        echo(f"\n{counted(faults, 'fault')}." if faults else "\nNo faults.")
    if faults:
        raise Exit(1)


def _show(check: Check) -> None:
    echo(f"{style(f'{check.state:<6}', _COLOURS[check.state])}{check.name:<17}{check.detail}")
    if check.fix:
        echo(indent(check.fix, " " * 23))
