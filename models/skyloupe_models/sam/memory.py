"""SAM 2's memory, as two networks with no state: one remembers an object, and one finds it."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from transformers.models.sam2_video.modeling_sam2_video import get_1d_sine_pe

from skyloupe_models.sam.base import FULL_SIZE, PATCH, middle_cells

_CELLS = FULL_SIZE // PATCH


def middle_of(full: Tensor) -> Callable[[int], Tensor]:
    """From position codes that end in (64, 64), those of an input with fewer cells a side."""

    @cache  # so that an export holds only the part that it uses
    def part(cells: int) -> Tensor:
        middle = middle_cells(cells * PATCH, PATCH)
        return full[..., middle, middle].contiguous()

    return part


class _MemoryPart(nn.Module):
    def __init__(self, net: Any) -> None:
        super().__init__()
        self.net = net
        with torch.no_grad():
            self._positions = middle_of(net.get_image_wide_positional_embeddings())

    def _without_memory(self, coarse: Tensor) -> Tensor:
        """Takes off the mark that the encoder adds for a picture that is prompted by hand."""
        bare: Tensor = coarse - self.net.no_memory_embedding.reshape(1, -1, 1, 1)
        return bare

    def _decode(self, fine: Tensor, medium: Tensor, coarse: Tensor, dense: Tensor) -> Any:
        """The decoder's answer to a prompt with no points."""
        return self.net.mask_decoder(
            image_embeddings=coarse,
            image_positional_embeddings=self._positions(int(coarse.shape[-1])),
            sparse_prompt_embeddings=self.net.prompt_encoder.not_a_point_embed.weight.expand(
                1, 1, 2, -1
            ),
            dense_prompt_embeddings=dense,
            multimask_output=True,
            high_resolution_features=[fine, medium],
        )


class Remember(_MemoryPart):
    """Turns features and a (size, size) mask into the two arrays of a `Memory`."""

    def forward(
        self, fine: Tensor, medium: Tensor, coarse: Tensor, cover: Tensor
    ) -> tuple[Tensor, Tensor]:
        net, config, coarse = self.net, self.net.config, self._without_memory(coarse)
        mask = cover[None, None]
        logits = mask * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc
        features, _ = net.memory_encoder(coarse, logits)
        dense = net.prompt_encoder.mask_embed(net.mask_downsample(mask))
        _, scores, tokens, _ = self._decode(fine, medium, coarse, dense)
        return features[0].flatten(1).T, net.object_pointer_proj(tokens[0, 0, scores.argmax()])


class Recall(_MemoryPart):
    """Turns features and the stacked arrays of some memories into masks, scores and presence."""

    def __init__(self, net: Any) -> None:
        super().__init__(net)
        device, oldest = net.device, net.config.max_object_pointers_in_encoder - 1
        with torch.no_grad():
            codes = (
                part.position_encoding((1, 1, _CELLS, _CELLS), device, torch.float32)
                for part in (net.vision_encoder.neck, net.memory_encoder)
            )
            self._picture_codes, self._memory_codes = map(middle_of, codes)
            # The known mask takes the last code of time, and the frame before this one the first.
            self._times = net.memory_temporal_positional_encoding[:, 0].roll(1, 0)
            ages = torch.arange(len(self._times), device=device).float()
            ages[0] = len(self._times)
            self._ages = net.temporal_positional_encoding_projection_layer(
                get_1d_sine_pe(ages / oldest, net.hidden_dim)
            )

    def forward(
        self, fine: Tensor, medium: Tensor, coarse: Tensor, features: Tensor, pointers: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        net, cells, count = self.net, int(coarse.shape[-1]), features.shape[0]
        tokens = pointers.reshape(count, -1, net.mem_dim)
        places = _as_tokens(self._memory_codes(cells))[:, 0] + self._times[:count]
        ages = self._ages[:count, None].expand_as(tokens)
        axis = torch.arange(cells, device=coarse.device)
        net.memory_attention.position_ids = torch.cartesian_prod(axis, axis).flip(1)
        mixed = net.memory_attention(
            _as_tokens(self._without_memory(coarse)),
            torch.cat([features.flatten(0, 1), tokens.flatten(0, 1)])[:, None],
            _as_tokens(self._picture_codes(cells)),
            torch.cat([places.flatten(0, 1), ages.flatten(0, 1)])[:, None],
            count * (net.hidden_dim // net.mem_dim),
        )
        no_hint = net.prompt_encoder.no_mask_embed.weight.reshape(1, -1, 1, 1)
        coarse = mixed[0, 0].T.reshape(coarse.shape)
        logits, scores, _, presence = self._decode(fine, medium, coarse, no_hint)
        return logits[0, 0], scores[0, 0], presence[0, 0, 0]


def _as_tokens(maps: Tensor) -> Tensor:
    """(1, channels, rows, columns) as (rows x columns, 1, channels)."""
    return maps.flatten(2).permute(2, 0, 1)
