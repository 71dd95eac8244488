"""Reading with a size limit, and writing that a crash cannot leave half done."""

import errno
import os
import re
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TypeVar

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.translation import tr

_ON_WINDOWS = os.name == "nt"
_PAUSES = 0.01, 0.02, 0.05, 0.1, 0.2, 0.4  # seconds
_INVALID_ON_WINDOWS = re.compile(
    r'^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)|[<>:"|?*\\\x00-\x1f]|[. ]$',
    re.IGNORECASE,
)

_Result = TypeVar("_Result")


@contextmanager
def file_errors(path: Path, action: Literal["read", "written"]) -> Iterator[None]:
    """Reports an `OSError` under this path, for callers that go on after a `SkyloupeError`."""
    try:
        yield
    except OSError as error:
        if action == "read":
            text = tr("{path}: cannot be read ({cause})")
        else:
            text = tr("{path}: cannot be written ({cause})")
        raise SkyloupeError(text.format(path=path, cause=cause_of(error))) from error


def optional_path(path: str | Path | None) -> Path | None:
    return Path(path) if path else None


def read_limited(path: Path, max_bytes: int) -> bytes:
    if path.stat().st_size > max_bytes:
        text = tr("{path}: larger than the limit of {megabytes} MB")
        raise SkyloupeError(text.format(path=path, megabytes=max_bytes // 10**6))
    return _with_retries(path.read_bytes)


def read_bytes(path: Path, max_bytes: int) -> bytes:
    with file_errors(path, "read"):
        return read_limited(path, max_bytes)


def read_text(path: Path, max_bytes: int, advice: str = "") -> str:
    try:
        return read_bytes(path, max_bytes).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        text, advice = tr("{path}: not UTF-8 text. {advice}"), advice or tr("Save it as UTF-8.")
        raise SkyloupeError(text.format(path=path, advice=advice)) from error


def write_atomically(path: Path, data: bytes) -> None:
    """Writes a file so that, after a crash, it holds either the old bytes or all the new ones."""
    check_name(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(6)}.tmp")
    try:
        with temporary.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        move(temporary, path)
    except OSError as error:
        if error.errno:  # a full disk names no file, and the user knows nothing of the temporary
            error.filename, error.filename2 = str(path), None
        raise
    finally:
        with suppress(OSError):  # an error here would hide why the write failed
            temporary.unlink()
    if not _ON_WINDOWS:  # the folder records the rename, but Windows cannot sync a folder
        _sync_folder(path.parent)


@contextmanager
def staging(path: Path) -> Iterator[Path]:
    """Yields a hidden path to write a file or folder at, and then moves that to `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".staging-", dir=path.parent) as scratch:
        yield (staged := Path(scratch).absolute() / f"staged{path.suffix}")
        move(staged, path)


def move(source: Path, target: Path) -> None:
    """Renames a file or folder. A file at `target` is replaced."""
    check_name(target)
    _with_retries(lambda: source.replace(target))


def is_portable_name(name: str) -> bool:
    """Whether Windows allows the name. It mishandles `aux.jpg`, `a:b` and a final dot."""
    return not _INVALID_ON_WINDOWS.search(name)


def storable_name(name: str) -> str:
    """A file name with any bytes that are not UTF-8 escaped, so that JSON can hold it."""
    return name.encode(errors="backslashreplace").decode()


def write_text(path: Path, text: str) -> None:
    write_output(path, text.encode(errors="backslashreplace"))


def write_output(path: Path, data: bytes) -> None:
    with file_errors(path, "written"):
        write_atomically(path, data)


def check_name(path: Path) -> None:
    if _ON_WINDOWS:
        for name in path.parts[bool(path.anchor) :]:
            if name != ".." and not is_portable_name(name):
                cause = tr("Windows does not allow the name {name!r}").format(name=name)
                raise OSError(errno.EINVAL, cause, str(path))


def _with_retries(action: Callable[[], _Result]) -> _Result:
    """Retries on Windows, which refuses a file while another program has it open."""
    for pause in _PAUSES if _ON_WINDOWS else ():
        with suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()


def _sync_folder(path: Path) -> None:
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some shared drives cannot
            raise
    finally:
        os.close(folder)
