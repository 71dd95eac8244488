"""SAM in this process, with a bounded cache of embeddings."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from threading import Event
from typing import TypeVar

from cachetools import LRUCache

from skyloupe.core.errors import CancelledError, SkyloupeError
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr
from skyloupe.inference.devices import with_cpu_fallback
from skyloupe.inference.model_errors import translate_model_errors
from skyloupe.inference.sam.exports import export_folder, load_export, make_export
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
from skyloupe.inference.sam.weights import DEFAULT_MODEL, backend_of, find_weights, title_of
from skyloupe_models.sam.base import CROP_SIZES, Embedding, SamBackend

Result = TypeVar("Result")

CACHE_BYTES = 256 * 2**20  # about 330 small windows
_CARRIED_BYTES = 64 * 2**20  # for the windows of about eight people on two frames


class SamEngine:
    """Runs crops in the int8 export if there is one, and everything else in torch."""

    def __init__(
        self,
        model: str = DEFAULT_MODEL,
        device: str | None = None,
        *,
        int8: bool = True,
        cache_bytes: int = CACHE_BYTES,
    ) -> None:
        self._spec, self._device = backend_of(model), device
        self._weights = find_weights(model)
        self._callback: Callable[[], None] | None = None
        self._torch: SamBackend | None = None
        folder = export_folder(model, device) if int8 else None
        self._export = load_export(folder) if folder else None
        self._embeddings = _cache(cache_bytes)
        # Kept apart, so that carrying cannot push out the windows of the user's clicks.
        self._carried = _cache(_CARRIED_BYTES)
        self._title = title_of(model)
        runtime = self._or_on_cpu(lambda: self._backend(CROP_SIZES[0]).runtime)
        self.info = SamInfo(self._title, runtime, bool(folder) and not self._export)

    def is_encoded(self, request: Request) -> bool:
        return request.embedding_key in self._cache_for(request)

    def while_encoding(self, callback: Callable[[], None]) -> None:
        """Calls back several times during each encode. The callback may decode, or raise."""
        self._callback = callback

    def segment(self, request: SamRequest, stop: Event | None = None) -> SamAnswer:
        if stop and stop.is_set():
            raise CancelledError

        def decode() -> SamAnswer:
            embedding = self.encode(request)
            logits, scores = self._backend(request.input_size).decode(
                embedding,
                points=request.points,
                positive=request.positive,
                box=request.box,
                previous=request.previous,
            )
            return SamAnswer(logits, scores)

        return self._or_on_cpu(decode)

    def remember(self, request: RememberRequest, stop: Event | None = None) -> Memory:
        return self._with_memory(request, stop, lambda sam, x: sam.remember(x, request.cover))

    def recall(self, request: RecallRequest, stop: Event | None = None) -> RecallAnswer:
        found = self._with_memory(request, stop, lambda sam, x: sam.recall(x, request.memories))
        return RecallAnswer(*found)

    def encode(self, request: Request) -> Embedding:
        cache, key = self._cache_for(request), request.embedding_key

        def encode() -> None:
            backend = self._backend(request.input_size)
            backend.while_encoding = self._callback
            embedding = backend.encode(request.rgb, request.input_size)
            if backend in (self._export, self._torch):  # the callback may have left the GPU
                cache[key] = embedding

        while key not in cache:
            self._or_on_cpu(encode)
        return cache[key]

    def _cache_for(self, request: Request) -> LRUCache[Hashable, Embedding]:
        return self._embeddings if isinstance(request, SamRequest) else self._carried

    def _with_memory(
        self, request: Request, stop: Event | None, work: Callable[[SamBackend, Embedding], Result]
    ) -> Result:
        if stop and stop.is_set():
            raise CancelledError
        if not self._backend(request.input_size).has_memory:
            text = tr(
                "{model} cannot carry a mask, since it has no memory for video. "
                "Choose a SAM 2 model, such as SAM 2.1 tiny."
            )
            raise SkyloupeError(text.format(model=self.info.name))

        def run() -> Result:
            embedding = self.encode(request)
            return work(self._backend(request.input_size), embedding)

        return self._or_on_cpu(run)

    def _or_on_cpu(self, work: Callable[[], Result]) -> Result:
        def unload() -> None:
            self._device, self._torch = "cpu", None
            self._embeddings.clear()
            self._carried.clear()

        return with_cpu_fallback(self._title, work, unload)

    def _backend(self, size: int) -> SamBackend:
        if self._export and size in CROP_SIZES:
            return self._export
        if self._torch is None:  # loaded late, since it takes seconds
            with translate_model_errors():
                self._torch = self._spec.load(self._weights, self._device)
        return self._torch


@dataclass
class LazySam:
    """SAM for a batch. Each worker loads it at its first use, so finished work loads none."""

    model: str
    device: str | None
    int8: bool = True

    @cached_property
    def engine(self) -> SamEngine:
        if self.int8:
            return load_sam(self.model, self.device)
        return SamEngine(self.model, self.device, int8=False)


def _cache(size: int) -> LRUCache[Hashable, Embedding]:
    return LRUCache(size, getsizeof=lambda embedding: embedding.nbytes)


def prepare_sam(
    model: str,
    device: str | None,
    on_export: OnProgress | None = None,
) -> None:
    """Downloads and exports what is missing, so that one runtime makes every mask of a job."""
    find_weights(model)
    with suppress(SkyloupeError):  # it is logged, and torch does the work
        make_export(model, device, on_export)


def load_sam(
    model: str = DEFAULT_MODEL,
    device: str | None = None,
    on_export: OnProgress | None = None,
) -> SamEngine:
    prepare_sam(model, device, on_export)
    return SamEngine(model, device)
