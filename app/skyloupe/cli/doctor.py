from collections import Counter
from dataclasses import asdict
from itertools import chain
from textwrap import indent

from typer import Exit, echo, style

from skyloupe.cli.options import Device, Json
from skyloupe.cli.output import print_json
from skyloupe.core.wording import counted
from skyloupe.features.checkup import Check, check_installation
from skyloupe.gui.window.checkup import check_window

_COLOURS = {"ok": "green", "note": "yellow", "fault": "red"}


def doctor(device: Device = None, json: Json = False) -> None:
    """Check the installation, and say how to mend each fault."""
    checks = []
    for check in chain(check_installation(device), check_window()):
        checks.append(check)
        if not json:
            _show(check)
    counts = Counter(check.state for check in checks)
    if json:
        summary = {"ok": counts["ok"], "notes": counts["note"], "faults": counts["fault"]}
        print_json(summary, [asdict(check) for check in checks])
    else:
        echo(f"\n{counted(counts['fault'], 'fault')}." if counts["fault"] else "\nNo faults.")
    if counts["fault"]:
        raise Exit(1)


def _show(check: Check) -> None:
    echo(f"{style(f'{check.state:<6}', _COLOURS[check.state])}{check.name:<17}{check.detail}")
    if check.fix:
        echo(indent(check.fix, " " * 23))
