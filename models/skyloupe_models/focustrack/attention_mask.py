"""Attention-to-mask (ATM): where one query looks in the search crop becomes a mask."""

from collections.abc import Sequence

from torch import Tensor, nn

from skyloupe_models.focustrack.heads import split_heads


class AttentionToMask(nn.Module):
    def __init__(
        self, inputs: int, width: int, *, heads: int, stages: int, layers: int, dropout: float
    ) -> None:
        super().__init__()
        for stage in range(1, stages + 1):
            self.add_module(f"input_proj_{stage}", nn.Linear(inputs, width))
            self.add_module(f"proj_norm_{stage}", nn.LayerNorm(width))
            self.add_module(f"decoder_{stage}", _Stage(width, heads, layers, dropout))
        self.q = nn.Embedding(1, width)
        self.class_embed = nn.Linear(width, 2)

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        """A (B, cells) mask from each stage's (B, cells, inputs) tokens, the deepest first."""
        query = self.q.weight.expand(len(features[0]), 1, -1)
        attention = features[0].new_zeros(())
        for stage, tokens in enumerate(features, start=1):
            projected = self.get_submodule(f"input_proj_{stage}")(tokens)
            memory = self.get_submodule(f"proj_norm_{stage}")(projected)
            query, scores = self.get_submodule(f"decoder_{stage}")(query, memory)
            attention = attention + scores
        mask: Tensor = self.class_embed(query).softmax(-1)[..., 0] * attention.sigmoid()
        return mask


class _Stage(nn.Module):
    def __init__(self, width: int, heads: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(_Layer(width, heads, dropout) for _ in range(layers))

    def forward(self, query: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        for layer in self.layers:
            query, scores = layer(query, memory)
        return query, scores


class _Layer(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.self_attn = nn.MultiheadAttention(width, heads, dropout, batch_first=True)
        self.multihead_attn = _CrossAttention(width, heads)
        self.linear1, self.linear2 = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.norm1, self.norm2, self.norm3 = (nn.LayerNorm(width) for _ in range(3))
        self.dropout = nn.Dropout(dropout)

    def forward(self, query: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        attended = self.self_attn(query, query, query, need_weights=False)[0]
        query = self.norm1(query + self.dropout(attended))
        attended, scores = self.multihead_attn(query, memory)
        query = self.norm2(query + self.dropout(attended))
        hidden = self.dropout(self.linear1(query).relu())
        return self.norm3(query + self.dropout(self.linear2(hidden))), scores


class _CrossAttention(nn.Module):
    """Cross-attention that, unlike torch's own, returns the scores from before the softmax."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self._heads = heads
        self.q, self.k, self.v, self.proj = (nn.Linear(width, width) for _ in range(4))

    def forward(self, query: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        parts = self.q(query), self.k(memory), self.v(memory)
        query, keys, values = (split_heads(part, self._heads) for part in parts)
        scores = query @ keys.transpose(2, 3) * query.shape[-1] ** -0.5
        attended = (scores.softmax(-1) @ values).transpose(1, 2).flatten(2)
        return self.proj(attended), scores.mean(1)[:, 0]
