"""Work in a process of its own, so that its crash or hang takes nothing else with it."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread
from typing import Any

import psutil

from skyloupe.core.errors import CancelledError, SkyloupeError
from skyloupe.core.log import is_logging, log, start_log

_POLL_SECONDS = 0.02


class ChildError(SkyloupeError):
    """The child reported it, or has died."""


class Child:
    """Runs `body(pipe, *arguments)`. `close` is safe from any thread."""

    def __init__(self, name: str, body: Callable[..., None], *arguments: object) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self.process = context.Process(
            target=_run_child,
            args=(is_logging(), body, theirs, *arguments),
            name=f"skyloupe-{name}",
            daemon=True,
        )
        self.process.start()
        theirs.close()

    def send(self, message: object) -> None:
        with suppress(OSError):  # `receive` reports it, like any other end of the process
            self._pipe.send(message)

    def receive(self, what: str, stop: Event | None = None) -> Any:
        """Raises an error that the child sent, or one that begins with `what` if it has died."""
        while not (stop and stop.is_set()):
            try:
                if not self._pipe.poll(_POLL_SECONDS):
                    continue
                message = self._pipe.recv()
            except (EOFError, OSError) as error:
                raise ChildError(f"{what}: its process {self._ending()}.") from error
            if isinstance(message, SkyloupeError):
                raise ChildError(str(message))
            return message
        raise CancelledError

    def close(self, patience: float = 0) -> None:
        self.process.join(patience)
        self.process.kill()
        self.process.join()

    def _ending(self) -> str:
        self.process.join(5)
        code = self.process.exitcode or 0
        if code < 0:
            return f"was killed ({signal.strsignal(-code)}), by a crash or for lack of memory"
        return f"ended with exit code {code}"


def lower_priority() -> None:
    """For a child whose work can wait for the window's and SAM's. Call it before torch loads."""
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # or its idle threads would spin
    # Only a little lower: at the lowest priority, any busy program would starve it.
    process = psutil.Process()
    process.nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", min(process.nice() + 5, 19)))


def _run_child(logged: bool, body: Callable[..., None], *arguments: object) -> None:
    if logged:
        start_log()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent to handle
    with suppress(OSError):  # a window on Windows has neither stream
        os.dup2(2, 1)  # what other people's code prints must not get into a command's JSON
    Thread(target=_leave_with_parent, daemon=True).start()
    try:
        with suppress(EOFError, ConnectionError):
            body(*arguments)
    except Exception:
        log.exception("Unexpected error in a worker")
        raise


def _leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
