"""The log of unexpected errors. It stays in the user's log folder, and is never uploaded."""

import faulthandler
import logging
import os
import platform
import sys
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from importlib.metadata import version
from logging.handlers import RotatingFileHandler
from pathlib import Path

from skyloupe.core.user_folders import user_log_folder

MAX_BYTES, OLDER_KEPT = 1_000_000, 3

log = logging.getLogger("skyloupe")
log.addHandler(logging.NullHandler())  # a script that uses the API logs as it chooses


def log_file() -> Path:
    return user_log_folder() / "skyloupe.log"


def about() -> str:
    system = f"{platform.system()} {platform.release()} {platform.machine()}"
    kind = "stand-alone" if getattr(sys, "frozen", False) else "installed"
    return f"Skyloupe {version('skyloupe')} ({kind}), Python {platform.python_version()}, {system}"


def start_log() -> None:
    """Starts logging in one of our own processes. A read-only log folder is ignored."""
    log.addHandler(_SharedFile(log_file()))
    log.setLevel(logging.INFO)
    log.propagate = False
    on_unexpected_error(record_error)
    crashes = log_file().with_name("crashes.log")
    with suppress(OSError):
        crashes.parent.mkdir(parents=True, exist_ok=True)
        if crashes.exists() and crashes.stat().st_size >= MAX_BYTES:
            _SharedFile(crashes).doRollover()
        # The file stays open, because opening one after a native crash is not safe.
        faulthandler.enable(os.open(crashes, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666))


def is_logging() -> bool:
    return any(isinstance(each, _SharedFile) for each in log.handlers)


def on_unexpected_error(report: Callable[[BaseException], object]) -> None:
    """Calls `report` for each uncaught exception, on the thread that raised it."""

    def report_thread(failure: threading.ExceptHookArgs) -> None:
        if failure.exc_value and failure.exc_type is not SystemExit:
            report(failure.exc_value)

    sys.excepthook = lambda _, error, __: report(error)
    threading.excepthook = report_thread


def record_error(error: BaseException) -> Path | None:
    """Prints and logs an error. Returns the log file, unless it could not be written."""
    sys.__excepthook__(type(error), error, error.__traceback__)
    log.error("Unexpected error in %s", about(), exc_info=error)
    written = any(isinstance(each, _SharedFile) and each.written for each in log.handlers)
    return log_file() if written else None


class _SharedFile(RotatingFileHandler):
    """A log of several processes. It is open only for each record, so that any can rotate it."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "a", MAX_BYTES, OLDER_KEPT, "utf-8", True, "backslashreplace")
        self.written = False
        self.setFormatter(logging.Formatter("%(asctime)s [%(process)d] %(levelname)s %(message)s"))

    def emit(self, record: logging.LogRecord) -> None:
        self.written = True
        with suppress(OSError), closing(self):
            super().emit(record)

    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802
        self.written = False

    def doRollover(self) -> None:  # noqa: N802
        self.close()
        with suppress(OSError):
            # Windows refuses to rename an open file. Find that out before an older log is dropped.
            Path(self.baseFilename).rename(self.baseFilename)
            super().doRollover()
