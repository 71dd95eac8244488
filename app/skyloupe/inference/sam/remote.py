"""SAM in a process of its own."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from threading import Event, RLock
from typing import cast

from skyloupe.core.errors import CancelledError
from skyloupe.core.translation import tr, translatable
from skyloupe.inference.devices import find_unused_gpu
from skyloupe.inference.remote import RemoteModel
from skyloupe.inference.sam.engine import SamEngine
from skyloupe.inference.sam.exports import make_export
from skyloupe.inference.sam.messages import (
    Memory,
    RecallAnswer,
    RecallRequest,
    RememberRequest,
    Request,
    SamAnswer,
    SamInfo,
    SamRequest,
)
from skyloupe.workers.child import Child, WorkerLostError
from skyloupe.workers.server import Server

_FAILURE = translatable("SAM failed")


class WorkerStoppedError(WorkerLostError):
    def __init__(self) -> None:
        super().__init__(tr("SAM's process stopped, perhaps for lack of memory. No edit was lost."))


class RemoteSam(RemoteModel[SamInfo]):
    def __init__(self, model: str, device: str | None = None) -> None:
        child = Child("sam")
        super().__init__(child, child.submit(_load, model, device, failure=tr(_FAILURE)))

    def segment(self, request: SamRequest, stop: Event | None = None) -> SamAnswer:
        return cast(SamAnswer, self._ask("segment", request, stop))

    def remember(self, request: RememberRequest, stop: Event | None = None) -> Memory:
        return cast(Memory, self._ask("remember", request, stop))

    def recall(self, request: RecallRequest, stop: Event | None = None) -> RecallAnswer:
        return cast(RecallAnswer, self._ask("recall", request, stop))

    def _ask(self, method: str, request: Request, stop: Event | None) -> object:
        try:
            return self._call(_answer, method, request, failure=tr(_FAILURE), stop=stop)
        except WorkerLostError as error:
            raise WorkerStoppedError from error


def export_in_child(model: str, device: str | None, stop: Event) -> Iterator[tuple[int, int]]:
    """Makes the int8 export at a low priority. Yields the steps done, and their number."""
    with closing(Child("sam-export", low_priority=True)) as child:
        yield from child.submit(_export, model, device, failure=tr(_FAILURE)).stream(stop)


def _export(server: Server, model: str, device: str | None) -> None:
    make_export(model, device, lambda *progress: server.emit(progress))


def _load(server: Server, model: str, device: str | None) -> SamInfo:
    from tqdm import tqdm

    # transformers makes bars. Their default lock is a semaphore, which leaks when we are killed.
    tqdm.set_lock(RLock())
    engine = server.context = SamEngine(model, device)
    engine.while_encoding(partial(_serve_urgent, server, engine))
    return replace(engine.info, unused_gpu=find_unused_gpu(device))


def _answer(server: Server, method: str, request: Request) -> object:
    engine: SamEngine = server.context
    engine.encode(request)
    if server.urgent():  # it has waited for this embedding, which is now cached
        raise CancelledError
    return getattr(engine, method)(request)


def _serve_urgent(server: Server, engine: SamEngine) -> None:
    """Answers urgent requests during an encode, or gives up the encode for one.

    A cancelled encode goes on until then, since a click often follows its preview.
    """
    _, (_, encoding) = server.running.work
    while urgent := server.urgent():
        _, (_, request) = urgent.work
        if request.embedding_key == encoding.embedding_key:
            return
        if not engine.is_encoded(request):
            raise CancelledError
        server.serve(urgent)
