"""Reading with a size limit, and writing that a crash cannot leave half done."""

import errno
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from skyloupe.core import windows
from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.translation import tr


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
    try:
        size = windows.with_retries(path.stat).st_size
    except FileNotFoundError:
        windows.check_really_missing(path)
        raise
    if size > max_bytes:
        text = tr("{path}: larger than the limit of {megabytes} MB")
        raise SkyloupeError(text.format(path=path, megabytes=max_bytes // 10**6))
    return windows.with_retries(path.read_bytes)


def read_bytes(path: Path, max_bytes: int) -> bytes:
    with file_errors(path, "read"):
        return read_limited(path, max_bytes)


def read_text(path: Path, max_bytes: int, advice: str = "") -> str:
    try:
        return read_bytes(path, max_bytes).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        text, advice = tr("{path}: not UTF-8 text. {advice}"), advice or tr("Save it as UTF-8.")
        raise SkyloupeError(text.format(path=path, advice=advice)) from error


def write_atomically(path: Path, data: bytes, *, patient: bool = False) -> None:
    """Writes a file so that, after a crash, it holds either the old bytes or all the new ones."""
    try:
        with staging(path, patient=patient) as staged, staged.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        if error.errno and not error.filename:  # a full disk names no file
            error.filename = str(path)
        raise
    if not windows.ON_WINDOWS:  # the folder records the rename, but Windows cannot sync a folder
        _sync_folder(path.parent)


@contextmanager
def staging(path: Path, *, patient: bool = True) -> Iterator[Path]:
    """Yields a hidden path to write a file or folder at, and then moves that to `path`."""
    windows.check_name(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with _hidden_path(path.parent, shown_as=path) as staged:
        yield staged
        move(staged, path, patient=patient)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yields a new hidden folder in `parent`, and deletes it afterwards.

    On Windows, what is moved out of one of `tempfile`'s folders stays closed to colleagues, and
    `tempfile` tries for hours to make one where it may not write.
    """
    with _hidden_path(parent, shown_as=parent) as folder:
        folder.mkdir()
        yield folder


def move(source: Path, target: Path, *, patient: bool = False) -> None:
    """Renames a file or folder. A file at `target` is replaced."""
    windows.check_name(target)
    windows.with_retries(lambda: source.replace(target), patient=patient)


def remove(file: Path, *, patient: bool = False) -> None:
    """Deletes a file, if it is there."""
    windows.with_retries(lambda: file.unlink(missing_ok=True), patient=patient)


def remove_folder(folder: Path) -> None:
    """Deletes a folder of our own with all that is in it, even what is read-only."""
    try:
        shutil.rmtree(folder)
    except PermissionError:
        for path in (folder, *folder.rglob("*")):
            if not path.is_symlink():
                path.chmod(stat.S_IRWXU)
        windows.with_retries(lambda: shutil.rmtree(folder), patient=True)


def discard(path: Path) -> None:
    """Deletes a file or folder that would do no harm if it stayed."""
    with suppress(OSError):
        remove_folder(path) if path.is_dir() else remove(path)


def storable_name(name: str) -> str:
    """A file name with any bytes that are not UTF-8 escaped, so that JSON can hold it."""
    return name.encode(errors="backslashreplace").decode()


def write_text(path: Path, text: str) -> None:
    write_output(path, text.encode(errors="backslashreplace"))


def write_output(path: Path, data: bytes) -> None:
    with file_errors(path, "written"):
        write_atomically(path, data, patient=True)


@contextmanager
def _hidden_path(folder: Path, shown_as: Path) -> Iterator[Path]:
    """Yields a free path, and deletes what is left there. Errors name `shown_as` in its place."""
    path = folder.absolute() / f".{secrets.token_hex(4)}.tmp"  # short, for Windows' sake
    try:
        yield path
    except OSError as error:
        if error.filename == str(path):
            error.filename, error.filename2 = str(shown_as), None
        raise
    finally:
        discard(path)


def _sync_folder(path: Path) -> None:
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some shared drives cannot
            raise
    finally:
        os.close(folder)
