"""What every SAM shares: a slow encode, then any number of quick decodes. It needs no torch.

SAM was trained on inputs of 1024 px. A smaller input is given the positions of the middle of
such an input, rather than those of a whole one squeezed to its size. One pixel then moves the
position codes as far as it did in training, and a 224 px input is as good as a 448 px one.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

FULL_SIZE = 1024
CROP_SIZES = 224, 448  # one and two attention windows of 14 cells. Other sizes would be padded
PATCH = 16  # input pixels per embedding cell
MASK_STRIDE = 4  # input pixels per mask cell
_BOX_CORNERS = np.array([2, 3], np.int32)  # their labels. Clicks have 0 or 1

Floats = NDArray[np.float32]


def margin_of(size: int) -> int:
    """The pixels between an input and the full one's edge, in whole attention windows."""
    return (FULL_SIZE - size) // 64 * 32


def middle_cells(size: int, stride: int) -> slice:
    """The rows, or columns, that an input takes in a map of the full one."""
    return slice(margin_of(size) // stride, (margin_of(size) + size) // stride)


@dataclass(frozen=True, slots=True, eq=False)
class Embedding:
    """An encoded picture. It occupies the top left `width` x `height` of a square input."""

    features: Sequence[Any]  # the backend's own arrays
    size: int
    width: int
    height: int

    @property
    def nbytes(self) -> int:
        return sum(feature.nbytes for feature in self.features)

    @property
    def mask_shape(self) -> tuple[int, int]:
        """Rows and columns of the logits that cover the picture."""
        return self.height // MASK_STRIDE, self.width // MASK_STRIDE

    def prompt_inputs(
        self, points: Floats, labels: NDArray[np.int32], hint: Floats | None
    ) -> tuple[NDArray[Any], ...]:
        """A prompt for SAM 2's decoder. A graph needs every input, so a flag marks a hint."""
        blank = np.zeros((self.size // MASK_STRIDE,) * 2, np.float32)
        return points, labels, blank if hint is None else hint, np.array(hint is not None)


@dataclass(frozen=True, slots=True, eq=False)
class Memory:
    """What SAM 2 keeps of an object on one picture, to find it on another of the same size."""

    features: Floats  # (cells, 64)
    pointer: Floats  # (256,), a summary of the object


class SamBackend(ABC):
    """One version of SAM. It has no current image: callers keep the embeddings that they need."""

    runtime: str
    """Where it runs, such as "CUDA"."""

    has_memory = False
    """Whether it can `remember` and `recall`, which takes SAM 2's weights for video."""

    while_encoding: Callable[[], None] | None = None
    """Is called several times during each encode. It may decode, or raise."""

    def encode(self, rgb: NDArray[np.uint8], size: int) -> Embedding:
        """Encodes an (H, W, 3) picture at `size` pixels a side, a multiple of 32."""
        width, height = self._extent(rgb.shape[1], rgb.shape[0], size)
        enlarging = width * height > rgb.shape[0] * rgb.shape[1]
        method = cv2.INTER_CUBIC if enlarging else cv2.INTER_AREA
        resized = np.asarray(cv2.resize(rgb, (width, height), interpolation=method), np.uint8)
        return Embedding(self._features(resized, size), size, width, height)

    def decode(
        self,
        embedding: Embedding,
        *,
        points: Floats,
        positive: NDArray[np.bool_],
        box: Floats | None = None,
        previous: Floats | None = None,
    ) -> tuple[Floats, Floats]:
        """Returns (4, *mask_shape) logits and the four IoUs that SAM expects of them.

        The first is SAM's answer to a clear prompt, and the others its answers to an unclear one.
        `points` (N, 2) and the `box` corners (2, 2) are x, y as fractions of the picture.
        `previous` holds logits that cover the picture.
        """
        rows, columns = embedding.mask_shape
        labels = positive.astype(np.int32)
        if box is not None:
            points, labels = np.vstack([points, box]), np.hstack([labels, _BOX_CORNERS])
        # SAM adds half a pixel, because it expects pixel indices.
        pixels = points * (embedding.width, embedding.height) - 0.5 + margin_of(embedding.size)
        hint = None
        if previous is not None:
            hint = np.full((embedding.size // MASK_STRIDE,) * 2, previous.min(), np.float32)
            hint[:rows, :columns] = cv2.resize(previous, (columns, rows))
        logits, scores = self._masks(embedding, pixels.astype(np.float32), labels, hint)
        return logits[:, :rows, :columns], scores

    def remember(self, embedding: Embedding, cover: Floats) -> Memory:
        """The memory of an object. `cover`, from 0 to 1, is its mask over the whole picture."""
        resized = np.asarray(cv2.resize(cover, (embedding.size,) * 2), np.float32)
        return Memory(*self._run("remember", embedding, resized))

    def recall(
        self, embedding: Embedding, memories: Sequence[Memory]
    ) -> tuple[Floats, Floats, float]:
        """Finds a remembered object: three masks' logits, their IoUs, and the logit of presence.

        The first memory is of a mask that is known to be right. The others follow, newest first.
        """
        features = np.stack([each.features for each in memories])
        pointers = np.stack([each.pointer for each in memories])
        logits, scores, presence = self._run("recall", embedding, features, pointers)
        return logits, scores, float(presence)

    def _run(self, part: str, embedding: Embedding, *inputs: Floats) -> Sequence[Floats]:
        """Runs a part of the memory on an embedding and further inputs."""
        raise NotImplementedError

    def _call_back(self, *_: object) -> None:
        if self.while_encoding:
            self.while_encoding()

    def _extent(self, width: int, height: int, size: int) -> tuple[int, int]:
        """The width and height that a picture takes in the square input."""
        return size, size  # SAM 2 was trained on pictures stretched to a square

    @abstractmethod
    def _features(self, rgb: NDArray[np.uint8], size: int) -> Sequence[Any]:
        """Encodes a picture that has been resized to its extent."""

    @abstractmethod
    def _masks(
        self, embedding: Embedding, points: Floats, labels: NDArray[np.int32], hint: Floats | None
    ) -> tuple[Floats, Floats]:
        """(4, size/4, size/4) logits and their scores, from points in the full input's pixels."""
