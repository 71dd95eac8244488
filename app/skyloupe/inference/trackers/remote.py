"""A tracker in a process of its own, so that its crash or hang takes nothing else with it."""

import multiprocessing
import signal
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from multiprocessing.process import BaseProcess
from threading import Event
from typing import cast

from skyloupe.core.errors import CancelledError, SkyloupeError
from skyloupe.core.tracking import Setup
from skyloupe.inference.trackers.worker import Job, serve
from skyloupe.project.run_folder import Moment

_POLL_SECONDS = 0.02


class RemoteTracker:
    """Its calls block, and raise `CancelledError` soon after their `stop` is set."""

    def __init__(self, setup: Setup, device: str | None = None) -> None:
        self.setup, self._device = setup, device
        self._process: BaseProcess | None = None
        self._in_mid_job = False

    def load(self, stop: Event | None = None) -> None:
        """Starts the process, or a new one if the last has died."""
        if self._process and self._process.is_alive():
            return
        self.close()
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(
            target=serve,
            args=(theirs, self.setup, self._device),
            name="skyloupe-tracker",
            daemon=True,
        )
        self._process.start()
        theirs.close()
        try:
            self._receive(f"{self.setup.tracker} could not be loaded", stop)
        except BaseException:
            self.close()
            raise

    def follow(self, job: Job, stop: Event | None = None) -> Iterator[Moment]:
        """One moment for each frame. It may be left early."""
        self.load(stop)
        with suppress(OSError):  # reported below, as for any other end of the process
            self._pipe.send(job)
        while self._in_mid_job:
            with suppress(SkyloupeError):
                self._receive("", stop)
        self._in_mid_job = True
        for number in count(job.frames.start + 1):
            what = f"{job.media}, frame {number:,}: {self.setup.tracker} failed"
            if (moment := self._receive(what, stop)) is None:
                return
            yield moment

    def close(self) -> None:
        if self._process:
            self._process.kill()  # it holds nothing that needs saving
            self._process.join()
            self._pipe.close()
        self._process, self._in_mid_job = None, False

    def _receive(self, what: str, stop: Event | None) -> Moment | None:
        reply: Moment | SkyloupeError | None
        try:
            reply = self._next_reply(stop)
        except (EOFError, OSError):
            reply = SkyloupeError(f"{what}: its process {self._ending()}.")
        self._in_mid_job = isinstance(reply, Moment)
        if isinstance(reply, SkyloupeError):
            raise reply
        return reply

    def _next_reply(self, stop: Event | None) -> Moment | SkyloupeError | None:
        while not (stop and stop.is_set()):
            if self._pipe.poll(_POLL_SECONDS):
                return cast(Moment | SkyloupeError | None, self._pipe.recv())
        raise CancelledError

    def _ending(self) -> str:
        assert self._process
        self._process.join(5)
        code = self._process.exitcode or 0
        if code < 0:
            return f"was killed ({signal.strsignal(-code)}), by a crash or for lack of memory"
        return f"ended with exit code {code}"
