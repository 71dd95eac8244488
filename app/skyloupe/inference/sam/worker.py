"""The body of the SAM process. Of the requests that reach it, only the newest is answered."""

import os
from multiprocessing.connection import Connection
from queue import SimpleQueue
from threading import RLock, Thread

from skyloupe.core.errors import CancelledError, SkyloupeError, cause_of
from skyloupe.inference.sam.engine import SamEngine
from skyloupe.inference.sam.messages import SamRequest

LOADING = 0  # the ticket of all replies until the model is ready

_Job = tuple[int, SamRequest]


def serve(pipe: Connection, model: str, device: str | None) -> None:
    from tqdm import tqdm

    tqdm.set_lock(RLock())  # its default is a semaphore, which would leak when we are killed
    inbox: SimpleQueue[_Job] = SimpleQueue()
    Thread(target=_listen, args=(pipe, inbox), daemon=True).start()
    try:
        engine = SamEngine(model, device, lambda progress: pipe.send((LOADING, progress)))
    except Exception as error:
        pipe.send((LOADING, _for_user(error)))
        return
    pipe.send((LOADING, engine.info))
    _Server(engine, pipe, inbox).run()


def _listen(pipe: Connection, inbox: SimpleQueue[_Job]) -> None:
    """Always reading, so that two large messages cannot block each other."""
    try:
        while True:
            inbox.put(pipe.recv())
    except (EOFError, OSError):
        os._exit(0)  # the window is gone, perhaps killed


class _Server:
    def __init__(self, engine: SamEngine, pipe: Connection, inbox: SimpleQueue[_Job]) -> None:
        self._engine, self._pipe, self._inbox = engine, pipe, inbox
        self._encoding: SamRequest | None = None
        self._wanted: _Job | None = None
        engine.while_encoding(self._look_up)

    def run(self) -> None:
        while True:
            self._wanted = self._newest(self._wanted or self._inbox.get())
            self._encoding = self._wanted[1]
            try:
                self._engine.encode(self._encoding)
                self._answer()
            except CancelledError:
                continue
            except Exception as error:  # running out of memory, say: the next request may work
                if self._wanted:
                    self._pipe.send((self._wanted[0], _for_user(error)))
                self._wanted = None

    def _look_up(self) -> None:
        """Keeps a click from waiting behind an encode that was only started ahead of time."""
        if self._inbox.empty() or self._encoding is None:
            return
        self._wanted = self._newest(self._inbox.get())
        request = self._wanted[1]
        if self._engine.is_encoded(request):
            self._answer()
        elif request.embedding_key != self._encoding.embedding_key:
            raise CancelledError

    def _newest(self, job: _Job) -> _Job:
        while not self._inbox.empty():
            job = self._inbox.get()
        return job

    def _answer(self) -> None:
        if self._wanted:
            ticket, request = self._wanted
            self._pipe.send((ticket, self._engine.segment(request)))
            self._wanted = None


def _for_user(error: Exception) -> SkyloupeError:
    known = isinstance(error, SkyloupeError)
    return SkyloupeError(str(error) if known else f"SAM failed: {cause_of(error)}")
