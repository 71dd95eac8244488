"""SAM in this process, with a bounded cache of embeddings."""

from collections.abc import Callable, Hashable
from threading import Event
from typing import TYPE_CHECKING

from cachetools import LRUCache

from skyloupe.core.errors import CancelledError
from skyloupe.core.progress import OnProgress
from skyloupe.inference.model_errors import translate_model_errors
from skyloupe.inference.sam.messages import SamAnswer, SamInfo, SamRequest
from skyloupe.inference.sam.weights import DEFAULT_MODEL, backend_of, find_weights, title_of

if TYPE_CHECKING:
    from skyloupe_models.sam.base import Embedding

CACHE_BYTES = 256 * 2**20  # about 80 windows


class SamEngine:
    def __init__(
        self,
        model: str = DEFAULT_MODEL,
        device: str | None = None,
        on_download: OnProgress | None = None,
        cache_bytes: int = CACHE_BYTES,
    ) -> None:
        with translate_model_errors():
            self._sam = backend_of(model).load(find_weights(model, on_download), device)
        self.info = SamInfo(title_of(model), self._sam.device.type.upper(), self._sam.loupe_size)
        self._embeddings: LRUCache[Hashable, Embedding] = LRUCache(
            cache_bytes, getsizeof=lambda embedding: embedding.nbytes
        )

    def is_encoded(self, request: SamRequest) -> bool:
        return request.embedding_key in self._embeddings

    def while_encoding(self, callback: Callable[[], None]) -> None:
        self._sam.between_blocks(callback)

    def segment(self, request: SamRequest, stop: Event | None = None) -> SamAnswer:
        if stop and stop.is_set():
            raise CancelledError
        logits, scores = self._sam.decode(
            self.encode(request),
            points=request.points,
            positive=request.positive,
            box=request.box,
            previous=request.previous,
            ambiguous=request.ambiguous,
        )
        return SamAnswer(logits, scores)

    def encode(self, request: SamRequest) -> "Embedding":
        if not self.is_encoded(request):
            embedding = self._sam.encode(request.rgb, request.input_size)
            self._embeddings[request.embedding_key] = embedding
        return self._embeddings[request.embedding_key]
