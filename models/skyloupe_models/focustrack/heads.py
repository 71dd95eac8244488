"""The heads that both sizes of network share. Their attribute names are the checkpoint's."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional


class HeadOutputs(NamedTuple):
    """A network's outputs for a batch of search crops, on a grid of N x N cells."""

    score: Tensor  # (B, 1, N, N)
    size: Tensor  # (B, 2, N, N): width and height, as fractions of the crop's side
    offset: Tensor  # (B, 2, N, N): x and y from the cell's corner, in cells
    mask: Tensor  # (B, 1, N, N)
    presence_logits: Tensor  # (B, 2): absent, present

    @property
    def presence(self) -> Tensor:
        return self.presence_logits.softmax(1)[:, 1]

    def boxes_at(self, cells: Tensor) -> Tensor:
        """The (B, K, 4) centres and sizes, as fractions, at (B, K) flat cell numbers."""
        side, index = self.score.shape[-1], cells[:, None].expand(-1, 2, -1)
        corners = torch.stack([cells % side, cells // side], 1)
        centres = (corners + self.offset.flatten(2).gather(2, index)) / side
        return torch.cat([centres, self.size.flatten(2).gather(2, index)], 1).transpose(1, 2)


def clipped(probability: Tensor) -> Tensor:
    return probability.clamp(1e-4, 1 - 1e-4)


def conv_block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding=(kernel - 1) // 2)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def split_heads(tokens: Tensor, heads: int) -> Tensor:
    return tokens.view(*tokens.shape[:2], heads, -1).transpose(1, 2)


class CentreHead(nn.Module):
    """Three branches of convolutions, which give raw values."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self._depth = len(widths)
        for branch, outputs in (("ctr", 1), ("size", 2), ("offset", 2)):
            layers = [conv_block(*pair) for pair in pairwise(widths)]
            for number, layer in enumerate([*layers, nn.Conv2d(widths[-1], outputs, 1)], start=1):
                self.add_module(f"conv{number}_{branch}", layer)

    def forward(self, features: Tensor, branch: str) -> Tensor:
        for number in range(1, self._depth + 1):
            features = self.get_submodule(f"conv{number}_{branch}")(features)
        return features


class PresenceHead(nn.Module):
    def __init__(self, width: int, heads: int, cells: int) -> None:
        super().__init__()
        self.avgpool = _AttentionPool(width, heads, cells)
        self.mlp_head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 2))

    def forward(self, summary: Tensor, tokens: Tensor) -> Tensor:
        """The logits of absent and present, from (B, 1, width) and (B, cells, width) tokens."""
        logits: Tensor = self.mlp_head(self.avgpool(torch.cat([summary, tokens], 1)))
        return logits


class _AttentionPool(nn.Module):
    def __init__(self, width: int, heads: int, cells: int) -> None:
        super().__init__()
        self._heads = heads
        self.positional_embedding = nn.Parameter(torch.randn(cells + 1, width) / width**0.5)
        self.q_proj, self.k_proj, self.v_proj, self.c_proj = (
            nn.Linear(width, width) for _ in range(4)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.positional_embedding
        parts = self.q_proj(tokens[:, :1]), self.k_proj(tokens), self.v_proj(tokens)
        query, keys, values = (split_heads(part, self._heads) for part in parts)
        pooled: Tensor = self.c_proj(
            functional.scaled_dot_product_attention(query, keys, values).flatten(1)
        )
        return pooled
