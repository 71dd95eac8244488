"""SAM's requests and answers, in this process or across a pipe."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from threading import Event
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from skyloupe.inference.devices import UnusedGpu
from skyloupe_models.sam import base

Floats = base.Floats
Memory = base.Memory
FULL_SIZE = base.FULL_SIZE
SMALL_SIZE, LARGE_SIZE = base.CROP_SIZES


@dataclass(frozen=True, eq=False)
class Request:
    """A request has its own pixels, so that no answer can come from another image's embedding."""

    rgb: NDArray[np.uint8]
    input_size: int

    @cached_property
    def embedding_key(self) -> tuple[bytes, tuple[int, ...], int]:
        return hashlib.sha256(self.rgb.data).digest(), self.rgb.shape, self.input_size


@dataclass(frozen=True, eq=False)
class SamRequest(Request):
    """A prompt. Its points are x, y as fractions of `rgb`, which the logits of `previous` cover."""

    points: Floats
    positive: NDArray[np.bool_]
    box: Floats | None
    previous: Floats | None


@dataclass(frozen=True, eq=False)
class RememberRequest(Request):
    cover: Floats  # the object's mask over `rgb`, from 0 to 1


@dataclass(frozen=True, eq=False)
class RecallRequest(Request):
    """The caller keeps the memories, so SAM's process may be replaced between two frames."""

    memories: tuple[Memory, ...]  # that of a known mask, and then the others from the newest


@dataclass(frozen=True, slots=True, eq=False)
class RecallAnswer:
    """(3, rows, columns) logits that cover the request's pixels, and the IoU expected of each."""

    logits: Floats
    scores: Floats
    presence: float  # a logit, which is negative if the object is not there


@dataclass(frozen=True, slots=True, eq=False)
class SamAnswer:
    """(4, rows, columns) logits that cover the request's pixels, and the IoU expected of each.

    The first is SAM's answer to a clear prompt, and the others its answers to an unclear one.
    """

    logits: Floats
    scores: Floats


@dataclass(frozen=True, slots=True)
class SamInfo:
    name: str
    runtime: str
    awaits_export: bool  # it would be quicker with an int8 export, which has not been made
    unused_gpu: UnusedGpu | None = None


class SamModel(Protocol):
    @property
    def info(self) -> SamInfo: ...

    def segment(self, request: SamRequest, stop: Event | None = None) -> SamAnswer:
        """Answers a prompt, or raises `CancelledError` soon after `stop` is set."""

    def remember(self, request: RememberRequest, stop: Event | None = None) -> Memory:
        """Makes a memory of an object."""

    def recall(self, request: RecallRequest, stop: Event | None = None) -> RecallAnswer:
        """Looks for a remembered object."""
