"""What both versions of SAM share: a slow encode, then any number of quick decodes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from skyloupe_models.device import choose_device
from skyloupe_models.pixels import DEVIATION, MEAN

PATCH = 16  # input pixels per embedding cell
MASK_STRIDE = 4  # input pixels per mask cell


@dataclass(frozen=True, slots=True, eq=False)
class Embedding:
    """An encoded picture. It occupies the top left `width` x `height` of a square input."""

    features: list[Tensor]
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


class SamBackend(ABC):
    """One version of SAM. It has no current image: callers keep the embeddings that they need."""

    loupe_size: int
    """The smallest input side at which this model's masks are still good."""

    def __init__(self, device: str | None) -> None:
        self.device = choose_device(device)

    @torch.inference_mode()
    def encode(self, rgb: NDArray[np.uint8], size: int) -> Embedding:
        """Encodes an (H, W, 3) picture at `size` pixels a side, a multiple of 32."""
        width, height = self._extent(rgb.shape[1], rgb.shape[0], size)
        enlarging = width * height > rgb.shape[0] * rgb.shape[1]
        method = cv2.INTER_CUBIC if enlarging else cv2.INTER_AREA
        square = np.zeros((size, size, 3), np.float32)
        resized = cv2.resize(rgb, (width, height), interpolation=method)
        square[:height, :width] = (resized - 255 * MEAN) / (255 * DEVIATION)
        pixels = torch.from_numpy(square).to(self.device).permute(2, 0, 1)[None]
        return Embedding(self._features(pixels), size, width, height)

    @torch.inference_mode()
    def decode(
        self,
        embedding: Embedding,
        *,
        points: NDArray[np.float32],
        positive: NDArray[np.bool_],
        box: NDArray[np.float32] | None = None,
        previous: NDArray[np.float32] | None = None,
        ambiguous: bool,
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Returns (K, *mask_shape) logits and the K IoUs that SAM expects of them.

        `points` (N, 2) and the `box` corners (2, 2) are x, y as fractions of the picture.
        `previous` holds logits that cover the picture. K is 3 if `ambiguous`, else 1.
        """
        rows, columns = embedding.mask_shape

        def to_input(fractions: NDArray[np.float32]) -> Tensor:
            # SAM adds half a pixel, because it expects pixel indices.
            pixels = fractions * (embedding.width, embedding.height) - 0.5
            return torch.tensor(pixels, dtype=torch.float32, device=self.device)[None]

        mask = None
        if previous is not None:
            side = embedding.size // MASK_STRIDE
            mask = torch.full((1, 1, side, side), float(previous.min()), device=self.device)
            mask[0, 0, :rows, :columns] = torch.from_numpy(cv2.resize(previous, (columns, rows)))
        labels = torch.tensor(positive, dtype=torch.int32, device=self.device)[None]
        logits, scores = self._masks(
            embedding,
            (to_input(points), labels) if len(points) else None,
            None if box is None else to_input(box).reshape(1, 4),
            mask,
            ambiguous,
        )
        return logits[:, :rows, :columns].cpu().numpy(), scores.cpu().numpy()

    def between_blocks(self, callback: Callable[[], None]) -> None:
        """Calls back several times during each encode. The callback may decode, or raise."""
        for block in self._encoder_blocks():
            block.register_forward_pre_hook(lambda *_: callback())

    @abstractmethod
    def _encoder_blocks(self) -> Iterable[torch.nn.Module]: ...

    @abstractmethod
    def _extent(self, width: int, height: int, size: int) -> tuple[int, int]:
        """The width and height that a picture takes in the square input."""

    @abstractmethod
    def _features(self, pixels: Tensor) -> list[Tensor]:
        """Encodes (1, 3, size, size) normalised pixels."""

    @abstractmethod
    def _masks(
        self,
        embedding: Embedding,
        points: tuple[Tensor, Tensor] | None,
        box: Tensor | None,
        mask: Tensor | None,
        ambiguous: bool,
    ) -> tuple[Tensor, Tensor]:
        """(K, size/4, size/4) logits and K scores, from prompts with a batch axis of one."""
