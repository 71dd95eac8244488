"""Reading with a size limit, and writing that a crash cannot leave half done."""

import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from skyloupe.core.errors import SkyloupeError, cause_of

_RESULT_SUFFIXES = frozenset({".csv", ".tsv", ".md", ".tex", ".html", ".htm", ".svg", ".pdf"})


def read_limited(path: Path, max_bytes: int) -> bytes:
    if path.stat().st_size > max_bytes:
        raise SkyloupeError(f"{path}: larger than the limit of {max_bytes // 10**6} MB")
    return path.read_bytes()


def read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        return read_limited(path, max_bytes)
    except OSError as error:
        raise SkyloupeError(f"{path}: cannot be read ({cause_of(error)})") from error


def read_text(path: Path, max_bytes: int, advice: str = "Save it as UTF-8.") -> str:
    try:
        return read_bytes(path, max_bytes).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise SkyloupeError(f"{path}: not UTF-8 text. {advice}") from error


def write_atomically(path: Path, data: bytes) -> None:
    """After a kill or a power cut, `path` holds either its old bytes or all of the new ones."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(6)}.tmp")
    try:
        with temporary.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    if os.name == "posix":  # the rename itself lives in the folder; Windows cannot open one
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def write_text(path: Path, text: str) -> None:
    write_output(path, text.encode(errors="backslashreplace"))


def write_output(path: Path, data: bytes) -> None:
    try:
        write_atomically(path, data)
    except OSError as error:
        raise SkyloupeError(f"{path}: cannot be written ({cause_of(error)})") from error


def check_replaceable(path: Path, inputs: Iterable[str | Path | None] = ()) -> None:
    """Results may replace earlier results, but never an image, a label file or another input."""
    if not path.exists():
        return
    is_input = any(each and Path(each).exists() and path.samefile(each) for each in inputs)
    if is_input or path.suffix.lower() not in _RESULT_SUFFIXES:
        raise SkyloupeError(f"{path}: an input, or not a file of results. Choose another name.")
