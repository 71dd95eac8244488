"""SAM in a process of its own: torch cannot freeze the window, and its crash loses no edit."""

import multiprocessing
from itertools import count
from threading import Event, Lock

from skyloupe.core.errors import CancelledError, SkyloupeError
from skyloupe.inference.messages import Download, OnDownload, SamAnswer, SamInfo, SamRequest
from skyloupe.inference.worker import LOADING, serve

_POLL_SECONDS = 0.005


class WorkerStoppedError(SkyloupeError):
    def __init__(self) -> None:
        super().__init__("SAM's process stopped, perhaps for lack of memory. No edit was lost.")


class RemoteSam:
    """Its calls block, so make them in the background. `close` is safe from any thread."""

    info: SamInfo

    def __init__(self, model: str, device: str | None = None) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self.process = context.Process(
            target=serve, args=(theirs, model, device), name="skyloupe-sam", daemon=True
        )
        self.process.start()
        theirs.close()
        self._tickets = count(LOADING + 1)
        self._turn = Lock()

    def wait_until_ready(
        self, on_download: OnDownload | None = None, stop: Event | None = None
    ) -> SamInfo:
        while not isinstance(reply := self._receive(LOADING, stop), SamInfo):
            if on_download and isinstance(reply, Download):
                on_download(reply)
        self.info = reply
        return reply

    def segment(self, request: SamRequest, stop: Event | None = None) -> SamAnswer:
        with self._turn:  # one thread would swallow the other's answer
            if stop and stop.is_set():
                raise CancelledError
            ticket = next(self._tickets)
            try:
                self._pipe.send((ticket, request))
            except OSError as error:
                raise WorkerStoppedError from error
            answer = self._receive(ticket, stop)
        assert isinstance(answer, SamAnswer)
        return answer

    def close(self) -> None:
        self.process.kill()  # it holds nothing that needs saving
        self.process.join()

    def _receive(self, ticket: int, stop: Event | None) -> object:
        while not (stop and stop.is_set()):
            try:
                if not self._pipe.poll(_POLL_SECONDS):
                    continue
                replied_to, reply = self._pipe.recv()
            except (EOFError, OSError) as error:
                raise WorkerStoppedError from error
            if replied_to == ticket:
                if isinstance(reply, SkyloupeError):
                    raise reply
                return reply
        raise CancelledError
