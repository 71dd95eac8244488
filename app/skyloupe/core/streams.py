"""Standard output and error, which on Windows may be missing, or limited to a code page."""

import codecs
import os
import sys
from io import TextIOWrapper

# One character for each, so that a table's columns stay in line.
_PLAIN_SIGNS = dict(zip("αβφΔʷ²↑↓−–×›†‡“”≥⚠", 'abpDw2^v--x>+#"">!', strict=True))


def prepare_streams() -> None:
    """Lets this process print any text. With no console, as under `skyloupew`, it goes nowhere."""
    codecs.register_error("skyloupe", _substitute)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # libraries take for granted that they can write
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115
        if isinstance(stream := getattr(sys, name), TextIOWrapper):
            stream.reconfigure(errors="skyloupe")


def show_if_no_console(message: str) -> None:
    """Shows an error in Windows' own message box, which works even where Qt does not."""
    if sys.platform == "win32" and sys.__stderr__ is None:
        import ctypes

        error_icon = 0x10
        ctypes.windll.user32.MessageBoxW(None, message, "Skyloupe", error_icon)


def _substitute(error: UnicodeError) -> tuple[str, int]:
    """A plain sign, or else an escape, for a character that the stream's encoding lacks."""
    assert isinstance(error, UnicodeEncodeError)
    sign = error.object[error.start]
    return _PLAIN_SIGNS.get(sign, ascii(sign)[1:-1]), error.start + 1
