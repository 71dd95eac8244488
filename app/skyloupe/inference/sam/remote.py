"""SAM in a process of its own: torch cannot freeze the window, and its crash loses no edit."""

from itertools import count
from threading import Event, Lock

from skyloupe.core.errors import CancelledError, SkyloupeError
from skyloupe.inference.sam.messages import Download, OnDownload, SamAnswer, SamInfo, SamRequest
from skyloupe.inference.sam.worker import LOADING, serve
from skyloupe.workers.child import Child, ChildError


class WorkerStoppedError(SkyloupeError):
    def __init__(self) -> None:
        super().__init__("SAM's process stopped, perhaps for lack of memory. No edit was lost.")


class RemoteSam:
    """Its calls block, so make them in the background. `close` is safe from any thread."""

    info: SamInfo

    def __init__(self, model: str, device: str | None = None) -> None:
        self._child = Child("sam", serve, model, device)
        self.process = self._child.process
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
            self._child.send((ticket, request))
            answer = self._receive(ticket, stop)
        assert isinstance(answer, SamAnswer)
        return answer

    def close(self) -> None:
        self._child.close()

    def _receive(self, ticket: int, stop: Event | None) -> object:
        replied_to = reply = None
        while replied_to != ticket:
            try:
                replied_to, reply = self._child.receive("SAM stopped", stop)
            except ChildError as error:  # its own errors come with a ticket, so it has died
                raise WorkerStoppedError from error
        if isinstance(reply, SkyloupeError):
            raise reply
        return reply
