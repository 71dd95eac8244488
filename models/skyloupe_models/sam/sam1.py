"""SAM 1 checkpoints (ViT-B, L and H), through `segment-anything`."""

from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F  # noqa: N812
from segment_anything import sam_model_registry
from torch import Tensor

from skyloupe_models.errors import ModelError
from skyloupe_models.sam.base import MASK_STRIDE, PATCH, Embedding, SamBackend
from skyloupe_models.weight_files import read_tensors

_VARIANT_BY_WIDTH = {768: "vit_b", 1024: "vit_l", 1280: "vit_h"}


class Sam1(SamBackend):
    loupe_size = 448

    def __init__(self, file: Path, device: str | None) -> None:
        super().__init__(device)
        self._net = _read(file).to(self.device).eval()
        self._positions = self._net.image_encoder.pos_embed.detach().permute(0, 3, 1, 2)

    def _encoder_blocks(self) -> list[Any]:
        return list(self._net.image_encoder.blocks)

    def _extent(self, width: int, height: int, size: int) -> tuple[int, int]:
        # It was trained on padded pictures. Whole mask cells keep the logits aligned.
        cells = size / MASK_STRIDE / max(width, height)
        columns, rows = max(1, round(width * cells)), max(1, round(height * cells))
        return columns * MASK_STRIDE, rows * MASK_STRIDE

    def _features(self, pixels: Tensor) -> list[Tensor]:
        cells = pixels.shape[-1] // PATCH
        positions = F.interpolate(self._positions, size=(cells, cells), mode="bilinear")
        encoder = self._net.image_encoder
        encoder.pos_embed = torch.nn.Parameter(positions.permute(0, 2, 3, 1), requires_grad=False)
        return [encoder(pixels)]

    def _masks(
        self,
        embedding: Embedding,
        points: tuple[Tensor, Tensor] | None,
        box: Tensor | None,
        mask: Tensor | None,
        ambiguous: bool,
    ) -> tuple[Tensor, Tensor]:
        prompts = self._net.prompt_encoder
        prompts.input_image_size = (embedding.size,) * 2
        prompts.image_embedding_size = (embedding.size // PATCH,) * 2
        sparse, dense = prompts(points=points, boxes=box, masks=mask)
        logits, scores = self._net.mask_decoder(
            image_embeddings=embedding.features[0],
            image_pe=prompts.get_dense_pe(),
            sparse_prompt_embeddings=sparse,
            dense_prompt_embeddings=dense,
            multimask_output=ambiguous,
        )
        return logits[0], scores[0]


def _read(file: Path) -> Any:
    tensors = read_tensors(file, inside=["model"])  # where Meta's SAM 2 files keep theirs
    positions = tensors.get("image_encoder.pos_embed")
    if positions is None or positions.shape[-1] not in _VARIANT_BY_WIDTH:
        raise ModelError(
            f"{file}: not a SAM 1 checkpoint (ViT-B, L or H). For SAM 2, choose a folder with "
            "config.json and model.safetensors, as published on huggingface.co."
        )
    variant = _VARIANT_BY_WIDTH[positions.shape[-1]]
    net = sam_model_registry[variant]()
    try:
        net.load_state_dict(tensors)
    except RuntimeError as error:
        raise ModelError(
            f"{file}: its tensors differ from SAM 1 {variant}. Variants such as SAM-HQ do not load."
        ) from error
    return net
