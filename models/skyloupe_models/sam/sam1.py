"""SAM 1 checkpoints (ViT-B, L and H), through `segment-anything`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F  # noqa: N812
from numpy.typing import NDArray
from segment_anything import sam_model_registry
from torch import Tensor, nn

from skyloupe_models.device import choose_device
from skyloupe_models.errors import ModelError
from skyloupe_models.pixels import as_input
from skyloupe_models.sam.base import (
    FULL_SIZE,
    MASK_STRIDE,
    PATCH,
    Embedding,
    Floats,
    SamBackend,
    middle_cells,
)
from skyloupe_models.weight_files import read_tensors

_VARIANT_BY_WIDTH = {768: "vit_b", 1024: "vit_l", 1280: "vit_h"}


class Sam1(SamBackend):
    def __init__(self, file: Path, device: str | None) -> None:
        self._device = choose_device(device)
        self.runtime = self._device.type.upper()
        self._net = _read(file).to(self._device).eval().requires_grad_(False)
        encoder = self._net.image_encoder
        self._positions = encoder.pos_embed
        # The layers that attend to the whole input have a code for each distance between cells.
        wide = [block.attn for block in encoder.blocks if not block.window_size]
        self._distances = [(layer, layer.rel_pos_h, layer.rel_pos_w) for layer in wide]
        for block in encoder.blocks:
            block.register_forward_pre_hook(self._call_back)

    def _extent(self, width: int, height: int, size: int) -> tuple[int, int]:
        # It was trained on padded pictures. Whole mask cells keep the logits aligned.
        cells = size / MASK_STRIDE / max(width, height)
        columns, rows = max(1, round(width * cells)), max(1, round(height * cells))
        return columns * MASK_STRIDE, rows * MASK_STRIDE

    @torch.inference_mode()
    def _features(self, rgb: NDArray[np.uint8], size: int) -> Sequence[Tensor]:
        encoder, middle = self._net.image_encoder, middle_cells(size, PATCH)
        encoder.pos_embed = nn.Parameter(self._positions[:, middle, middle], False)
        near = slice((FULL_SIZE - size) // PATCH, (FULL_SIZE + size) // PATCH - 1)
        for layer, *codes in self._distances:
            layer.rel_pos_h, layer.rel_pos_w = (nn.Parameter(each[near], False) for each in codes)
        padding = 0, size - rgb.shape[1], 0, size - rgb.shape[0]
        return [encoder(F.pad(as_input(rgb[None], self._device), padding))]

    @torch.inference_mode()
    def _masks(
        self, embedding: Embedding, points: Floats, labels: NDArray[np.int32], hint: Floats | None
    ) -> tuple[Floats, Floats]:
        def tensor(values: NDArray[Any]) -> Tensor:
            return torch.tensor(values, device=self._device)[None]

        prompts, is_click = self._net.prompt_encoder, labels <= 1
        sparse, dense = prompts(
            points=(tensor(points[is_click]), tensor(labels[is_click])) if is_click.any() else None,
            boxes=None if is_click.all() else tensor(points[~is_click].ravel()),
            masks=None if hint is None else tensor(hint[None]),
        )
        cells, middle = embedding.size // PATCH, middle_cells(embedding.size, PATCH)
        logits, scores = self._net.mask_decoder.predict_masks(
            image_embeddings=embedding.features[0],
            image_pe=prompts.get_dense_pe()[..., middle, middle],
            sparse_prompt_embeddings=sparse,
            dense_prompt_embeddings=dense[..., :cells, :cells],
        )
        return logits[0].cpu().numpy(), scores[0].cpu().numpy()


def _read(file: Path) -> Any:
    tensors = read_tensors(file, inside=["model"])  # where Meta's SAM 2 files keep theirs
    positions = tensors.get("image_encoder.pos_embed")
    if positions is None or positions.shape[-1] not in _VARIANT_BY_WIDTH:
        raise ModelError(
            "{file}: not a SAM 1 checkpoint (ViT-B, L or H). For SAM 2, choose a folder with "
            "config.json and model.safetensors, as published on huggingface.co.",
            file=file,
        )
    variant = _VARIANT_BY_WIDTH[positions.shape[-1]]
    net = sam_model_registry[variant]()
    try:
        net.load_state_dict(tensors)
    except RuntimeError as error:
        raise ModelError(
            "{file}: its tensors differ from SAM 1 {variant}. Variants such as SAM-HQ do not load.",
            file=file,
            variant=variant,
        ) from error
    return net
