"""Windows' rules for files: the names that it allows, long paths, and files that are in use."""

import errno
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import TypeVar

from skyloupe.core.places import without_full_stop
from skyloupe.core.translation import tr

ON_WINDOWS = os.name == "nt"

_BRIEF_PAUSES = 0.01, 0.02, 0.05, 0.1, 0.2, 0.4  # seconds; they add up to less than a lock's wait
_PATIENT_PAUSES = *_BRIEF_PAUSES, *[0.5] * 19
_LONG_PATH = 248  # from here a folder is refused, and from 260 a file, unless that is switched off
_FORBIDDEN = re.compile(r'[<>:"|?*\\\x00-\x1f]|[. ]\Z')
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|\Z)", re.I)

_Result = TypeVar("_Result")


def is_portable_name(name: str) -> bool:
    """Whether Windows allows the name. It mishandles `aux.jpg`, `a:b` and a final dot."""
    return not (_FORBIDDEN.search(name) or _DEVICE.match(name))


def portable_path(path: str) -> str:
    """A relative path, with an underscore wherever Windows would refuse it."""
    names = (_FORBIDDEN.sub("_", name) for name in PurePosixPath(path).parts)
    return "/".join(f"_{name}" if _DEVICE.match(name) else name for name in names)


def check_name(path: Path) -> None:
    if ON_WINDOWS:
        for name in path.parts[bool(path.anchor) :]:
            if name != ".." and not is_portable_name(name):
                cause = tr("Windows does not allow the name {name!r}").format(name=name)
                raise OSError(errno.EINVAL, cause, str(path))


def check_really_missing(path: Path) -> None:
    """Raises if a file that was not found is there, with a path that is too long for Windows."""
    if _is_long(path) and os.path.lexists(_without_limit(path)):
        raise OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG), str(path))


def with_retries(action: Callable[[], _Result], *, patient: bool = False) -> _Result:
    """Retries while a virus scanner, a sync program or a colleague's window has the file open.

    That takes up to a second, which the window can bear, or ten with `patient`.
    """
    for pause in (_PATIENT_PAUSES if patient else _BRIEF_PAUSES) if ON_WINDOWS else ():
        with suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()


def with_likely_reason(cause: str, error: OSError) -> str:
    """Adds to an error's cause, where Windows' own words would mislead."""
    path = error.filename2 or error.filename
    if ON_WINDOWS and isinstance(path, str | Path):
        cause = without_full_stop(cause)
        if error.errno in (errno.ENOENT, errno.ENAMETOOLONG) and _is_long(path):
            text = tr("{cause}; at {count} characters, the path may be too long for Windows")
            return text.format(cause=cause, count=len(_absolute(path)))
        if error.errno == errno.EACCES:
            text = tr("{cause}; {name} may be open in another program, or read-only")
            return text.format(cause=cause, name=Path(path).name or path)
    return cause


def _is_long(path: str | Path) -> bool:
    return ON_WINDOWS and len(_absolute(path)) >= _LONG_PATH


def _without_limit(path: Path) -> str:
    """The form of a path that Windows takes at any length."""
    text = _absolute(path)
    if text.startswith("\\\\?\\"):
        return text
    return f"\\\\?\\UNC{text[1:]}" if text.startswith("\\\\") else f"\\\\?\\{text}"


def _absolute(path: str | Path) -> str:
    return os.path.abspath(path)  # noqa: PTH100 (the limit is on this form, not the resolved one)
