"""SAM's requests and answers, in this process or across a pipe."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from threading import Event
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class SamRequest:
    """A prompt with its own pixels, so that no answer can come from another image's embedding.

    Coordinates are x, y as fractions of `rgb`. `previous` holds logits that cover `rgb`.
    """

    rgb: NDArray[np.uint8]
    input_size: int
    points: Floats
    positive: NDArray[np.bool_]
    box: Floats | None
    previous: Floats | None
    ambiguous: bool

    @cached_property
    def embedding_key(self) -> tuple[bytes, tuple[int, ...], int]:
        return hashlib.sha256(self.rgb.data).digest(), self.rgb.shape, self.input_size


@dataclass(frozen=True, slots=True, eq=False)
class SamAnswer:
    """(K, rows, columns) logits that cover the request's pixels, and the IoU expected of each."""

    logits: Floats
    scores: Floats


@dataclass(frozen=True, slots=True)
class SamInfo:
    name: str
    device: str
    loupe_size: int


class SamModel(Protocol):
    @property
    def info(self) -> SamInfo: ...

    def segment(self, request: SamRequest, stop: Event | None = None) -> SamAnswer:
        """Answers a prompt, or raises `CancelledError` soon after `stop` is set."""
