"""SAM 2 and 2.1, through `transformers`."""

from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F  # noqa: N812
from safetensors import SafetensorError
from torch import Tensor
from transformers import Sam2Model
from transformers.utils import logging

from skyloupe_models.errors import ModelError
from skyloupe_models.sam.base import MASK_STRIDE, PATCH, Embedding, SamBackend


class Sam2(SamBackend):
    # 28 cells a side: exactly two of Hiera's 14-cell attention windows. 512 is padded to three.
    loupe_size = 448

    def __init__(self, folder: Path, device: str | None) -> None:
        super().__init__(device)
        self._net = read_sam2(folder).to(self.device).eval()

    def _encoder_blocks(self) -> list[Any]:
        return list(self._net.vision_encoder.backbone.blocks)

    def _extent(self, width: int, height: int, size: int) -> tuple[int, int]:
        return size, size  # it was trained on pictures stretched to a square

    def _features(self, pixels: Tensor) -> list[Tensor]:
        size = pixels.shape[-1]
        self._net.backbone_feature_sizes = [(size // step, size // step) for step in (4, 8, 16)]
        return list(self._net.get_image_embeddings(pixels))

    def _masks(
        self,
        embedding: Embedding,
        points: tuple[Tensor, Tensor] | None,
        box: Tensor | None,
        mask: Tensor | None,
        ambiguous: bool,
    ) -> tuple[Tensor, Tensor]:
        size, prompts = embedding.size, self._net.prompt_encoder
        prompts.input_image_size = size
        prompts.image_embedding_size = (size // PATCH,) * 2
        prompts.mask_input_size = (size // MASK_STRIDE,) * 2
        output = self._net(
            image_embeddings=embedding.features,
            input_points=None if points is None else points[0][None],
            input_labels=None if points is None else points[1][None],
            input_boxes=None if box is None else box[None],
            input_masks=mask,
            multimask_output=ambiguous,
        )
        return output.pred_masks[0, 0], output.iou_scores[0, 0]


def read_sam2(folder: Path) -> Any:
    # The published folders also hold the video model, which makes for pages of warnings.
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        loaded: Any = Sam2Model.from_pretrained(
            folder,
            use_safetensors=True,
            local_files_only=True,
            output_loading_info=True,
            dtype=torch.float32,
        )
    except (OSError, ValueError, RuntimeError, TypeError, SafetensorError) as error:
        cause = str(error).splitlines()[0]
        raise ModelError(f"{folder}: cannot be read as SAM 2 weights ({cause})") from error
    net, report = loaded
    if missing := report["missing_keys"]:
        raise ModelError(f"{folder}: not SAM 2 weights ({len(missing)} tensors are missing)")
    for block in net.vision_encoder.backbone.blocks:
        block.attn.forward = partial(_attend, block.attn)
    return net


def _attend(layer: Any, hidden_states: Tensor, **_: object) -> Tensor:
    """Hiera's attention, with the result of the `transformers` layer.

    That layer also builds the full attention matrix and throws it away, at a real cost on a CPU.
    """
    batch, rows, columns, _channels = hidden_states.shape
    query, key, value = layer.qkv(hidden_states).chunk(3, dim=-1)
    if layer.query_stride:
        query = F.max_pool2d(query.permute(0, 3, 1, 2), layer.query_stride).permute(0, 2, 3, 1)
        rows, columns = query.shape[1:3]
    query, key, value = (
        part.flatten(1, 2).unflatten(-1, (layer.num_attention_heads, -1)).transpose(1, 2)
        for part in (query, key, value)
    )
    mixed = F.scaled_dot_product_attention(query, key, value).transpose(1, 2)
    projected: Tensor = layer.proj(mixed.reshape(batch, rows, columns, -1))
    return projected
