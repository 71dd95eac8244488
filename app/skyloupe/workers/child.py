"""The parent's side of the worker protocol. A child's crash or hang takes nothing else with it."""

import multiprocessing
import pickle
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from queue import Empty, SimpleQueue
from threading import Event, Lock
from types import ModuleType
from typing import Any
from weakref import WeakValueDictionary

from skyloupe.core.errors import CancelledError, SkyloupeError
from skyloupe.core.events import ModelEvent, report
from skyloupe.core.log import is_logging
from skyloupe.core.places import with_place
from skyloupe.core.translation import language, tr
from skyloupe.workers import server
from skyloupe.workers.protocol import Priority, Reply, Request

_POLL_SECONDS = 0.02
_FIRST_WINDOWS_CRASH = 0xC0000000  # Windows has such exit codes in place of signals
_starting = Lock()


class ChildError(SkyloupeError):
    """A child process failed, as opposed to the data that it was given."""


class WorkerLostError(ChildError):
    """A child process died before it answered."""


class Child:
    """A process that runs functions for any number of threads, and exits with its parent.

    With `idle_seconds`, it also exits that long after its last request.
    """

    def __init__(
        self, name: str, *, low_priority: bool = False, idle_seconds: float | None = None
    ) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._sending, self._reading, self._numbers = Lock(), Lock(), count()
        self._calls: WeakValueDictionary[int, Call] = WeakValueDictionary()
        options = theirs, language(), is_logging(), low_priority, idle_seconds
        self.process = context.Process(None, server.main, f"skyloupe-{name}", options, daemon=True)
        with _hiding_main_module():
            self.process.start()
        theirs.close()

    def submit(
        self,
        function: Callable[..., object],
        *arguments: object,
        failure: str = "",
        priority: Priority = Priority.CLICK,
    ) -> "Call":
        """Queues `function(server, *arguments)`. `failure` begins a `ChildError`'s text."""
        call = Call(self, next(self._numbers), failure)
        self._calls[call.number] = call
        self.send(Request(priority, call.number, pickle.dumps((function, arguments))))
        return call

    def send(self, message: Request | int) -> None:
        with self._sending, suppress(OSError):  # `receive` reports the death
            self._pipe.send(message)

    def receive(self, call: "Call", stop: Event | None) -> tuple[Reply, Any]:
        """The call's next reply. One waiting thread at a time reads the pipe for all of them.

        Nothing reads while nobody waits, so a stream cannot run far ahead of its consumer.
        """
        while not (stop and stop.is_set()):
            if reads := self._reading.acquire(blocking=False):
                try:
                    if call.replies.empty() and self._pipe.poll(_POLL_SECONDS):
                        number, kind, value = self._pipe.recv()
                        if addressee := self._calls.get(number):
                            addressee.replies.put((kind, value))
                except (EOFError, OSError) as error:
                    raise WorkerLostError(call.explain(self._ending())) from error
                finally:
                    self._reading.release()
            with suppress(Empty):
                return call.replies.get(block=not reads, timeout=_POLL_SECONDS)
        call.cancel()
        raise CancelledError

    def close(self, timeout: float = 0) -> None:
        """Kills the process, unless it exits within `timeout` seconds. Any thread may call it."""
        self.process.join(timeout)
        self.process.kill()
        self.process.join()

    def _ending(self) -> str:
        self.process.join(5)
        if 0 <= (code := self.process.exitcode or 0) < _FIRST_WINDOWS_CRASH:
            return tr("its process ended with exit code {code}.").format(code=code)
        text = tr("its process was killed ({signal}), by a crash or for lack of memory.")
        return text.format(signal=signal.strsignal(-code) if code < 0 else f"0x{code:X}")


class Call:
    """One request. Waiting for it raises `CancelledError` soon after `stop` is set."""

    def __init__(self, child: Child, number: int, failure: str) -> None:
        self.child, self.number, self.failure = child, number, failure
        self.replies: SimpleQueue[tuple[Reply, Any]] = SimpleQueue()

    def stream(self, stop: Event | None = None) -> Iterator[Any]:
        """Yields what the function emits, until it returns or raises."""
        while (reply := self.child.receive(self, stop))[0] in (Reply.ITEM, Reply.EVENT):
            if reply[0] is Reply.ITEM:
                yield reply[1]
            else:
                self._report(reply[1])
        kind, self.value = reply
        if kind is not Reply.RESULT:
            raise self.value if kind is Reply.ERROR else ChildError(self.explain(self.value))

    def result(self, stop: Event | None = None) -> Any:
        for _ in self.stream(stop):
            pass
        return self.value

    def cancel(self) -> None:
        self.child.send(self.number)

    def explain(self, cause: str) -> str:
        return with_place(self.failure, cause) if self.failure else cause

    def _report(self, event: ModelEvent) -> None:
        try:
            report(event)
        except BaseException:  # a watcher has cancelled it
            self.cancel()
            raise


@contextmanager
def _hiding_main_module() -> Iterator[None]:
    """A spawned process imports the main module, which would run a user's script again."""
    with _starting:
        main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            yield
        finally:
            sys.modules["__main__"] = main
