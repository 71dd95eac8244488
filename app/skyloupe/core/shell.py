"""Commands that users can paste into their system's shell."""

import re
import shlex
import sys
from collections.abc import Iterable


def join_command(words: Iterable[str]) -> str:
    return " ".join(map(_quote_for_windows if sys.platform == "win32" else shlex.quote, words))


def python_command(arguments: str) -> str:
    """A bare `pip` or `python` would be another one, unless the environment is activated."""
    python = join_command([sys.executable])
    # PowerShell takes a program in quotes for a string, and cmd cannot read PowerShell's cure.
    return f"cmd /c call {python} {arguments}" if python[0] == '"' else f"{python} {arguments}"


def _quote_for_windows(word: str) -> str:
    """Unlike `subprocess.list2cmdline`, it also quotes what the shell would act on, such as &."""
    if re.fullmatch(r"[\w:=+/\\.~-]+", word):
        return word
    doubled = re.sub(r'\\+(?="|\Z)|"', r"\g<0>\g<0>", word)
    return f'"{doubled}"'
