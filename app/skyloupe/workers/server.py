"""The child's side of the worker protocol."""

import os
import signal
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from threading import Event, Lock, Thread
from typing import Any

import psutil

from skyloupe.core.errors import CancelledError, SkyloupeError, cause_of
from skyloupe.core.events import Download, ModelEvent, watching
from skyloupe.core.log import log, start_log
from skyloupe.core.streams import prepare_streams
from skyloupe.core.translation import set_language
from skyloupe.workers.protocol import Priority, Reply, Request

_CLICK_SECONDS = 0.15  # one click makes several requests, with about this long between them


class Server:
    """Serves requests on the main thread, by priority and then in order of arrival.

    A function that raises `CancelledError` though its request is still wanted is run again later.
    """

    running: Request

    def __init__(self, pipe: Connection) -> None:
        self.context: Any = None  # what one request keeps for the next, such as a model
        self._pipe, self._sending = pipe, Lock()
        self._unanswered: dict[int, Request] = {}
        self._arrived = Event()
        self._reserved_until = 0.0  # for the rest of a click

    def run(self, idle_seconds: float | None) -> None:
        Thread(target=self._listen, daemon=True).start()
        self._arrived.wait()
        while self._unanswered or self._arrived.wait(idle_seconds):
            self._arrived.clear()
            if self._unanswered:
                self.running = min(self._unanswered.copy().values())
                reserved = self._reserved_until - time.monotonic()
                if self.running.priority is Priority.BACKGROUND and reserved > 0:
                    self._arrived.wait(reserved)
                else:
                    self.serve(self.running)

    def serve(self, request: Request) -> None:
        """Runs a request and replies. The running function may call it for `urgent()`."""
        outer, self.running = self.running, request
        try:
            self.check_cancelled()
            function, arguments = request.work
            self.reply(Reply.RESULT, function(self, *arguments))
        except (SkyloupeError, CancelledError) as error:
            if isinstance(error, CancelledError) and not request.cancelled:
                return
            self.reply(Reply.ERROR, error)
        except Exception as error:  # running out of memory, say: the next request may work
            log.exception("Unexpected error in a worker")
            self.reply(Reply.UNEXPECTED, cause_of(error))
        finally:
            self.running = outer
            if request.priority is Priority.CLICK:
                self._reserved_until = time.monotonic() + _CLICK_SECONDS
        del self._unanswered[request.number]

    def urgent(self) -> Request | None:
        """The waiting request that should go ahead of the running one, if any."""
        running = self.running
        first = min((x for x in self._unanswered.copy().values() if not x.cancelled), default=None)
        if first and running.cancelled:
            # A cancelled click or preview is often asked again at once, so background work waits.
            return first if first.priority <= max(running.priority, Priority.PREVIEW) else None
        return first if first and first.priority < running.priority else None

    def emit(self, item: object) -> None:
        """Streams an item to the caller, or raises `CancelledError`."""
        self.check_cancelled()
        self.reply(Reply.ITEM, item)

    def pass_on(self, event: ModelEvent) -> None:
        if isinstance(event, Download):
            self.check_cancelled()
        self.reply(Reply.EVENT, event)

    def check_cancelled(self) -> None:
        if self.running.cancelled:
            raise CancelledError

    def reply(self, kind: Reply, value: object) -> None:
        with self._sending, suppress(OSError):  # the parent is gone, so `_listen` ends the process
            self._pipe.send((self.running.number, kind, value))

    def _listen(self) -> None:
        """Reads all the time, so that two large messages cannot block each other."""
        with suppress(EOFError, OSError):
            while True:
                if isinstance(message := self._pipe.recv(), Request):
                    self._unanswered[message.number] = message
                    self._arrived.set()
                elif request := self._unanswered.get(message):
                    request.cancelled = True
        os._exit(0)  # the parent is gone, perhaps killed


def main(
    pipe: Connection, language: str, logged: bool, low_priority: bool, idle_seconds: float | None
) -> None:
    prepare_streams()
    set_language(language)
    if logged:
        start_log()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent to handle
    with suppress(OSError):  # a window on Windows has neither stream
        os.dup2(2, 1)  # what other people's code prints must not get into a command's JSON
    if low_priority:
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # or its idle threads would spin
        # Only a little lower: at the lowest priority, any busy program would starve it.
        process = psutil.Process()
        process.nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", min(process.nice() + 5, 19)))
    server = Server(pipe)
    with watching(server.pass_on):
        server.run(idle_seconds)
