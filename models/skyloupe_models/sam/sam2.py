"""SAM 2 and 2.1 in torch, through `transformers`."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F  # noqa: N812
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import Sam2VideoModel

from skyloupe_models.device import choose_device
from skyloupe_models.errors import ModelError
from skyloupe_models.pixels import normalised
from skyloupe_models.pretrained import READ_ERRORS, read_pretrained
from skyloupe_models.sam.base import (
    FULL_SIZE,
    MASK_STRIDE,
    Embedding,
    Floats,
    SamBackend,
    middle_cells,
)
from skyloupe_models.sam.memory import Recall, Remember, middle_of

_FOR_STILLS = "vision_encoder", "prompt_encoder", "mask_decoder", "shared_image", "no_memory_emb"


class Sam2(SamBackend):
    def __init__(self, folder: Path, device: str | None) -> None:
        self._device = choose_device(device)
        self.runtime = self._device.type.upper()
        self._net = read_sam2(folder).to(self._device).eval()
        self.encoder, self.decoder = _Encoder(self._net).eval(), _Decoder(self._net).eval()
        self.memory = {"remember": Remember(self._net).eval(), "recall": Recall(self._net).eval()}
        self.has_memory = self._net.has_memory
        for block in self._net.vision_encoder.backbone.blocks:
            block.register_forward_pre_hook(self._call_back)

    @torch.inference_mode()
    def _features(self, rgb: NDArray[np.uint8], size: int) -> Sequence[Tensor]:
        return list(self.encoder(torch.tensor(rgb, device=self._device)))

    @torch.inference_mode()
    def _masks(
        self, embedding: Embedding, points: Floats, labels: NDArray[np.int32], hint: Floats | None
    ) -> tuple[Floats, Floats]:
        arrays = embedding.prompt_inputs(points, labels, hint)
        prompt = (torch.tensor(each, device=self._device) for each in arrays)
        logits, scores = self.decoder(*embedding.features, *prompt)
        return logits.cpu().numpy(), scores.cpu().numpy()

    @torch.inference_mode()
    def _run(self, part: str, embedding: Embedding, *inputs: Floats) -> Sequence[Floats]:
        tensors = (torch.tensor(each, device=self._device) for each in inputs)
        return [each.cpu().numpy() for each in self.memory[part](*embedding.features, *tensors)]


class _Encoder(nn.Module):
    """Turns (size, size, 3) bytes into maps of features at strides of 4, 8 and 16."""

    def __init__(self, net: Any) -> None:
        super().__init__()
        self.net = net
        backbone = net.vision_encoder.backbone
        with torch.no_grad():
            full = backbone._get_pos_embed((FULL_SIZE // MASK_STRIDE,) * 2)

        @cache  # so that an export holds only the part that it uses
        def positions(cells: int) -> Tensor:
            middle = middle_cells(cells * MASK_STRIDE, MASK_STRIDE)
            part: Tensor = full[:, middle, middle].contiguous()
            return part

        backbone._get_pos_embed = lambda shape: positions(int(shape[0]))

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        net = self.net
        fine, medium, coarse = net.vision_encoder(normalised(rgb[None])).fpn_hidden_states
        no_memory = net.no_memory_embedding.reshape(1, -1, 1, 1)
        return net.mask_decoder.conv_s0(fine), net.mask_decoder.conv_s1(medium), coarse + no_memory


class _Decoder(nn.Module):
    """Turns features and `Embedding.prompt_inputs` into four masks and their scores."""

    def __init__(self, net: Any) -> None:
        super().__init__()
        self.net = net
        with torch.no_grad():
            self._positions = middle_of(net.get_image_wide_positional_embeddings())
        # The library computes four masks, and then returns either one or three of them.
        net.mask_decoder.dynamic_multimask_via_stability = True
        net.mask_decoder._dynamic_multimask_via_stability = lambda masks, scores: (masks, scores)

    def forward(
        self,
        fine: Tensor,
        medium: Tensor,
        coarse: Tensor,
        points: Tensor,
        labels: Tensor,
        hint: Tensor,
        has_hint: Tensor,
    ) -> tuple[Tensor, Tensor]:
        prompts = self.net.prompt_encoder
        sparse, dense = prompts(points[None, None], labels[None, None], None, hint[None, None])
        no_hint = prompts.no_mask_embed.weight.reshape(1, -1, 1, 1)
        logits, scores, *_ = self.net.mask_decoder(
            image_embeddings=coarse,
            image_positional_embeddings=self._positions(int(coarse.shape[-1])),
            sparse_prompt_embeddings=sparse,
            dense_prompt_embeddings=torch.where(has_hint, dense, no_hint),
            multimask_output=False,
            high_resolution_features=[fine, medium],
        )
        return logits[0, 0], scores[0, 0]


def read_sam2(folder: Path) -> Any:
    """The network. Weights that were saved for stills alone give one without `has_memory`."""
    try:
        net, missing = read_pretrained(Sam2VideoModel, folder)
    except READ_ERRORS as error:
        cause = str(error).splitlines()[0]
        raise ModelError(
            "{folder}: cannot be read as SAM 2 weights ({cause})", folder=folder, cause=cause
        ) from error
    net.has_memory = not missing
    if missing := [name for name in missing if name.startswith(_FOR_STILLS)]:
        raise ModelError(
            "{folder}: not SAM 2 weights ({count} tensors are missing)",
            folder=folder,
            count=len(missing),
        )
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
