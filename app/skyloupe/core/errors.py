"""The errors that users see, and how those of the operating system become such errors."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skyloupe.core.translation import reworded, tr, translatable
from skyloupe.core.windows import with_likely_reason

# The operating system's words for the usual causes, listed here so that they get translated.
SYSTEM_CAUSES = (
    translatable("No such file or directory"),
    translatable("Permission denied"),
    translatable("Operation not permitted"),
    translatable("No space left on device"),
    translatable("Disk quota exceeded"),
    translatable("Read-only file system"),
    translatable("File exists"),
    translatable("Is a directory"),
    translatable("Not a directory"),
    translatable("Directory not empty"),
    translatable("File name too long"),
    translatable("File too large"),
    translatable("Too many open files"),
    translatable("Too many levels of symbolic links"),
    translatable("Input/output error"),
    translatable("Invalid argument"),
    translatable("Stale file handle"),
    translatable("Connection refused"),
    translatable("Connection reset by peer"),
    translatable("Connection timed out"),
    translatable("Network is unreachable"),
    translatable("No route to host"),
    translatable("Name or service not known"),
    translatable("Temporary failure in name resolution"),
    translatable("getaddrinfo failed"),
    translatable("The network path was not found"),
    translatable("There is not enough space on the disk"),
    translatable("The process cannot access the file because it is being used by another process"),
)


class SkyloupeError(Exception):
    """An error that the user can put right. The message names the file and the cause."""

    def __reduce__(self) -> tuple[object, ...]:
        # Unpickling skips `__init__`, whose arguments differ from `args` in some subclasses.
        return Exception.__new__, (type(self), *self.args), vars(self)


class UnfinishedError(SkyloupeError):
    """An image is not finished, so its lack of masks does not mean that it is empty."""


class UnassignedError(UnfinishedError):
    """An annotator has not finished an image that is only assigned to others."""


class CancelledError(Exception):
    """Work was stopped because nobody wants its result any more."""


def cause_of(error: BaseException) -> str:
    """One line on why a library call failed, without the path that OSError repeats."""
    if isinstance(error, OSError) and error.strerror:
        # Windows has words of its own, in its own language, for a missing file and for no access.
        is_common = getattr(error, "winerror", None) in (2, 3, 5)
        cause = os.strerror(error.errno) if is_common and error.errno else error.strerror
        return with_likely_reason(tr(cause), error)
    return reworded(str(error), lambda x: x.strip().partition("\n")[0]) or type(error).__name__


def with_notes(error: BaseException) -> str:
    """An error's message and, on the lines below, its advice for those who type commands."""
    return "\n".join((str(error), *getattr(error, "__notes__", ())))


@contextmanager
def system_errors() -> Iterator[None]:
    """Raises the operating system's errors as `SkyloupeError`s.

    It goes round a whole command, call or job. Code below that catches an `OSError` only to go on
    with the other files, or to name a file that the error does not.
    """
    try:
        yield
    except Exception as error:
        if message := describe_system_error(error):
            raise SkyloupeError(message) from error
        raise


def describe_system_error(error: BaseException) -> str | None:
    """The path and the cause of an error of the operating system. None for any other error."""
    if isinstance(error, UnicodeEncodeError) and error.reason == "surrogates not allowed":
        return tr("{name}: the name is not UTF-8. Rename it.").format(name=error.object[:300])
    cause = error.__context__
    if isinstance(error, RuntimeError) and isinstance(cause, OSError):
        # Before Python 3.13, this is how `Path.resolve` reports a link to itself.
        error = cause if cause.errno == errno.ELOOP else error
    if not isinstance(error, OSError) or error.errno is None:
        return None
    if path := error.filename2 or error.filename:
        return tr("{path}: cannot be used ({cause})").format(path=path, cause=cause_of(error))
    return _describe_lost_working_folder() or cause_of(error)


def check_working_folder() -> None:
    """Raises if the working folder was deleted. Loading torch there would end the process."""
    if message := _describe_lost_working_folder():
        raise SkyloupeError(message)


def _describe_lost_working_folder() -> str | None:
    """A message if the working folder was deleted. The system's own error does not say so."""
    try:
        Path.cwd()
    except FileNotFoundError:
        text = tr("{path}: the working folder was deleted. Change to a folder that exists.")
        return text.format(path=os.environ.get("PWD", "."))
    return None
