"""Commands that users can paste, for the very Python that runs Skyloupe."""

import re
import shlex
import sys


def python_command(arguments: str) -> str:
    """A bare `pip` or `python` would be another one, unless the environment is activated."""
    if sys.platform != "win32":
        return f"{shlex.quote(sys.executable)} {arguments}"
    if re.fullmatch(r"[\w:\\.~-]+", sys.executable):
        return f"{sys.executable} {arguments}"
    # PowerShell takes a quoted program for a string, and cmd cannot read PowerShell's cure.
    return f'cmd /c call "{sys.executable}" {arguments}'
